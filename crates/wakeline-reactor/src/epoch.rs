//! Places an event that no descriptor reports, such as a signal, before or after a reactor's turn.
//!
//! Each such event begins a new epoch of the process, and each turn notes the epoch that it saw.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::current;

static NOW: AtomicU64 = AtomicU64::new(0);

/// Begins an epoch, and returns its number, which is never 0. A signal handler may call it.
pub fn advance() -> u64 {
    NOW.fetch_add(1, Relaxed) + 1
}

/// The epoch of the last turn of this thread's reactor.
///
/// That is the present one if a thread is waiting in the reactor, or if this thread has none.
pub fn of_last_turn() -> u64 {
    let turned = current::with_entered(|driver| driver.last_turn.0.load(Relaxed));
    turned.unwrap_or(u64::MAX).min(NOW.load(Relaxed))
}

/// The epoch in which a driver last turned, or was made.
pub(crate) struct LastTurn(AtomicU64);

impl LastTurn {
    pub(crate) fn new() -> Self {
        Self(AtomicU64::new(NOW.load(Relaxed)))
    }

    /// Keeps up with every epoch, until the next [`record`](Self::record).
    pub(crate) fn begin_wait(&self) {
        self.0.store(u64::MAX, Relaxed);
    }

    pub(crate) fn record(&self) {
        let now = NOW.load(Relaxed);
        // A busy worker's looks then leave the cache line shared.
        if self.0.load(Relaxed) != now {
            self.0.store(now, Relaxed);
        }
    }
}
