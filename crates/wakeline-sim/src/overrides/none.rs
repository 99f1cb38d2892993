//! Without the feature `override-libc`, or off Linux, the C library is left alone.

use crate::world::Shared;

pub(crate) struct Clock;

impl Clock {
    pub(crate) fn set(_: &Shared, _: u64) -> Self {
        Self
    }
}

pub(crate) struct Entropy;

impl Entropy {
    pub(crate) fn set(_: u64) -> Self {
        Self
    }
}
