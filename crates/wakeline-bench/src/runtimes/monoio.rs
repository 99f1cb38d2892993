//! monoio, on io_uring.
//!
//! It puts a task that wakes itself at the front of its queue, so no workload that yields compares.

#[path = "../workloads/io.rs"]
mod io;
#[path = "../workloads/tasks.rs"]
mod tasks;
#[path = "../workloads/timers.rs"]
mod timers;

use std::cell::RefCell;
use std::convert::identity as output;

use monoio::time::{TimeDriver, sleep, timeout};
use monoio::{IoUringDriver, RuntimeBuilder, spawn};

use crate::sample::Setup;

pub(super) const GROUPS: &[super::Group] = &[io::GROUP, tasks::GROUP, timers::GROUP];

struct Runtime(RefCell<monoio::Runtime<TimeDriver<IoUringDriver>>>);

impl Runtime {
    fn new(_: Setup) -> Self {
        let builder = RuntimeBuilder::<IoUringDriver>::new().enable_timer();
        Self(RefCell::new(builder.build().unwrap()))
    }

    fn run<T: 'static>(&self, driver: impl Future<Output = T> + 'static) -> T {
        self.0.borrow_mut().block_on(async { spawn(driver).await })
    }
}

fn detach(task: impl Future<Output = ()> + 'static) {
    spawn(task);
}

mod leaves {
    use std::path::Path;

    use monoio::fs::File;
    use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
    use monoio::net::{TcpListener, TcpStream};

    pub(super) async fn listen() -> TcpListener {
        TcpListener::bind(crate::load::LOOPBACK).unwrap()
    }

    pub(super) async fn echo(mut stream: TcpStream) {
        let mut buffer = Vec::with_capacity(1024);
        loop {
            let (read, filled) = stream.read(buffer).await;
            if read.unwrap() == 0 {
                return;
            }
            let (written, spent) = stream.write_all(filled).await;
            written.unwrap();
            buffer = spent;
        }
    }

    pub(super) async fn open(path: &Path) -> File {
        File::open(path).await.unwrap()
    }

    pub(super) async fn read_next(file: &mut File, offset: u64, block: Vec<u8>) -> Vec<u8> {
        let (read, block) = file.read_exact_at(block, offset).await;
        read.unwrap();
        block
    }
}
