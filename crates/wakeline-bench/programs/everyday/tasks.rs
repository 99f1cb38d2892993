//! Tasks, blocking jobs, local sets and task-locals.

use std::future::pending;
use std::hint::black_box;

use tokio::task::{self, JoinSet, LocalSet};

use crate::Run::{Main, Only, Task};
use crate::harness::{in_tasks, measure, requeue, runtime};
use crate::{Workloads, each};

pub const ALL: Workloads = &[
    ("spawn_and_await", Task(|| Box::pin(each(1_000, spawn_one)))),
    ("join_set", Task(|| Box::pin(measure(join_set)))),
    ("abort", Task(|| Box::pin(measure(abort)))),
    ("yield_now", Task(|| Box::pin(measure(yield_now)))),
    ("spawn_blocking", Task(|| Box::pin(each(200, blocking_job)))),
    (
        "spawn_blocking_burst",
        Task(|| Box::pin(measure(blocking_burst))),
    ),
    ("block_in_place", Only(2, block_in_place)),
    ("local_set", Main(local_set)),
    ("task_local", Task(|| Box::pin(measure(task_local)))),
];

async fn spawn_one() {
    assert_eq!(tokio::spawn(async { 7 }).await.unwrap(), 7);
}

async fn join_set() -> usize {
    let set = JoinSet::from_iter((0..2_000).map(|_| async { 1 }));
    let sum = set.join_all().await.into_iter().sum();
    assert_eq!(sum, 2_000);
    sum
}

async fn abort() -> usize {
    let tasks = Vec::from_iter((0..2_000).map(|_| tokio::spawn(pending::<()>())));
    task::yield_now().await;
    tasks.iter().for_each(|task| task.abort());
    for task in tasks {
        assert!(task.await.unwrap_err().is_cancelled());
    }
    2_000
}

async fn yield_now() -> usize {
    in_tasks(16, || async {
        for _ in 0..500 {
            task::yield_now().await;
        }
        500
    })
    .await
}

async fn blocking_job() {
    assert_eq!(task::spawn_blocking(|| 7).await.unwrap(), 7);
}

async fn blocking_burst() -> usize {
    for job in Vec::from_iter((0..500).map(|_| task::spawn_blocking(|| 7))) {
        assert_eq!(job.await.unwrap(), 7);
    }
    500
}

fn block_in_place() -> f64 {
    let runtime = runtime(2);
    let workload = each(100, || async {
        assert_eq!(task::block_in_place(|| black_box(7)), 7);
        requeue().await;
    });
    runtime.block_on(runtime.spawn(workload)).unwrap()
}

fn local_set(threads: usize) -> f64 {
    let pass = || async {
        let start = |_| task::spawn_local(requeue());
        for task in Vec::from_iter((0..2_000).map(start)) {
            task.await.unwrap();
        }
        2_000
    };
    LocalSet::new().block_on(&runtime(threads), measure(pass))
}

async fn task_local() -> usize {
    tokio::task_local!(static REQUEST: usize);
    in_tasks(16, || async {
        for id in 0..500 {
            let handler = async {
                requeue().await;
                REQUEST.get()
            };
            assert_eq!(REQUEST.scope(id, handler).await, id);
        }
        500
    })
    .await
}
