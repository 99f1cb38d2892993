//! tinyproxy, in front of the other two servers.

use wakeline_http::{ErrorKind, Proxy};

use crate::authority::Authority;
use crate::daemon::Daemon;
use crate::httpbin::{echo, httpbin};
use crate::nginx::{nginx, page};
use crate::{builder, run};

/// Demands the credentials `me:secret`.
fn tinyproxy() -> Daemon {
    Daemon::start("tinyproxy", |command, folder, port| {
        let config = format!("Port {port}\nListen 127.0.0.1\nTimeout 60\nBasicAuth me secret\n");
        std::fs::write(folder.join("tinyproxy.conf"), config).unwrap();
        command.args(["-d", "-c", "tinyproxy.conf"]);
    })
}

#[test]
#[ignore = "needs tinyproxy, gunicorn and httpbin"]
fn http_is_forwarded() {
    run(async {
        let (server, tinyproxy) = (httpbin(), tinyproxy());
        let proxy = Proxy::http(tinyproxy.url(""))?;
        let anonymous = builder().proxy(proxy.clone()).build()?;
        assert_eq!(
            anonymous.get(server.url("/get")).send().await?.status(),
            407
        );

        let client = builder().proxy(proxy.basic_auth("me", "secret")).build()?;
        let seen = echo(client.post(server.url("/post?show_env=1")).body("abc")).await?;
        assert_eq!(seen["data"], "abc");
        assert!(seen["headers"]["Via"].to_string().contains("tinyproxy"));
        assert!(seen["headers"]["Proxy-Authorization"].is_null());
        assert_eq!(
            echo(client.get(server.url("/redirect-to?url=/gzip"))).await?["gzipped"],
            true
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs tinyproxy and nginx"]
fn https_is_tunnelled() {
    run(async {
        let authority = Authority::new("root");
        let (server, tinyproxy) = (nginx("", Some(&authority)), tinyproxy());
        let url = format!("https://{}/page.txt", server.address);
        let through = |credentials| {
            let proxy = Proxy::https(format!("http://{credentials}{}", tinyproxy.address))?;
            builder()
                .tls_certs_only([authority.root()])
                .proxy(proxy)
                .build()
        };
        let refused = through("")?.get(&url).send().await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Connect);
        assert!(refused.to_string().contains("407"), "{refused}");

        let client = through("me:secret@")?;
        for _ in 0..2 {
            let response = client.get(&url).send().await?;
            assert_eq!(response.remote_addr(), Some(tinyproxy.address));
            assert!(response.text().await? == page());
        }
        Ok(())
    });
}
