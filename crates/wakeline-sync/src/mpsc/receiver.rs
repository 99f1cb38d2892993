//! The receiving ends of mpsc channels.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_core::Stream;
use wakeline_core::wait::Wait;
use wakeline_diagnostics::records;
use wakeline_util::Shrink;

use super::channel::Channel;
use super::error::TryRecvError;
use crate::raw::{BriefLock, block_on, poll_leaf};

/// Receives from a bounded channel. It is also a [`Stream`].
pub struct Receiver<T> {
    pub(super) channel: Arc<Channel<T>>,
}

impl<T> Receiver<T> {
    /// How many messages are queued.
    pub fn len(&self) -> usize {
        self.channel.len()
    }

    /// Whether no message is queued.
    pub fn is_empty(&self) -> bool {
        self.channel.is_empty()
    }

    /// The slots that are neither filled nor reserved.
    pub fn capacity(&self) -> usize {
        self.channel.free_slots()
    }

    /// The capacity that the channel was made with.
    pub fn max_capacity(&self) -> usize {
        self.channel.capacity
    }

    #[inline]
    fn take_one(&mut self, waker: Option<&Waker>) -> Result<T, TryRecvError> {
        self.channel.receive(waker, |state, deferred| {
            let message = state.queue.pop_front()?;
            state.release(1, deferred);
            Some(message)
        })
    }

    fn take_many(
        &mut self,
        waker: &Waker,
        out: &mut Vec<T>,
        limit: usize,
    ) -> Result<usize, TryRecvError> {
        self.channel.receive(Some(waker), |state, deferred| {
            let count = limit.min(state.queue.len());
            out.extend(state.queue.drain(..count));
            state.release(count, deferred);
            (count > 0).then_some(count)
        })
    }
}

/// Receives from an unbounded channel. It is also a [`Stream`].
pub struct UnboundedReceiver<T> {
    channel: Arc<Channel<T>>,
    /// With no room to hand back, the receiver takes the whole queue at once and stays out of the
    /// senders' way. Receiving doesn't lock this; the lock makes it `Sync` for any `T: Send`.
    batch: BriefLock<VecDeque<T>>,
}

impl<T> UnboundedReceiver<T> {
    pub(super) fn new(channel: Arc<Channel<T>>) -> Self {
        let batch = BriefLock::new(VecDeque::new());
        Self { channel, batch }
    }

    /// How many messages are queued.
    pub fn len(&self) -> usize {
        self.batch.peek(|batch| batch.len()) + self.channel.len()
    }

    /// Whether no message is queued.
    pub fn is_empty(&self) -> bool {
        self.batch.peek(|batch| batch.is_empty()) && self.channel.is_empty()
    }

    /// The batch, with at least one message in it.
    #[inline]
    fn refill(&mut self, waker: Option<&Waker>) -> Result<&mut VecDeque<T>, TryRecvError> {
        let batch = self.batch.get_mut();
        if batch.is_empty() {
            self.channel.receive(waker, |state, _| {
                (!state.queue.is_empty()).then(|| mem::swap(batch, &mut state.queue))
            })?;
        }
        Ok(batch)
    }

    #[inline]
    fn take_one(&mut self, waker: Option<&Waker>) -> Result<T, TryRecvError> {
        let batch = self.refill(waker)?;
        let message = batch.pop_front().expect("the batch was refilled");
        batch.shrink_if_sparse();
        Ok(message)
    }

    fn take_many(
        &mut self,
        waker: &Waker,
        out: &mut Vec<T>,
        limit: usize,
    ) -> Result<usize, TryRecvError> {
        let mut take = |waker, limit: usize| {
            let batch = self.refill(waker)?;
            let count = limit.min(batch.len());
            out.extend(batch.drain(..count));
            batch.shrink_if_sparse();
            Ok(count)
        };
        // The batch may be the rest of an old one, with more queued behind it.
        match take(Some(waker), limit)? {
            count if count < limit => Ok(count + take(None, limit - count).unwrap_or(0)),
            count => Ok(count),
        }
    }
}

/// Polls `take`, which leaves the waker with the channel when that is empty.
#[inline]
fn poll_take<R>(
    cx: &mut Context<'_>,
    take: impl FnOnce(&Waker) -> Result<R, TryRecvError>,
) -> Poll<Option<R>> {
    poll_leaf(cx, Wait::CHANNEL_RECEIVE, |cx| match take(cx.waker()) {
        Err(TryRecvError::Empty) => Poll::Pending,
        outcome => Poll::Ready(outcome.ok()),
    })
}

/// Tells diagnosis how many messages a poll has taken.
#[inline]
fn note_poll<T>(channel: &Channel<T>, cx: &Context<'_>, taken: Poll<Option<usize>>) {
    match taken {
        Poll::Ready(Some(count)) => channel.note_receive(Some(cx.waker()), count),
        Poll::Ready(None) => records::note_end_of_channel(),
        Poll::Pending => {
            channel.note_receive(Some(cx.waker()), 0);
            channel.describe("receive");
        }
    }
}

macro_rules! receiver_methods {
    ($receiver:ident) => {
        impl<T> $receiver<T> {
            /// Waits for the next message. `None` means that the queue is empty and nothing more
            /// can be sent.
            ///
            /// # Cancel safety
            ///
            /// Cancel safe: a message leaves the channel only in the poll that returns it.
            #[inline]
            pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
                poll_fn(|cx| self.poll_recv(cx))
            }

            /// Waits for a message, then appends all that are queued to `buffer`, up to `limit`.
            ///
            /// Returns how many. That is 0 only if `limit` is, or where [`recv`](Self::recv) would
            /// return `None`. It is as cancel safe as `recv`.
            pub async fn recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
                poll_fn(|cx| self.poll_recv_many(cx, buffer, limit)).await
            }

            /// Takes the next message if one is queued.
            pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
                let taken = self.take_one(None);
                self.channel.note_receive(None, taken.is_ok().into());
                taken
            }

            /// One poll of [`recv`](Self::recv). Only the latest waker is woken.
            #[inline]
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
                let taken = poll_take(cx, |waker| self.take_one(Some(waker)));
                let count = match &taken {
                    Poll::Ready(message) => Poll::Ready(message.as_ref().map(|_| 1)),
                    Poll::Pending => Poll::Pending,
                };
                note_poll(&self.channel, cx, count);
                taken
            }

            /// One poll of [`recv_many`](Self::recv_many). Only the latest waker is woken.
            pub fn poll_recv_many(
                &mut self,
                cx: &mut Context<'_>,
                buffer: &mut Vec<T>,
                limit: usize,
            ) -> Poll<usize> {
                let take = |waker: &Waker| match limit {
                    0 => Ok(0),
                    _ => self.take_many(waker, buffer, limit),
                };
                let taken = poll_take(cx, take);
                note_poll(&self.channel, cx, taken);
                taken.map(Option::unwrap_or_default)
            }

            /// [`recv`](Self::recv), blocking the thread. Panics in async code on a runtime.
            #[track_caller]
            pub fn blocking_recv(&mut self) -> Option<T> {
                block_on("recv()", self.recv())
            }

            /// [`recv_many`](Self::recv_many), blocking the thread. Panics in async code on a
            /// runtime.
            #[track_caller]
            pub fn blocking_recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
                block_on("recv_many(buffer, limit)", self.recv_many(buffer, limit))
            }

            /// Makes sends fail from now on, waiting ones included. Messages that are queued, or
            /// that have room reserved, can still be received.
            pub fn close(&mut self) {
                self.channel.close();
            }

            /// Whether it was [closed](Self::close) or every sender is gone. Messages may remain.
            pub fn is_closed(&self) -> bool {
                self.sender_strong_count() == 0 || self.channel.is_closed()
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

        impl<T> Stream for $receiver<T> {
            type Item = T;

            fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
                self.get_mut().poll_recv(cx)
            }
        }

        impl<T> Unpin for $receiver<T> {}

        impl<T> Drop for $receiver<T> {
            fn drop(&mut self) {
                self.channel.drop_receiver();
            }
        }
    };
}

receiver_methods!(Receiver);
receiver_methods!(UnboundedReceiver);
wakeline_util::opaque_debug!(Receiver<T>, UnboundedReceiver<T>);
