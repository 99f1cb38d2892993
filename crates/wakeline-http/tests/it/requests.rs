//! What is sent.

use std::net::TcpListener;

use wakeline_http::header::{HeaderMap, HeaderValue};
use wakeline_http::{ErrorKind, HttpFuture, Method};
use wakeline_testkit::in_own_process;

use crate::server::{OK, Server};
use crate::{builder, client, fails, run, run_on_both, set_proxy_variables, text};

#[test]
fn a_plain_get_has_the_port_in_host_and_no_fragment() {
    run_on_both(async || {
        let server = Server::always(OK);
        text(client().get(server.url("/a b/é?q=1 2#top")))
            .await
            .unwrap();
        let expected = format!(
            "GET /a%20b/%C3%A9?q=1%202 HTTP/1.1\r\nhost: {}\r\nuser-agent: wakeline/{}\r\n\
             accept: */*\r\naccept-encoding: gzip, deflate\r\n\r\n",
            server.address,
            env!("CARGO_PKG_VERSION"),
        );
        assert_eq!(server.last().head, expected);
    });
}

#[test]
fn the_default_port_is_left_out_of_host() {
    run_on_both(async || {
        let server = Server::always(OK);
        let client = builder()
            .resolve("Café.test", server.address)
            .build()
            .unwrap();
        text(client.get("http://CAFÉ.test:80")).await.unwrap();
        assert_eq!(server.last().line(), "GET /");
        assert_eq!(server.last().header("host"), Some("xn--caf-dma.test"));
    });
}

#[test]
fn an_ipv6_literal_is_in_brackets() {
    run(async {
        // Through a proxy, so that the machine needs no IPv6.
        let proxy = Server::always(OK);
        let client = builder().proxy(wakeline_http::Proxy::all(proxy.url("")).unwrap());
        text(client.build().unwrap().get("http://[::1]:8080/"))
            .await
            .unwrap();
        assert_eq!(proxy.last().header("host"), Some("[::1]:8080"));
    });
}

#[test]
fn get_and_http_future_need_no_client() {
    in_own_process(|| {
        set_proxy_variables(&[]);
        let hosts = ["127.0.0.1", "::1"].into_iter();
        for (host, listener) in
            hosts.filter_map(|host| Some((host, TcpListener::bind((host, 0)).ok()?)))
        {
            let server = Server::on(listener, |peer| peer.serve(|_| OK));
            run(async move {
                for (path, sent) in [
                    ("/a?b=c d", "/a?b=c%20d"),
                    ("a", "/a"),
                    ("//b/@c", "//b/@c"),
                ] {
                    let response = HttpFuture::new(host, path, server.address.port()).await;
                    assert_eq!(response.unwrap().text().await.unwrap(), "ok");
                    assert_eq!(server.last().target(), sent);
                }
                assert_eq!(
                    server.last().header("host"),
                    Some(&*server.address.to_string())
                );
                assert_eq!(
                    wakeline_http::get(server.url("/")).await.unwrap().status(),
                    200
                );
                assert_eq!(server.connections(), 1);
            });
        }
    });
}

#[test]
fn every_method_is_sent_with_the_length_that_it_needs() {
    run_on_both(async || {
        let server = Server::always("HTTP/1.1 204 None\r\n\r\n");
        let client = client();
        let url = server.url("/");
        let cases = [
            (client.get(&url), "GET /", None),
            (client.head(&url), "HEAD /", None),
            (client.delete(&url), "DELETE /", None),
            (client.post(&url), "POST /", Some("0")),
            (client.put(&url), "PUT /", Some("0")),
            (client.patch(&url).body("abc"), "PATCH /", Some("3")),
            (
                client
                    .request(Method::from_bytes(b"REPORT").unwrap(), &url)
                    .body("a"),
                "REPORT /",
                Some("1"),
            ),
        ];
        for (request, line, length) in cases {
            text(request).await.unwrap();
            let seen = server.last();
            assert_eq!((seen.line(), seen.header("content-length")), (line, length));
        }
    });
}

#[test]
fn queries_and_forms_are_encoded() {
    run_on_both(async || {
        let server = Server::always(OK);
        let request = client()
            .post(server.url("/?a=1"))
            .query(&[("b", "x&y\r\n")]);
        text(request.query(&[("b", 2)]).form(&[("c d", "é=")]))
            .await
            .unwrap();
        let seen = server.last();
        assert_eq!(seen.target(), "/?a=1&b=x%26y%0D%0A&b=2");
        assert_eq!(seen.body, b"c+d=%C3%A9%3D");
        assert_eq!(
            seen.header("content-type"),
            Some("application/x-www-form-urlencoded")
        );

        let request = client().get(server.url("/")).query(&[("", ""); 0]);
        assert_eq!(request.build().unwrap().url().query(), None);
        fails(
            client().get(server.url("/")).query(&1).build(),
            ErrorKind::Builder,
            "query",
        );
    });
}

#[test]
fn credentials_become_one_header_and_are_never_shown() {
    run_on_both(async || {
        let server = Server::always(OK.replace("200", "401"));
        let client = client();
        let url = format!("http://a%40b:secret@{}/", server.address);
        let cases = [
            (client.get(&url), "Basic YUBiOnNlY3JldA=="),
            (client.get(&url).basic_auth("a", Some("b")), "Basic YTpi"),
            (client.get(&url).basic_auth("a", None::<&str>), "Basic YTo="),
            (client.get(&url).bearer_auth("secret"), "Bearer secret"),
        ];
        for (request, sent) in cases {
            let mut shown = format!("{request:?}");
            let response = request.send().await.unwrap();
            shown += &format!(
                "{response:?} {0} {0:?}",
                response.error_for_status_ref().unwrap_err()
            );
            assert_eq!(server.last().header("authorization"), Some(sent));
            assert!(
                !shown.contains("secret") && !shown.contains(sent),
                "{shown}"
            );
        }
    });
}

#[test]
fn a_bad_url_is_named_without_its_password() {
    run(async {
        let cases = [
            ("http://me:secret@a b/", "http://me:***@a b/"),
            (
                "http://me:se/cr@et@host:99999/",
                "http://me:***@host:99999/",
            ),
            ("me:secret@host.test/", "must start with http://"),
            ("host.test/path", "must start with http://"),
            ("localhost:8080", "must start with http://"),
            (
                "ftp://me:secret@host.test/",
                "the scheme \"ftp\" is not supported",
            ),
        ];
        for (url, words) in cases {
            let error = fails(client().get(url).send().await, ErrorKind::Url, words);
            assert!(!format!("{error} {error:?}").contains("cret"), "{error}");
        }
    });
}

#[test]
fn a_line_break_is_never_sent_raw() {
    run(async {
        let server = Server::always(OK);
        let client = client();
        let url = server.url("/");
        let port = server.address.port();
        for evil in ["a\r\nX: b", "a\nb", "a\rb"] {
            fails(
                client.get(server.url("/") + evil).send().await,
                ErrorKind::Url,
                "line break",
            );
            fails(
                HttpFuture::new("127.0.0.1", evil, port).await,
                ErrorKind::Url,
                "line break",
            );
            fails(
                HttpFuture::new(evil, "/", port).await,
                ErrorKind::Url,
                "invalid host",
            );
            fails(
                text(client.get(&url).header("x", evil)).await,
                ErrorKind::Builder,
                "header x",
            );
            fails(
                text(client.get(&url).header(evil, "x")).await,
                ErrorKind::Builder,
                "header name",
            );
            fails(
                text(client.get(&url).bearer_auth(evil)).await,
                ErrorKind::Builder,
                "line break",
            );
            fails(
                builder().user_agent(evil).build(),
                ErrorKind::Builder,
                "user-agent",
            );
        }
        for host in ["127.0.0.1/x", "a@127.0.0.1", "127.0.0.1:80", ""] {
            fails(
                HttpFuture::new(host, "/", port).await,
                ErrorKind::Url,
                "invalid host",
            );
        }
        assert_eq!(server.connections(), 0);
    });
}

#[test]
fn a_request_header_replaces_the_default_and_the_automatic_one() {
    run_on_both(async || {
        let server = Server::always(OK);
        let defaults = [("x-a", "default"), ("x-b", "default")];
        let defaults =
            defaults.map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value)));
        let client = builder()
            .user_agent("me")
            .default_headers(HeaderMap::from_iter(defaults));
        let request = client
            .build()
            .unwrap()
            .get(server.url("/"))
            .header("X-A", "own");
        text(
            request
                .header("host", "other.test")
                .header("range", "bytes=0-1"),
        )
        .await
        .unwrap();
        let seen = server.last();
        let names = ["x-a", "x-b", "user-agent", "host", "accept-encoding"];
        let sent = [
            Some("own"),
            Some("default"),
            Some("me"),
            Some("other.test"),
            None,
        ];
        assert_eq!(names.map(|name| seen.header(name)), sent);
    });
}

#[test]
fn connect_names_a_host_and_port_and_yields_the_connection() {
    use futures::{AsyncReadExt, AsyncWriteExt};
    run(async {
        let server = Server::start(|mut peer| {
            peer.request()?;
            peer.send("HTTP/1.1 200 OK\r\n\r\nhello ")?;
            let said = peer.head()?.head;
            peer.send(said.trim())?;
            peer.stream.get_ref().shutdown(std::net::Shutdown::Write)
        });
        let request = client().request(Method::CONNECT, server.url("/path"));
        let mut tunnel = request.send().await.unwrap().upgrade().await.unwrap();
        assert_eq!(server.last().line(), format!("CONNECT {}", server.address));
        tunnel.write_all(b"you\r\n\r\n").await.unwrap();
        let mut heard = String::new();
        tunnel.read_to_string(&mut heard).await.unwrap();
        assert_eq!(heard, "hello you");

        let server = Server::always(OK);
        let plain = client().get(server.url("/")).send().await.unwrap();
        assert!(fails(plain.upgrade().await, ErrorKind::Upgrade, "200 OK").is_upgrade());
    });
}

#[test]
fn a_range_is_asked_for_without_compression() {
    run_on_both(async || {
        let server = Server::always(OK);
        let gzip = [(
            "accept-encoding".parse().unwrap(),
            HeaderValue::from_static("gzip"),
        )];
        let client = builder()
            .default_headers(HeaderMap::from_iter(gzip))
            .build()
            .unwrap();
        let range = || client.get(server.url("/")).header("range", "bytes=0-1");
        text(range()).await.unwrap();
        assert_eq!(server.last().header("accept-encoding"), Some("identity"));
        text(range().header("accept-encoding", "gzip"))
            .await
            .unwrap();
        assert_eq!(server.last().header("accept-encoding"), Some("gzip"));
    });
}

#[test]
fn a_colon_in_a_basic_user_name_is_an_error() {
    run(async {
        let server = Server::always(OK);
        let in_url = client().get(format!("http://a%3Ab:secret@{}/", server.address));
        for request in [
            in_url,
            client()
                .get(server.url("/"))
                .basic_auth("a:b", Some("secret")),
        ] {
            let error = fails(text(request).await, ErrorKind::Builder, "colon");
            assert!(!error.to_string().contains("secret") && !error.is_request());
        }
        assert_eq!(server.connections(), 0);
    });
}
