//! The errors of timers.

use std::fmt;

#[doc(inline)]
pub use wakeline_timer::error::Elapsed;

/// A failure of the timer itself. Nothing here returns one, but libraries name and make it.
#[derive(Clone, Copy, Debug)]
pub struct Error(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Shutdown,
    AtCapacity,
    Invalid,
}

impl Error {
    /// The timer's runtime is gone.
    pub fn shutdown() -> Error {
        Self(Kind::Shutdown)
    }

    /// The timer has no room for another deadline.
    pub fn at_capacity() -> Error {
        Self(Kind::AtCapacity)
    }

    /// The deadline is too far away.
    pub fn invalid() -> Error {
        Self(Kind::Invalid)
    }

    /// Whether this is [`shutdown`](Self::shutdown).
    pub fn is_shutdown(&self) -> bool {
        self.0 == Kind::Shutdown
    }

    /// Whether this is [`at_capacity`](Self::at_capacity).
    pub fn is_at_capacity(&self) -> bool {
        self.0 == Kind::AtCapacity
    }

    /// Whether this is [`invalid`](Self::invalid).
    pub fn is_invalid(&self) -> bool {
        self.0 == Kind::Invalid
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Kind::Shutdown => "the timer is shutdown: its runtime is gone",
            Kind::AtCapacity => "timer is at capacity: it has no room for another deadline",
            Kind::Invalid => "timer duration exceeds maximum duration",
        })
    }
}

impl std::error::Error for Error {}
