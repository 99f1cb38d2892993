//! Blocks one thread, in the poller or on a condition variable, until another unparks it.

use std::mem;
use std::time::Duration;

use super::poller::PollerLock;
use crate::primitives::{Condvar, Mutex, lock, wait};

/// An unpark that comes first makes the next park return at once. A park may also return early.
#[derive(Default)]
pub(crate) struct Parker {
    state: Mutex<State>,
    condvar: Condvar,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Running,
    OnCondvar,
    InPoller,
    Unparked,
}

impl Parker {
    /// Returns whether it was unparked.
    pub(super) fn park(&self, timeout: Option<Duration>) -> bool {
        let mut state = lock(&self.state);
        if *state != State::Unparked {
            *state = State::OnCondvar;
            state = wait(&self.condvar, state, timeout);
        }
        mem::take(&mut *state) == State::Unparked
    }

    /// As [`park`](Self::park), for the poller's owner, whose `wait` blocks in it.
    pub(super) fn park_in_poller(&self, wait: impl FnOnce()) -> bool {
        let mut state = lock(&self.state);
        if *state != State::Unparked {
            *state = State::InPoller;
            drop(state);
            wait();
            state = lock(&self.state);
        }
        mem::take(&mut *state) == State::Unparked
    }

    pub(super) fn unpark(&self, poller: &PollerLock) {
        let before = mem::replace(&mut *lock(&self.state), State::Unparked);
        match before {
            State::OnCondvar => self.condvar.notify_one(),
            State::InPoller => poller.interrupt(),
            State::Running | State::Unparked => {}
        }
    }
}
