//! tokio, with the drivers that `#[tokio::main]` enables.

#[path = "../workloads/channels.rs"]
mod channels;
#[path = "../workloads/io.rs"]
mod io;
#[path = "../workloads/joins.rs"]
mod joins;
#[path = "readiness.rs"]
mod leaves;
#[path = "../workloads/remote.rs"]
mod remote;
#[path = "../workloads/tasks.rs"]
mod tasks;
#[path = "../workloads/timers.rs"]
mod timers;
#[cfg(feature = "web")]
#[path = "../workloads/web.rs"]
mod web;
#[path = "../workloads/yields.rs"]
mod yields;

use futures::future::join_all;
use futures_buffered::join_all as join_all_buffered;
#[cfg(feature = "web")]
use reqwest::Client;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::{Mutex, mpsc::channel, oneshot};
use tokio::task::{JoinError, spawn, yield_now};
use tokio::time::{sleep, timeout};

use crate::sample::Setup;

pub(super) const GROUPS: &[super::Group] = &[
    channels::GROUP,
    io::GROUP,
    joins::GROUP,
    remote::GROUP,
    tasks::GROUP,
    timers::GROUP,
    #[cfg(feature = "web")]
    web::GROUP,
    yields::GROUP,
];

struct Runtime(tokio::runtime::Runtime);

impl Runtime {
    fn new(setup: Setup) -> Self {
        let mut builder = match setup.threads {
            1 => Builder::new_current_thread(),
            _ => Builder::new_multi_thread(),
        };
        builder.worker_threads(setup.threads.into());
        Self(builder.enable_all().build().unwrap())
    }

    fn shared(setup: Setup) -> Self {
        Self::new(setup)
    }

    fn run<T: Send + 'static>(&self, driver: impl Future<Output = T> + Send + 'static) -> T {
        output(self.0.block_on(self.0.spawn(driver)))
    }

    fn detach(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(task);
    }
}

fn detach(task: impl Future<Output = ()> + Send + 'static) {
    spawn(task);
}

fn output<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap()
}

fn received<T>(message: Option<T>) -> Option<T> {
    message
}

#[cfg(feature = "web")]
async fn serve(listener: TcpListener, app: axum::Router) {
    use axum::serve::ListenerExt;

    // wakeline's `serve` does this by itself.
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    axum::serve(listener, app).await.unwrap();
}
