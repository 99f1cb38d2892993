//! The tests of wakeline-sync, all through its public API.

#![cfg(not(wakeline_loom))]

mod bounds;
mod broadcast;
mod budget;
mod callbacks;
mod in_tasks;
mod locks;
mod memory;
mod models;
mod mpsc;
mod signals;
mod threads;
mod watch_and_oneshot;

use std::pin::Pin;
use std::task::Poll;

use wakeline_testkit::WakeCount;

/// A future that is polled by hand, with a waker of its own.
struct Probe<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    count: WakeCount,
    wakes_at_poll: usize,
}

impl<'a, T> Probe<'a, T> {
    fn new(future: impl Future<Output = T> + 'a) -> Self {
        Self {
            future: Box::pin(future),
            count: WakeCount::default(),
            wakes_at_poll: 0,
        }
    }

    fn poll(&mut self) -> Poll<T> {
        self.wakes_at_poll = self.count.wakes();
        self.count.poll(&mut self.future)
    }

    fn is_woken(&self) -> bool {
        self.count.wakes() > self.wakes_at_poll
    }

    /// The output of a future that must have been woken.
    #[track_caller]
    fn finish(mut self) -> T {
        assert!(self.is_woken(), "the future was not woken");
        let Poll::Ready(output) = self.poll() else {
            panic!("the future was woken but is pending");
        };
        output
    }
}

/// Polls a future that must have to wait.
#[track_caller]
fn waiting<'a, T>(future: impl Future<Output = T> + 'a) -> Probe<'a, T> {
    let mut probe = Probe::new(future);
    assert!(probe.poll().is_pending(), "the future did not wait");
    probe
}

/// The output of a future that must not have to wait.
#[track_caller]
fn now<T>(future: impl Future<Output = T>) -> T {
    futures::FutureExt::now_or_never(future).expect("the future is ready")
}
