//! nginx over HTTP/2.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use futures::future::try_join_all;
use wakeline_http::{Client, ClientBuilder, Method, Result, Version};

use crate::authority::Authority;
use crate::daemon::Daemon;
use crate::nginx::{connection, nginx_with, page};
use crate::{builder, run_everywhere};

/// A server with TLS and a master process, its URL, and a builder that trusts it.
fn site(directives: &str) -> (Daemon, String, ClientBuilder) {
    let authority = Authority::new("root");
    let server = nginx_with("", "http2", directives, Some(&authority));
    let url = format!("https://{}", server.address);
    (server, url, builder().tls_certs_only([authority.root()]))
}

/// The connection that carried a request for `/ok`, and the worker that answered it.
async fn ask(client: &Client, method: Method, url: &str) -> Result<(String, String)> {
    let response = client
        .request(method, format!("{url}/ok"))
        .body("abc")
        .send()
        .await?;
    assert_eq!(response.version(), Version::HTTP_2);
    let worker = response
        .headers()
        .get("x-worker")
        .map(|it| format!("{it:?}"));
    let origin = (connection(&response), worker.unwrap_or_default());
    assert_eq!(response.text().await?, "ok");
    Ok(origin)
}

#[test]
#[ignore = "needs nginx"]
fn alpn_chooses_http2_and_requests_share_one_connection() {
    run_everywhere(async || {
        let (_server, url, client) =
            site("gzip on; gzip_types *; http2_max_concurrent_streams 10;");
        let client = client.build()?;
        let asked = try_join_all((0..300).map(|_| ask(&client, Method::GET, &url))).await?;
        assert_eq!(HashSet::<_>::from_iter(asked).len(), 1);
        let pages = (0..4).map(async |_| {
            client
                .get(format!("{url}/page.txt"))
                .send()
                .await?
                .text()
                .await
        });
        assert!(try_join_all(pages).await? == vec![page(); 4]);

        let head = client.head(format!("{url}/folder")).send().await?;
        assert_eq!(head.url().path(), "/folder/");
        assert_eq!(head.text().await?, "");
        let oversized = client.post(format!("{url}/ok")).body(vec![0; 8 << 20]);
        assert_eq!(oversized.send().await?.status(), 413);
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn prior_knowledge_and_http1_only_override_the_choice() {
    run_everywhere(async || {
        let plain = nginx_with("master_process off;", "http2", "", None);
        ask(
            &builder().http2_prior_knowledge().build()?,
            Method::GET,
            &plain.url(""),
        )
        .await?;
        let (_server, url, client) = site("");
        let response = client.http1_only().build()?.get(url).send().await?;
        assert_eq!(response.version(), Version::HTTP_11);
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn no_post_fails_when_connections_retire() {
    run_everywhere(async || {
        let (_server, url, client) = site("keepalive_requests 40;");
        let client = client.build()?;
        let asked = try_join_all((0..1000).map(|_| ask(&client, Method::POST, &url))).await?;
        assert_eq!(HashSet::<_>::from_iter(asked).len(), 25);
        Ok(())
    });
}

#[test]
#[ignore = "needs nginx"]
fn no_request_fails_during_reloads_under_load() {
    const WORKERS: usize = 4;
    run_everywhere(async || {
        let (server, url, client) = site("add_header X-Worker $pid; keepalive_requests 1000000;");
        let client = client.build()?;
        let (workers, answers) = (RefCell::new(HashSet::new()), Cell::new(0));
        let callers = [Method::GET, Method::POST].into_iter().cycle().take(64);
        let callers = callers.map(async |method| {
            while workers.borrow().len() < WORKERS {
                let (_, worker) = ask(&client, method.clone(), &url).await?;
                answers.set(if workers.borrow_mut().insert(worker) {
                    0
                } else {
                    answers.get() + 1
                });
                if answers.get() == 200 {
                    server.signal("HUP");
                }
            }
            Ok(())
        });
        try_join_all(callers).await.map(drop)
    });
}

#[test]
#[ignore = "needs nginx"]
fn downloads_whose_windows_shrink_while_they_are_unread_arrive_whole() {
    run_everywhere(async || {
        let (_server, url, client) = site("");
        let client = client.build()?;
        let page = page();
        let sent = (0..40).map(|_| client.get(format!("{url}/page.txt")).send());
        for response in try_join_all(sent).await?.into_iter().rev() {
            assert!(response.text().await? == page);
        }
        Ok(())
    });
}
