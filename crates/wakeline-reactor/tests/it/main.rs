//! The reactor, turned by hand.

mod alarm;
mod blocking;
#[cfg(unix)]
mod source;
