//! Many futures in one task.

use std::pin::pin;
use std::time::Instant;

use super::{Runtime, join_all, join_all_buffered, oneshot, output, spawn};
use crate::meter::{nanos_each, resident_bytes};
use crate::runtimes::{Group, measure, requeue};

pub(super) const GROUP: Group = &[
    ("join_all", |setup| {
        measure!(setup, one_at_a_time(setup.items_or(100_000), join_all))
    }),
    ("join_all_buffered", |setup| {
        let count = setup.items_or(100_000);
        measure!(setup, one_at_a_time(count, join_all_buffered))
    }),
    ("joined_bytes", |setup| {
        Runtime::new(setup).run(joined_bytes(setup.items_or(100_000)))
    }),
];

fn oneshots(count: usize) -> (Vec<oneshot::Sender<usize>>, Vec<oneshot::Receiver<usize>>) {
    (0..count).map(|_| oneshot::channel()).unzip()
}

async fn feed(senders: Vec<oneshot::Sender<usize>>) {
    for (index, sender) in senders.into_iter().enumerate() {
        sender.send(index).unwrap();
        requeue().await;
    }
}

fn check<E>(outputs: Vec<Result<usize, E>>, count: usize) {
    assert!(outputs.into_iter().map(Result::ok).eq((0..count).map(Some)));
}

async fn one_at_a_time<F, E>(count: usize, join: fn(Vec<oneshot::Receiver<usize>>) -> F) -> f64
where
    F: Future<Output = Vec<Result<usize, E>>>,
{
    let start = Instant::now();
    let (senders, receivers) = oneshots(count);
    let feeder = spawn(feed(senders));
    check(join(receivers).await, count);
    output(feeder.await);
    nanos_each(start.elapsed(), count)
}

/// Memory for a oneshot channel and its place in a `join_all` that has been polled.
async fn joined_bytes(count: usize) -> f64 {
    let before = resident_bytes();
    let (senders, receivers) = oneshots(count);
    let mut joined = pin!(join_all(receivers));
    assert!(futures::poll!(&mut joined).is_pending());
    let grown = resident_bytes() - before;
    let feeder = spawn(feed(senders));
    check(joined.await, count);
    output(feeder.await);
    grown / count as f64
}
