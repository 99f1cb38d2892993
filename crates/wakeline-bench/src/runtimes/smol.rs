//! smol: a `LocalExecutor` on one thread, and an `Executor` where tasks cross threads.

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
#[path = "../workloads/yields.rs"]
mod yields;

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::join_all;
use futures_buffered::join_all as join_all_buffered;
use smol::channel::{RecvError, bounded as channel};
use smol::fs::File;
use smol::future::{or, yield_now};
use smol::io::{AsyncReadExt, AsyncWriteExt};
use smol::lock::Mutex;
use smol::net::{TcpListener, TcpStream};
use smol::{Executor, LocalExecutor, Task, Timer};

use crate::sample::Setup;

pub(super) const GROUPS: &[super::Group] = &[
    channels::GROUP,
    io::GROUP,
    joins::GROUP,
    remote::GROUP,
    tasks::GROUP,
    timers::GROUP,
    yields::GROUP,
];

static IS_SHARED: AtomicBool = AtomicBool::new(false);
static SHARED: Executor<'static> = Executor::new();
thread_local!(static LOCAL: LocalExecutor<'static> = const { LocalExecutor::new() });

/// A process has one, and its workers last until the process ends.
struct Runtime {
    has_workers: bool,
}

impl Runtime {
    fn new(setup: Setup) -> Self {
        match setup.threads {
            1 => Self { has_workers: false },
            _ => Self::shared(setup),
        }
    }

    /// A runtime that other threads can spawn on.
    fn shared(setup: Setup) -> Self {
        IS_SHARED.store(true, Relaxed);
        let has_workers = setup.threads > 1;
        if has_workers {
            for _ in 0..setup.threads {
                thread::spawn(|| smol::block_on(SHARED.run(pending::<()>())));
            }
        }
        Self { has_workers }
    }

    fn run<T: Send + 'static>(&self, driver: impl Future<Output = T> + Send + 'static) -> T {
        let driver = spawn(driver);
        if self.has_workers {
            // Unlike `smol::block_on`, this leaves the reactor to the workers.
            smol::future::block_on(driver)
        } else if IS_SHARED.load(Relaxed) {
            smol::block_on(SHARED.run(driver))
        } else {
            LOCAL.with(|local| smol::block_on(local.run(driver)))
        }
    }

    fn detach(&self, task: impl Future<Output = ()> + Send + 'static) {
        SHARED.spawn(task).detach();
    }
}

fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> Task<T> {
    if IS_SHARED.load(Relaxed) {
        SHARED.spawn(task)
    } else {
        LOCAL.with(|local| local.spawn(task))
    }
}

fn detach(task: impl Future<Output = ()> + Send + 'static) {
    spawn(task).detach();
}

fn output<T>(joined: T) -> T {
    joined
}

fn received<T>(message: Result<T, RecvError>) -> Option<T> {
    message.ok()
}

fn sleep(duration: Duration) -> Timer {
    Timer::after(duration)
}

async fn timeout<T>(limit: Duration, future: impl Future<Output = T>) -> Result<T, ()> {
    let expiry = async {
        sleep(limit).await;
        Err(())
    };
    or(async { Ok(future.await) }, expiry).await
}
