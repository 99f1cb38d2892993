//! One subscription to one signal.
//!
//! Each listener has a bell of its own. With a shared one, whichever task emptied it would have to
//! wake the others, and that task's executor might have stopped.
//!
//! # Invariants
//!
//! 1. The action that runs in the signal handler only calls [`Ringer::ring`], which is
//!    async-signal-safe and does not panic.
//!
//! [`Ringer::ring`]: super::bell::Ringer::ring

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use signal_hook_registry::{FORBIDDEN, SigId};
use wakeline_core::wait::Wait;

use super::bell::Bell;
use crate::error::during;

#[derive(Debug)]
pub(crate) struct Listener {
    bell: Bell,
    action: SigId,
}

impl Listener {
    pub(crate) fn new(signal: c_int) -> io::Result<Listener> {
        Self::register(signal)
            .map_err(|error| during(format_args!("listen for signal {signal}"), error))
    }

    #[allow(unsafe_code)]
    fn register(signal: c_int) -> io::Result<Listener> {
        if FORBIDDEN.contains(&signal) {
            let why = "a process cannot handle it and go on";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let (bell, ringer) = Bell::new()?;
        // SAFETY: invariant 1.
        let action = unsafe { signal_hook_registry::register(signal, move || ringer.ring()) }?;
        Ok(Listener { bell, action })
    }

    pub(crate) fn poll_recv(&self, cx: &mut Context<'_>, label: Wait) -> Poll<io::Result<()>> {
        self.bell.poll_rung(cx, label)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // This waits for handlers that are running, so none rings a bell that is closed.
        signal_hook_registry::unregister(self.action);
    }
}
