//! Redirects.

use wakeline_http::header::{COOKIE, HeaderMap, HeaderValue};
use wakeline_http::redirect::Policy;
use wakeline_http::{ErrorKind, Method};

use crate::bodies::streamed;
use crate::server::{OK, Server};
use crate::{builder, client, fails, run_on_both, text};

pub(crate) fn moved(status: u16, location: impl AsRef<[u8]>) -> Vec<u8> {
    let start = format!("HTTP/1.1 {status} Moved\r\nContent-Length: 0\r\nLocation: ");
    [start.as_bytes(), location.as_ref(), b"\r\n\r\n"].concat()
}

/// Redirects `/from` to `location`, and answers `ok` to the rest.
fn redirecting(status: u16, location: impl AsRef<[u8]>) -> Server {
    let redirect = moved(status, location);
    Server::answering(move |request| match request.target() {
        "/from" => redirect.clone(),
        _ => OK.into(),
    })
}

#[test]
fn a_location_is_resolved_encoded_and_followed_on_the_same_connection() {
    run_on_both(async || {
        let cases: [(&[u8], _); 4] = [
            ("/café menu".as_bytes(), "/caf%C3%A9%20menu"),
            (b"caf\xe9?q=\xe9", "/caf%E9?q=%E9"),
            (b"a/../b%20c", "/b%20c"),
            (b"?page=2", "/from?page=2"),
        ];
        for (location, target) in cases {
            let server = redirecting(302, location);
            let response = client().get(server.url("/from#top")).send().await.unwrap();
            assert_eq!(response.url().as_str(), server.url(target) + "#top");
            assert_eq!((server.last().target(), server.connections()), (target, 1));
        }
    });
}

#[test]
fn ten_redirects_are_followed_and_a_loop_is_an_error() {
    run_on_both(async || {
        let server = Server::answering(|request| match request.target()[1..].parse::<u8>() {
            Ok(0) => OK.into(),
            Ok(left) => moved(301, (left - 1).to_string()),
            Err(_) => moved(301, "/loop"),
        });
        fails(
            text(client().get(server.url("/loop"))).await,
            ErrorKind::Redirect,
            "after 10",
        );
        assert_eq!(server.requests().len(), 11);
        assert_eq!(text(client().get(server.url("/10"))).await.unwrap(), "ok");
    });
}

#[test]
fn a_post_becomes_a_get_without_its_body_or_the_bodys_headers() {
    run_on_both(async || {
        for (method, status) in [
            (Method::POST, 301),
            (Method::POST, 302),
            (Method::POST, 303),
            (Method::PUT, 303),
        ] {
            for body in ["abc".into(), streamed(&["abc"])] {
                let server = redirecting(status, "/to");
                let request = client()
                    .request(method.clone(), server.url("/from"))
                    .body(body);
                let request = request
                    .header("content-type", "a/b")
                    .header("content-length", 3);
                text(request.header("x-kept", "1")).await.unwrap();
                let seen = server.last();
                assert_eq!((seen.line(), seen.header("x-kept")), ("GET /to", Some("1")));
                assert!(!seen.head.contains("content-") && !seen.head.contains("transfer-"));
            }
        }
    });
}

#[test]
fn other_redirects_keep_the_method_and_the_body() {
    run_on_both(async || {
        for (method, status) in [
            (Method::POST, 307),
            (Method::POST, 308),
            (Method::PUT, 301),
            (Method::HEAD, 303),
        ] {
            let server = redirecting(status, "/to");
            let request = client().request(method.clone(), server.url("/from"));
            text(request.form(&[("a", "b")])).await.unwrap();
            let seen = server.last();
            assert_eq!(
                (seen.line(), &seen.body[..]),
                (&*format!("{method} /to"), &b"a=b"[..])
            );
            assert!(seen.header("content-type").is_some());
        }
    });
}

#[test]
fn a_stream_that_would_be_sent_twice_is_an_error() {
    run_on_both(async || {
        let server = redirecting(307, "/to");
        let request = client().post(server.url("/from")).body(streamed(&["abc"]));
        fails(text(request).await, ErrorKind::Redirect, "only once");
    });
}

#[test]
fn credentials_stay_with_their_origin() {
    run_on_both(async || {
        let target = Server::always(OK);
        let mut key = HeaderValue::from_static("secret");
        key.set_sensitive(true);
        let cookie = HeaderMap::from_iter([(COOKIE, HeaderValue::from_static("secret"))]);
        let client = builder()
            .default_headers(cookie)
            .resolve("other.test", target.address);
        let client = client.build().unwrap();
        let send = |server: &Server| {
            let request = client.get(server.url("/from")).bearer_auth("secret");
            let request = request
                .header("proxy-authorization", "secret")
                .header("host", "secret");
            text(request.header("x-key", key.clone()).header("x-plain", "1"))
        };

        let same = redirecting(302, "/to");
        send(&same).await.unwrap();
        assert_eq!(same.last().head.matches("secret").count(), 5);

        let with_password = format!("http://a:b@{}/", target.address);
        for location in [target.url("/"), "//other.test/".into(), with_password] {
            let first = redirecting(307, location);
            send(&first).await.unwrap();
            let seen = target.last();
            assert!(!seen.head.contains("secret") && !seen.head.contains("authorization"));
            assert!(seen.header("x-plain").is_some() && seen.header("host").is_some());
        }
    });
}

#[test]
fn a_location_that_cannot_be_followed_is_named() {
    run_on_both(async || {
        for location in ["ftp://host.test/", "http://[/", "mailto:a"] {
            let server = redirecting(302, location);
            fails(
                text(client().get(server.url("/from"))).await,
                ErrorKind::Redirect,
                location,
            );
        }
    });
}

#[test]
fn what_is_not_to_be_followed_is_returned() {
    run_on_both(async || {
        let never = builder().redirect(Policy::none()).build().unwrap();
        let cases = [
            (never, redirecting(302, "/to"), 302),
            (client(), redirecting(300, "/to"), 300),
            (client(), redirecting(201, "/to"), 201),
            (client(), Server::always(OK.replace("200", "302")), 302),
        ];
        for (client, server, status) in cases {
            assert_eq!(
                client
                    .get(server.url("/from"))
                    .send()
                    .await
                    .unwrap()
                    .status(),
                status
            );
        }
    });
}

#[test]
fn a_redirects_own_body_is_not_waited_for() {
    run_on_both(async || {
        let server = Server::answering(|request| match request.target() {
            "/from" => "HTTP/1.1 302 Found\r\nLocation: /to\r\nContent-Length: 99\r\n\r\n",
            _ => OK,
        });
        let client = builder().pool_max_per_host(1).build().unwrap();
        assert_eq!(text(client.get(server.url("/from"))).await.unwrap(), "ok");
    });
}

#[test]
fn a_custom_policy_sees_each_redirect_and_may_stop_or_fail() {
    run_on_both(async || {
        let server = Server::answering(|request| moved(302, format!("{}x", request.target())));
        let policy = Policy::custom(|attempt| match (attempt.url().path(), attempt.previous()) {
            ("/stopxx", [first, _]) if first.path() == "/stop" => attempt.stop(),
            ("/failx", _) => attempt.error("not there"),
            _ => Policy::limited(3).redirect(attempt),
        });
        let client = builder().redirect(policy).referer(true).build().unwrap();
        let get = |path| client.get(server.url(path)).send();
        let stopped = get("/stop#secret").await.unwrap();
        assert_eq!(
            (stopped.status().as_u16(), stopped.url().path()),
            (302, "/stopx")
        );
        assert_eq!(server.last().header("referer"), Some(&*server.url("/stop")));
        fails(get("/fail").await, ErrorKind::Redirect, "not there");
        fails(get("/on").await, ErrorKind::Redirect, "gave up after 3");
    });
}
