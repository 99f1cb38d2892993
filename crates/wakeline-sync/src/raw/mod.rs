//! What every lock and channel is made of.
//!
//! There are two ways to wait, both under a [`Lock`]: in line for a share of something countable
//! ([`Permits`], or a [`Gate`] when they need a lock of their own), and in a [`WaitList`] for
//! something to happen ([`Event`], when it concerns all waiters at once).

mod blocking;
pub(crate) mod buffer;
mod census;
mod event;
mod gate;
#[cfg_attr(wakeline_loom, allow(dead_code))]
pub(crate) mod latch;
mod line;
pub(crate) mod list;
mod lock;
mod pair;
mod permits;
pub(crate) mod primitives;
mod wait_list;

pub(crate) use blocking::block_on;
pub(crate) use census::{Census, sender_handles};
pub(crate) use event::Event;
pub(crate) use gate::{Attempt, Gate};
pub(crate) use line::Turn;
pub(crate) use lock::{Deferred, Lock};
pub(crate) use pair::{End, pair};
pub(crate) use permits::Permits;
pub(crate) use wait_list::{Ticket, WaitList};

use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

/// Runs a leaf's `poll` within the task's budget, and labels the task if it has to wait.
#[inline]
pub(crate) fn poll_leaf<T>(
    cx: &mut Context<'_>,
    label: Wait,
    poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    budget::poll_with(cx, |cx| {
        let outcome = poll(cx);
        if outcome.is_pending() {
            wait::note(label);
        }
        outcome
    })
}

/// Implements `Debug` for the ends of a channel, whatever it carries.
macro_rules! opaque_debug {
    ($($name:ident $(<$life:lifetime>)?),*) => {$(
        impl<T> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
pub(crate) use opaque_debug;
