//! A task whose budget is spent yields, and still keeps its position in a queue.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use wakeline_core::{Runnable, Schedule, TaskBuilder, budget};
use wakeline_sync::{
    CancellationToken, Mutex, Notify, OnceCell, RwLock, Semaphore, SetOnce, broadcast, mpsc,
    oneshot, watch,
};

use crate::{Probe, now, waiting};

struct Never;

impl Schedule for Never {
    fn schedule(_: Runnable<Self>) {}
}

/// Runs `code` in a task that has no budget left.
fn without_budget(code: impl FnOnce() + Send + 'static) {
    let (task, handle) = TaskBuilder::new().build(
        async {
            let spend = |cx: &mut std::task::Context<'_>| {
                while budget::poll_with(cx, |_| Poll::Ready(())).is_ready() {}
                Poll::Ready(())
            };
            poll_fn(spend).await;
            code();
        },
        Never,
    );
    task.run();
    now(handle).unwrap();
}

/// Polls `first` without budget and then `second` with it, calls `release`, and checks that it is
/// `first` which was served.
#[track_caller]
fn assert_served_first<A, B>(
    first: impl Future<Output = A>,
    second: impl Future<Output = B>,
    release: impl FnOnce(),
) {
    let mut first = waiting(first);
    budget::unconstrained(|| {
        let mut second = waiting(second);
        release();
        assert!(second.poll().is_pending(), "the later arrival was served");
        assert!(first.poll().is_ready());
    });
}

#[test]
fn a_lock_is_served_in_order_of_arrival_whether_it_was_held_or_free() {
    without_budget(|| {
        let (mutex, lock) = (Arc::new(Mutex::new(())), RwLock::new(()));
        for held in [true, false] {
            let guard = held.then(|| mutex.try_lock().unwrap());
            assert_served_first(mutex.lock(), mutex.lock(), || drop(guard));
            let guard = held.then(|| mutex.try_lock().unwrap());
            assert_served_first(mutex.clone().lock_owned(), mutex.lock(), || drop(guard));
            let guard = held.then(|| lock.try_write().unwrap());
            assert_served_first(lock.write(), lock.read(), || drop(guard));
            let guard = held.then(|| lock.try_write().unwrap());
            assert_served_first(lock.read(), lock.write(), || drop(guard));
        }
    });
}

#[test]
fn permits_slots_and_notifications_are_served_in_order_of_arrival() {
    without_budget(|| {
        let semaphore = Semaphore::new(0);
        assert_served_first(semaphore.acquire(), semaphore.acquire(), || {
            semaphore.add_permits(1)
        });

        let (sender, mut receiver) = mpsc::channel(1);
        assert_served_first(sender.send(1), sender.send(2), || ());
        assert_served_first(sender.reserve(), sender.send(2), || {
            assert_eq!(receiver.try_recv(), Ok(1))
        });

        let notify = Notify::new();
        assert_served_first(notify.notified(), notify.notified(), || notify.notify_one());
        notify.notify_one();
        assert_served_first(notify.notified(), notify.notified(), || ());

        let cell = OnceCell::new();
        assert_served_first(
            cell.get_or_init(async || 1),
            cell.get_or_init(async || 2),
            || (),
        );
        assert_eq!(cell.get(), Some(&1));
    });
}

#[cfg(feature = "timer")]
#[test]
fn a_timeout_around_a_wait_does_not_cost_its_position() {
    without_budget(|| {
        let (sender, _receiver) = mpsc::channel(1);
        let first = sender.send_timeout(1, std::time::Duration::from_secs(3600));
        assert_served_first(first, sender.send(2), || ());
    });
}

#[test]
fn what_a_yielding_waiter_was_given_is_passed_on_when_it_is_dropped() {
    without_budget(|| {
        let (mutex, notify) = (Mutex::new(()), Notify::new());
        let (sender, _receiver) = mpsc::channel(1);
        notify.notify_one();
        drop((
            waiting(mutex.lock()),
            waiting(sender.send(1)),
            waiting(notify.notified()),
        ));
        assert!(mutex.try_lock().is_ok() && sender.try_send(2).is_ok());
        assert!(budget::unconstrained(|| Probe::new(notify.notified()).poll()).is_ready());
    });
}

/// Checks that a task which awaits `step` over and over has to yield.
macro_rules! assert_a_loop_yields {
    ($($value:ident = $make:expr => $step:expr;)*) => {$(
        #[allow(unused_mut)]
        let mut $value = $make;
        let repeat = async move {
            for _ in 0..1000 {
                let _ = $step.await;
            }
        };
        let (task, handle) = TaskBuilder::new().build(repeat, Never);
        let _woken = task.run_with(|_, _| {});
        assert!(!handle.is_finished(), "{} never yields", stringify!($step));
    )*};
}

#[test]
fn a_loop_over_a_primitive_that_has_ended_yields() {
    let closed = || {
        let semaphore = Arc::new(Semaphore::new(1));
        semaphore.close();
        semaphore
    };
    let cancelled = || {
        let token = CancellationToken::new();
        token.cancel();
        token
    };
    assert_a_loop_yields! {
        semaphore = closed() => semaphore.acquire();
        semaphore = closed() => semaphore.acquire_many(2);
        semaphore = closed() => semaphore.clone().acquire_owned();
        sender = mpsc::channel(1).0 => sender.send(1);
        sender = mpsc::channel::<u8>(1).0 => sender.reserve();
        sender = mpsc::channel::<u8>(1).0 => sender.reserve_many(2);
        sender = mpsc::channel::<u8>(1).0 => sender.closed();
        receiver = mpsc::channel::<u8>(1).1 => receiver.recv();
        receiver = mpsc::unbounded_channel::<u8>().1 => receiver.recv_many(&mut Vec::new(), 1);
        sender = oneshot::channel::<u8>().0 => sender.closed();
        receiver = broadcast::channel::<u8>(1).1 => receiver.recv();
        sender = broadcast::channel::<u8>(1).0 => sender.closed();
        receiver = watch::channel(0).1 => receiver.changed();
        receiver = watch::channel(0).1 => receiver.wait_for(|_| false);
        sender = watch::channel(0).0 => sender.closed();
        token = cancelled() => token.cancelled();
        token = cancelled() => token.run_until_cancelled(async {});
        cell = OnceCell::from(1) => cell.get_or_init(async || 2);
        cell = SetOnce::from(1) => cell.wait();
    }
}
