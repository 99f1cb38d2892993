//! A server that is ending.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use wakeline::io::AsyncWriteExt;
use wakeline::net::TcpListener;
use wakeline::sync::{Semaphore, mpsc};
use wakeline::time::{Duration, sleep};
use wakeline_compat::serve;
use wakeline_testkit::DropCount;

use crate::support::{PREFACE, Server, VERSIONS, app, rest, run};

/// An app whose `/held` says that it has begun, and then waits for a permit.
fn holding(permits: Arc<Semaphore>, count: DropCount) -> (Router, mpsc::UnboundedReceiver<()>) {
    let (begin, begun) = mpsc::unbounded_channel();
    let held = async move || {
        let _guard = count.guard();
        begin.send(()).unwrap();
        permits.acquire().await.unwrap().forget();
        "released"
    };
    (app().route("/held", get(held)), begun)
}

#[test]
fn requests_in_flight_are_answered_and_idle_connections_closed() {
    for version in VERSIONS {
        run(async move || {
            let permits = Arc::new(Semaphore::new(0));
            let (app, mut begun) = holding(permits.clone(), DropCount::default());
            let server = Server::start(app, |it| it).await;
            let idle = server.send("GET / HTTP/1.1\r\n\r\n").await;
            let mut client = server.client(version).await;
            let request = wakeline::spawn(async move { (client.get("/held").await, client) });
            begun.recv().await;

            server.stop.cancel();
            assert!(rest(idle).await.ends_with("hello"));
            assert!(!server.task.is_finished());
            permits.add_permits(1);
            let (body, _still_connected) = request.await.unwrap();
            assert_eq!(body.unwrap(), "released");
            server.task.await.unwrap().unwrap();
        });
    }
}

#[test]
fn requests_still_in_the_listeners_queue_are_answered() {
    run(async || {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let send = |_| {
            let mut stream = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
            stream
        };
        let clients: Vec<_> = (0..100).map(send).collect();
        let server = serve(listener, app()).with_graceful_shutdown(async {});
        server.await.unwrap();
        for mut client in clients {
            let mut response = String::new();
            client.read_to_string(&mut response).unwrap();
            assert!(response.ends_with("hello"));
        }
    });
}

#[test]
fn a_half_sent_first_request_is_awaited_but_a_silent_client_is_not() {
    run(async || {
        let server = Server::start(app(), |it| it).await;
        let mut half = server.send("GET / HT").await;
        let silent = [server.send("").await, server.send(&PREFACE[..5]).await];
        server.stop.cancel();
        for stream in silent {
            assert_eq!(rest(stream).await, "");
        }
        half.write_all(b"TP/1.1\r\n\r\n").await.unwrap();
        assert!(rest(half).await.ends_with("hello"));
        server.task.await.unwrap().unwrap();
    });
}

#[test]
fn the_deadline_or_a_drop_cancels_what_is_left() {
    for (version, by_drop) in VERSIONS
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        run(async move || {
            let count = DropCount::default();
            let (app, mut begun) = holding(Arc::new(Semaphore::new(0)), count.clone());
            let limit = Duration::from_millis(20);
            let server = Server::start(app, |it| it.shutdown_timeout(limit)).await;
            let mut client = server.client(version).await;
            let request = wakeline::spawn(async move { client.get("/held").await });
            begun.recv().await;

            if by_drop {
                server.task.abort();
            } else {
                server.stop.cancel();
                let error = server.task.await.unwrap().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::TimedOut);
                assert!(error.to_string().ends_with("20ms; connections cut: 1"));
            }
            assert!(request.await.unwrap().is_err());
            while count.drops() == 0 {
                sleep(Duration::from_millis(1)).await;
            }
        });
    }
}
