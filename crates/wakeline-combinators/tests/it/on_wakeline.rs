//! What only our executor has: a budget to share, and labels for dumps.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

use wakeline_combinators::{
    BoxFuture, FutureExt, StreamExt, Unordered, bounded, join, join_all, local_scope, pending,
    race, ready, select, try_join,
};
use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};
use wakeline_executor::{Executor, TaskInfo, TaskState, block_on, spawn, yield_now};
use wakeline_testkit::watchdog;

/// A leaf that is always ready, like a busy channel.
async fn busy_leaf() {
    poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(()))).await;
}

/// Spends every budget that it gets, until [`stop`] has run.
async fn greedy(stopped: &Cell<bool>) {
    while !stopped.get() {
        busy_leaf().await;
    }
}

async fn stop(stopped: &Cell<bool>) {
    busy_leaf().await;
    stopped.set(true);
}

/// Whether a task that was spawned before `work` began got to run before it ended.
fn lets_others_run<F: Future>(work: impl FnOnce() -> F + Send + 'static) -> bool {
    watchdog(|| {
        Executor::new().0.block_on(async {
            let other = spawn(async {});
            work().await;
            other.is_finished()
        })
    })
}

#[test]
fn ready_children_let_other_tasks_run_when_there_are_many() {
    let many = || (0..10_000).map(ready);
    assert!(!lets_others_run(|| join_all([ready(())])));
    assert!(lets_others_run(move || join_all(many())));
    assert!(lets_others_run(move || Unordered::from_iter(many()).count()));
    assert!(lets_others_run(move || {
        bounded(8, many()).for_each(async |_| {})
    }));
}

#[test]
fn a_select_loop_yields_though_one_branch_ignores_the_budget() {
    assert!(lets_others_run(async || {
        for _ in 0..10_000 {
            select! { biased; () = busy_leaf() => {} () = ready(()) => {} }
        }
    }));
}

#[test]
fn a_child_that_spends_every_budget_does_not_starve_its_sibling() {
    async fn ends(pair: impl AsyncFnOnce(&Cell<bool>)) {
        pair(&Cell::new(false)).await;
    }
    watchdog(|| {
        block_on(async {
            ends(async |flag| ((), ()) = join!(greedy(flag), stop(flag))).await;
            ends(async |flag| select! { () = greedy(flag) => {} () = stop(flag) => {} }).await;
            ends(async |flag| race([greedy(flag).boxed_local(), stop(flag).boxed_local()]).await)
                .await;
            ends(async |flag| {
                local_scope(async |scope| {
                    scope.spawn(stop(flag));
                    greedy(flag).await;
                })
                .await;
            })
            .await;
            ends(async |flag| bounded(1, [stop(flag)]).consume(|_| greedy(flag)).await).await;
            ends(async |flag| bounded(1, [greedy(flag)]).consume(|_| stop(flag)).await).await;
        });
    });
}

/// A leaf that waits forever under `label`.
async fn waits_on<T>(label: Wait) -> T {
    let mut kept = Vec::new();
    poll_fn(|cx| {
        kept.push(cx.waker().clone());
        wait::note(label);
        Poll::Pending
    })
    .await
}

/// What a dump says of `task` once it has come to rest.
fn dumped(task: impl Future<Output: Send> + Send + 'static) -> TaskInfo {
    let (executor, spawner) = Executor::new();
    let id = spawner.spawn(task).id();
    executor.block_on(async {
        for _ in 0..10 {
            yield_now().await;
        }
    });
    let dump = executor.handle().dump();
    let task = dump.tasks().iter().find(|task| task.id == id).unwrap();
    task.clone()
}

fn labels(task: impl Future<Output: Send> + Send + 'static) -> Vec<String> {
    dumped(task).waits.iter().map(ToString::to_string).collect()
}

#[test]
fn a_child_that_loses_its_waker_strands_the_task_unless_it_means_to() {
    let beside_a_yield = |child: BoxFuture<'static, ()>| join_all([child, yield_now().boxed()]);
    let lost = beside_a_yield(std::future::pending().boxed());
    assert_eq!(dumped(lost).state, TaskState::Stranded);
    let meant = beside_a_yield(pending().boxed());
    assert_eq!(dumped(meant).state, TaskState::Waiting);
}

#[test]
fn a_dump_shows_a_few_childrens_waits_and_counts_many() {
    let children = |count| join_all((0..count).map(|_| waits_on::<()>(Wait::BARRIER)));
    assert_eq!(labels(children(1)), ["barrier"]);
    assert_eq!(labels(children(50)), ["50 child futures"]);
    assert_eq!(labels(pending::<()>()), [Wait::FOREVER.to_string()]);
}

#[test]
fn a_dump_forgets_the_branches_that_lost() {
    let task = async {
        let loser = || waits_on::<Result<(), ()>>(Wait::SEMAPHORE);
        select! { biased; _ = loser() => {} () = ready(()) => {} }
        let _ = try_join!(loser(), ready(Err::<(), ()>(())));
        let _ = race([loser().boxed(), ready(Ok(())).boxed()]).await;
        waits_on::<()>(Wait::BARRIER).await;
    };
    assert_eq!(labels(task), ["barrier"]);
}

#[test]
fn a_loop_over_an_empty_set_yields() {
    let mut set = Unordered::<std::future::Ready<()>>::new();
    let yields = block_on(poll_fn(|cx| {
        Poll::Ready((0..10_000).any(|_| set.poll_next_unpin(cx).is_pending()))
    }));
    assert!(yields);
}
