//! A wake from another thread, against `block_on`'s park.

use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;

#[test]
fn a_wake_is_not_lost_and_publishes_what_came_before_it() {
    loom::model(|| {
        let (done, mut polls) = (Arc::new(AtomicBool::new(false)), 0);
        crate::block_on(poll_fn(|cx| {
            polls += 1;
            if polls > 1 {
                assert!(done.load(Relaxed));
                return Poll::Ready(());
            }
            let (done, waker) = (done.clone(), cx.waker().clone());
            loom::thread::spawn(move || {
                done.store(true, Relaxed);
                waker.wake();
            });
            Poll::Pending
        }));
    });
}
