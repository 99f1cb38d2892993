//! The reactor, turned by hand.

#![cfg(not(wakeline_loom))]

mod alarm;
mod blocking;
#[cfg(unix)]
mod source;
