//! The receiving end of a watch channel.

use std::future::poll_fn;
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use wakeline_core::wait::Wait;
use wakeline_diagnostics::records::{self, Kind};

use super::error::RecvError;
use super::{Channel, Ref};
use crate::raw::{Ticket, spend_budget};

/// Reads the value of a watch channel, and remembers which one it has seen.
///
/// As a [`Stream`] it yields a clone of each value that it has not seen, and ends when the channel
/// closes. To begin with the present value, call [`mark_changed`](Self::mark_changed) first.
pub struct Receiver<T> {
    channel: Arc<Channel<T>>,
    seen: u64,
    /// From its last wait. It is here because a `Stream` has no future to keep it in.
    ticket: Option<Ticket>,
}

impl<T> Receiver<T> {
    pub(super) fn new(channel: &Arc<Channel<T>>, seen: u64) -> Self {
        channel.receivers.fetch_add(1, Relaxed);
        Self {
            channel: channel.clone(),
            seen,
            ticket: None,
        }
    }

    /// Borrows the value without marking it as seen.
    pub fn borrow(&self) -> Ref<'_, T> {
        self.channel.read(Some(self.seen)).0
    }

    /// Borrows the value and marks it as seen. After [`changed`](Self::changed), this keeps a value
    /// that arrives in between from being reported twice.
    pub fn borrow_and_update(&mut self) -> Ref<'_, T> {
        let (value, version) = self.channel.read(Some(self.seen));
        self.seen = version;
        value
    }

    /// Whether the value is unseen. It is an error once the channel is closed, even if it is.
    pub fn has_changed(&self) -> Result<bool, RecvError> {
        if self.is_closed() {
            return Err(RecvError(()));
        }
        Ok(self.channel.version() != self.seen)
    }

    /// Whether every sender is gone.
    pub fn is_closed(&self) -> bool {
        self.channel.is_closed()
    }

    /// Counts the present value as unseen.
    pub fn mark_changed(&mut self) {
        self.seen = self.seen.wrapping_sub(1);
    }

    /// Counts the present value as seen.
    pub fn mark_unchanged(&mut self) {
        self.seen = self.channel.version();
    }

    /// Waits for a value that it has not seen, and marks it as seen. It fails once the channel is
    /// closed and the last value has been seen.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: a value is marked only in the poll that returns.
    pub async fn changed(&mut self) -> Result<(), RecvError> {
        self.seen = poll_fn(|cx| self.poll_unseen(cx)).await?;
        Ok(())
    }

    /// Waits for a value that satisfies `f`, starting with the present one, seen or not. It fails
    /// if the channel closes on a value that doesn't.
    ///
    /// `f` has the value borrowed, so it must not send into the channel.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: the values marked as seen are those that `f` was shown.
    pub async fn wait_for(
        &mut self,
        mut f: impl FnMut(&T) -> bool,
    ) -> Result<Ref<'_, T>, RecvError> {
        let Self {
            channel,
            seen,
            ticket,
        } = self;
        spend_budget().await;
        loop {
            {
                let (value, version) = channel.read(Some(*seen));
                *seen = version;
                if f(&value) {
                    return Ok(value);
                }
            }
            poll_fn(|cx| channel.poll_unseen(*seen, ticket, cx)).await?;
        }
    }

    /// Whether both receive from one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.channel, &other.channel)
    }

    fn poll_unseen(&mut self, cx: &mut Context<'_>) -> Poll<Result<u64, RecvError>> {
        self.channel.poll_unseen(self.seen, &mut self.ticket, cx)
    }
}

impl<T> Channel<T> {
    /// Waits for a version other than `seen`.
    fn poll_unseen(
        &self,
        seen: u64,
        ticket: &mut Option<Ticket>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<u64, RecvError>> {
        let outcome = self
            .changed
            .poll_until(ticket, cx, Wait::CHANNEL_RECEIVE, || {
                // In this order, or a last value sent just before closing could be missed.
                let (closed, version) = (self.is_closed(), self.version());
                if version != seen {
                    return Some(Ok(version));
                }
                closed.then_some(Err(RecvError(())))
            });
        if matches!(outcome, Poll::Ready(Err(_))) {
            records::note_end_of_channel();
        }
        records::describe_receive::<T, _>(Kind::Watch, ptr::from_ref(self).addr(), outcome)
    }
}

impl<T: Clone> Stream for Receiver<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let unseen = ready!(self.poll_unseen(cx)).ok();
        Poll::Ready(unseen.map(|_| self.borrow_and_update().clone()))
    }
}

/// The clone has seen what this receiver has.
impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self::new(&self.channel, self.seen)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.channel.changed.leave(&mut self.ticket);
        if self.channel.receivers.fetch_sub(1, AcqRel) == 1 {
            self.channel.receivers_gone.wake_all();
        }
    }
}

wakeline_util::opaque_debug!(Receiver<T>);
