//! Libraries that are wired to tokio, unmodified, on the drop-in. Every server is on loopback, and
//! is started by its test.

/// Makes each `async fn` three tests: on both of tokio's flavours, and on the facade's runtime.
macro_rules! on_every_runtime {
    ($(async fn $name:ident() $body:block)*) => {$(
        async fn $name() $body

        mod $name {
            use wakeline_testkit::watchdog;

            #[test]
            fn current_thread() {
                #[tokio::main(flavor = "current_thread")]
                async fn main() {
                    super::$name().await;
                }
                watchdog(main);
            }

            #[test]
            fn multi_thread() {
                #[tokio::main(worker_threads = 2)]
                async fn main() {
                    super::$name().await;
                }
                watchdog(main);
            }

            #[test]
            fn facade() {
                watchdog(|| crate::without_a_warning(super::$name()));
            }
        }
    )*};
}

#[cfg(unix)]
mod hangs;
mod http;
mod one_runtime;
mod websocket;

#[cfg(feature = "heavy")]
mod actix;
#[cfg(all(feature = "heavy", unix))]
mod databases;
#[cfg(feature = "heavy")]
mod grpc;
#[cfg(all(feature = "heavy", unix))]
#[path = "../../../../wakeline-compat/tests/interop/postgres.rs"]
mod postgres;
#[cfg(feature = "heavy")]
mod tls;

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// With the real tokio these are two types, and no test here compiles.
const _: fn(tokio::sync::Notify) -> wakeline::sync::Notify = |same| same;

/// Runs `test` on the facade's runtime, whose search for deadlocks is made as eager as it gets.
fn without_a_warning(test: impl Future) {
    let (sender, warnings) = std::sync::mpsc::channel();
    let runtime = wakeline::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .deadlock_threshold(Duration::from_millis(10))
        // A loaded machine can stretch any poll.
        .long_poll_threshold(Duration::from_secs(3600))
        .on_warning(move |warning| drop(sender.send(warning.to_string())))
        .build();
    runtime.unwrap().block_on(test);
    assert_eq!(Vec::from_iter(warnings.try_iter()), [""; 0]);
}

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Serves `app` until the runtime ends, and returns its URL.
async fn serve(app: Router) -> String {
    let (listener, address) = listen().await;
    tokio::spawn(axum::serve(listener, app).into_future());
    format!("http://{address}")
}

fn echo() -> Router {
    Router::new().route("/", post(async |body: Bytes| body))
}

/// reqwest wants a TLS provider as soon as it is built with TLS, and the heavy tests build it so.
fn install_tls_provider() {
    #[cfg(feature = "heavy")]
    #[allow(deprecated, reason = "ring is much quicker to build than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn client() -> reqwest::ClientBuilder {
    install_tls_provider();
    reqwest::Client::builder().no_proxy()
}

/// Bytes that differ from those of any other `seed`, and show a piece that is lost or out of order.
fn payload(seed: usize, len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251 + seed) as u8).collect()
}

/// Has eight tasks at once post bodies of up to 1 MiB to an [`echo`] at `url`.
async fn assert_echoes(client: reqwest::Client, url: String, version: reqwest::Version) {
    let tasks = JoinSet::from_iter((0..8).map(|task| {
        let (client, url) = (client.clone(), url.clone());
        async move {
            for len in [0, 1, 70_000, 1 << 20] {
                let body = payload(task, len);
                let response = client.post(&url).body(body.clone()).send().await.unwrap();
                assert_eq!(response.version(), version);
                assert!(response.bytes().await.unwrap() == body);
            }
        }
    }));
    tasks.join_all().await;
}
