use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

use wakeline_core::budget;

use crate::Queue;

fn always_ready(cx: &mut Context<'_>) -> Poll<()> {
    budget::poll_with(cx, |_| Poll::Ready(()))
}

/// How many of 1,000 polls of a ready leaf are let through, with no yield between them.
fn let_through() -> usize {
    let cx = &mut Context::from_waker(Waker::noop());
    (0..1000).filter(|_| always_ready(cx).is_ready()).count()
}

fn in_a_task(code: impl FnOnce() + Send + 'static) {
    let queue = Queue::default();
    let mut handle = queue.spawn(async { code() });
    queue.drain();
    let result = wakeline_testkit::WakeCount::default().poll(&mut handle);
    assert!(matches!(result, Poll::Ready(Ok(()))));
}

#[test]
fn an_always_ready_loop_yields() {
    let queue = Queue::default();
    queue.spawn(async {
        for _ in 0..1280 {
            poll_fn(always_ready).await;
        }
    });
    assert_eq!(queue.drain(), 10);
}

#[test]
fn there_is_no_budget_under_another_executor() {
    assert_eq!(let_through(), 1000);
}

#[test]
fn the_budget_refills_for_a_caller_that_never_yields() {
    in_a_task(|| assert_eq!(let_through(), 512));
}

#[test]
fn unconstrained_code_is_never_refused_and_spends_nothing() {
    in_a_task(|| {
        assert_eq!(budget::unconstrained(let_through), 1000);
        assert_eq!(let_through(), 512);
    });
}

/// Polls `idle` leaves that are never ready and then one that always is, 1,000 times over.
async fn scan(idle: usize, probe: fn(&mut Context<'_>)) {
    for _ in 0..1000 {
        poll_fn(|cx| {
            (0..idle).for_each(|_| probe(cx));
            always_ready(cx)
        })
        .await;
    }
}

fn never_ready(cx: &mut Context<'_>) {
    assert!(budget::poll_with(cx, |_| Poll::<()>::Pending).is_pending());
}

#[test]
fn a_scan_of_many_idle_leaves_does_not_refill_the_budget() {
    let without_a_waker =
        |_: &mut Context<'_>| never_ready(&mut Context::from_waker(Waker::noop()));
    for idle in [127, 128, 255, 1000] {
        for probe in [never_ready, without_a_waker] {
            let queue = Queue::default();
            queue.spawn(scan(idle, probe));
            assert_eq!(queue.drain(), 8, "{idle} idle leaves");
        }
    }
}

#[test]
fn nor_does_one_under_the_waker_of_a_combinator() {
    struct Forward(Waker);
    impl std::task::Wake for Forward {
        fn wake(self: std::sync::Arc<Self>) {
            // By value, as `AtomicWaker` does it.
            let parent = self.0.clone();
            parent.wake();
        }
    }
    let (queue, mut child) = (Queue::default(), Box::pin(scan(255, never_ready)));
    queue.spawn(poll_fn(move |cx| {
        let waker = Waker::from(std::sync::Arc::new(Forward(cx.waker().clone())));
        child.as_mut().poll(&mut Context::from_waker(&waker))
    }));
    assert_eq!(queue.drain(), 8);
}

#[test]
fn a_foreign_block_on_finishes_in_a_task_that_has_been_woken() {
    in_a_task(|| {
        wakeline_core::context::with_task(|task| task.abort());
        let cx = &mut Context::from_waker(Waker::noop());
        let polls = (0..200_000).filter(|_| always_ready(cx).is_ready()).count();
        assert!(polls > 50_000, "{polls} were let through");
    });
}
