//! Cookies.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use wakeline_http::Url;
use wakeline_http::cookie::{CookieStore, Jar};

use crate::server::{OK, Server, reply};
use crate::{builder, client, run_on_both, text};

fn sent(jar: &Jar, url: &str) -> String {
    let header = jar.cookies(&Url::parse(url).unwrap());
    header.map_or_else(String::new, |it| it.to_str().unwrap().into())
}

#[test]
fn a_cookie_goes_only_where_it_belongs() {
    let cases = [
        ("http://a.com/", "", "http://a.com:81/x", true),
        ("http://a.com/", "", "http://www.a.com/", false),
        (
            "http://www.a.com/",
            "Domain=.A.com",
            "http://b.a.com/",
            true,
        ),
        (
            "http://www.a.com/",
            "Domain=a.com",
            "http://nota.com/",
            false,
        ),
        ("http://a.com/", "Domain=b.com", "http://b.com/", false),
        ("http://a.com/", "Domain=com", "http://b.com/", false),
        ("http://a.com/", "Domain=com", "http://a.com/", false),
        ("http://a.com./", "Domain=com.", "http://b.com./", false),
        ("http://a.co.uk/", "Domain=co.uk", "http://b.co.uk/", false),
        (
            "http://a.github.io/",
            "Domain=github.io",
            "http://b.github.io/",
            false,
        ),
        (
            "http://github.io/",
            "Domain=github.io",
            "http://github.io/",
            true,
        ),
        (
            "http://github.io/",
            "Domain=github.io",
            "http://b.github.io/",
            false,
        ),
        ("http://a.test/", "Domain=test", "http://b.test/", false),
        (
            "http://10.0.0.1/",
            "Domain=0.0.1",
            "http://11.0.0.1/",
            false,
        ),
        ("http://[::1]/", "", "http://[::1]/", true),
        ("http://a.com/", "Path=/app", "http://a.com/app/x", true),
        ("http://a.com/", "Path=/app", "http://a.com/apple", false),
        ("http://a.com/app/login", "", "http://a.com/", false),
        ("https://a.com/", "Secure", "https://a.com/", true),
        ("https://a.com/", "Secure", "http://a.com/", false),
        ("http://a.com/", "Max-Age=0", "http://a.com/", false),
    ];
    for (from, attributes, to, is_sent) in cases {
        let jar = Jar::default();
        jar.add_cookie_str(&format!("k=v; {attributes}"), &from.parse().unwrap());
        assert_eq!(sent(&jar, to) == "k=v", is_sent, "{from} {attributes} {to}");
    }
}

#[test]
fn a_jar_orders_replaces_deletes_and_bounds_its_cookies() {
    let jar = Jar::default();
    let url = "http://a.test/x/y";
    let add = |cookie: &str| jar.add_cookie_str(cookie, &url.parse().unwrap());
    let large = format!("large={}", "x".repeat(9000));
    [
        "a=1; Path=/",
        "b=1",
        "c=1",
        "a=2; Path=/",
        "c=; Max-Age=0",
        "d=\r\ne",
        &large,
    ]
    .into_iter()
    .for_each(add);
    assert_eq!(sent(&jar, url), "b=1; a=2");

    jar.add_cookie_str("other=1", &"http://b.test/".parse().unwrap());
    (0..1000).for_each(|n| add(&format!("n{n}=1")));
    assert_eq!(sent(&jar, url).split("; ").count(), 180);
    assert!(sent(&jar, url).contains("n999=1"));
    assert_eq!(sent(&jar, "http://b.test/"), "other=1");
}

#[test]
fn cookies_are_stored_and_chosen_at_each_redirect() {
    run_on_both(async || {
        let server = Server::answering(|request| {
            let (cookie, next) = match request.target() {
                "/login" => ("a=1", "http://b.test/hop"),
                "/hop" => ("b=2", "http://a.test/home"),
                _ => return OK.into(),
            };
            let fields = format!("Set-Cookie: {cookie}\r\nLocation: {next}\r\n");
            String::from_utf8(reply(&fields, ""))
                .unwrap()
                .replace("200", "302")
        });
        let jar = Arc::new(Jar::default());
        let client = builder()
            .resolve("a.test", server.address)
            .resolve("b.test", server.address);
        let client = client.cookie_provider(jar.clone()).build().unwrap();
        text(client.post("http://a.test/login")).await.unwrap();
        text(client.get("http://a.test/hop").header("cookie", "own=1"))
            .await
            .unwrap();
        let seen = server.requests();
        let cookies = Vec::from_iter(seen.iter().map(|it| it.header("cookie")));
        assert_eq!(
            cookies,
            [None, None, Some("a=1"), Some("own=1"), Some("own=1")]
        );
        assert_eq!(sent(&jar, "http://b.test/"), "b=2");
    });
}

#[test]
fn a_response_shows_its_cookies_and_only_a_store_returns_them() {
    run_on_both(async || {
        let fields = "Set-Cookie: invalid\r\nSet-Cookie: k=v; HttpOnly; SameSite=Lax; Max-Age=60; \
                      Expires=Fri, 02 Jan 1970 00:00:00 GMT\r\n";
        let server = Server::always(reply(fields, ""));
        for (client, returned) in [
            (client(), None),
            (builder().cookie_store(true).build().unwrap(), Some("k=v")),
        ] {
            let response = client.get(server.url("/")).send().await.unwrap();
            let [cookie] = Vec::from_iter(response.cookies()).try_into().unwrap();
            assert_eq!((cookie.name(), cookie.value()), ("k", "v"));
            assert!(cookie.http_only() && cookie.same_site_lax() && !cookie.secure());
            assert_eq!(cookie.max_age(), Some(Duration::from_secs(60)));
            assert_eq!(
                cookie.expires(),
                Some(UNIX_EPOCH + Duration::from_secs(86400))
            );
            text(client.get(server.url("/"))).await.unwrap();
            assert_eq!(server.last().header("cookie"), returned);
        }
    });
}

#[test]
fn a_date_in_any_form_that_servers_send_expires_a_cookie() {
    let cases = [
        ("Thu, 01 Jan 1970 00:00:00 UTC", ""),
        ("Thu, 01 Jan 1970 00:00:01 +0000", ""),
        ("Thu, 1 Jan 1970 0:0:1 GMT", ""),
        ("Thursday, 01-Jan-70 00:00:01 GMT", ""),
        ("Sun Nov  6 08:49:37 1994", ""),
        ("\"31 DECEMBER 1969 23:59:59\"", ""),
        ("Mon, 01-Jan-0001 00:00:00 GMT", ""),
        ("Mon, 01 Jan 1601 00:00:00 GMT", ""),
        ("29 Feb 2000 00:00:00", ""),
        ("1 Jan 1970 00:00:00; Expires=never; Max-Age=soon", ""),
        ("1 Jan 9999 00:00:00; Max-Age=-99999999999999999999999", ""),
        (
            "1 Jan 1970 00:00:00; Max-Age=99999999999999999999999",
            "k=new",
        ),
        ("31 Dec 9999 23:59:59 GMT", "k=new"),
        ("29 Feb 1900 00:00:00", "k=new"),
        ("1 Jan 1970 24:00:00", "k=new"),
        ("1 Jan 1970", "k=new"),
    ];
    for (date, left) in cases {
        let jar = Jar::default();
        let url = "http://a.test/".parse().unwrap();
        jar.add_cookie_str("k=old", &url);
        jar.add_cookie_str(&format!("k=new; Domain=a.test; expires={date}"), &url);
        assert_eq!(sent(&jar, url.as_str()), left, "{date}");
    }
}

#[test]
fn a_date_is_read_to_the_second() {
    let head = http::Response::builder().header("set-cookie", "k=v; Expires=1 Mar 2024 01:02:03");
    let response = wakeline_http::Response::from(head.body("").unwrap());
    let expires = response.cookies().next().unwrap().expires();
    assert_eq!(
        expires,
        Some(UNIX_EPOCH + Duration::from_secs(1_709_254_923))
    );
}

#[test]
fn a_full_jar_evicts_the_cookie_that_was_least_recently_used() {
    for (session, path) in [("session=1", "/page/"), ("session=1; HttpOnly", "/;")] {
        let jar = Jar::default();
        let url = "http://a.test/".parse().unwrap();
        jar.add_cookie_str(session, &url);
        for n in 0..400 {
            assert!(sent(&jar, &format!("http://a.test/page/{n}")).contains("session=1"));
            jar.add_cookie_str(&format!("seen{n}=1; Path={path}{n}"), &url);
        }
    }
}

#[test]
fn a_value_goes_back_byte_for_byte() {
    let values: [&[u8]; 6] = [
        b"\"a b\"",
        b"a,b c",
        b"%41=+=",
        b"caf\xe9",
        "é".as_bytes(),
        b"",
    ];
    for value in values {
        let jar = Jar::default();
        let url = "http://a.test/".parse().unwrap();
        let header = [b"k[0] = ", value, b" ; Path=/; Note=\xff"]
            .concat()
            .try_into()
            .unwrap();
        jar.set_cookies(&mut [&header].into_iter(), &url);
        assert_eq!(
            jar.cookies(&url).unwrap().as_bytes(),
            [b"k[0]=", value].concat()
        );
    }
}
