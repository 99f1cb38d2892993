//! The sending end of a broadcast channel.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use wakeline_core::wait::Wait;

use super::error::SendError;
use super::log::Log;
use super::{Channel, Receiver};
use crate::raw::primitives::AtomicU64;
use crate::raw::{Event, Lock, SenderCount, sender_handles};

/// Sends to every receiver of a broadcast channel. Clone it for each producer.
pub struct Sender<T>(Arc<Channel<T>>);

/// A [`Sender`] that doesn't keep the channel open.
pub struct WeakSender<T>(Arc<Channel<T>>);

impl<T> Sender<T> {
    /// Makes a [`channel`](super::channel) that has no receiver yet. It panics as that does.
    #[track_caller]
    pub fn new(capacity: usize) -> Self {
        assert!(
            (1..=usize::MAX / 2).contains(&capacity),
            "a broadcast channel's capacity must be from 1 to usize::MAX / 2, not {capacity}"
        );
        let capacity = capacity.next_power_of_two();
        Self(Arc::new(Channel {
            log: Lock::new(Log::new(capacity)),
            capacity: capacity as u64,
            end: AtomicU64::new(0),
            senders: SenderCount::new(),
            receivers_gone: Event::new(),
        }))
    }

    /// Sends `value` to the present receivers without waiting, and returns how many there are. If
    /// there is none, it hands `value` back; a later send can succeed.
    pub fn send(&self, value: T) -> Result<usize, SendError<T>> {
        let sent = self.0.log.with(|log, deferred| {
            if log.receivers == 0 {
                return Err(SendError(value));
            }
            log.waiters.wake_all(deferred);
            let evicted = log.append(value);
            self.0.end.store(log.end(), Release);
            Ok((log.receivers, evicted))
        });
        sent.map(|(receivers, _evicted)| receivers)
    }

    /// A receiver of what is sent from now on.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::subscribe(&self.0)
    }

    /// How many messages are kept because some receiver has yet to see them.
    pub fn len(&self) -> usize {
        self.0.log.peek(|log| log.len())
    }

    /// Whether every receiver has seen every message.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many receivers the channel has.
    pub fn receiver_count(&self) -> usize {
        self.0.log.peek(|log| log.receivers)
    }

    /// Waits until there is no receiver. It is cancel safe.
    pub async fn closed(&self) {
        let closed = || (self.receiver_count() == 0).then_some(());
        self.0
            .receivers_gone
            .until(Wait::CHANNEL_CLOSE, closed)
            .await;
    }
}

sender_handles!(Sender, WeakSender);
wakeline_util::opaque_debug!(Sender<T>, WeakSender<T>);
