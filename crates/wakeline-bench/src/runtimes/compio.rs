//! compio, on io_uring. It has no channels or locks of its own.

#[path = "../workloads/io.rs"]
mod io;
#[path = "../workloads/tasks.rs"]
mod tasks;
#[path = "../workloads/timers.rs"]
mod timers;
#[path = "../workloads/yields.rs"]
mod yields;

use compio::runtime::spawn;
use compio::time::{sleep, timeout};

use super::requeue as yield_now;
use crate::sample::Setup;

pub(super) const GROUPS: &[super::Group] = &[io::GROUP, tasks::GROUP, timers::GROUP, yields::GROUP];

struct Runtime(compio::runtime::Runtime);

impl Runtime {
    fn new(_: Setup) -> Self {
        Self(compio::runtime::Runtime::new().unwrap())
    }

    fn run<T: 'static>(&self, driver: impl Future<Output = T> + 'static) -> T {
        output(self.0.block_on(async { spawn(driver).await }))
    }
}

fn detach(task: impl Future<Output = ()> + 'static) {
    spawn(task).detach();
}

fn output<T>(joined: Result<T, impl std::fmt::Debug>) -> T {
    joined.unwrap()
}

mod leaves {
    use std::path::Path;

    use compio::fs::File;
    use compio::io::{AsyncRead, AsyncReadAtExt, AsyncWriteExt};
    use compio::net::{TcpListener, TcpStream};

    pub(super) async fn listen() -> TcpListener {
        TcpListener::bind(crate::load::LOOPBACK).await.unwrap()
    }

    pub(super) async fn echo(mut stream: TcpStream) {
        let mut buffer = Vec::with_capacity(1024);
        while let (1.., filled) = stream.read(buffer).await.unwrap() {
            ((), buffer) = stream.write_all(filled).await.unwrap();
            buffer.clear();
        }
    }

    pub(super) async fn open(path: &Path) -> File {
        File::open(path).await.unwrap()
    }

    pub(super) async fn read_next(file: &mut File, offset: u64, block: Vec<u8>) -> Vec<u8> {
        file.read_exact_at(block, offset).await.unwrap().1
    }
}
