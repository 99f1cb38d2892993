//! A server that is ending.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::routing::{any, get};
use http_body_util::BodyExt;
use hyper::Version;
use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::sync::{Semaphore, mpsc};
use wakeline::time::{Duration, sleep};
use wakeline_compat::{HyperIo, Listener, serve};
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

#[test]
fn a_websocket_over_http2_is_neither_waited_for_nor_closed() {
    async fn echo(request: Request) {
        wakeline::spawn(async {
            let upgraded = HyperIo::new(hyper::upgrade::on(request).await.unwrap());
            let (reader, mut writer) = wakeline::io::split(upgraded);
            let _ = wakeline::io::copy(reader, &mut writer).await;
        });
    }
    run(async || {
        let app = app().route("/ws", any(echo));
        let server = Server::start(app, |it| it.shutdown_timeout(Duration::from_secs(20))).await;
        let mut client = server.client(Version::HTTP_2).await;
        // The client may use extended CONNECT only once it has the server's settings.
        client.get("/").await.unwrap();
        let protocol = hyper::ext::Protocol::from_static("websocket");
        let request = Request::connect("http://test/ws").extension(protocol);
        let response = client.send(request.body(Body::empty()).unwrap()).await;
        let mut socket = HyperIo::new(hyper::upgrade::on(response.unwrap()).await.unwrap());

        server.stop.cancel();
        server.task.await.unwrap().unwrap();
        let mut echoed = *b"still open";
        socket.write_all(&echoed).await.unwrap();
        socket.read_exact(&mut echoed).await.unwrap();
    });
}

#[test]
fn a_silent_http2_client_is_not_waited_for() {
    const SETTINGS: &[u8] = b"\0\0\0\x04\0\0\0\0\0";
    const GET: &[u8] = b"\0\0\x06\x01\x05\0\0\0\x01\x82\x86\x84\x01\x01t";
    run(async || {
        let server = Server::start(app(), |it| it.shutdown_timeout(Duration::from_secs(20))).await;
        let mut clients = Vec::new();
        for frames in [&[][..], SETTINGS, &[SETTINGS, GET].concat()] {
            let mut client = server.send(PREFACE).await;
            client.write_all(frames).await.unwrap();
            clients.push(client);
        }
        server.stop.cancel();
        server.task.await.unwrap().unwrap();
        assert!(rest(clients.pop().unwrap()).await.contains("hello"));
    });
}

#[test]
fn an_http2_response_that_waits_for_flow_control_is_not_cut_short() {
    run(async || {
        let app = app().route("/large", get(async || vec![0_u8; 8 << 20]));
        let server = Server::start(app, |it| it).await;
        let mut client = server.client(Version::HTTP_2).await;
        let request = Request::get("http://test/large").body(Body::empty());
        let response = client.send(request.unwrap()).await.unwrap();
        server.stop.cancel();
        wakeline::time::pause();
        sleep(Duration::from_secs(5)).await;
        wakeline::time::resume();
        let body = response.collect().await.unwrap().to_bytes();
        assert_eq!(body.len(), 8 << 20);
        server.task.await.unwrap().unwrap();
    });
}

/// A listener whose first accepts fail.
struct Exhausted(TcpListener, usize);

impl Listener for Exhausted {
    type Io = TcpStream;
    type Addr = std::net::SocketAddr;

    fn poll_accept(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<std::io::Result<(Self::Io, Self::Addr)>> {
        if self.1 == 0 {
            return self.0.poll_accept(cx);
        }
        self.1 -= 1;
        Poll::Ready(Err(std::io::Error::other("too many open files")))
    }
}

#[test]
fn queued_clients_are_answered_although_accept_was_failing_at_the_signal() {
    run(async || {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await;
        let mut client = client.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        let server = serve(Exhausted(listener, 6), app()).with_graceful_shutdown(async {});
        server.await.unwrap();
        assert!(rest(client).await.ends_with("hello"));
    });
}

#[test]
fn a_listener_that_never_recovers_does_not_hold_up_the_shutdown() {
    run(async || {
        let listener = Exhausted(TcpListener::bind("127.0.0.1:0").await.unwrap(), usize::MAX);
        wakeline::time::pause();
        let start = wakeline::time::Instant::now();
        let server = serve(listener, app()).with_graceful_shutdown(async {});
        server.await.unwrap();
        assert!(start.elapsed() < Duration::from_secs(2));
    });
}
