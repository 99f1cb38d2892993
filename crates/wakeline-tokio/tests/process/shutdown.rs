//! A shutdown ends the waits that it would otherwise wait for, and so does an exit.

use std::pin::{Pin, pin};
use std::process::{self, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::task::{LocalSet, block_in_place, yield_now};
use tokio::time::{interval, sleep, timeout};

use crate::harness::{FLAVOURS, current_thread, multi_thread, scenarios};
use crate::threads::MILLI;

const HOUR: Duration = Duration::from_secs(3600);

type Wait = fn() -> Pin<Box<dyn Future<Output = ()>>>;

/// Each ends only by failing.
const WAITS: [Wait; 5] = [
    || {
        Box::pin(async {
            let (mut socket, _peer) = UnixStream::pair().unwrap();
            socket.read_u8().await.unwrap();
        })
    },
    || {
        Box::pin(async {
            let mut cat = Command::new("cat");
            let mut child = cat
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            child.stdout.as_mut().unwrap().read_u8().await.unwrap();
        })
    },
    || Box::pin(async { sleep(HOUR).await }),
    || Box::pin(async { timeout(HOUR, std::future::pending::<()>()).await.unwrap() }),
    || {
        Box::pin(async {
            let mut ticks = interval(MILLI);
            loop {
                ticks.tick().await;
            }
        })
    },
];

/// Blocks on `wait`, and sends once that has begun.
fn block_on(wait: Wait, begun: mpsc::Sender<()>) {
    let handle = Handle::current();
    let mut wait = pin!(wait());
    handle.block_on(std::future::poll_fn(|cx| {
        assert!(wait.as_mut().poll(cx).is_pending());
        let _ = begun.send(());
        std::task::Poll::Pending
    }))
}

scenarios! {
    fn a_drop_ends_the_waits_of_a_task_that_blocks_in_place() {
        for wait in WAITS {
            let (begun, has_begun) = mpsc::channel();
            let runtime = multi_thread();
            let task = runtime.spawn(async move { block_in_place(|| block_on(wait, begun)) });
            has_begun.recv().unwrap();
            drop(runtime);
            assert!(current_thread().block_on(task).unwrap_err().is_panic());
        }
    }

    fn a_drop_ends_the_waits_of_a_blocking_job() {
        for (wait, build) in WAITS.into_iter().flat_map(|wait| FLAVOURS.map(|it| (wait, it))) {
            let (begun, has_begun) = mpsc::channel();
            let runtime = build();
            let job = runtime.spawn_blocking(move || block_on(wait, begun));
            has_begun.recv().unwrap();
            drop(runtime);
            assert!(current_thread().block_on(job).unwrap_err().is_panic());
        }
    }

    fn a_task_in_its_last_poll_sees_nothing_of_a_shutdown_in_the_background() {
        let (begun, has_begun) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let runtime = multi_thread();
        let task = runtime.spawn(async move {
            begun.send(()).unwrap();
            released.recv().unwrap();
            sleep(HOUR).await;
        });
        has_begun.recv().unwrap();
        runtime.shutdown_background();
        release.send(()).unwrap();
        assert!(current_thread().block_on(task).unwrap_err().is_cancelled());
    }

    fn a_task_of_a_thread_local_set_may_exit() {
        thread_local!(static SET: LocalSet = LocalSet::new());
        SET.with(|set| {
            set.spawn_local(std::future::pending::<()>());
            set.spawn_local(async {
                yield_now().await;
                process::exit(0)
            });
            set.block_on(&current_thread(), std::future::pending())
        })
    }

    fn a_task_on_a_worker_may_exit() {
        multi_thread().block_on(async {
            tokio::spawn(async { process::exit(0) });
            std::future::pending().await
        })
    }
}
