//! Libraries that call tokio's runtime.

use std::cell::RefCell;
use std::future::pending;
use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::routing::get;
use futures::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tower::{ServiceBuilder, ServiceExt};
use wakeline::runtime::{Builder, Runtime};
use wakeline_compat::IntoTokio;
use wakeline_testkit::{DropCount, eventually, watchdog};

use crate::support::{Server, app};

fn runtimes() -> [Runtime; 2] {
    [Builder::new_current_thread(), Builder::new_multi_thread()]
        .map(|mut builder| builder.worker_threads(2).tokio_context().build().unwrap())
}

/// Runs `test` on both flavours: in `block_on`, and in the child of a spawned task.
fn everywhere<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    watchdog(move || {
        for runtime in runtimes() {
            runtime.block_on(test());
            let parent = runtime.spawn(async move { wakeline::spawn(test()).await });
            runtime.block_on(parent).unwrap().unwrap();
        }
    });
}

#[test]
fn reqwest_works() {
    everywhere(|| async {
        let server = Server::start(app(), |it| it).await;
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client.get(format!("http://{}/", server.address)).send();
        assert_eq!(response.await.unwrap().text().await.unwrap(), "hello");
    });
}

#[test]
fn towers_timeout_fires() {
    everywhere(|| async {
        let service = ServiceBuilder::new()
            .timeout(Duration::from_millis(2))
            .service_fn(|()| pending::<std::io::Result<()>>());
        let error = service.oneshot(()).await.unwrap_err();
        assert!(error.is::<tower::timeout::error::Elapsed>());
    });
}

#[test]
fn axums_websocket_works_and_its_callback_can_spawn_our_tasks() {
    async fn echo(upgrade: WebSocketUpgrade) -> axum::response::Response {
        upgrade.on_upgrade(async |mut socket| {
            let message = socket.recv().await.unwrap().unwrap();
            wakeline::spawn(async move { socket.send(message).await });
        })
    }
    everywhere(|| async {
        let server = Server::start(app().route("/ws", get(echo)), |it| it).await;
        let stream = IntoTokio::new(server.send("").await);
        let handshake = tokio_tungstenite::client_async("ws://test/ws", stream);
        let (mut socket, _) = handshake.await.unwrap();
        socket.send(Message::text("ping")).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("ping"));
    });
}

#[test]
fn blocking_jobs_have_the_context() {
    everywhere(|| async {
        let job = || tokio::runtime::Handle::current().block_on(tokio::spawn(async { 7 }));
        let outcome = wakeline::task::spawn_blocking(job).await;
        assert_eq!(outcome.unwrap().unwrap(), 7);
    });
}

#[test]
fn there_is_no_context_unless_asked_for_and_none_is_left_behind() {
    let has_context = || tokio::runtime::Handle::try_current().is_ok();
    assert!(!wakeline::block_on(async { has_context() }));
    for runtime in runtimes() {
        assert!(runtime.block_on(async { has_context() }));
        assert!(!has_context());
    }
}

#[test]
fn shutdown_cancels_tokios_tasks_even_if_they_hold_a_handle() {
    for runtime in runtimes() {
        let count = DropCount::default();
        let held = (count.guard(), runtime.handle().clone());
        runtime.block_on(async { drop(tokio::spawn(async { (held, pending::<()>().await) })) });
        drop(runtime);
        eventually("tokio's task is dropped", || count.drops() == 1);
    }
}

#[test]
fn a_runtime_can_be_dropped_in_a_tokio_task_or_as_its_thread_exits() {
    thread_local!(static KEPT: RefCell<Option<Runtime>> = const { RefCell::new(None) });
    watchdog(|| {
        let [first, second] = runtimes();
        let host = tokio::runtime::Builder::new_current_thread().build();
        host.unwrap().block_on(async { drop(second) });
        // Registered before tokio's thread-local, and so destroyed after it.
        let keeper = std::thread::spawn(|| {
            KEPT.set(Some(first));
            KEPT.with_borrow(|runtime| runtime.as_ref().unwrap().block_on(async {}));
        });
        assert!(keeper.join().is_ok());
    });
}
