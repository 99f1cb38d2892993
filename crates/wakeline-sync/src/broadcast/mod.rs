//! A channel in which every receiver sees every message.
//!
//! Senders never wait. The channel keeps the latest messages, up to its capacity. A receiver that
//! falls further behind is told how many it missed and goes on from the oldest that is kept, so it
//! neither stalls the others nor grows memory.
//!
//! ```
//! # use wakeline_sync::broadcast::{self, error::RecvError};
//! # futures::executor::block_on(async {
//! let (sender, mut receiver) = broadcast::channel(2);
//! for word in ["one", "two", "three"] {
//!     sender.send(word).unwrap();
//! }
//! assert_eq!(receiver.recv().await, Err(RecvError::Lagged(1)));
//! assert_eq!(receiver.recv().await, Ok("two"));
//! # });
//! ```

mod block;
mod log;
mod receiver;
mod sender;

pub use receiver::Receiver;
pub use sender::{Sender, WeakSender};

use self::log::Log;
use crate::raw::primitives::AtomicU64;
use crate::raw::{Event, Lock, SenderCount};

pub mod error {
    //! The errors of a broadcast channel.

    /// There is no receiver. Here is the message.
    #[derive(Debug, thiserror::Error)]
    #[error("channel closed")]
    pub struct SendError<T>(pub T);

    /// Why [`recv`](super::Receiver::recv) returned no message.
    #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
    pub enum RecvError {
        /// Every sender is gone, and this receiver has seen all that they sent.
        #[error("channel closed")]
        Closed,
        /// The receiver missed this many messages. The next call returns the oldest that is kept.
        #[error("channel lagged by {0}")]
        Lagged(u64),
    }

    /// Why [`try_recv`](super::Receiver::try_recv) returned no message.
    #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
    pub enum TryRecvError {
        /// One may still come.
        #[error("channel empty")]
        Empty,
        /// As [`RecvError::Closed`].
        #[error("channel closed")]
        Closed,
        /// As [`RecvError::Lagged`].
        #[error("channel lagged by {0}")]
        Lagged(u64),
    }
}

/// Makes a channel that keeps `capacity` messages, rounded up to a power of two. Memory is taken
/// as messages come. [`Sender::subscribe`] makes more receivers.
///
/// # Panics
///
/// If `capacity` is 0 or above `usize::MAX / 2`.
///
/// ```
/// # use wakeline_sync::broadcast;
/// # futures::executor::block_on(async {
/// let (room, mut ann) = broadcast::channel(16);
/// let mut bob = room.subscribe();
/// room.send("lunch?").unwrap();
/// assert_eq!(ann.recv().await, Ok("lunch?"));
/// assert_eq!(bob.recv().await, Ok("lunch?"));
/// # });
/// ```
#[track_caller]
pub fn channel<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(capacity);
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct Channel<T> {
    log: Lock<Log<T>>,
    /// A copy of [`Log::end`], from which a receiver learns without the lock what it may read.
    end: AtomicU64,
    capacity: u64,
    senders: SenderCount,
    receivers_gone: Event,
}

impl<T> Channel<T> {
    fn drop_sender(&self) {
        if self.senders.remove_strong() {
            self.log
                .with(|log, deferred| log.waiters.wake_all(deferred));
        }
    }
}
