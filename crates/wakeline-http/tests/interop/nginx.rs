//! nginx: static files, gzip, chunks, TLS and idle closes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use futures::future::try_join_all;
use wakeline_http::{Client, ErrorKind, Identity, Method, Response};

use crate::authority::Authority;
use crate::daemon::Daemon;
use crate::{builder, run};

pub(crate) fn page() -> String {
    (0..100_000).map(|n| format!("line {n}\n")).collect()
}

/// Serves `/page.txt` and `/folder/`, with TLS if there is an authority.
pub(crate) fn nginx(directives: &str, tls: Option<&Authority>) -> Daemon {
    nginx_with("master_process off;", "", directives, tls)
}

/// As [`nginx`], with directives for the whole process, and options for `listen`.
pub(crate) fn nginx_with(
    main: &str,
    listen: &str,
    directives: &str,
    tls: Option<&Authority>,
) -> Daemon {
    Daemon::start("nginx", |command, folder, port| {
        // Under root, the workers run as another user.
        fs::set_permissions(folder, PermissionsExt::from_mode(0o755)).unwrap();
        let write = |name, content: &str| fs::write(folder.join(name), content).unwrap();
        fs::create_dir_all(folder.join("www/folder")).unwrap();
        write("www/page.txt", &page());
        write("www/folder/index.html", "index");
        let ssl = tls.map_or("", |authority| {
            write("site.pem", &authority.issue("127.0.0.1"));
            write("root.pem", &authority.pem());
            "ssl; ssl_certificate site.pem; ssl_certificate_key site.pem"
        });
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary
            .map(|kind| format!("{kind}_temp_path tmp;"))
            .concat();
        let config = format!(
            "daemon off; {main} pid nginx.pid; events {{}}
             http {{ access_log off; {temporary} server {{
                 listen 127.0.0.1:{port} {listen} {ssl}; root www; {directives}
                 add_header X-Connection $connection always;
                 location = /ok {{ return 200 ok; }}
             }} }}"
        );
        write("nginx.conf", &config);
        command
            .arg("-p")
            .arg(folder)
            .args(["-c", "nginx.conf", "-e", "stderr"]);
    })
}

/// nginx's serial number for the connection that carried `response`.
pub(crate) fn connection(response: &Response) -> String {
    response.headers()["x-connection"].to_str().unwrap().into()
}

#[test]
#[ignore = "needs nginx"]
fn every_kind_of_reply_shares_one_connection() {
    run(async {
        let (server, client) = (nginx("", None), builder().build()?);
        let url = server.url("/page.txt");
        let first = client.get(&url).send().await?;
        let (number, tag) = (connection(&first), first.headers()["etag"].clone());
        assert!(first.text().await? == page());
        let cases = [
            (client.head(&url), 200, ""),
            (client.get(&url).header("if-none-match", tag), 304, ""),
            (
                client.get(&url).header("range", "bytes=7-12"),
                206,
                "line 1",
            ),
            (client.head(server.url("/missing")), 404, ""),
            (client.get(server.url("/folder")), 200, "index"),
        ];
        for (request, status, body) in cases {
            let response = request.send().await?;
            assert_eq!(
                (response.status().as_u16(), connection(&response)),
                (status, number.clone())
            );
            assert_eq!(response.text().await?, body);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn gzip_is_read_in_chunks_and_up_to_a_close() {
    run(async {
        for chunked in ["on", "off"] {
            let directives = format!("gzip on; gzip_types *; chunked_transfer_encoding {chunked};");
            let server = nginx(&directives, None);
            let get = |client: Client| client.get(server.url("/page.txt"));
            let raw = get(builder().gzip(false).build()?).header("accept-encoding", "gzip");
            let raw = raw.send().await?;
            assert_eq!(raw.headers()["content-encoding"], "gzip");
            assert_eq!(
                raw.headers().contains_key("transfer-encoding"),
                chunked == "on"
            );
            assert!(get(builder().build()?).send().await?.text().await? == page());
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn tls_1_2_and_1_3_are_verified() {
    run(async {
        let authority = Authority::new("root");
        for version in ["TLSv1.2", "TLSv1.3"] {
            let server = nginx(
                &format!("ssl_protocols {version}; gzip on; gzip_types *;"),
                Some(&authority),
            );
            let url = format!("https://{}/page.txt", server.address);
            let refused = builder().build()?.get(&url).send().await.unwrap_err();
            assert_eq!(refused.kind(), ErrorKind::Tls, "{refused}");
            let client = builder().add_root_certificate(authority.root()).build()?;
            let pages = (0..8).map(async |_| client.get(&url).send().await?.text().await);
            assert!(try_join_all(pages).await? == vec![page(); 8]);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn a_client_certificate_is_accepted() {
    run(async {
        let authority = Authority::new("root");
        let server = nginx(
            "ssl_verify_client on; ssl_client_certificate root.pem;",
            Some(&authority),
        );
        let url = format!("https://{}/ok", server.address);
        let client = || builder().add_root_certificate(authority.root());
        assert_eq!(client().build()?.get(&url).send().await?.status(), 400);
        let identity = Identity::from_pem(authority.issue("me").as_bytes())?;
        assert_eq!(
            client()
                .identity(identity)
                .build()?
                .get(&url)
                .send()
                .await?
                .status(),
            200
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn an_idle_close_fails_neither_a_get_nor_a_post() {
    run(async {
        let authority = Authority::new("root");
        for (scheme, tls) in [("http", None), ("https", Some(&authority))] {
            let server = nginx("keepalive_timeout 50ms;", tls);
            let client = builder().tls_certs_only([authority.root()]).build()?;
            let url = format!("{scheme}://{}/ok", server.address);
            for method in [Method::GET, Method::POST] {
                let send = || client.request(method.clone(), &url).send();
                let (first, mut pause) = (connection(&send().await?), Duration::from_millis(300));
                loop {
                    std::thread::sleep(pause);
                    if connection(&send().await?) != first {
                        break;
                    }
                    pause *= 2;
                }
            }
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn five_thousand_requests_survive_connections_that_retire() {
    run(async {
        let (server, client) = (nginx("keepalive_requests 7;", None), builder().build()?);
        let bodies =
            (0..5000).map(async |_| client.get(server.url("/ok")).send().await?.text().await);
        assert_eq!(try_join_all(bodies).await?, ["ok"; 5000]);
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn an_oversized_upload_gets_its_413() {
    run(async {
        let server = nginx("client_max_body_size 1k;", None);
        let request = builder()
            .build()?
            .post(server.url("/ok"))
            .body(vec![0; 32 << 20]);
        assert_eq!(request.send().await?.status(), 413);
        Ok(())
    });
}
