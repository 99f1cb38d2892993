//! The zero of the process's clocks.

use std::sync::LazyLock;
use std::time::Instant;

/// The moment that every reactor counts from, and so the deadlines in wait labels too.
#[inline]
pub fn epoch() -> Instant {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    *EPOCH
}
