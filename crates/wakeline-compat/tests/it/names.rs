//! How dumps and a shutdown name connections and requests.

use axum::body::Body;
use axum::routing::get;
use hyper::Version;
use wakeline::future::pending;
use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::runtime::Handle;
use wakeline::time::{Duration, sleep};

use crate::support::{Client, Server, app, run};

async fn hanging_server() -> Server {
    let endless =
        async || Body::from_stream(futures::stream::once(pending::<std::io::Result<String>>()));
    let app = app()
        .route("/endless", get(endless))
        .fallback(pending::<()>);
    Server::start(app, |it| it.shutdown_timeout(Duration::from_millis(20))).await
}

async fn until_a_task_is_named(name: &str) {
    let mut names = Vec::new();
    for _ in 0..4000 {
        let dump = Handle::current().dump();
        names = Vec::from_iter(dump.tasks().iter().filter_map(|task| task.name.clone()));
        if names.iter().any(|it| it == name) {
            return;
        }
        sleep(Duration::from_millis(5)).await;
    }
    panic!("{name:?} is not among {names:?}");
}

#[test]
fn an_http1_task_is_named_by_its_request_until_the_body_ends_and_is_idle_between() {
    run(async || {
        let server = hanging_server().await;
        let mut stream = server.send("GET / HTTP/1.1\r\n\r\n").await;
        let peer = stream.local_addr().unwrap();
        stream.read_exact(&mut [0]).await.unwrap();
        until_a_task_is_named(&format!("idle connection from {peer}")).await;
        stream
            .write_all(b"GET /endless?secret HTTP/1.1\r\n\r\n")
            .await
            .unwrap();
        until_a_task_is_named(&format!("GET /endless from {peer}")).await;
    });
}

#[test]
fn an_http2_stream_and_its_connection_are_both_named() {
    run(async || {
        let server = hanging_server().await;
        let stream = server.send("").await;
        let peer = stream.local_addr().unwrap();
        let mut client = Client::over(stream, Version::HTTP_2).await;
        client.get("/").await.unwrap();
        until_a_task_is_named(&format!("idle HTTP/2 connection from {peer}")).await;
        let _request = wakeline::spawn(async move { client.get("/stuck?secret").await });
        until_a_task_is_named(&format!("GET /stuck from {peer}")).await;
        until_a_task_is_named(&format!("HTTP/2 connection from {peer} (GET /stuck)")).await;
    });
}

#[test]
fn a_shutdown_names_the_first_connections_that_it_cuts_as_text_and_without_secrets() {
    run(async || {
        let server = hanging_server().await;
        let mut streams = Vec::new();
        for _ in 0..12 {
            let head = "PUT http://me:secret@test/a\u{202e}?secret HTTP/1.1\r\nA: secret\r\n\r\n";
            let stream = server.send(head).await;
            let name = format!("PUT /a%E2%80%AE from {}", stream.local_addr().unwrap());
            until_a_task_is_named(&name).await;
            streams.push((stream, name));
        }
        server.stop.cancel();
        let error = server.task.await.unwrap().unwrap_err().to_string();
        let named = streams.iter().filter(|(_, name)| error.contains(name));
        assert_eq!(named.count(), 10, "{error}");
        assert!(
            error.contains("; and 2 more: timed out") && !error.contains("secret"),
            "{error}"
        );
    });
}
