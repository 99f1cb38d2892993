//! Which reactor watches a connection's socket.
//!
//! A socket binds to the reactor of the thread that polls it, and a runtime may stop turning its
//! reactor at any time. That must not stall a request on another executor. So a connection stays on
//! a runtime's reactor only while all its requests run there, and otherwise uses the background one.

use std::sync::Mutex;

use wakeline_core::context::scope::Guard;
use wakeline_core::util::lock;
use wakeline_reactor::{entered_id, leave};

/// The reactor that all the waiting requests use. `None` stands for the background one.
pub(crate) struct Affinity(Mutex<Option<usize>>);

impl Affinity {
    pub(super) fn here() -> Self {
        Self(Mutex::new(entered_id()))
    }

    /// Notes that a request is about to wait on this thread. Returns whether the connection must be
    /// polled, to bind it anew.
    ///
    /// `is_alone` is called under the lock, so a request that starts meanwhile sees the outcome.
    pub(super) fn join(&self, is_alone: impl FnOnce() -> bool) -> bool {
        let mut reactor = lock(&self.0);
        let here = entered_id();
        if *reactor == here {
            return false;
        }
        let wanted = here.filter(|_| is_alone());
        std::mem::replace(&mut *reactor, wanted) != wanted
    }

    /// To be held while the connection is polled.
    pub(crate) fn enter(&self) -> Option<Guard> {
        let here = entered_id()?;
        (*lock(&self.0) != Some(here)).then(leave)
    }
}
