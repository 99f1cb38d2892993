//! Spawning and joining.

use std::hint::black_box;
use std::time::Instant;

use futures::channel::oneshot;

use super::{Runtime, detach, spawn};
use crate::meter::{compute, nanos_each, resident_bytes};
use crate::runtimes::{Group, measure, sum_of, triangle};

pub(super) const GROUP: Group = &[
    ("spawn_join", |setup| {
        measure!(setup, spawn_join(setup.items_or(100_000)))
    }),
    ("large_tasks", |setup| {
        measure!(setup, large_tasks(setup.items_or(100_000)))
    }),
    ("spawn_chain", |setup| {
        measure!(setup, spawn_chain(setup.items_or(200_000)))
    }),
    ("fan_out", |setup| {
        measure!(setup, fan_out(setup.items_or(400)))
    }),
    ("task_bytes", |setup| {
        Runtime::new(setup).run(task_bytes(setup.items_or(100_000)))
    }),
];

async fn spawn_join(count: usize) -> f64 {
    let start = Instant::now();
    let tasks: Vec<_> = (0..count).map(|i| spawn(async move { i })).collect();
    assert_eq!(sum_of!(tasks), triangle(count));
    nanos_each(start.elapsed(), count)
}

/// Memory for a trivial task and its handle.
async fn task_bytes(count: usize) -> f64 {
    let before = resident_bytes();
    let tasks: Vec<_> = (0..count).map(|i| spawn(async move { i })).collect();
    let grown = resident_bytes() - before;
    assert_eq!(sum_of!(tasks), triangle(count));
    grown / count as f64
}

async fn large_tasks(count: usize) -> f64 {
    let large = |i| {
        let state = [i; 1024 / size_of::<usize>()];
        spawn(async move { black_box(&state)[i % state.len()] })
    };
    let start = Instant::now();
    let tasks: Vec<_> = (0..count).map(large).collect();
    assert_eq!(sum_of!(tasks), triangle(count));
    nanos_each(start.elapsed(), count)
}

/// Each task spawns the next, so there is never a second one to run.
async fn spawn_chain(length: usize) -> f64 {
    fn link(left: usize, sum: usize, end: oneshot::Sender<usize>) {
        detach(async move {
            match left {
                0 => end.send(sum).unwrap(),
                _ => link(left - 1, sum + left, end),
            }
        });
    }
    let (end, sum) = oneshot::channel();
    let start = Instant::now();
    link(length - 1, 0, end);
    assert_eq!(sum.await, Ok(triangle(length)));
    nanos_each(start.elapsed(), length)
}

async fn fan_out(count: usize) -> f64 {
    let job = || compute(1, 200_000) as usize % 1_000_003;
    let expected = job() * count;
    let start = Instant::now();
    let tasks: Vec<_> = (0..count).map(|_| spawn(async move { job() })).collect();
    assert_eq!(sum_of!(tasks), expected);
    nanos_each(start.elapsed(), count)
}
