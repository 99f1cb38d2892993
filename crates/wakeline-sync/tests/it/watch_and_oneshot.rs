use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::StreamExt;
use wakeline_sync::oneshot::error::TryRecvError;
use wakeline_sync::{oneshot, watch};
use wakeline_testkit::DropCount;

use crate::{now, waiting};

#[test]
fn a_watcher_sees_the_latest_value_once() {
    let (sender, mut receiver) = watch::channel(0);
    let change = waiting(receiver.changed());
    assert!(!sender.send_if_modified(|_| false) && !change.is_woken());
    sender.send(1).unwrap();
    change.finish().unwrap();
    assert!(!receiver.has_changed().unwrap());
    assert_eq!(sender.send_replace(2), 1);
    assert!(receiver.borrow().has_changed() && receiver.clone().has_changed().unwrap());
    assert!(!sender.subscribe().has_changed().unwrap());
    assert_eq!(*receiver.borrow_and_update(), 2);
    waiting(receiver.changed());
    receiver.mark_changed();
    assert_eq!(now(receiver.next()), Some(2));
}

#[test]
fn a_last_value_is_seen_before_the_close() {
    let (sender, mut receiver) = watch::channel(0);
    sender.clone().send_modify(|n| *n += 1);
    drop(sender);
    assert!(receiver.has_changed().is_err());
    assert!(now(receiver.changed()).is_ok() && now(receiver.changed()).is_err());
    assert_eq!(*now(receiver.wait_for(|&n| n == 1)).unwrap(), 1);
    assert!(now(receiver.wait_for(|&n| n == 2)).is_err());
}

#[test]
fn wait_for_skips_values_that_do_not_match() {
    let (sender, mut receiver) = watch::channel(0);
    let mut large = waiting(receiver.wait_for(|&n| n > 1));
    sender.send(1).unwrap();
    assert!(large.poll().is_pending());
    sender.send(2).unwrap();
    assert_eq!(*large.finish().unwrap(), 2);
}

#[test]
fn a_watch_outlives_a_panic_in_modify_and_its_receivers() {
    let (sender, receiver) = watch::channel(0);
    assert!(catch_unwind(AssertUnwindSafe(|| sender.send_modify(|_| panic!()))).is_err());
    assert!(!receiver.has_changed().unwrap());
    let closed = waiting(sender.closed());
    drop(receiver);
    closed.finish();
    assert_eq!(sender.send(1).unwrap_err().0, 1);
    assert_eq!((sender.send_replace(2), *sender.borrow()), (0, 2));
}

#[test]
fn a_oneshot_value_survives_a_lost_select_and_a_close() {
    let (sender, mut receiver) = oneshot::channel();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    let loser = waiting(&mut receiver);
    sender.send(1).unwrap();
    assert!(loser.is_woken());
    drop(loser);
    receiver.close();
    assert!(!receiver.is_empty() && !receiver.is_terminated());
    assert_eq!(now(&mut receiver), Ok(1));
    assert!(receiver.is_empty() && receiver.is_terminated());
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Closed));
}

#[test]
fn each_end_of_a_oneshot_hears_that_the_other_is_gone() {
    let (sender, receiver) = oneshot::channel::<()>();
    let answer = waiting(receiver);
    drop(sender);
    assert!(answer.finish().is_err());

    let (mut sender, receiver) = oneshot::channel();
    let closed = waiting(sender.closed());
    drop(receiver);
    closed.finish();
    assert!(sender.is_closed());
    assert_eq!(sender.send(1), Err(1));
}

#[test]
fn an_unreceived_oneshot_value_is_dropped_with_the_receiver() {
    let count = DropCount::default();
    let (sender, receiver) = oneshot::channel();
    sender.send(count.guard()).unwrap();
    assert_eq!(count.drops(), 0);
    drop(receiver);
    assert_eq!(count.drops(), 1);
}

/// Under a sanitizer this also shows that whichever end leaves last frees the channel, once.
#[test]
fn the_ends_of_a_oneshot_may_leave_at_once_on_two_threads() {
    const CHANNELS: usize = 6000;
    let count = DropCount::default();
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..CHANNELS).map(|_| oneshot::channel()).unzip();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for sender in senders.into_iter().step_by(2) {
                drop(sender.send(count.guard()));
            }
        });
        // Every third is awaited, which keeps the two threads abreast.
        for (index, receiver) in receivers.into_iter().enumerate().step_by(3) {
            assert_eq!(receiver.blocking_recv().is_ok(), index % 2 == 0);
        }
    });
    assert_eq!(count.drops(), CHANNELS / 2);
}
