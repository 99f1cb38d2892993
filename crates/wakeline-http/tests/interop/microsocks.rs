//! microsocks, in front of nginx.

use wakeline_http::{ErrorKind, Proxy};

use crate::authority::Authority;
use crate::daemon::Daemon;
use crate::nginx::{nginx, nginx_with, page};
use crate::{builder, run_everywhere};

#[test]
#[ignore = "needs microsocks and nginx"]
fn plain_and_tls_requests_pass_with_the_right_credentials() {
    run_everywhere(async || {
        let socks = Daemon::start("microsocks", |command, _, port| {
            command.args([
                "-i",
                "127.0.0.1",
                "-p",
                &port.to_string(),
                "-u",
                "me",
                "-P",
                "se:cret",
            ]);
        });
        let authority = Authority::new("root");
        let (plain, secure) = (
            nginx("", None),
            nginx_with("master_process off;", "http2", "", Some(&authority)),
        );
        let get = async |start: &str, url: &str| {
            let client = builder().proxy(Proxy::all(format!("{start}{}", socks.address))?);
            let client = client
                .tls_certs_only([authority.root()])
                .resolve("site.test", plain.address);
            client.build()?.get(format!("{url}/page.txt")).send().await
        };
        let secure = format!("https://{}", secure.address);
        for (scheme, url) in [
            ("socks5", "http://site.test"),
            ("socks5h", &plain.url("")),
            ("socks5h", &secure),
        ] {
            let response = get(&format!("{scheme}://me:se%3Acret@"), url).await?;
            assert_eq!(response.remote_addr(), Some(socks.address));
            assert!(response.text().await? == page());
        }
        for (start, words) in [
            ("socks5://", "requires authentication"),
            ("socks5://me:wrong@", "rejected"),
        ] {
            let refused = get(start, &secure).await.unwrap_err();
            assert_eq!(refused.kind(), ErrorKind::Connect);
            assert!(refused.to_string().contains(words), "{refused}");
        }
        Ok(())
    });
}
