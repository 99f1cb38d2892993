//! Forwarding proxies, and the variables that choose them. Tunnels are in `tls`.

use wakeline_http::{Client, ErrorKind, NoProxy, Proxy};
use wakeline_testkit::in_own_process;

use crate::connecting::Fake;
use crate::redirects::moved;
use crate::server::{OK, Server, refusing_port, reply};
use crate::{builder, fails, run, set_proxy_variables, text};

#[test]
fn a_proxy_gets_the_whole_url_and_its_own_credentials() {
    run(async {
        let server = Server::always(OK);
        let proxy = Proxy::http(format!("http://a:b@{}", server.address)).unwrap();
        let client = builder()
            .proxy(proxy)
            .dns_resolver(Fake(vec![]))
            .build()
            .unwrap();
        text(client.get("http://c:d@far.test:8080/p?q#f"))
            .await
            .unwrap();
        let seen = server.last();
        assert_eq!(seen.line(), "GET http://far.test:8080/p?q");
        assert_eq!(seen.header("host"), Some("far.test:8080"));
        assert_eq!(seen.header("proxy-authorization"), Some("Basic YTpi"));
        assert_eq!(seen.header("authorization"), Some("Basic Yzpk"));
    });
}

#[test]
fn each_redirect_chooses_its_proxy_anew() {
    run(async {
        let direct = Server::always(OK);
        let server = Server::always(moved(302, direct.url("/")));
        let proxy = Proxy::all(server.url("")).unwrap().basic_auth("a", "b");
        let client = builder().proxy(proxy.no_proxy(NoProxy::from_string("127.0.0.1")));
        text(client.build().unwrap().get("http://far.test/"))
            .await
            .unwrap();
        assert_eq!(direct.last().line(), "GET /");
        assert_eq!(direct.last().header("proxy-authorization"), None);
    });
}

#[test]
fn a_proxy_that_is_down_or_unusable_is_named() {
    run(async {
        let (_held, address) = refusing_port();
        let client = builder().proxy(Proxy::all(format!("http://{address}")).unwrap());
        let outcome = text(client.build().unwrap().get("http://far.test/")).await;
        fails(outcome, ErrorKind::Connect, &format!("the proxy {address}"));
        #[cfg(not(feature = "socks"))]
        fails(Proxy::all("socks5://proxy.test"), ErrorKind::Url, "socks5");
        fails(Proxy::all("socks4://proxy.test"), ErrorKind::Url, "socks4");
    });
}

#[test]
fn no_proxy_picks_the_route_of_a_request() {
    run(async {
        let (direct, proxy) = (
            Server::always(reply("", "direct")),
            Server::always(reply("", "proxy")),
        );
        let cases = [
            ("*", "known.test", "direct"),
            ("a.test, .TEST", "known.test", "direct"),
            ("own.test", "known.test", "proxy"),
            ("127.0.0.1", "known.test", "proxy"),
            ("127.0.0.1", "127.0.0.1", "direct"),
            ("127.0.0.0/8", "127.0.0.1", "direct"),
            ("127.0.1.0/24", "127.0.0.1", "proxy"),
        ];
        for (list, host, route) in cases {
            let proxy = Proxy::all(proxy.url(""))
                .unwrap()
                .no_proxy(NoProxy::from_string(list));
            let client = builder()
                .proxy(proxy)
                .dns_resolver(Fake(vec![direct.address]));
            let request = client
                .build()
                .unwrap()
                .get(format!("http://{host}:{}/", direct.address.port()));
            assert_eq!(text(request).await.unwrap(), route, "{list} {host}");
        }
    });
}

#[test]
fn the_variables_are_read_as_curl_reads_them() {
    in_own_process(|| {
        let (direct, proxy) = (
            Server::always(reply("", "direct")),
            Server::always(reply("", "proxy")),
        );
        let url = &*proxy.url("/");
        let bare = &*proxy.address.to_string();
        let fetch = |variables: &[(&str, &str)]| {
            set_proxy_variables(variables);
            let client = Client::builder().dns_resolver(Fake(vec![direct.address]));
            futures::executor::block_on(text(client.build().unwrap().get("http://known.test/")))
        };
        let cases: [(&[_], _); 9] = [
            (&[("http_proxy", url)], "proxy"),
            (&[("http_proxy", bare)], "proxy"),
            (&[("HTTP_PROXY", url)], "direct"),
            (&[("https_proxy", url)], "direct"),
            (&[("http_proxy", ""), ("ALL_PROXY", url)], "proxy"),
            (
                &[("http_proxy", url), ("all_proxy", "socks5://proxy.test")],
                "proxy",
            ),
            (&[("http_proxy", url), ("NO_PROXY", "test")], "direct"),
            (
                &[
                    ("http_proxy", url),
                    ("NO_PROXY", "test"),
                    ("no_proxy", "other"),
                ],
                "proxy",
            ),
            (
                &[("all_proxy", "socks5://proxy.test"), ("no_proxy", "*")],
                "direct",
            ),
        ];
        for (variables, route) in cases {
            assert_eq!(fetch(variables).unwrap(), route, "{variables:?}");
        }
        let unusable = if cfg!(feature = "socks") {
            "socks4"
        } else {
            "socks5"
        };
        let outcome = fetch(&[("all_proxy", &format!("{unusable}://me:secret@proxy.test"))]);
        let error = fails(
            outcome,
            ErrorKind::Connect,
            &format!("all_proxy \"{unusable}://me:***@proxy.test\""),
        );
        assert!(!error.to_string().contains("secret"));
    });
}

#[test]
fn a_proxy_takes_any_authorization_but_no_colon_in_a_user_name() {
    run(async {
        let server = Server::always(OK);
        let proxy = || Proxy::all(server.url("")).unwrap();
        let through = |proxy| {
            text(
                builder()
                    .proxy(proxy)
                    .build()
                    .unwrap()
                    .get("http://far.test/"),
            )
        };
        through(proxy().custom_http_auth("Bearer t".parse().unwrap()))
            .await
            .unwrap();
        assert_eq!(
            server.last().header("proxy-authorization"),
            Some("Bearer t")
        );
        fails(
            through(proxy().basic_auth("a:b", "c")).await,
            ErrorKind::Builder,
            "colon",
        );
    });
}

#[test]
fn a_proxy_in_code_is_read_as_a_variable_is() {
    run(async {
        let server = Server::always(OK);
        for start in ["", " ", "HTTP://", "a:b@"] {
            let proxy = Proxy::all(format!("{start}{}", server.address)).unwrap();
            let client = builder().proxy(proxy).build().unwrap();
            text(client.get("http://far.test/")).await.unwrap();
            let credentials = (start == "a:b@").then_some("Basic YTpi");
            assert_eq!(server.last().header("proxy-authorization"), credentials);
        }
    });
}
