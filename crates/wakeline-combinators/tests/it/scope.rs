//! `scope` and `local_scope`.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::channel::oneshot;
use wakeline_combinators::{FutureExt, LocalScope, local_scope, scope};
use wakeline_testkit::{WakeCount, on_foreign_executors};

use crate::support::{Log, run, yields};

on_foreign_executors! {
    async fn children_borrow_and_all_end_before_the_scope() {
        let mut cells = [0; 50];
        let output = scope(async |scope| {
            for (n, cell) in cells.iter_mut().enumerate() {
                scope.spawn(yields(n).map(move |()| *cell = n));
            }
            "body"
        });
        assert_eq!(output.await, "body");
        assert_eq!(cells, std::array::from_fn(|n| n));
    }

    async fn children_run_while_the_body_waits() {
        let (sender, receiver) = oneshot::channel();
        let sum = scope(async |scope| {
            let child = scope.spawn(async { sender.send(1).map(|()| 2) });
            receiver.await.unwrap() + child.await.unwrap()
        });
        assert_eq!(sum.await, 3);
    }
}

#[test]
fn a_chain_of_children_that_spawn_is_awaited_and_yields_between_links() {
    fn link<'env>(scope: LocalScope<'env>, links: &'env Cell<u32>) {
        scope.clone().spawn(async move {
            links.set(links.get() + 1);
            if links.get() < 10 {
                link(scope, links);
            }
        });
    }
    let (links, parent) = (Cell::new(0), WakeCount::default());
    let mut chain = Box::pin(local_scope(async |scope| link(scope, &links)));
    for done in 0..10 {
        let wakes = parent.wakes();
        assert!(parent.poll(&mut chain).is_pending());
        assert!(links.get() == done && parent.wakes() > wakes);
    }
    assert!(parent.poll(&mut chain).is_ready());
}

#[test]
fn cancelling_drops_started_and_unstarted_children() {
    let (log, parent) = (Log::default(), WakeCount::default());
    let mut all = Box::pin(local_scope(async |scope| {
        scope.spawn(log.on_drop::<()>("started"));
        yields(1).await;
        // Holding the scope from inside its own inbox must not leak the child.
        let (clone, child) = (scope.clone(), log.on_drop::<()>("unstarted"));
        scope.spawn(child.map(|()| drop(clone)));
        log.on_drop::<()>("body").await;
    }));
    assert!(parent.poll(&mut all).is_pending() && parent.poll(&mut all).is_pending());
    drop(all);
    let mut dropped = log.take();
    dropped.sort_unstable();
    assert_eq!(dropped, ["body", "started", "unstarted"]);
    assert_eq!(parent.held(), 0);
}

#[test]
fn a_childs_panic_reaches_the_caller_and_drops_its_siblings() {
    let log = Log::default();
    let all = local_scope(async |scope| {
        scope.spawn(log.on_drop::<()>("sibling"));
        scope.spawn(async { panic!("on purpose") });
    });
    let panic = catch_unwind(AssertUnwindSafe(|| futures::executor::block_on(all)));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"on purpose"));
    assert_eq!(log.take(), ["sibling"]);
}

#[test]
fn a_handle_can_be_awaited_after_its_scope() {
    run(async || {
        let (handle,) = scope(async |scope| (scope.spawn(async { 5 }),)).await;
        assert_eq!(handle.await, 5);
    });
}

#[test]
#[should_panic = "cannot spawn in a scope that has ended"]
fn spawning_in_an_ended_scope_is_refused() {
    run(async || drop(scope(async |scope| scope).await.spawn(async {})));
}
