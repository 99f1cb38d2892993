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
