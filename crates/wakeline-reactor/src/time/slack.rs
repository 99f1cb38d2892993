//! How long a timer may be put off, so that it shares a wake-up with others.
//!
//! A wake-up costs some ten microseconds of CPU, so a hundred staggered intervals of 10 ms would
//! take a tenth of a core. The slack counts from the last turn that fired a timer, and is far less
//! than the timer's own length. So a timer that has no other just before it is never put off.

use std::time::Duration;

/// The class of a timer, by its length when it was set.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slack {
    None,
    Little,
    Full,
}

impl Slack {
    /// The classes that hold the poller to less than the full slack, the strictest first.
    pub(super) const TIGHT: [Slack; 2] = [Slack::None, Slack::Little];

    #[inline]
    pub(super) fn for_length(length: Duration) -> Self {
        if length >= Duration::from_millis(8) {
            Slack::Full
        } else if length >= Duration::from_millis(2) {
            Slack::Little
        } else {
            Slack::None
        }
    }

    pub(super) fn duration(self) -> Duration {
        Duration::from_micros(match self {
            Slack::None => 0,
            Slack::Little => 250,
            Slack::Full => 1_250,
        })
    }
}
