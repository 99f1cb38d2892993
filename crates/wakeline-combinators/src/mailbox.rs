//! An unbounded queue with one consumer: a scope's new children, and outputs on their way out.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use wakeline_core::util::{lock, refresh};
use wakeline_util::Shrink;

struct State<T> {
    queue: VecDeque<T>,
    closed: bool,
    consumer: Option<Waker>,
}

/// Its clones share one queue.
pub(crate) struct Mailbox<T>(Arc<Mutex<State<T>>>);

impl<T> Mailbox<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            queue: VecDeque::new(),
            closed: false,
            consumer: None,
        })))
    }

    /// Queues `item` and returns true, or drops it if the mailbox is closed.
    pub(crate) fn send(&self, item: T) -> bool {
        let mut state = lock(&self.0);
        if state.closed {
            return false;
        }
        state.queue.push_back(item);
        let consumer = state.consumer.take();
        drop(state);
        consumer.into_iter().for_each(Waker::wake);
        true
    }

    /// Gives `None` once the mailbox is closed and empty.
    pub(crate) fn poll_recv(&self, cx: &Context<'_>) -> Poll<Option<T>> {
        let mut state = lock(&self.0);
        let item = state.queue.pop_front();
        state.queue.shrink_if_sparse();
        if item.is_some() || state.closed {
            return Poll::Ready(item);
        }
        let _stale = refresh(&mut state.consumer, cx.waker());
        drop(state);
        Poll::Pending
    }

    /// Refuses items from now on, and returns the consumer's waker.
    pub(crate) fn close(&self) -> Option<Waker> {
        let mut state = lock(&self.0);
        state.closed = true;
        state.consumer.take()
    }
}

impl<T> Clone for Mailbox<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The producer's end of a mailbox, which closes it when dropped.
pub(crate) struct Producer<T>(pub(crate) Mailbox<T>);

impl<T> Producer<T> {
    /// Sends a last item.
    pub(crate) fn finish(self, item: T) {
        self.0.send(item);
    }
}

impl<T> Drop for Producer<T> {
    fn drop(&mut self) {
        self.0.close().into_iter().for_each(Waker::wake);
    }
}

/// The consumer's end of a mailbox, which closes and empties it when dropped.
pub(crate) struct Consumer<T>(pub(crate) Mailbox<T>);

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.closed = true;
        let _unwanted = (std::mem::take(&mut state.queue), state.consumer.take());
        drop(state);
    }
}
