//! One call on the blocking pool.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, panic};

use wakeline_core::JoinHandle;

/// A call that runs to its end on the pool, whether or not anybody waits for it.
#[derive(Debug)]
pub(crate) struct Job<T>(JoinHandle<T>);

impl<T: Send + 'static> Job<T> {
    /// Fails if the pool has no thread and cannot create one.
    pub(crate) fn start(call: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        wakeline_reactor::spawn_blocking(call).map(Job)
    }
}

impl<T> Future for Job<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // Nobody can abort the job, so an error is a panic, and belongs to the caller.
        let joined = ready!(Pin::new(&mut self.0).poll(cx));
        Poll::Ready(joined.unwrap_or_else(|error| panic::resume_unwind(error.into_panic())))
    }
}

/// Runs `call` on the pool. If the future is dropped, so is the result when it arrives, and a
/// runtime's shutdown does not wait for it.
pub(crate) async fn unblock<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    Job::start(call)?.await
}

/// Like [`unblock`], for a call that changes something: a runtime's shutdown waits for it.
#[cfg(feature = "fs")]
pub(crate) async fn unblock_change<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    Job(wakeline_reactor::spawn_mandatory(call)?).await
}
