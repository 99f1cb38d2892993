//! `join_all`, `try_join_all` and `race`.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::thread;

use futures::channel::oneshot;
use wakeline_combinators::{FutureExt, JoinAll, join_all, race, ready, try_join_all};
use wakeline_testkit::{DropCount, WakeCount, on_foreign_executors};

use crate::support::{Log, yields};

fn oneshots<T>(count: usize) -> (Vec<oneshot::Sender<T>>, Vec<oneshot::Receiver<T>>) {
    (0..count).map(|_| oneshot::channel()).unzip()
}

on_foreign_executors! {
    async fn outputs_keep_input_order() {
        let children = (0..200).map(|n| yields(200 - n).map(move |()| n));
        assert_eq!(JoinAll::new(children).await, Vec::from_iter(0..200));
    }

    async fn wakes_from_other_threads_all_arrive() {
        let (mut senders, receivers) = oneshots(4_000);
        for _ in 0..4 {
            let share = senders.split_off(senders.len() - 1_000);
            thread::spawn(|| share.into_iter().for_each(|sender| sender.send(()).unwrap()));
        }
        assert_eq!(try_join_all(receivers).await.unwrap().len(), 4_000);
    }
}

#[test]
fn nothing_to_join_is_ready_at_once() {
    let none: [std::future::Ready<u8>; 0] = [];
    assert_eq!(join_all(none).now_or_never(), Some(vec![]));
}

#[test]
fn children_that_finish_one_at_a_time_are_polled_twice_each() {
    let (senders, receivers) = oneshots(10_000);
    let (polls, parent) = (&Cell::new(0), WakeCount::default());
    let mut all = join_all(receivers.into_iter().map(|mut receiver| {
        poll_fn(move |cx| {
            polls.set(polls.get() + 1);
            receiver.poll_unpin(cx)
        })
    }));
    for sender in senders {
        assert!(parent.poll(&mut all).is_pending());
        sender.send(()).unwrap();
    }
    assert!(parent.poll(&mut all).is_ready());
    assert_eq!((polls.get(), parent.wakes()), (20_000, 10_000));
}

#[test]
fn children_that_keep_waking_themselves_let_the_parent_yield() {
    let parent = WakeCount::default();
    let mut all = join_all([yields(3), yields(3)]);
    for wakes in 1..=3 {
        assert!(parent.poll(&mut all).is_pending());
        assert_eq!(parent.wakes(), wakes);
    }
    assert!(parent.poll(&mut all).is_ready());
}

#[test]
fn the_latest_parent_is_woken() {
    let (sender, receiver) = oneshot::channel();
    let (old, new) = (WakeCount::default(), WakeCount::default());
    let mut all = join_all([receiver]);
    assert!(old.poll(&mut all).is_pending() && new.poll(&mut all).is_pending());
    sender.send(()).unwrap();
    assert_eq!((old.wakes(), old.held(), new.wakes()), (0, 0, 1));
}

#[test]
fn many_wakes_of_one_child_cause_one_poll_of_it_alone() {
    let wakers = &RefCell::new(Vec::<(usize, Waker)>::new());
    let parent = WakeCount::default();
    let mut all = join_all((0..130).map(|n| {
        poll_fn(move |cx| {
            wakers.borrow_mut().push((n, cx.waker().clone()));
            Poll::<()>::Pending
        })
    }));
    assert!(parent.poll(&mut all).is_pending());
    for (n, waker) in wakers.take() {
        waker.wake_by_ref();
        waker.wake_by_ref();
        assert!(parent.poll(&mut all).is_pending());
        let [(polled, again)] = &wakers.take()[..] else {
            panic!("not exactly one poll for child {n}");
        };
        assert!(*polled == n && again.will_wake(&waker));
    }
}

#[test]
fn a_waker_that_outlives_the_join_is_harmless_and_frees_the_parent() {
    let (kept, parent) = (Cell::new(None), WakeCount::default());
    let mut all = join_all([poll_fn(|cx| {
        kept.set(Some(cx.waker().clone()));
        Poll::<()>::Pending
    })]);
    assert!(parent.poll(&mut all).is_pending());
    drop(all);
    assert_eq!(parent.held(), 0);
    let (first, second) = kept.take().map(|waker| (waker.clone(), waker)).unwrap();
    thread::spawn(|| first.wake()).join().unwrap();
    second.wake();
    assert_eq!(parent.wakes(), 0);
}

#[test]
fn a_child_is_dropped_when_it_finishes_and_the_rest_on_cancellation() {
    let drops = DropCount::default();
    let mut all = join_all([Poll::Ready(()), Poll::Pending].map(|poll| {
        let guard = drops.guard();
        poll_fn(move |_| {
            let _held = &guard;
            poll
        })
    }));
    assert!(WakeCount::default().poll(&mut all).is_pending());
    assert_eq!(drops.drops(), 1);
    drop(all);
    assert_eq!(drops.drops(), 2);
}

#[test]
fn a_late_childs_error_ends_try_join_all_and_drops_the_rest() {
    let log = Log::default();
    let failed = ready(Err::<(), _>("failed"));
    let mut all = try_join_all([log.on_drop("slow").left_future(), failed.right_future()]);
    assert_eq!((&mut all).now_or_never(), Some(Err("failed")));
    assert_eq!(log.take(), ["slow"]);
}

#[test]
fn the_first_child_woken_wins_a_race_and_the_losers_are_dropped() {
    let (mut senders, receivers) = oneshots(3);
    let parent = WakeCount::default();
    let mut first = race(receivers);
    assert!(parent.poll(&mut first).is_pending());
    senders.remove(2).send("early").unwrap();
    senders.remove(0).send("late").unwrap();
    assert_eq!(parent.poll(&mut first), Poll::Ready(Ok("early")));
    assert!(senders[0].is_canceled());
}

#[test]
#[should_panic = "race needs at least one future"]
fn an_empty_race_is_refused() {
    drop(race(Vec::<std::future::Ready<()>>::new()));
}
