//! The sending end of a watch channel.

use std::mem;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, PoisonError, RwLock};

use wakeline_core::wait::Wait;

use super::error::SendError;
use super::{Channel, Receiver, Ref};
use crate::raw::Event;
use crate::raw::primitives::{AtomicU64, AtomicUsize};

/// Changes the value of a watch channel. The channel closes when the last clone is dropped.
pub struct Sender<T>(Arc<Channel<T>>);

impl<T> Sender<T> {
    /// Makes a channel that holds `init` and has no receiver yet.
    pub fn new(init: T) -> Self {
        Self(Arc::new(Channel {
            value: RwLock::new(init),
            version: AtomicU64::new(0),
            senders: AtomicUsize::new(1),
            receivers: AtomicUsize::new(0),
            changed: Event::new(),
            receivers_gone: Event::new(),
        }))
    }

    /// Replaces the value and tells the receivers. If there is none, it hands `value` back and
    /// keeps the old one; the other `send_` methods store it regardless.
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        if self.is_closed() {
            return Err(SendError(value));
        }
        self.send_replace(value);
        Ok(())
    }

    /// Replaces the value, tells any receivers, and returns the old value.
    pub fn send_replace(&self, mut value: T) -> T {
        self.send_modify(|current| mem::swap(current, &mut value));
        value
    }

    /// Changes the value in place and tells any receivers. `modify` runs as in
    /// [`send_if_modified`](Self::send_if_modified).
    pub fn send_modify<F: FnOnce(&mut T)>(&self, modify: F) {
        self.send_if_modified(|value| {
            modify(value);
            true
        });
    }

    /// Lets `modify` change the value, and tells any receivers if it returns true, as this then does.
    ///
    /// `modify` has the value locked, so it must not use the channel. If it panics, nobody is told,
    /// and the channel goes on with the value as `modify` left it.
    pub fn send_if_modified<F: FnOnce(&mut T) -> bool>(&self, modify: F) -> bool {
        let mut value = self.0.value.write().unwrap_or_else(PoisonError::into_inner);
        let modified = modify(&mut value);
        if modified {
            self.0.version.fetch_add(1, Release);
            drop(value);
            self.0.changed.wake_all();
        }
        modified
    }

    /// Borrows the value.
    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.read(None).0
    }

    /// A receiver that counts the present value as seen.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::new(&self.0, self.0.version())
    }

    /// Whether there is no receiver.
    pub fn is_closed(&self) -> bool {
        self.receiver_count() == 0
    }

    /// Waits until there is no receiver. It is cancel safe.
    pub async fn closed(&self) {
        let closed = || self.is_closed().then_some(());
        self.0
            .receivers_gone
            .until(Wait::CHANNEL_CLOSE, closed)
            .await;
    }

    /// How many receivers the channel has.
    pub fn receiver_count(&self) -> usize {
        self.0.receivers.load(Acquire)
    }

    /// How many senders the channel has.
    pub fn sender_count(&self) -> usize {
        self.0.senders.load(Acquire)
    }

    /// Whether both send into one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.0.senders.fetch_add(1, Relaxed);
        Self(self.0.clone())
    }
}

impl<T: Default> Default for Sender<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.0.senders.fetch_sub(1, AcqRel) == 1 {
            self.0.changed.wake_all();
        }
    }
}

wakeline_util::opaque_debug!(Sender<T>);
