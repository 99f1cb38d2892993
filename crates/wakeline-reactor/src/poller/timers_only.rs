//! What stands for the kernel without the feature `io`: a condition variable, and no descriptor.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use wakeline_core::util::lock;

use super::Events;

/// What a poller can watch. Without the feature `io`, nothing.
pub trait Pollable {
    #[doc(hidden)]
    fn descriptor(&self) -> Descriptor;
}

/// There is none.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor(Infallible);

pub(crate) fn descriptor(io: &impl Pollable) -> Descriptor {
    io.descriptor()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Token(pub(crate) usize);

pub(super) struct Registry;

pub(super) struct Entry(Descriptor);

impl Entry {
    pub(super) fn new(_: &Registry, _: Token, none: Descriptor, _: Events) -> io::Result<Self> {
        Ok(Self(none))
    }

    pub(super) fn rearm(
        &mut self,
        _: &Registry,
        _: Token,
        _: Events,
        _: impl Fn() -> Events,
    ) -> io::Result<()> {
        match self.0.0 {}
    }

    pub(super) fn remove(self, _: &Registry) -> io::Result<()> {
        match self.0.0 {}
    }
}

pub(super) struct Kernel(Interrupt);

/// Ends the current wait, or else the next.
#[derive(Clone, Default)]
pub(super) struct Interrupt(Arc<(Mutex<bool>, Condvar)>);

impl Kernel {
    pub(super) fn open() -> io::Result<(Self, Registry, Interrupt)> {
        let interrupt = Interrupt::default();
        Ok((Self(interrupt.clone()), Registry, interrupt))
    }

    /// Like the kernel's, it may end early.
    pub(super) fn wait(&mut self, timeout: Option<Duration>) {
        let (is_sent, sent) = &*self.0.0;
        let is_sent = lock(is_sent);
        let mut is_sent = match timeout {
            _ if *is_sent => is_sent,
            Some(Duration::ZERO) => is_sent,
            Some(left) => {
                let waited = sent.wait_timeout(is_sent, left);
                waited.unwrap_or_else(PoisonError::into_inner).0
            }
            None => sent.wait(is_sent).unwrap_or_else(PoisonError::into_inner),
        };
        *is_sent = false;
    }

    pub(super) fn drain(&mut self, _: impl FnMut(Token, Events)) {}
}

impl Interrupt {
    pub(super) fn send(&self) {
        let (is_sent, sent) = &*self.0;
        *lock(is_sent) = true;
        sent.notify_one();
    }
}
