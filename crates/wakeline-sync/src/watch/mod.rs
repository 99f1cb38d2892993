//! A channel that holds one value, such as a configuration, and tells receivers when it changes.
//!
//! Receivers see the latest value, and may skip those in between.
//!
//! ```
//! # use wakeline_sync::watch;
//! # futures::executor::block_on(async {
//! let (sender, mut receiver) = watch::channel("starting");
//! sender.send("ready").unwrap();
//! receiver.changed().await.unwrap();
//! assert_eq!(*receiver.borrow_and_update(), "ready");
//! # });
//! ```

mod receiver;
mod sender;

use std::ops::Deref;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

pub use receiver::Receiver;
pub use sender::Sender;

use crate::raw::Event;
use crate::raw::primitives::{AtomicU64, AtomicUsize};

pub mod error {
    //! The errors of a watch channel.

    /// There is no receiver. Here is the value.
    #[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
    #[error("channel closed")]
    pub struct SendError<T>(pub T);

    wakeline_util::opaque_debug!(SendError<T>);

    /// Every sender is gone, so the value will not change again.
    #[derive(Clone, Debug, thiserror::Error)]
    #[error("channel closed")]
    pub struct RecvError(pub(super) ());
}

/// Makes a channel that holds one value, at first `init`, which the receiver counts as seen.
/// Receivers see the latest value, and may skip those in between.
///
/// ```
/// # use wakeline_sync::watch;
/// # futures::executor::block_on(async {
/// let (progress, mut display) = watch::channel(0);
/// progress.send_replace(40);
/// progress.send_replace(90);
/// display.changed().await.unwrap();
/// assert_eq!(*display.borrow_and_update(), 90);
/// # });
/// ```
pub fn channel<T>(init: T) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(init);
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct Channel<T> {
    value: RwLock<T>,
    /// Counts changes. It moves only under the write lock, so a reader sees the two agree.
    version: AtomicU64,
    senders: AtomicUsize,
    receivers: AtomicUsize,
    /// The version moved, or the last sender left.
    changed: Event,
    receivers_gone: Event,
}

impl<T> Channel<T> {
    fn version(&self) -> u64 {
        self.version.load(Acquire)
    }

    fn is_closed(&self) -> bool {
        self.senders.load(Acquire) == 0
    }

    /// The value and its version, for a reader that has `seen` some version.
    fn read(&self, seen: Option<u64>) -> (Ref<'_, T>, u64) {
        let value = self.value.read().unwrap_or_else(PoisonError::into_inner);
        let version = self.version();
        let has_changed = seen.is_some_and(|seen| seen != version);
        (Ref { value, has_changed }, version)
    }
}

/// A borrow of the value. Senders block while it lives, so keep it short.
///
/// It is not `Send`, which keeps a spawned task from holding it across an await.
#[derive(Debug)]
pub struct Ref<'a, T> {
    value: RwLockReadGuard<'a, T>,
    has_changed: bool,
}

impl<T> Ref<'_, T> {
    /// Whether the receiver had not seen this value before the borrow.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
