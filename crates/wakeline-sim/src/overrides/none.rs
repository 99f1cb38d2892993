//! Without the feature `override-libc`, or off Linux, the C library is left alone.

use crate::world::{HostId, Shared};

pub(crate) struct Host;

impl Host {
    pub(crate) fn enter(_: &Shared, _: HostId, _: u64) -> Self {
        Self
    }
}

pub(crate) struct Entropy;

impl Entropy {
    pub(crate) fn set(_: u64) -> Self {
        Self
    }
}
