//! Counts of wakes and drops.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

/// A waker that counts its wakes, for polling futures by hand.
#[derive(Debug, Default)]
pub struct WakeCount(Arc<Wakes>);

#[derive(Debug, Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl WakeCount {
    /// A waker that adds to this count.
    pub fn waker(&self) -> Waker {
        Waker::from(self.0.clone())
    }

    /// Polls `future` once with this waker.
    pub fn poll<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&self.waker()))
    }

    /// The wakes so far.
    pub fn wakes(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    /// The clones of the waker that somebody still holds.
    pub fn held(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

/// Counts the drops of the guards that it hands out.
#[derive(Clone, Debug, Default)]
pub struct DropCount(Arc<AtomicUsize>);

/// Adds one to its [`DropCount`] when dropped.
#[derive(Debug)]
pub struct DropGuard(DropCount);

impl DropCount {
    /// A new guard.
    pub fn guard(&self) -> DropGuard {
        DropGuard(self.clone())
    }

    /// The drops so far.
    pub fn drops(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl Drop for DropGuard {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, SeqCst);
    }
}
