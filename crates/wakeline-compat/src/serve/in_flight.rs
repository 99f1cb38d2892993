//! What an HTTP/2 connection still owes its client.
//!
//! hyper ends an HTTP/2 connection only when the client has acknowledged a ping and every stream
//! has closed, upgraded ones included. A shutdown waits for neither, so it keeps its own count: a
//! response is in flight from its request until its last byte has been written to the transport.

use std::io::IoSlice;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};

use hyper::body::{Body, Buf, Frame, SizeHint};

/// The responses in flight on one connection.
pub(super) struct InFlight {
    guards: AtomicUsize,
    /// Whether the latest write or flush had to wait. Only the connection's task uses it.
    write_blocked: AtomicBool,
    /// Whether a stream has been upgraded.
    upgraded: AtomicBool,
    /// Whether the connection's task wants to be woken when the count reaches zero.
    awaited: AtomicBool,
    task: Waker,
}

impl InFlight {
    /// `task` wakes the connection's task.
    pub(super) fn new(task: Waker) -> Arc<Self> {
        Arc::new(Self {
            guards: AtomicUsize::new(0),
            write_blocked: AtomicBool::new(false),
            upgraded: AtomicBool::new(false),
            awaited: AtomicBool::new(false),
            task,
        })
    }

    pub(super) fn guard(self: &Arc<Self>) -> Guard {
        self.guards.fetch_add(1, SeqCst);
        Guard(self.clone())
    }

    /// Whether nothing is in flight. If something is, the task is woken when that may have changed.
    pub(super) fn is_empty(&self) -> bool {
        // With `Guard::drop`, each side writes and then reads, so at least one sees the other.
        self.awaited.store(true, SeqCst);
        self.guards.load(SeqCst) == 0
    }

    pub(super) fn is_write_blocked(&self) -> bool {
        self.write_blocked.load(Relaxed)
    }

    pub(super) fn set_write_blocked(&self, is_blocked: bool) {
        self.write_blocked.store(is_blocked, Relaxed);
    }

    pub(super) fn has_upgrades(&self) -> bool {
        self.upgraded.load(SeqCst)
    }
}

/// Counts as in flight until it is dropped.
pub(super) struct Guard(Arc<InFlight>);

impl Guard {
    pub(super) fn note_upgrade(&self) {
        self.0.upgraded.store(true, SeqCst);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.0.guards.fetch_sub(1, SeqCst) == 1 && self.0.awaited.load(SeqCst) {
            self.0.task.wake_by_ref();
        }
    }
}

pin_project_lite::pin_project! {
    /// A response body, or a piece of one, that is in flight until it is dropped. h2 drops a piece
    /// when flow control has let all of it through.
    pub(super) struct Counted<T> {
        #[pin]
        inner: T,
        guard: Guard,
    }
}

impl<T> Counted<T> {
    pub(super) fn new(inner: T, guard: Guard) -> Self {
        Self { inner, guard }
    }
}

impl<B: Body> Body for Counted<B> {
    type Data = Counted<B::Data>;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, B::Error>>> {
        let this = self.project();
        let frame = this.inner.poll_frame(cx);
        frame.map_ok(|frame| frame.map_data(|data| Counted::new(data, this.guard.0.guard())))
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

impl<D: Buf> Buf for Counted<D> {
    fn remaining(&self) -> usize {
        self.inner.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.inner.chunk()
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        self.inner.chunks_vectored(slices)
    }

    fn advance(&mut self, count: usize) {
        self.inner.advance(count);
    }
}
