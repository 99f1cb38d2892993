//! A queue from many producers to one consumer.
//!
//! [`channel`] is bounded: when it is full, senders wait their turn. [`unbounded_channel`] never
//! makes a sender wait, and so has no limit but memory.
//!
//! When every sender is gone, the receiver gets what is queued and then `None`. When the receiver
//! is gone, queued messages are dropped and sends hand their message back. To stop without losing
//! any, [`close`](Receiver::close) the receiver and read until `None`.
//!
//! ```
//! # use wakeline_sync::mpsc;
//! # futures::executor::block_on(async {
//! let (sender, mut receiver) = mpsc::channel(1);
//! let produce = async move {
//!     for n in 1..=3 {
//!         sender.send(n).await.unwrap();
//!     }
//! };
//! let consume = async {
//!     let mut sum = 0;
//!     while let Some(n) = receiver.recv().await {
//!         sum += n;
//!     }
//!     sum
//! };
//! assert_eq!(futures::join!(produce, consume).1, 6);
//! # });
//! ```

mod channel;
pub mod error;
mod permit;
mod receiver;
mod sender;

pub use permit::{OwnedPermit, Permit, PermitIterator};
pub use receiver::{Receiver, UnboundedReceiver};
pub use sender::{Sender, UnboundedSender, WeakSender, WeakUnboundedSender};

use self::channel::Channel;
use crate::raw::Permits;

/// Makes a channel that holds up to `buffer` messages. When it is full, senders wait their turn.
/// Memory is taken as messages come.
///
/// # Panics
///
/// If `buffer` is 0 or above [`Semaphore::MAX_PERMITS`](crate::Semaphore::MAX_PERMITS).
///
/// ```
/// # use wakeline_sync::mpsc;
/// # futures::executor::block_on(async {
/// let (jobs, mut queue) = mpsc::channel(1);
/// jobs.send("resize").await.unwrap();
/// assert!(jobs.try_send("upload").is_err());
/// drop(jobs);
/// assert_eq!(queue.recv().await, Some("resize"));
/// assert_eq!(queue.recv().await, None);
/// # });
/// ```
#[track_caller]
pub fn channel<T>(buffer: usize) -> (Sender<T>, Receiver<T>) {
    assert!(
        (1..=Permits::MAX).contains(&buffer),
        "an mpsc channel's capacity must be from 1 to Semaphore::MAX_PERMITS, not {buffer}"
    );
    let channel = Channel::new(buffer);
    (Sender(channel.clone()), Receiver { channel })
}

/// Makes a channel that holds any number of messages. Sending never waits, so a slow receiver makes
/// memory grow.
///
/// ```
/// # use wakeline_sync::mpsc;
/// # futures::executor::block_on(async {
/// let (events, mut log) = mpsc::unbounded_channel();
/// std::thread::spawn(move || events.send("saved"));
/// assert_eq!(log.recv().await, Some("saved"));
/// # });
/// ```
#[track_caller]
pub fn unbounded_channel<T>() -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    // Its senders never ask for room.
    let channel = Channel::new(0);
    (
        UnboundedSender(channel.clone()),
        UnboundedReceiver::new(channel),
    )
}
