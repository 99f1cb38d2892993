//! Small races on the real primitives. A lost wake shows as a deadlock.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use loom::cell::Cell;
use loom::future::block_on;
use wakeline_testkit::models;

use crate::{Barrier, CancellationToken, Mutex, Notify, RwLock, Semaphore};
use crate::{broadcast, mpsc, oneshot, watch};

fn model(run: fn()) {
    models::model(3, run);
}

/// Polls `future` once, with a waker that does nothing, and drops it.
fn abandon(future: impl Future) {
    let _ = pin!(future).poll(&mut Context::from_waker(Waker::noop()));
}

/// Runs `there` on a second thread and `here` on this one.
fn race<A: 'static, B>(there: impl FnOnce() -> A + 'static, here: impl FnOnce() -> B) -> (A, B) {
    let thread = models::spawn(there);
    let here = here();
    (thread.join().unwrap(), here)
}

fn twice<T>(value: T) -> (Arc<T>, Arc<T>) {
    let shared = Arc::new(value);
    (shared.clone(), shared)
}

#[test]
fn a_try_that_skips_the_lock_sees_every_finished_operation() {
    model(|| {
        let (sender, mut receiver) = mpsc::channel(1);
        sender.try_send(1).unwrap();
        let (second, first) = race(move || sender.try_send(2), || receiver.try_recv());
        assert_eq!(first, Ok(1));
        assert_eq!(receiver.try_recv().is_ok(), second.is_ok());
    });
    model(|| {
        let (a, b) = twice(Semaphore::new(2));
        let (forgotten, acquired) = race(move || a.forget_permits(1), || b.try_acquire().is_ok());
        assert_eq!((forgotten, acquired), (1, true));
    });
}

#[test]
fn a_channel_is_never_seen_both_full_and_empty() {
    fn during_a_send(look: fn(&mpsc::Sender<u8>, &mut mpsc::Receiver<u8>)) {
        let (sender, mut receiver) = mpsc::channel(1);
        let other = sender.clone();
        race(
            move || _ = other.try_send(1),
            || look(&sender, &mut receiver),
        );
    }
    model(|| {
        during_a_send(|sender, receiver| {
            assert!(sender.try_send(2).is_ok() || receiver.try_recv() == Ok(1));
        });
    });
    model(|| during_a_send(|_, receiver| assert!(receiver.capacity() + receiver.len() >= 1)));
    model(|| during_a_send(|_, receiver| assert!(receiver.len() + receiver.capacity() <= 1)));
}

#[test]
fn a_mutex_excludes_and_orders() {
    model(|| {
        let (a, b) = twice(Mutex::new(Cell::new(0)));
        let bump = |mutex: &Mutex<Cell<u32>>| {
            let count = block_on(mutex.lock());
            count.set(count.get() + 1);
        };
        race(move || bump(&a), || (bump(&b), bump(&b)));
        assert_eq!(b.try_lock().unwrap().get(), 3);
    });
}

/// The waker does nothing, so only the lock itself orders the second holder after the first.
#[test]
fn a_waiter_that_finds_its_turn_served_sees_the_last_holders_write() {
    model(|| {
        let (a, b) = twice(Mutex::new(Cell::new(0)));
        let guard = a.try_lock_owned().unwrap();
        let mut locking = pin!(b.lock());
        let mut poll = || {
            locking
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        };
        assert!(poll().is_pending());
        let ((), early) = race(move || guard.set(1), || poll().map(|count| count.get()));
        if early != Poll::Ready(1) {
            assert!(early.is_pending());
            assert_eq!(poll().map(|count| count.get()), Poll::Ready(1));
        }
    });
}

#[test]
fn a_reader_sees_all_of_a_write_or_none() {
    model(|| {
        let (a, b) = twice(RwLock::new((Cell::new(0), Cell::new(0))));
        let write = move || {
            let pair = block_on(a.write());
            pair.0.set(1);
            pair.1.set(1);
            assert_eq!(pair.downgrade().0.get(), 1);
        };
        race(write, || {
            let pair = block_on(b.read());
            assert_eq!(pair.0.get(), pair.1.get());
        });
    });
}

#[test]
fn a_release_that_races_a_cancellation_reaches_the_next_waiter() {
    model(|| {
        let (a, b) = twice(Semaphore::new(0));
        race(
            move || (a.add_permits(1), a.add_permits(1)),
            || {
                abandon(b.acquire_many(2));
                block_on(b.acquire()).unwrap().forget();
            },
        );
        assert_eq!(b.available_permits(), 1);
    });
}

#[test]
fn closing_ends_a_wait_and_keeps_the_permits() {
    model(|| {
        let (a, b) = twice(Semaphore::new(1));
        let ((), failed) = race(move || a.close(), || block_on(b.acquire_many(2)).is_err());
        assert!(failed);
        assert_eq!(b.available_permits(), 1);
    });
}

#[test]
fn a_notification_survives_a_dropped_waiter() {
    model(|| {
        let (a, b) = twice(Notify::new());
        let mut first = b.notified();
        assert!(!std::pin::Pin::new(&mut first).enable());
        race(
            move || a.notify_one(),
            || (drop(first), block_on(b.notified())),
        );
    });
}

#[test]
fn notify_waiters_reaches_a_future_made_before_it() {
    model(|| {
        let (a, b) = twice(Notify::new());
        let notified = b.notified();
        race(move || a.notify_waiters(), || block_on(notified));
    });
}

#[test]
fn a_send_that_races_close_is_delivered_or_handed_back() {
    model(|| {
        let (sender, mut receiver) = mpsc::channel(1);
        let (sent, received) = race(
            move || [1, 2].map(|n| block_on(sender.send(n)).is_ok()),
            || {
                let first = receiver.try_recv().ok();
                receiver.close();
                let rest = std::iter::from_fn(|| block_on(receiver.recv()));
                first.into_iter().chain(rest).count()
            },
        );
        assert_eq!(sent.into_iter().filter(|&ok| ok).count(), received);
    });
}

#[test]
fn a_full_channel_delivers_in_order_and_then_ends() {
    model(|| {
        let (sender, mut receiver) = mpsc::channel(1);
        let (_, received) = race(
            move || [1, 2].map(|n| block_on(sender.send(n)).unwrap()),
            || [(); 3].map(|()| block_on(receiver.recv())),
        );
        assert_eq!(received, [Some(1), Some(2), None]);
    });
}

#[test]
fn a_oneshot_send_that_races_close_is_delivered_or_handed_back() {
    model(|| {
        let (sender, mut receiver) = oneshot::channel();
        let (sent, received) = race(
            move || sender.send(7),
            || {
                receiver.close();
                block_on(receiver)
            },
        );
        assert_eq!(sent.is_ok(), received.is_ok());
    });
}

#[test]
fn a_oneshot_value_that_races_the_receivers_drop_is_dropped_once() {
    model(|| {
        let (value, witness) = twice(());
        let (sender, mut receiver) = oneshot::channel();
        abandon(&mut receiver);
        race(move || drop(sender.send(value)), || drop(receiver));
        assert_eq!(Arc::strong_count(&witness), 1);
    });
}

#[test]
fn a_oneshot_receiver_hears_of_a_sender_that_is_dropped_as_it_polls() {
    model(|| {
        let (sender, receiver) = oneshot::channel::<()>();
        let ((), received) = race(move || drop(sender), || block_on(receiver));
        assert!(received.is_err());
    });
}

#[test]
fn the_last_broadcast_is_seen_before_the_close() {
    model(|| {
        let (sender, mut receiver) = broadcast::channel(2);
        let (_, received) = race(
            move || sender.send(1).unwrap(),
            || [(); 2].map(|()| block_on(receiver.recv()).ok()),
        );
        assert_eq!(received, [Some(1), None]);
    });
}

#[test]
fn a_broadcast_that_is_pushed_out_while_it_is_read_is_received_or_missed() {
    use broadcast::error::TryRecvError::Lagged;
    model(|| {
        let (sender, mut receiver) = broadcast::channel(2);
        let _slow = sender.subscribe();
        (1..=2).for_each(|number| drop(sender.send(number)));
        assert_eq!(receiver.try_recv(), Ok(1));
        sender.send(3).unwrap();
        let (_, received) = race(
            move || sender.send(4).unwrap(),
            || [receiver.try_recv(), receiver.try_recv()],
        );
        assert!(matches!(received, [Ok(2) | Err(Lagged(1)), Ok(3)]));
    });
}

#[test]
fn a_receiver_never_takes_a_later_message_from_a_slot_that_was_reused() {
    use broadcast::error::TryRecvError::Lagged;
    model(|| {
        let (sender, mut receiver) = broadcast::channel(2);
        let _slow = sender.subscribe();
        (1..=2).for_each(|number| drop(sender.send(number)));
        assert_eq!(receiver.try_recv(), Ok(1));
        let (_, received) = race(
            move || (3..=8).for_each(|number| drop(sender.send(number))),
            || receiver.try_recv(),
        );
        assert!(matches!(received, Ok(2) | Err(Lagged(_))), "{received:?}");
    });
}

#[test]
fn the_last_watched_value_is_seen_before_the_close() {
    model(|| {
        let (sender, mut receiver) = watch::channel(0);
        let (_, changes) = race(
            move || sender.send(1).unwrap(),
            || [(); 2].map(|()| block_on(receiver.changed()).is_ok()),
        );
        assert_eq!(changes, [true, false]);
    });
}

#[test]
fn a_child_made_during_a_cancellation_is_cancelled() {
    model(|| {
        let root = CancellationToken::new();
        let middle = root.child_token();
        race(
            move || root.cancel(),
            || {
                let leaf = middle.child_token();
                drop(middle);
                block_on(leaf.cancelled());
            },
        );
    });
}

#[test]
fn a_barrier_has_one_leader() {
    model(|| {
        let (a, b) = twice(Barrier::new(2));
        let (a, b) = race(move || block_on(a.wait()), || block_on(b.wait()));
        assert_ne!(a.is_leader(), b.is_leader());
    });
}
