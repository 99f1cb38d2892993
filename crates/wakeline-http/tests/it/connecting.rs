//! Names and addresses.

use std::error::Error as _;
use std::net::SocketAddr;
use std::{future, io};

use wakeline_http::ErrorKind;
use wakeline_http::dns::{Addrs, Name, Resolve, Resolving};

use crate::server::{OK, Server, refusing_port};
use crate::{SHORT, builder, client, fails, run, run_on_both, text};

/// Knows `known.test`, has no address for `empty.test`, and never answers for `slow.test`.
pub(crate) struct Fake(pub(crate) Vec<SocketAddr>);

impl Resolve for Fake {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses = self.0.clone();
        Box::pin(async move {
            match name.as_str() {
                "known.test" => Ok(Box::new(addresses.into_iter()) as Addrs),
                "empty.test" => Ok(Box::new([].into_iter()) as Addrs),
                "slow.test" => future::pending().await,
                _ => Err("no such name".into()),
            }
        })
    }
}

#[test]
fn a_name_that_does_not_resolve_is_named_and_nobody_else_is_asked() {
    run_on_both(async || {
        let server = Server::always(OK);
        let client = builder()
            .dns_resolver(Fake(vec![server.address]))
            .build()
            .unwrap();
        for (name, cause) in [
            ("missing.test", "no such name"),
            ("empty.test", "the name has no address"),
        ] {
            let request = client.get(format!("http://{name}:{}/", server.address.port()));
            fails(
                text(request).await,
                ErrorKind::Dns,
                &format!("resolve {name}: {cause}"),
            );
        }
        assert_eq!(server.connections(), 0);
    });
}

#[test]
fn the_connect_timeout_covers_the_look_up() {
    run_on_both(async || {
        let client = builder().dns_resolver(Fake(vec![])).connect_timeout(SHORT);
        let request = client.build().unwrap().get("http://slow.test/");
        fails(
            text(request).await,
            ErrorKind::Timeout,
            "after 30ms resolving slow.test",
        );
    });
}

#[test]
fn a_refusal_names_the_address_and_keeps_its_cause() {
    run_on_both(async || {
        let (_held, address) = refusing_port();
        let outcome = text(client().get(format!("http://me:secret@{address}/"))).await;
        let error = fails(
            outcome,
            ErrorKind::Connect,
            &format!("http://{address}/: connect to {address}"),
        );
        assert_eq!(error.to_string().matches("connect to").count(), 1);
        let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(cause.kind(), io::ErrorKind::ConnectionRefused);
    });
}

#[test]
fn a_dead_first_address_is_passed_over() {
    run_on_both(async || {
        let ((_held, dead), server) = (refusing_port(), Server::always(OK));
        let client = builder()
            .dns_resolver(Fake(vec![dead, server.address]))
            .build()
            .unwrap();
        assert_eq!(text(client.get("http://known.test/")).await.unwrap(), "ok");
    });
}

#[test]
fn the_system_resolves_localhost() {
    run(async {
        let server = Server::always(OK);
        let url = format!("http://localhost:{}/", server.address.port());
        assert_eq!(text(client().get(url)).await.unwrap(), "ok");
    });
}

#[cfg(not(feature = "__tls"))]
#[test]
fn https_without_tls_names_the_feature() {
    run(async {
        let server = Server::always(OK);
        let request = client().get(format!("https://{}/", server.address));
        fails(text(request).await, ErrorKind::Tls, "feature `tls`");
        assert_eq!(server.connections(), 0);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_connection_comes_from_the_local_address() {
    run(async {
        let server = Server::start(|peer| {
            let from = peer.stream.get_ref().peer_addr()?.ip().to_string();
            peer.serve(|_| crate::server::reply("", &from))
        });
        let from = |address: &str| {
            let client = builder().local_address(address.parse::<std::net::IpAddr>().unwrap());
            text(client.build().unwrap().get(server.url("/")))
        };
        assert_eq!(from("127.0.0.2").await.unwrap(), "127.0.0.2");
        fails(
            from("::1").await,
            ErrorKind::Connect,
            "family of the local address",
        );
    });
}

#[cfg(unix)]
#[test]
fn a_unix_socket_takes_every_request_in_place_of_dns_and_proxies() {
    use std::io::{BufRead, BufReader, Write};
    run(async {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let proxy = Server::always(OK);
        let client = builder().dns_resolver(Fake(vec![])).unix_socket(&path);
        let client = client.proxy(wakeline_http::Proxy::all(proxy.url("")).unwrap());
        let client = client.build().unwrap();
        let get = || text(client.get("http://missing.test/a"));
        fails(get().await, ErrorKind::Connect, path.to_str().unwrap());

        let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
        std::thread::spawn(move || {
            let socket = listener.accept().unwrap().0;
            let mut lines = BufReader::new(&socket).lines().map_while(Result::ok);
            while let (Some(target), Some(host)) = (lines.next(), lines.next()) {
                lines.find(String::is_empty);
                let answer = crate::server::reply("", format!("{target} {host}"));
                (&socket).write_all(&answer).unwrap();
            }
        });
        for _ in 0..2 {
            assert_eq!(get().await.unwrap(), "GET /a HTTP/1.1 host: missing.test");
        }
    });
}
