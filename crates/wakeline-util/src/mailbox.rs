//! An unbounded queue with one consumer, which a waker tells of new items.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use wakeline_core::util::{refresh, wake_all};

use crate::{Shrink, SpinLock};

struct State<T> {
    queue: VecDeque<T>,
    closed: bool,
    consumer: Option<Waker>,
}

impl<T> State<T> {
    fn pop(&mut self) -> Option<T> {
        self.queue.shrink_if_sparse();
        self.queue.pop_front()
    }
}

/// Its clones share one queue.
pub struct Mailbox<T>(Arc<SpinLock<State<T>>>);

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self(Arc::new(SpinLock::new(State {
            queue: VecDeque::new(),
            closed: false,
            consumer: None,
        })))
    }
}

impl<T> Mailbox<T> {
    /// Queues `item` and returns true, or drops it if the mailbox is closed.
    pub fn send(&self, item: T) -> bool {
        let mut state = self.0.lock();
        if state.closed {
            return false;
        }
        state.queue.push_back(item);
        let consumer = state.consumer.take();
        drop(state);
        wake_all(consumer);
        true
    }

    /// Takes the oldest item, if there is one.
    pub fn try_recv(&self) -> Option<T> {
        self.0.lock().pop()
    }

    /// Gives `None` once the mailbox is closed and empty.
    pub fn poll_recv(&self, cx: &Context<'_>) -> Poll<Option<T>> {
        let mut state = self.0.lock();
        let item = state.pop();
        if item.is_some() || state.closed {
            return Poll::Ready(item);
        }
        let _stale = refresh(&mut state.consumer, cx.waker());
        drop(state);
        Poll::Pending
    }

    /// Refuses items from now on, and returns the consumer's waker.
    pub fn close(&self) -> Option<Waker> {
        let mut state = self.0.lock();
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
pub struct Producer<T>(pub Mailbox<T>);

impl<T> Producer<T> {
    /// Sends a last item.
    pub fn finish(self, item: T) {
        self.0.send(item);
    }
}

impl<T> Drop for Producer<T> {
    fn drop(&mut self) {
        wake_all(self.0.close());
    }
}

/// The consumer's end of a mailbox, which closes and empties it when dropped.
pub struct Consumer<T>(pub Mailbox<T>);

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.closed = true;
        let _unwanted = (std::mem::take(&mut state.queue), state.consumer.take());
        drop(state);
    }
}

crate::opaque_debug!(Mailbox<T>, Producer<T>, Consumer<T>);
