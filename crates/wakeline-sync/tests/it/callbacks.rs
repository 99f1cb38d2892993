//! Wakers and destructors that call back into the primitive that runs them, or that panic.

use std::panic::catch_unwind;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use wakeline_sync::{CancellationToken, Notify, Semaphore, broadcast, mpsc};
use wakeline_testkit::{DropCount, watchdog};

use crate::waiting;

/// Runs a closure when dropped. As a waker, that is also when it is woken.
struct OnDrop(Box<dyn Fn() + Send + Sync>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Wake for OnDrop {
    fn wake(self: Arc<Self>) {}
}

fn on_drop<R>(count: &DropCount, call: impl Fn() -> R + Send + Sync + 'static) -> Arc<OnDrop> {
    let count = count.clone();
    Arc::new(OnDrop(Box::new(move || drop((call(), count.guard())))))
}

fn park(future: std::pin::Pin<&mut impl Future>, waker: Arc<OnDrop>) {
    let waker = Waker::from(waker);
    assert!(future.poll(&mut Context::from_waker(&waker)).is_pending());
}

#[test]
fn a_waker_may_use_the_primitive_when_replaced_cancelled_or_woken() {
    watchdog(|| {
        let (count, semaphore) = (DropCount::default(), Arc::new(Semaphore::new(0)));
        let waker = || {
            let semaphore = semaphore.clone();
            on_drop(&count, move || semaphore.forget_permits(0))
        };
        let (mut cancelled, mut woken) = (Box::pin(semaphore.acquire()), pin!(semaphore.acquire()));
        park(cancelled.as_mut(), waker());
        park(cancelled.as_mut(), waker());
        park(woken.as_mut(), waker());
        drop(cancelled);
        semaphore.add_permits(1);
        assert_eq!(count.drops(), 3);
    });
}

#[test]
fn a_waker_may_use_the_tree_that_is_being_cancelled() {
    watchdog(|| {
        let (count, root) = (DropCount::default(), CancellationToken::new());
        let (mut child, same) = (pin!(root.child_token().cancelled_owned()), root.clone());
        park(child.as_mut(), on_drop(&count, move || same.child_token()));
        root.cancel();
        assert_eq!(count.drops(), 1);
    });
}

#[test]
fn a_message_may_use_its_channel_when_dropped() {
    watchdog(|| {
        let count = DropCount::default();
        let (sender, receiver) = mpsc::channel(1);
        let same = sender.clone();
        assert!(
            sender
                .try_send(on_drop(&count, move || same.capacity()))
                .is_ok()
        );
        drop(receiver);

        let (sender, receiver) = broadcast::channel(1);
        for same in [sender.clone(), sender.clone()] {
            assert!(sender.send(on_drop(&count, move || same.len())).is_ok());
        }
        drop(receiver);
        assert_eq!(count.drops(), 3);
    });
}

#[test]
fn a_waker_that_panics_does_not_silence_the_others() {
    let notify = Notify::new();
    let mut first = pin!(notify.notified());
    park(first.as_mut(), Arc::new(OnDrop(Box::new(|| panic!()))));
    let second = waiting(notify.notified());
    assert!(catch_unwind(|| notify.notify_waiters()).is_err());
    second.finish();
}
