//! `block_on`'s park, the spin lock and the deque.

use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use loom::cell::Cell;
use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use wakeline_testkit::models::{model, spawn};

use crate::deque::{Owner, Stealer};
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
    race_a_bump(|counter| {
        let bumped = counter.try_lock().map(|count| count.set(count.get() + 1));
        1 + u32::from(bumped.is_some())
    });
}

#[test]
fn unlocking_another_spin_lock_of_the_bucket_strands_no_waiter() {
    race_a_bump(|counter| {
        let _held = counter.lock();
        bump(&Counter::new(Cell::new(0)));
        1
    });
}

/// Runs `own` beside thieves, on a ring of two, and checks that its `count` items are each taken once.
fn race_thieves(thieves: usize, count: u32, own: fn(&mut Owner<u32>, &mut Vec<u32>)) {
    model(3, move || {
        let (mut owner, mut taken) = (Owner::default(), Vec::new());
        (0..2).for_each(|item| owner.push(item));
        let steal = |stealer: Stealer<u32>| {
            spawn(move || {
                let mut stolen = Vec::new();
                stealer.steal(|len| len.div_ceil(2), &mut stolen);
                stolen
            })
        };
        let thieves = Vec::from_iter((0..thieves).map(|_| steal(owner.stealer())));
        own(&mut owner, &mut taken);
        taken.extend(std::iter::from_fn(|| owner.pop()));
        assert!(taken.is_sorted());
        taken.extend(thieves.into_iter().flat_map(|it| it.join().unwrap()));
        taken.sort();
        assert_eq!(taken, Vec::from_iter(0..count));
    });
}

#[test]
fn a_deque_gives_each_item_once_while_it_grows() {
    race_thieves(1, 5, |owner, _| (2..5).for_each(|item| owner.push(item)));
    race_thieves(2, 3, |owner, _| owner.push(2));
}

#[test]
fn a_deque_reuses_no_slot_that_a_thief_has_yet_to_empty() {
    race_thieves(1, 5, |owner, taken| {
        for item in 2..5 {
            taken.extend(owner.pop());
            owner.push(item);
        }
    });
}

#[test]
fn a_deque_that_is_never_empty_never_looks_it() {
    model(None, || {
        let mut owner = Owner::default();
        owner.push(0);
        let stealer = owner.stealer();
        let look = spawn(move || stealer.len());
        owner.push(1);
        assert_eq!(owner.pop(), Some(0));
        assert_ne!(look.join().unwrap(), 0);
    });
}
