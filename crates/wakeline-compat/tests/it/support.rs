//! A server to test, and clients for it.

use std::io;
use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::routing::{get, post};
use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response, Version};
use wakeline::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::sync::{CancellationToken, mpsc};
use wakeline::task::JoinHandle;
use wakeline_compat::{HyperExecutor, HyperIo, Serve, serve};

pub(crate) const VERSIONS: [Version; 2] = [Version::HTTP_11, Version::HTTP_2];
pub(crate) const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// Runs `test` on a runtime with no tokio context, under the watchdog.
pub(crate) fn run<F: Future<Output = ()>>(test: impl FnOnce() -> F + Send + 'static) {
    wakeline_testkit::watchdog(|| wakeline::block_on(test()));
}

pub(crate) fn app() -> Router {
    Router::new()
        .route("/", get(async || "hello"))
        .route("/echo", post(async |body: Body| body))
}

pub(crate) type Setup = Serve<TcpListener, Router>;

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    pub(crate) stop: CancellationToken,
    pub(crate) errors: mpsc::UnboundedReceiver<String>,
    pub(crate) task: JoinHandle<io::Result<()>>,
}

impl Server {
    pub(crate) async fn start(app: Router, adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, stop) = (listener.local_addr().unwrap(), CancellationToken::new());
        let (report, errors) = mpsc::unbounded_channel();
        let server = serve(listener, app)
            .with_graceful_shutdown(stop.clone().cancelled_owned())
            .on_error(move |error| drop(report.send(error.to_string())));
        Self {
            address,
            stop,
            errors,
            task: wakeline::spawn(adjust(server).into_future()),
        }
    }

    /// Connects, and sends `bytes`.
    pub(crate) async fn send(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream
    }

    pub(crate) async fn client(&self, version: Version) -> Client {
        Client::over(self.send("").await, version).await
    }
}

/// What arrives until the peer closes or resets the connection.
pub(crate) async fn rest(mut stream: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes).await;
    String::from_utf8_lossy(&bytes).into_owned()
}

/// hyper's client, on our adapters.
pub(crate) enum Client {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Client {
    pub(crate) async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        version: Version,
    ) -> Self {
        let io = HyperIo::new(stream);
        if version == Version::HTTP_2 {
            let (sender, driver) = http2::handshake(HyperExecutor::current(), io)
                .await
                .unwrap();
            wakeline::spawn(driver);
            return Self::Http2(sender);
        }
        let (sender, driver) = http1::handshake(io).await.unwrap();
        wakeline::spawn(driver.with_upgrades());
        Self::Http1(sender)
    }

    pub(crate) async fn send(&mut self, it: Request<Body>) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(it).await
            }
            Self::Http2(sender) => sender.send_request(it).await,
        }
    }

    pub(crate) async fn get(&mut self, path: &str) -> hyper::Result<Bytes> {
        let request = Request::get(format!("http://test{path}")).body(Body::empty());
        let response = self.send(request.unwrap()).await?;
        Ok(response.collect().await?.to_bytes())
    }
}
