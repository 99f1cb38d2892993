//! wakeline, in its default configuration.

#[path = "../workloads/bare.rs"]
mod bare;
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

use wakeline::fs::File;
use wakeline::future::{join_all, join_all as join_all_buffered};
#[cfg(feature = "web")]
use wakeline::http::Client;
use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::runtime::Builder;
use wakeline::sync::{Mutex, mpsc::channel, oneshot};
use wakeline::task::{JoinError, spawn, yield_now};
use wakeline::time::{sleep, timeout};
use wakeline::trace::Timeline;

use crate::sample::{Diagnostics, Setup};

pub(super) const GROUPS: &[super::Group] = &[
    bare::GROUP,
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

struct Runtime(wakeline::runtime::Runtime);

impl Runtime {
    fn new(setup: Setup) -> Self {
        let mut builder = match setup.threads {
            1 => Builder::new_current_thread(),
            _ => Builder::new_multi_thread(),
        };
        builder.worker_threads(setup.threads.into());
        match setup.diagnostics {
            Diagnostics::Default => &mut builder,
            Diagnostics::Warnings => builder.on_warning(|warning| eprintln!("{warning}")),
            Diagnostics::Timeline => builder.observer(Timeline::new()),
        };
        Self(builder.build().unwrap())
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
    wakeline::compat::serve(listener, app).await.unwrap();
}
