//! A server that is running.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::routing::get;
use http_body_util::BodyExt;
use hyper::StatusCode;
use wakeline::io::{AsyncWriteExt, Cursor};
use wakeline::net::TcpListener;
use wakeline::sync::mpsc;
use wakeline::time::{self, Duration, Instant};
use wakeline_compat::{HyperIo, Listener, serve};

use crate::support::{Client, PREFACE, Server, VERSIONS, app, rest, run};

const SHORT: Duration = Duration::from_millis(30);

#[test]
fn a_large_body_makes_the_round_trip_in_both_protocols() {
    run(async || {
        let server = Server::start(app(), |it| it.header_read_timeout(Duration::MAX)).await;
        let mut sent = vec![0; 3 << 20];
        fastrand::Rng::with_seed(1).fill(&mut sent);
        for version in VERSIONS {
            let mut client = server.client(version).await;
            let request = Request::post("http://test/echo").body(Body::from(sent.clone()));
            let response = client.send(request.unwrap()).await.unwrap();
            assert_eq!(response.version(), version);
            assert!(response.collect().await.unwrap().to_bytes() == sent);
            assert_eq!(client.get("/").await.unwrap(), "hello");
        }
    });
}

#[test]
fn a_request_that_starts_like_the_preface_or_is_shorter_is_http1() {
    run(async || {
        let server = Server::start(app(), |it| it).await;
        let short = rest(server.send("GET / HTTP/1.0\r\n\r\n").await).await;
        assert!(short.ends_with("hello"), "{short}");

        let mut stream = server.send("P").await;
        time::sleep(Duration::from_millis(5)).await;
        let remainder = b"OST /echo HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi";
        stream.write_all(remainder).await.unwrap();
        assert!(rest(stream).await.ends_with("\r\n\r\nhi"));
    });
}

#[test]
fn handlers_see_the_peer_address() {
    run(async || {
        let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string();
        let app = app().route("/peer", get(peer));
        let server = Server::start(app, |it| it.connect_info(ConnectInfo)).await;
        for version in VERSIONS {
            let stream = server.send("").await;
            let ours = stream.local_addr().unwrap().to_string();
            let mut client = Client::over(stream, version).await;
            assert_eq!(client.get("/peer").await.unwrap(), ours);
        }
    });
}

#[test]
fn a_connection_can_be_upgraded_with_no_tokio_runtime() {
    async fn upgrade(request: Request) -> StatusCode {
        wakeline::spawn(async {
            let upgraded = HyperIo::new(hyper::upgrade::on(request).await.unwrap());
            let (reader, mut writer) = wakeline::io::split(upgraded);
            wakeline::io::copy(reader, &mut writer).await.unwrap();
        });
        StatusCode::SWITCHING_PROTOCOLS
    }
    run(async || {
        let server = Server::start(app().route("/up", get(upgrade)), |it| it).await;
        let request = "GET /up HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\nearly";
        let mut stream = server.send(request).await;
        let mut received = Vec::new();
        while !received.ends_with(b"early") {
            let mut byte = [0];
            let read = wakeline::io::AsyncReadExt::read_exact(&mut stream, &mut byte);
            read.await.unwrap();
            received.extend(byte);
        }
        assert!(received.starts_with(b"HTTP/1.1 101"));
        stream.write_all(b"late").await.unwrap();
        stream.close().await.unwrap();
        assert_eq!(rest(stream).await, "late");
    });
}

#[test]
fn a_client_that_stalls_before_its_first_request_is_cut_off() {
    run(async || {
        let mut server = Server::start(app(), |it| it.header_read_timeout(SHORT)).await;
        for sent in ["", "PRI * HT", PREFACE, "GET / HTTP/1.1\r\nHo"] {
            let start = Instant::now();
            rest(server.send(sent).await).await;
            assert!(start.elapsed() >= SHORT);
            let error = server.errors.recv().await.unwrap();
            assert_eq!(error, "read the head of a request: timed out after 30ms");
        }
    });
}

#[test]
fn the_header_timeout_spares_a_slow_handler_and_returns_for_the_next_request() {
    const HOUR: Duration = Duration::from_secs(3600);
    run(async || {
        // The clock is paused only once the request is in, so that it cannot outrun the socket.
        let slow = async || {
            time::pause();
            time::sleep(HOUR).await;
            "slow"
        };
        let server = Server::start(app().route("/slow", get(slow)), |it| it).await;
        let start = Instant::now();
        let stream = server.send("GET /slow HTTP/1.1\r\n\r\nGET / HT").await;
        assert!(rest(stream).await.ends_with("slow"));
        assert!(start.elapsed() >= HOUR + Duration::from_secs(30));
    });
}

#[test]
fn an_http2_client_that_falls_silent_after_a_request_is_cut_off() {
    run(async || {
        let pause = async || time::pause();
        let mut server = Server::start(app().route("/p", get(pause)), |it| it).await;
        let mut stream = server.send(PREFACE).await;
        let settings = b"\0\0\0\x04\0\0\0\0\0";
        let get_p = b"\0\0\x06\x01\x05\0\0\0\x01\x82\x86\x04\x02/p";
        let half_a_head = b"\0\0\x03\x01\x05\0\0\0\x03\x82";
        let frames = [&settings[..], get_p, half_a_head].concat();
        let start = Instant::now();
        stream.write_all(&frames).await.unwrap();
        rest(stream).await;
        assert!(start.elapsed() >= Duration::from_secs(60));
        server.stop.cancel();
        (&mut server.task).await.unwrap().unwrap();
    });
}

#[test]
fn garbage_and_panics_end_only_their_own_connection() {
    async fn broken() {
        std::panic::resume_unwind(Box::new("broken"));
    }
    run(async || {
        let mut server = Server::start(app().route("/panic", get(broken)), |it| it).await;
        let refusal = rest(server.send("\0\r\n\r\n").await).await;
        assert!(refusal.starts_with("HTTP/1.1 400"), "{refusal}");
        assert_eq!(server.errors.recv().await.unwrap(), "serve a connection");
        for version in VERSIONS {
            assert!(server.client(version).await.get("/panic").await.is_err());
            let mut client = server.client(version).await;
            assert_eq!(client.get("/").await.unwrap(), "hello");
        }
    });
}

#[cfg(unix)]
#[test]
fn a_tower_service_is_made_ready_and_served_on_a_unix_socket() {
    use std::convert::Infallible;

    use hyper::{Response, Version};
    use wakeline::net::{UnixListener, UnixStream};

    run(async || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        // This layer panics if it is called before it is ready.
        let service = tower::ServiceBuilder::new()
            .concurrency_limit(1)
            .service_fn(async |_| Ok::<_, Infallible>(Response::new(String::from("tower"))));
        wakeline::spawn(serve(UnixListener::bind(&path).unwrap(), service).into_future());
        let stream = UnixStream::connect(&path).await.unwrap();
        let mut client = Client::over(stream, Version::HTTP_11).await;
        assert_eq!(client.get("/").await.unwrap(), "tower");
    });
}

/// Follows its script, in which `None` is a success, and reports the time of each attempt.
struct Scripted(
    std::vec::IntoIter<Option<ErrorKind>>,
    mpsc::UnboundedSender<Instant>,
);

impl Listener for Scripted {
    type Io = Cursor<Vec<u8>>;
    type Addr = ();

    fn poll_accept(&mut self, _: &mut Context<'_>) -> Poll<io::Result<(Self::Io, ())>> {
        let Some(step) = self.0.next() else {
            return Poll::Pending;
        };
        self.1.send(Instant::now()).unwrap();
        Poll::Ready(step.map_or(Ok(Default::default()), |kind| Err(kind.into())))
    }
}

#[test]
fn failed_accepts_back_off_until_one_succeeds() {
    run(async || {
        time::pause();
        let (full, gone) = (Some(ErrorKind::Other), Some(ErrorKind::ConnectionAborted));
        let script = [vec![gone], vec![full; 10], vec![None, full, None]].concat();
        let (report, mut attempts) = mpsc::unbounded_channel();
        wakeline::spawn(serve(Scripted(script.into_iter(), report), app()).into_future());
        let mut last = attempts.recv().await.unwrap();
        for pause in [0, 5, 10, 20, 40, 80, 160, 320, 640, 1000, 1000, 0, 5] {
            let next = attempts.recv().await.unwrap();
            assert_eq!(next - last, Duration::from_millis(pause));
            last = next;
        }
    });
}

#[test]
fn serving_with_no_executor_is_an_error() {
    let outcome = futures::executor::block_on(async {
        serve(TcpListener::bind("127.0.0.1:0").await?, app()).await
    });
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("no wakeline runtime"), "{error}");
}
