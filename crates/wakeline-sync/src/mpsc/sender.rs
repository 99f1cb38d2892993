//! The sending ends of mpsc channels.

use std::future::poll_fn;
use std::sync::Arc;

use super::channel::{Channel, Request};
use super::error::{SendError, TrySendError};
use super::{OwnedPermit, Permit, PermitIterator};
use crate::raw::{block_on, sender_handles, spend_budget};

/// Sends into a bounded channel. Clone it for each producer.
pub struct Sender<T>(pub(super) Arc<Channel<T>>);

/// Sends into an unbounded channel. Clone it for each producer.
pub struct UnboundedSender<T>(pub(super) Arc<Channel<T>>);

/// A [`Sender`] that doesn't keep the channel open.
pub struct WeakSender<T>(Arc<Channel<T>>);

/// An [`UnboundedSender`] that doesn't keep the channel open.
pub struct WeakUnboundedSender<T>(Arc<Channel<T>>);

impl<T> Sender<T> {
    /// Waits for room and queues `value`, or hands it back if the channel is closed.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, the message was not sent, and is dropped with it. To keep the
    /// message when a `select!` is lost, [`reserve`](Self::reserve) first.
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<(), SendError<T>>> {
        let mut request = Request::new(&self.0, 1);
        let mut unsent = Some(value);
        poll_fn(move |cx| {
            assert!(unsent.is_some(), "a send was polled after it finished");
            let mut take = || unsent.take().expect("a send ends once");
            let sent = request.poll(cx, |state, deferred| state.push(take(), deferred));
            sent.map_err(|_| SendError(take()))
        })
    }

    /// Queues `message` if there is room, which there never is while other senders wait.
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message)
    }

    /// [`send`](Self::send), but hands `value` back if no room comes within `timeout`. Cancelling
    /// it drops the message unsent.
    #[cfg(feature = "timer")]
    pub async fn send_timeout(
        &self,
        value: T,
        timeout: std::time::Duration,
    ) -> Result<(), super::error::SendTimeoutError<T>> {
        use super::error::SendTimeoutError::{Closed, Timeout};
        match wakeline_timer::timeout(timeout, self.reserve()).await {
            Ok(Ok(permit)) => permit.send(value),
            Ok(Err(_)) => return Err(Closed(value)),
            Err(_) => return Err(Timeout(value)),
        }
        Ok(())
    }

    /// [`send`](Self::send), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_send(&self, value: T) -> Result<(), SendError<T>> {
        block_on("send(value)", self.send(value))
    }

    /// Waits for room for one message, and holds it.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses its place in the queue and nothing else.
    pub async fn reserve(&self) -> Result<Permit<'_, T>, SendError<()>> {
        self.reserve_slots(1).await?;
        Ok(Permit(&self.0))
    }

    /// Waits for room for `n` messages. It fails at once if that is more than the channel can ever
    /// hold. It is as cancel safe as [`reserve`](Self::reserve).
    pub async fn reserve_many(&self, n: usize) -> Result<PermitIterator<'_, T>, SendError<()>> {
        if n > self.max_capacity() {
            spend_budget().await;
            return Err(SendError(()));
        }
        self.reserve_slots(n).await?;
        Ok(PermitIterator::new(&self.0, n))
    }

    /// [`reserve`](Self::reserve), for a permit that owns this sender. Cancelling it drops the
    /// sender.
    pub async fn reserve_owned(self) -> Result<OwnedPermit<T>, SendError<()>> {
        self.reserve_slots(1).await?;
        Ok(OwnedPermit(Some(self)))
    }

    /// Holds room for one message, if there is any.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        self.0
            .try_reserve(1)
            .map_err(|cause| TrySendError::new(cause, ()))?;
        Ok(Permit(&self.0))
    }

    /// Holds room for `n` messages, if there is that much.
    pub fn try_reserve_many(&self, n: usize) -> Result<PermitIterator<'_, T>, TrySendError<()>> {
        self.0
            .try_reserve(n)
            .map_err(|cause| TrySendError::new(cause, ()))?;
        Ok(PermitIterator::new(&self.0, n))
    }

    /// [`try_reserve`](Self::try_reserve), for a permit that owns this sender. The error hands the
    /// sender back.
    pub fn try_reserve_owned(self) -> Result<OwnedPermit<T>, TrySendError<Self>> {
        match self.0.try_reserve(1) {
            Ok(()) => Ok(OwnedPermit(Some(self))),
            Err(cause) => Err(TrySendError::new(cause, self)),
        }
    }

    /// The slots that are neither filled nor reserved.
    pub fn capacity(&self) -> usize {
        self.0.free_slots()
    }

    /// The capacity that the channel was made with.
    pub fn max_capacity(&self) -> usize {
        self.0.capacity
    }

    async fn reserve_slots(&self, slots: usize) -> Result<(), SendError<()>> {
        let mut request = Request::new(&self.0, slots);
        let reserved = poll_fn(|cx| request.poll(cx, |state, _| state.reserve(slots))).await;
        reserved.map_err(|_| SendError(()))
    }
}

impl<T> UnboundedSender<T> {
    /// Queues `message` without waiting, or hands it back if the channel is closed.
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send_unbounded(message)
    }
}

macro_rules! closing_methods {
    ($($sender:ident),*) => {$(
        impl<T> $sender<T> {
            /// Whether the receiver is closed or dropped.
            pub fn is_closed(&self) -> bool {
                self.0.is_closed()
            }

            /// Waits until the receiver is closed or dropped. It is cancel safe.
            pub async fn closed(&self) {
                self.0.closed().await;
            }
        }
    )*};
}

closing_methods!(Sender, UnboundedSender);
sender_handles!(Sender, WeakSender);
sender_handles!(UnboundedSender, WeakUnboundedSender);
wakeline_util::opaque_debug!(
    Sender<T>,
    WeakSender<T>,
    UnboundedSender<T>,
    WeakUnboundedSender<T>
);
