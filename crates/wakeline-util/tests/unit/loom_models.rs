//! `block_on`'s park and the spin lock.

use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use loom::cell::Cell;
use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use wakeline_testkit::models::{model, spawn};

use crate::spin_lock::SpinLock;

#[test]
fn a_wake_is_not_lost_and_publishes_what_came_before_it() {
    model(None, || {
        let (done, mut polls) = (Arc::new(AtomicBool::new(false)), 0);
        crate::block_on(poll_fn(|cx| {
            polls += 1;
            if polls > 1 {
                assert!(done.load(Relaxed));
                return Poll::Ready(());
            }
            let (done, waker) = (done.clone(), cx.waker().clone());
            spawn(move || {
                done.store(true, Relaxed);
                waker.wake();
            });
            Poll::Pending
        }));
    });
}

type Counter = SpinLock<Cell<u32>>;

fn bump(counter: &Counter) {
    let count = counter.lock();
    count.set(count.get() + 1);
}

/// Runs `here` while another thread bumps the counter, and checks the total that it returns.
fn race_a_bump(here: fn(&Counter) -> u32) {
    model(3, move || {
        let counter = std::sync::Arc::new(Counter::new(Cell::new(0)));
        let shared = counter.clone();
        let there = spawn(move || bump(&shared));
        let total = here(&counter);
        there.join().unwrap();
        assert_eq!(counter.lock().get(), total);
    });
}

/// Under loom a waiter parks at once and has no timeout, so this also shows that it is woken.
#[test]
fn a_spin_lock_excludes_and_orders() {
    race_a_bump(|counter| (bump(counter), bump(counter), 3).2);
}

#[test]
fn unlocking_another_spin_lock_of_the_bucket_strands_no_waiter() {
    race_a_bump(|counter| {
        let _held = counter.lock();
        bump(&Counter::new(Cell::new(0)));
        1
    });
}
