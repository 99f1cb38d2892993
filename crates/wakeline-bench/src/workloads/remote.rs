//! Spawns and wakes that come from a thread outside the runtime.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::channel::mpsc;

use super::{Runtime, spawn};
use crate::meter::{compute, nanos_each, nanos_since, warmed};
use crate::runtimes::{Group, measure, requeue, sum_of};
use crate::series::Series;

pub(super) const GROUP: Group = &[
    ("remote_spawn", |setup| {
        let runtime = Runtime::shared(setup);
        warmed(|| remote_spawn(&runtime, setup.items_or(100_000)))
    }),
    ("wake_p99", |setup| {
        measure!(setup, wake_p99(setup.items_or(1_000)))
    }),
];

/// From the first spawn until the last task has run.
fn remote_spawn(runtime: &Runtime, count: usize) -> f64 {
    let (done, mut all_ran) = mpsc::unbounded();
    // Leaked, so that the tasks share no reference count.
    let (ran, done) = &*Box::leak(Box::new((AtomicUsize::new(0), done)));
    let start = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..count {
                runtime.detach(async move {
                    if ran.fetch_add(1, Relaxed) + 1 == count {
                        done.unbounded_send(()).unwrap();
                    }
                });
            }
        });
        runtime.run(async move { all_ran.next().await });
    });
    assert_eq!(ran.load(Relaxed), count);
    nanos_each(start.elapsed(), count)
}

/// From a wake to the poll that follows, while 64 tasks keep every worker busy.
async fn wake_p99(wakes: usize) -> f64 {
    let is_over = Arc::new(AtomicBool::new(false));
    let busy = |is_over: Arc<AtomicBool>| async move {
        while !is_over.load(Relaxed) {
            std::hint::black_box(compute(1, 1_000));
            requeue().await;
        }
        1
    };
    let load: Vec<_> = (0..64).map(|_| spawn(busy(is_over.clone()))).collect();
    let (sender, receiver) = mpsc::unbounded();
    let waker = thread::spawn(move || {
        for _ in 0..wakes {
            thread::sleep(Duration::from_micros(200));
            sender.unbounded_send(Instant::now()).unwrap();
        }
    });
    let latencies: Vec<_> = receiver.map(nanos_since).collect().await;
    is_over.store(true, Relaxed);
    assert_eq!((latencies.len(), sum_of!(load)), (wakes, 64));
    waker.join().unwrap();
    Series::new(latencies).p99()
}
