//! Real threads, and executors that are not ours.

use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::{Context, RawWaker, RawWakerVTable, Waker};
use std::thread;

use wakeline_sync::{Mutex, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use wakeline_testkit::{on_foreign_executors, watchdog};

const THREADS: usize = 4;
const ROUNDS: usize = 300;

on_foreign_executors! {
    async fn many_producers_each_arrive_whole_and_in_order() {
        let (sender, mut receiver) = mpsc::channel(2);
        for (producer, sender) in vec![sender; THREADS].into_iter().enumerate() {
            thread::spawn(move || (0..ROUNDS).try_for_each(|n| sender.blocking_send((producer, n))));
        }
        let mut expected = [0; THREADS];
        while let Some((producer, n)) = receiver.recv().await {
            assert_eq!(n, expected[producer]);
            expected[producer] += 1;
        }
        assert_eq!(expected, [ROUNDS; THREADS]);
    }

    async fn each_kind_of_channel_crosses_threads() {
        let (ask, asked) = oneshot::channel();
        let (shout, mut heard) = broadcast::channel(1);
        let (publish, mut watched) = watch::channel(0);
        let (queue, mut queued) = mpsc::unbounded_channel();
        thread::spawn(move || shout.send(asked.blocking_recv().unwrap() + 1));
        thread::spawn(move || queue.send(heard.blocking_recv().unwrap() + 1));
        thread::spawn(move || publish.send(queued.blocking_recv().unwrap() + 1));
        ask.send(1).unwrap();
        assert_eq!(*watched.wait_for(|&n| n > 0).await.unwrap(), 4);
    }
}

#[test]
fn locks_exclude_across_threads() {
    watchdog(|| {
        let (mutex, lock) = (Arc::new(Mutex::new(0)), RwLock::new((0, 0)));
        let semaphore = Semaphore::new(3);
        let round = || {
            *mutex.clone().blocking_lock_owned() += 1;
            let _permits = semaphore.blocking_acquire_many(2).unwrap();
            let mut pair = lock.blocking_write();
            *pair = (pair.0 + 1, pair.1 + 1);
        };
        thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| (0..ROUNDS).for_each(|_| round()));
            }
            for (a, b) in (0..ROUNDS).map(|_| *lock.blocking_read()) {
                assert_eq!(a, b);
            }
        });
        assert_eq!(*mutex.blocking_lock(), THREADS * ROUNDS);
        assert_eq!(lock.into_inner().0, THREADS * ROUNDS);
        assert_eq!(semaphore.available_permits(), 3);
    });
}

/// A waker's `clone` is the only foreign code that runs under a channel's lock. This one stays there
/// until the answers have come, as a preempted holder would.
#[test]
fn full_empty_and_closed_are_answered_while_the_lock_is_held() {
    watchdog(|| {
        let (sender, receiver) = mpsc::channel(1);
        sender.try_send(1).unwrap();
        while_stalled_in(sender.send(2), || {
            assert_eq!(sender.try_send(3), Err(mpsc::error::TrySendError::Full(3)));
            assert!(sender.try_reserve().is_err() && !sender.is_closed() && !receiver.is_empty());
        });

        let (sender, mut receiver) = mpsc::channel::<u8>(1);
        let _reserved = sender.try_reserve().unwrap();
        while_stalled_in(sender.send(2), || assert!(receiver.try_recv().is_err()));

        let (_sender, mut receiver) = broadcast::channel::<u8>(1);
        let mut other = receiver.resubscribe();
        while_stalled_in(other.recv(), || assert!(receiver.try_recv().is_err()));

        let semaphore = Semaphore::new(0);
        let _first = crate::waiting(semaphore.acquire());
        while_stalled_in(semaphore.acquire(), || {
            assert!(semaphore.try_acquire().is_err() && !semaphore.is_closed());
        });
    });
}

/// Polls `future` on another thread, and runs `check` while that is inside a clone of its waker.
#[allow(unsafe_code)]
fn while_stalled_in(future: impl Future + Send, check: impl FnOnce()) {
    static STALL: Barrier = Barrier::new(2);
    static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, drop, drop, drop);
    fn clone(data: *const ()) -> RawWaker {
        STALL.wait();
        STALL.wait();
        RawWaker::new(data, &VTABLE)
    }
    // SAFETY: none of the functions reads the data pointer.
    let waker = unsafe { Waker::new(std::ptr::null(), &VTABLE) };
    thread::scope(|scope| {
        scope.spawn(|| {
            pin!(future)
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        });
        STALL.wait();
        check();
        STALL.wait();
    });
}
