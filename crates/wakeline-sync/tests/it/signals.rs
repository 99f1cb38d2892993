use std::future::pending;
use std::pin::pin;

use wakeline_sync::*;

use crate::{now, waiting};

#[test]
fn notifications_with_no_waiter_leave_one_permit() {
    let notify = Notify::new();
    notify.notify_one();
    notify.notify_one();
    now(notify.notified());
    waiting(notify.notified());
}

#[test]
fn a_notified_waiter_that_is_dropped_passes_the_notification_on() {
    let notify = Notify::new();
    let [a, b, c, d] = [(); 4].map(|()| waiting(notify.notified()));
    notify.notify_one();
    notify.notify_last();
    assert!(a.is_woken() && d.is_woken() && !b.is_woken() && !c.is_woken());
    drop(d);
    assert!(!b.is_woken());
    c.finish();
    drop(a);
    assert!(b.is_woken());
    drop(b);
    now(notify.notified());
}

#[test]
fn notify_waiters_reaches_unpolled_futures_and_leaves_no_permit() {
    let notify = Notify::new();
    let (polled, unpolled, dropped) = (
        waiting(notify.notified()),
        notify.notified(),
        waiting(notify.notified()),
    );
    notify.notify_waiters();
    drop(dropped);
    polled.finish();
    now(unpolled);
    waiting(notify.notified());
}

#[test]
fn enabled_futures_each_get_a_notification() {
    let notify = std::sync::Arc::new(Notify::new());
    let (mut a, mut b) = (
        pin!(notify.notified()),
        pin!(notify.clone().notified_owned()),
    );
    assert!(!a.as_mut().enable() && !b.as_mut().enable());
    notify.notify_one();
    notify.notify_one();
    assert!(a.as_mut().enable());
    now(a);
    now(b);
    waiting(notify.notified());
}

#[test]
fn a_barrier_is_reusable_and_has_one_leader_a_group() {
    let barrier = Barrier::new(2);
    let first = waiting(barrier.wait());
    assert!(now(barrier.wait()).is_leader());
    let next_group = waiting(barrier.wait());
    assert!(!first.finish().is_leader());
    assert!(!next_group.is_woken());
    assert!(now(Barrier::new(0).wait()).is_leader());
}

#[test]
fn a_failed_or_cancelled_initialiser_hands_over_to_the_next() {
    let mut cell = OnceCell::new();
    let stuck = waiting(cell.get_or_init(pending));
    let failing = waiting(cell.get_or_try_init(|| async { Err("no") }));
    let working = waiting(cell.get_or_init(|| async { 3 }));
    let late = waiting(cell.get_or_init(|| async { unreachable!() }));
    assert_eq!(cell.set(0), Err(SetError::InitializingError(0)));
    drop(stuck);
    assert_eq!(failing.finish(), Err("no"));
    assert_eq!((working.finish(), late.finish()), (&3, &3));
    assert_eq!(cell.set(0), Err(SetError::AlreadyInitializedError(0)));
    assert_eq!((cell.take(), cell.set(4)), (Some(3), Ok(())));
    assert!(cell.clone().set(5).unwrap_err().is_already_init_err());
}

#[test]
fn set_once_wakes_its_waiters_and_refuses_a_second_value() {
    let cell = SetOnce::new();
    let waiter = waiting(cell.wait());
    assert_eq!((cell.set(1), cell.set(2)), (Ok(()), Err(SetOnceError(2))));
    assert_eq!(waiter.finish(), &1);
}

#[test]
fn cancellation_reaches_a_grandchild_whose_parent_was_dropped() {
    let root = CancellationToken::new();
    let leaf = waiting(root.child_token().child_token().cancelled_owned());
    root.child_token().cancel();
    assert!(!leaf.is_woken() && !root.is_cancelled());
    root.cancel();
    leaf.finish();
    assert!(root.child_token().is_cancelled());
}

#[test]
fn a_deep_chain_of_tokens_needs_no_stack() {
    let root = CancellationToken::new();
    let chain = std::iter::successors(Some(root.child_token()), |last| Some(last.child_token()));
    let chain: Vec<_> = chain.take(30_000).collect();
    root.cancel();
    assert!(chain.iter().all(CancellationToken::is_cancelled));
}

#[test]
fn a_drop_guard_cancels_unless_disarmed() {
    let token = CancellationToken::new().drop_guard().disarm();
    let work = waiting(token.run_until_cancelled(pending::<()>()));
    assert_eq!(now(token.run_until_cancelled(async { 1 })), Some(1));
    drop(token.drop_guard_ref());
    assert_eq!(work.finish(), None);
    assert_eq!(now(token.run_until_cancelled(async { 1 })), None);
}
