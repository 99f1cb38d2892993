//! What the programs that are written for tokio share.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

/// Longer than any sample.
pub const LONG: Duration = Duration::from_secs(30);

/// A current-thread runtime for 1, and else a pool.
pub fn runtime(threads: usize) -> Runtime {
    let mut builder = Builder::new_current_thread();
    if threads > 1 {
        builder = Builder::new_multi_thread();
        builder.worker_threads(threads);
    }
    builder.enable_all().build().unwrap()
}

/// Runs `pass`, which returns its number of items, once to warm up and then for `SAMPLE`. Returns
/// the median cost of an item, in nanoseconds.
pub async fn measure<F: Future<Output = usize>>(pass: impl Fn() -> F) -> f64 {
    pass().await;
    let (start, mut costs) = (Instant::now(), Vec::new());
    while costs.is_empty() || start.elapsed() < crate::SAMPLE {
        let start = Instant::now();
        let items = pass().await;
        costs.push(start.elapsed().as_nanos() as f64 / items as f64);
    }
    costs.sort_by(f64::total_cmp);
    costs[costs.len() / 2]
}

/// Runs `count` tasks, and adds up their items.
pub async fn in_tasks<F>(count: usize, mut task: impl FnMut() -> F) -> usize
where
    F: Future<Output = usize> + Send + 'static,
{
    let mut items = 0;
    for task in Vec::from_iter((0..count).map(|_| tokio::spawn(task()))) {
        items += task.await.unwrap();
    }
    items
}

/// Is pending once. tokio's `yield_now` would add a system call whenever no other task is ready.
pub async fn requeue() {
    let mut first = true;
    poll_fn(|cx| {
        if !std::mem::take(&mut first) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
