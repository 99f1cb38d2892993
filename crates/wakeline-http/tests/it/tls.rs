//! HTTPS, directly and through tunnels.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use wakeline_http::{Certificate, ClientBuilder, ErrorKind, Identity, Proxy};

use crate::authority::Authority;
use crate::redirects::moved;
use crate::server::{CHUNKED, OK, Peer, Server, reply};
use crate::{SHORT, builder, fails, run, text};

type Tls<S = TcpStream> = StreamOwned<ServerConnection, S>;

/// A server's settings: its key and certificate, and whose client certificates it demands.
fn config(pem: &str, clients: Option<&Authority>) -> Arc<ServerConfig> {
    #[cfg(feature = "tls")]
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    #[cfg(not(feature = "tls"))]
    #[allow(deprecated, reason = "rustls warns that ring is not post-quantum")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&authority.pem())).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()
            .unwrap()
    });
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).unwrap();
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_client_cert_verifier(verifier);
    config
        .with_single_cert(vec![certificate(pem)], key)
        .unwrap()
        .into()
}

fn secure<S: io::Read + Write>(peer: Peer<S>, config: &Arc<ServerConfig>) -> Peer<Tls<S>> {
    peer.wrap(|stream| Tls::new(ServerConnection::new(config.clone()).unwrap(), stream))
}

/// A server for `https://site.test/`, and a builder that trusts it and knows where it is.
fn site(
    script: impl Fn(Peer<Tls>) -> io::Result<()> + Send + Sync + 'static,
) -> (Server, ClientBuilder) {
    let authority = Authority::new("root");
    let config = config(&authority.issue("site.test"), None);
    let server = Server::start(move |peer| script(secure(peer, &config)));
    let client = trusting(&authority).resolve("site.test", server.address);
    (server, client)
}

fn trusting(authority: &Authority) -> ClientBuilder {
    builder().tls_certs_only([authority.root()])
}

async fn fetch(client: ClientBuilder) -> wakeline_http::Result<String> {
    text(client.build()?.get("https://site.test/")).await
}

#[test]
fn large_bodies_travel_both_ways_on_one_connection() {
    run(async {
        let (server, client) = site(|peer| peer.serve(|request| reply("", &request.body)));
        let client = client.build().unwrap();
        for size in [0, 1, 3 << 20] {
            let body = "x".repeat(size);
            assert!(
                text(client.post("https://site.test/").body(body.clone()))
                    .await
                    .unwrap()
                    == body
            );
        }
        assert_eq!(
            (server.connections(), server.last().header("host")),
            (1, Some("site.test"))
        );
    });
}

#[test]
fn an_extra_root_joins_the_systems_and_an_address_can_be_certified() {
    run(async {
        let authority = Authority::new("root");
        let config = config(&authority.issue("127.0.0.1"), None);
        let server = Server::start(move |peer| secure(peer, &config).serve(|_| OK));
        let client = builder()
            .add_root_certificate(authority.root())
            .build()
            .unwrap();
        assert_eq!(
            text(client.get(format!("https://{}/", server.address)))
                .await
                .unwrap(),
            "ok"
        );
    });
}

#[test]
fn a_bad_certificate_is_an_error_that_says_which_way() {
    run(async {
        let authority = Authority::new("root");
        let cases = [
            (authority.issue("other.test"), "wrong name"),
            (authority.issue_until("site.test", 2001), "has expired"),
            (
                Authority::new("stranger").issue("site.test"),
                "issuer is unknown",
            ),
        ];
        for (pem, words) in cases {
            let config = config(&pem, None);
            let server = Server::start(move |peer| secure(peer, &config).serve(|_| OK));
            let client = builder().add_root_certificate(authority.root());
            fails(
                fetch(client.resolve("site.test", server.address)).await,
                ErrorKind::Tls,
                words,
            );
            assert!(server.requests().is_empty());
        }
    });
}

#[test]
fn a_server_that_is_not_tls_or_is_silent_is_named() {
    run(async {
        let client = |server: &Server| {
            trusting(&Authority::new("root")).resolve("site.test", server.address)
        };
        let plain = Server::start(|mut peer| peer.send(OK).and_then(|()| peer.drain()));
        fails(
            fetch(client(&plain)).await,
            ErrorKind::Tls,
            "does not seem to speak TLS",
        );

        let silent = Server::start(|mut peer| peer.drain());
        // On a loaded machine a short limit may pass before the handshake starts.
        for limit in (0..).map(|doublings| SHORT * (1 << doublings)) {
            let error = fails(
                fetch(client(&silent).connect_timeout(limit)).await,
                ErrorKind::Timeout,
                "site.test",
            );
            if error
                .to_string()
                .ends_with("in the TLS handshake with site.test:443")
            {
                break;
            }
        }
    });
}

#[test]
fn a_missing_close_notify_matters_only_to_a_body_without_framing() {
    run(async {
        let unframed = "HTTP/1.1 200 OK\r\n\r\nok".to_owned();
        let cases = [
            (OK.to_owned(), false, None),
            (format!("{CHUNKED}2\r\nok\r\n0\r\n\r\n"), false, None),
            (unframed.clone(), true, None),
            (unframed, false, Some("close_notify")),
            (OK.replace(": 2", ": 3"), true, Some("truncated")),
        ];
        for (wire, notify, fault) in cases {
            let (_server, client) = site(move |mut peer| {
                peer.request()?;
                peer.send(&wire)?;
                if notify {
                    peer.stream.get_mut().conn.send_close_notify();
                }
                peer.stream.get_mut().flush()
            });
            match fault {
                None => assert_eq!(fetch(client).await.unwrap(), "ok"),
                Some(words) => drop(fails(fetch(client).await, ErrorKind::Protocol, words)),
            }
        }
    });
}

#[test]
fn a_pooled_connection_that_closes_is_replaced() {
    run(async {
        let (server, client) = site(|mut peer| {
            peer.request()?;
            peer.send(OK)?;
            peer.request().map(drop)
        });
        let client = client.build().unwrap();
        for _ in 0..2 {
            assert_eq!(text(client.get("https://site.test/")).await.unwrap(), "ok");
        }
        assert_eq!(server.connections(), 2);
    });
}

#[test]
fn a_client_certificate_is_shown_when_demanded() {
    run(async {
        let authority = Authority::new("root");
        let config = config(&authority.issue("site.test"), Some(&authority));
        let server = Server::start(move |peer| {
            let mut peer = secure(peer, &config);
            let _ = peer.request().and_then(|_| peer.send(OK));
            // Closing with input unread would reset the connection, and could lose the alert.
            io::copy(&mut peer.stream.get_mut().sock, &mut io::sink()).map(drop)
        });
        let client = || trusting(&authority).resolve("site.test", server.address);
        fails(fetch(client()).await, ErrorKind::Tls, "CertificateRequired");
        let identity = Identity::from_pem(authority.issue("me").as_bytes()).unwrap();
        assert_eq!(fetch(client().identity(identity)).await.unwrap(), "ok");
    });
}

#[test]
fn bad_pem_is_refused_when_it_is_read() {
    let authority = Authority::new("root");
    let two = authority.pem().repeat(2);
    assert_eq!(
        Certificate::from_pem_bundle(two.as_bytes()).unwrap().len(),
        2
    );
    fails(
        Certificate::from_pem(two.as_bytes()),
        ErrorKind::Builder,
        "several",
    );
    fails(
        Certificate::from_pem(b"hello"),
        ErrorKind::Builder,
        "holds none",
    );
    fails(
        Certificate::from_der(b"hello"),
        ErrorKind::Builder,
        "invalid certificate",
    );
    fails(
        Identity::from_pem(two.as_bytes()),
        ErrorKind::Builder,
        "private key",
    );
    let mismatched = authority.pem() + &authority.issue("me");
    fails(
        Identity::from_pem(mismatched.as_bytes()),
        ErrorKind::Builder,
        "KeyMismatch",
    );
}

#[test]
fn a_change_of_scheme_or_host_alone_drops_credentials() {
    run(async {
        let authority = Authority::new("root");
        let config = config(&authority.issue("site.test"), None);
        // One port for both schemes. A TLS handshake starts with the byte 22.
        let server = Server::start(move |peer| {
            let mut first = [0];
            peer.stream.get_ref().peek(&mut first)?;
            if first == [22] {
                return secure(peer, &config).serve(|_| OK);
            }
            peer.serve(|request| match request.target().strip_prefix("/?") {
                Some(location) => moved(302, location),
                None => OK.into(),
            })
        });
        let client = trusting(&authority).resolve("site.test", server.address);
        let client = client
            .resolve("www.site.test", server.address)
            .build()
            .unwrap();
        let port = server.address.port();
        for (to, kept) in [
            ("http://site", true),
            ("https://site", false),
            ("http://www.site", false),
        ] {
            let url = format!("http://site.test:{port}/?{to}.test:{port}/");
            text(client.get(url).bearer_auth("a").header("cookie", "b"))
                .await
                .unwrap();
            let sent = ["authorization", "cookie"].map(|name| server.last().header(name).is_some());
            assert_eq!(sent, [kept; 2], "{to}");
        }
    });
}

/// Grants a tunnel, and plays the server at its far end.
fn tunnel<S: io::Read + Write>(mut peer: Peer<S>, site: &Arc<ServerConfig>) -> io::Result<()> {
    peer.request()?;
    peer.send("HTTP/1.1 200 Connected\r\nContent-Length: 5\r\n\r\n")?;
    secure(peer, site).serve(|_| OK)
}

#[test]
fn https_is_tunnelled_and_each_end_sees_only_its_own_credentials() {
    run(async {
        let authority = Authority::new("root");
        for scheme in ["http", "https"] {
            let site = config(&authority.issue("site.test"), None);
            let own = config(&authority.issue("127.0.0.1"), None);
            let server = Server::start(move |peer| match scheme {
                "http" => tunnel(peer, &site),
                _ => tunnel(secure(peer, &own), &site),
            });
            let proxy = Proxy::https(format!("{scheme}://a:b@{}", server.address)).unwrap();
            let client = trusting(&authority).proxy(proxy).build().unwrap();
            for _ in 0..2 {
                text(
                    client
                        .get("https://site.test/p")
                        .bearer_auth("c")
                        .header("proxy-authorization", "d"),
                )
                .await
                .unwrap();
            }
            let [connect, get, _] = &server.requests()[..] else {
                panic!("the tunnel is reused");
            };
            let expected = format!(
                "CONNECT site.test:443 HTTP/1.1\r\nhost: site.test:443\r\n\
                            user-agent: wakeline/{}\r\nproxy-authorization: Basic YTpi\r\n\r\n",
                env!("CARGO_PKG_VERSION")
            );
            assert_eq!(connect.head, expected);
            assert_eq!(
                (get.line(), get.header("proxy-authorization")),
                ("GET /p", None)
            );
        }
    });
}

#[test]
fn a_refused_tunnel_is_an_error_and_never_the_sites_response() {
    run(async {
        let refusals = [
            (OK.replace("200", "407").into(), "answered 407"),
            (moved(302, "/login"), "answered 302"),
            (OK.into(), "sent data"),
            (Vec::new(), "closed"),
        ];
        for (wire, words) in refusals {
            let server = Server::closing_after(wire);
            let client = builder().proxy(Proxy::all(server.url("")).unwrap());
            fails(fetch(client).await, ErrorKind::Connect, words);
        }
    });
}

#[test]
fn the_client_sends_close_notify_before_it_closes() {
    run(async {
        for wire in [OK.to_owned(), OK.replace("OK", "OK\r\nConnection: close")] {
            let (tell, told) = std::sync::mpsc::channel();
            let (_server, client) = site(move |mut peer| {
                peer.request()?;
                peer.send(&wire)?;
                // rustls reports an end with no close_notify as an error.
                tell.send(peer.drain()).map_err(io::Error::other)
            });
            fetch(client).await.unwrap();
            told.recv().unwrap().unwrap();
        }
    });
}

#[test]
fn versions_can_be_bounded_and_verification_turned_off() {
    use wakeline_http::tls::Version;
    run(async {
        let (server, client) = site(|mut peer| {
            peer.request()?;
            let version = peer.stream.get_ref().conn.protocol_version();
            peer.send(reply("", format!("{:?}", version.unwrap())))
        });
        assert_eq!(
            fetch(client.tls_version_max(Version::TLS_1_2))
                .await
                .unwrap(),
            "TLSv1_2"
        );
        let stranger =
            || trusting(&Authority::new("stranger")).resolve("site.test", server.address);
        fails(fetch(stranger()).await, ErrorKind::Tls, "issuer");
        assert_eq!(
            fetch(stranger().danger_accept_invalid_certs(true))
                .await
                .unwrap(),
            "TLSv1_3"
        );
        fails(
            builder().tls_version_max(Version::TLS_1_1).build(),
            ErrorKind::Builder,
            "TLS 1.2",
        );
    });
}

#[test]
fn https_only_refuses_a_plain_url_and_a_redirect_to_one() {
    run(async {
        let plain = Server::always(OK);
        let target = plain.url("/");
        let (_server, client) = site(move |peer| peer.serve(|_| moved(302, &target)));
        let client = client.https_only(true).build().unwrap();
        fails(
            text(client.get(plain.url("/"))).await,
            ErrorKind::Url,
            "https_only",
        );
        fails(
            text(client.get("https://site.test/")).await,
            ErrorKind::Redirect,
            "https_only",
        );
        assert_eq!(plain.connections(), 0);
    });
}

#[cfg(feature = "http2")]
#[test]
fn requests_to_a_server_without_http2_still_run_side_by_side() {
    static ALL_HERE: std::sync::Barrier = std::sync::Barrier::new(4);
    run(async {
        let (_server, client) = site(|peer| {
            peer.serve(|_| {
                ALL_HERE.wait();
                OK
            })
        });
        let client = client.build().unwrap();
        let get = || client.get("https://site.test/");
        futures::future::try_join_all((0..4).map(|_| text(get())))
            .await
            .unwrap();
        let required = get().version(wakeline_http::Version::HTTP_2);
        fails(text(required).await, ErrorKind::Connect, "requires HTTP/2");
    });
}
