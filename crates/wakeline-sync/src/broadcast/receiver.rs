//! The receiving end of a broadcast channel.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::{Context, Poll, Waker};

use futures_core::Stream;
use wakeline_core::wait::Wait;
use wakeline_diagnostics::records::{self, Kind};

use super::Channel;
use super::block::Block;
use super::error::{RecvError, TryRecvError};
use super::log::Log;
use crate::raw::{Ticket, block_on, poll_leaf};

/// Receives every message of a broadcast channel from the time that it subscribed.
///
/// As a [`Stream`] it yields what [`recv`](Self::recv) returns, and ends in place of
/// [`RecvError::Closed`].
///
/// Reading a message, or dropping a receiver that has not read it, waits for a `clone` of it that is
/// under way. So a `clone` must not wait for a thread that does either.
pub struct Receiver<T> {
    channel: Arc<Channel<T>>,
    /// The number of the next message to read.
    next: u64,
    /// The block that it last read from.
    block: Option<Block<T>>,
    /// From its last wait. It is here because a `Stream` has no future to keep it in.
    ticket: Option<Ticket>,
}

impl<T> Receiver<T> {
    pub(super) fn subscribe(channel: &Arc<Channel<T>>) -> Self {
        let next = channel.log.peek(|log| {
            log.receivers += 1;
            log.end()
        });
        Self {
            channel: channel.clone(),
            next,
            block: None,
            ticket: None,
        }
    }

    /// How many messages were sent that it has not received, counting those that it has missed.
    pub fn len(&self) -> usize {
        let behind = self.channel.end.load(Acquire) - self.next;
        behind.try_into().unwrap_or(usize::MAX)
    }

    /// Whether it has received all that was sent.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether every sender is gone. Messages may remain.
    pub fn is_closed(&self) -> bool {
        self.sender_strong_count() == 0
    }

    /// Whether both receive from one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.channel, &other.channel)
    }

    /// How many strong senders the channel has.
    pub fn sender_strong_count(&self) -> usize {
        self.channel.senders.strong()
    }

    /// How many weak senders the channel has.
    pub fn sender_weak_count(&self) -> usize {
        self.channel.senders.weak()
    }
}

impl<T: Clone> Receiver<T> {
    /// Another receiver, of what is sent from now on.
    pub fn resubscribe(&self) -> Self {
        Self::subscribe(&self.channel)
    }

    /// Waits for the next message and returns a clone of it. The last receiver to read a message
    /// usually gets the original.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: the receiver moves on only in the poll that returns a result.
    pub async fn recv(&mut self) -> Result<T, RecvError> {
        poll_fn(|cx| self.poll_recv(cx)).await
    }

    /// Takes the next message if there is one.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        if self.is_empty() && !self.is_closed() {
            return Err(TryRecvError::Empty);
        }
        self.read(None)
    }

    /// [`recv`](Self::recv), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_recv(&mut self) -> Result<T, RecvError> {
        block_on("recv()", self.recv())
    }

    #[inline]
    fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, RecvError>> {
        let outcome = poll_leaf(cx, Wait::CHANNEL_RECEIVE, |cx| {
            Poll::Ready(match self.read(Some(cx.waker())) {
                Ok(value) => Ok(value),
                Err(TryRecvError::Lagged(missed)) => Err(RecvError::Lagged(missed)),
                Err(TryRecvError::Closed) => Err(RecvError::Closed),
                Err(TryRecvError::Empty) => return Poll::Pending,
            })
        });
        if matches!(outcome, Poll::Ready(Err(RecvError::Closed))) {
            records::note_end_of_channel();
        }
        records::describe_receive::<T, _>(
            Kind::Broadcast,
            Arc::as_ptr(&self.channel).addr(),
            outcome,
        )
    }

    #[inline]
    fn read(&mut self, waker: Option<&Waker>) -> Result<T, TryRecvError> {
        loop {
            if let Some(value) = self.read_from_block() {
                return Ok(value);
            }
            self.block = Some(self.find_block(waker)?);
        }
    }

    #[inline]
    fn read_from_block(&mut self) -> Option<T> {
        let slot = self.block.as_ref()?.slot(self.next)?;
        let behind = self.channel.end.load(Acquire) - self.next;
        if !(1..=self.channel.capacity).contains(&behind) {
            return None;
        }
        // First, so that a message whose clone panics is not read again.
        self.next += 1;
        let value = slot.read(self.next - 1);
        // It has just been pushed out, and `find_block` will count it as missed.
        self.next -= u64::from(value.is_none());
        value
    }

    #[inline(never)]
    fn find_block(&mut self, waker: Option<&Waker>) -> Result<Block<T>, TryRecvError> {
        let Channel { log, senders, .. } = &*self.channel;
        let (found, _freed) = log.with(|log, deferred| {
            let found = match log.find(&mut self.next) {
                Err(TryRecvError::Empty) if senders.strong() == 0 => Err(TryRecvError::Closed),
                found => found,
            };
            if let (Err(TryRecvError::Empty), Some(waker)) = (&found, waker) {
                log.waiters.wait(&mut self.ticket, waker, deferred);
            }
            (found, log.trim())
        });
        found
    }
}

impl<T: Clone> Stream for Receiver<T> {
    type Item = Result<T, RecvError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_recv(cx).map(|outcome| match outcome {
            Err(RecvError::Closed) => None,
            item => Some(item),
        })
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let ((unread, blocks), left) = self.channel.log.with(|log, deferred| {
            if let Some(ticket) = self.ticket {
                log.waiters.remove(ticket, deferred);
            }
            (log.unsubscribe(self.next), log.receivers)
        });
        let released = blocks
            .iter()
            .rev()
            .flat_map(|it| it.release(unread.clone()));
        let _only_ours: Vec<T> = released.collect();
        let _freed = (!unread.is_empty()).then(|| self.channel.log.peek(Log::trim));
        if left == 0 {
            self.channel.receivers_gone.wake_all();
        }
    }
}

wakeline_util::opaque_debug!(Receiver<T>);
