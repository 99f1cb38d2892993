use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::StreamExt;
use wakeline_sync::mpsc::error::{SendError, TryRecvError, TrySendError};
use wakeline_sync::mpsc::{channel, unbounded_channel};
use wakeline_testkit::DropCount;

use crate::{now, waiting};

#[test]
fn a_receive_that_loses_a_select_loses_no_message() {
    let (sender, mut receiver) = channel(1);
    let loser = waiting(receiver.recv());
    sender.try_send(1).unwrap();
    assert!(loser.is_woken());
    drop(loser);
    assert_eq!(receiver.try_recv(), Ok(1));
}

#[test]
fn a_sender_dropped_after_it_was_given_room_passes_it_on() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let (loser, next) = (waiting(sender.send(1)), waiting(sender.reserve()));
    assert_eq!(receiver.try_recv(), Ok(0));
    assert_eq!(sender.try_send(9), Err(TrySendError::Full(9)));
    drop(loser);
    next.finish().unwrap().send(2);
    assert_eq!(receiver.try_recv(), Ok(2));
}

#[test]
fn a_send_that_is_polled_after_it_finished_panics_and_takes_no_room() {
    let (sender, _receiver) = channel(2);
    let mut send = std::pin::pin!(sender.send(1));
    assert_eq!(now(&mut send), Ok(()));
    assert!(catch_unwind(AssertUnwindSafe(|| now(&mut send))).is_err());
    assert_eq!(sender.capacity(), 1);
}

#[test]
fn closing_hands_back_waiting_messages_and_keeps_queued_ones() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let (blocked, closed) = (waiting(sender.send(1)), waiting(sender.closed()));
    receiver.close();
    closed.finish();
    assert_eq!(blocked.finish(), Err(SendError(1)));
    assert_eq!(now(receiver.collect::<Vec<_>>()), [0]);
}

#[test]
fn a_closed_receiver_waits_for_reserved_room() {
    let (sender, mut receiver) = channel(3);
    let mut permits = now(sender.reserve_many(2)).unwrap();
    let owned = sender.clone().try_reserve_owned().unwrap();
    receiver.close();
    permits.next().unwrap().send(1);
    owned.send(2);
    assert_eq!((receiver.try_recv(), receiver.try_recv()), (Ok(1), Ok(2)));
    let last = waiting(receiver.recv());
    drop(permits);
    assert_eq!(last.finish(), None);
}

#[test]
fn reserving_more_than_the_capacity_fails_at_once() {
    let (sender, _receiver) = channel::<()>(2);
    assert!(now(sender.reserve_many(3)).is_err());
    assert_eq!(
        sender.try_reserve_many(3).err(),
        Some(TrySendError::Full(()))
    );
    assert_eq!(now(sender.reserve_many(0)).unwrap().len(), 0);
    assert_eq!(now(sender.reserve_owned()).unwrap().release().capacity(), 2);
    assert!(catch_unwind(|| channel::<()>(0)).is_err());
}

#[test]
fn dropping_the_receiver_drops_the_messages_at_once() {
    let count = DropCount::default();
    let (sender, receiver) = channel(2);
    sender.try_send(count.guard()).unwrap();
    let permit = sender.try_reserve().unwrap();
    drop(receiver);
    assert_eq!(count.drops(), 1);
    permit.send(count.guard());
    assert_eq!(count.drops(), 2);
    assert!(sender.is_closed());
}

#[test]
fn weak_senders_do_not_keep_the_channel_open() {
    let (sender, mut receiver) = unbounded_channel();
    let weak = sender.downgrade();
    weak.clone().upgrade().unwrap().send(1).unwrap();
    assert_eq!((weak.strong_count(), receiver.sender_weak_count()), (1, 1));
    assert_eq!(receiver.try_recv(), Ok(1));
    let end = waiting(receiver.recv());
    drop(sender);
    assert_eq!(end.finish(), None);
    assert!(weak.upgrade().is_none() && receiver.is_closed());
}

#[test]
fn recv_many_takes_all_that_is_queued_up_to_the_limit() {
    let (sender, mut receiver) = unbounded_channel();
    let mut out = Vec::new();
    assert_eq!(now(receiver.recv_many(&mut out, 0)), 0);
    (0..3).try_for_each(|n| sender.send(n)).unwrap();
    assert_eq!(now(receiver.recv_many(&mut out, 2)), 2);
    (3..5).try_for_each(|n| sender.send(n)).unwrap();
    assert_eq!(receiver.len(), 3);
    assert_eq!(now(receiver.recv_many(&mut out, usize::MAX)), 3);
    assert_eq!(out, [0, 1, 2, 3, 4]);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    receiver.close();
    assert_eq!(sender.send(5), Err(SendError(5)));
    assert_eq!(now(receiver.recv_many(&mut out, 1)), 0);
}

#[cfg(feature = "timer")]
#[test]
fn send_timeout_hands_the_message_back() {
    use wakeline_sync::mpsc::error::SendTimeoutError::{Closed, Timeout};
    wakeline_testkit::watchdog(|| {
        let (sender, receiver) = channel(1);
        let soon = std::time::Duration::from_millis(1);
        let send = |n| futures::executor::block_on(sender.send_timeout(n, soon));
        assert_eq!((send(1), send(2)), (Ok(()), Err(Timeout(2))));
        drop(receiver);
        assert_eq!(send(3), Err(Closed(3)));
    });
}
