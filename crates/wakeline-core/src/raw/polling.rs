//! Where a worker shows other threads which task it is polling.
//!
//! The slot holds copies, and no pointer to the task, which may be freed while a reader looks. Its
//! one invariant: `location` is null or came from a `&'static Location`.

use core::panic::Location;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Task;
use crate::TaskId;
use crate::primitives::AtomicU64;

/// Written by one thread around each poll, with plain stores, and read by any.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct PollingSlot {
    /// Counts the beginnings and ends of polls, so it is odd during one.
    edges: AtomicU64,
    id: AtomicU64,
    location: AtomicPtr<Location<'static>>,
}

/// A poll that was under way when a [`PollingSlot`] was read.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Polling {
    /// The task.
    pub id: TaskId,
    /// Where it was spawned.
    pub location: &'static Location<'static>,
    /// Tells this poll from the slot's others.
    pub serial: u64,
}

impl PollingSlot {
    /// Shows that a poll of `task` begins.
    #[inline]
    pub fn begin(&self, task: &Task) {
        self.id.store(task.id().as_u64(), Release);
        self.location
            .store(ptr::from_ref(task.location()).cast_mut(), Release);
        self.edges.store(self.edges.load(Relaxed) | 1, Release);
    }

    /// Shows that the poll, if there was one, is over.
    #[inline]
    pub fn end(&self) {
        self.edges
            .store((self.edges.load(Relaxed) + 1) & !1, Release);
    }

    /// The polls begun so far.
    pub fn polls(&self) -> u64 {
        self.edges.load(Relaxed).div_ceil(2)
    }

    /// The poll under way, if there is one and it lasted for the whole of this call.
    pub fn read(&self) -> Option<Polling> {
        let serial = self.edges.load(Acquire);
        let id = TaskId::from_u64(self.id.load(Acquire))?;
        // SAFETY: the module's invariant.
        let location = unsafe { self.location.load(Acquire).as_ref() }?;
        let steady = serial % 2 == 1 && serial == self.edges.load(Relaxed);
        steady.then_some(Polling {
            id,
            location,
            serial,
        })
    }
}
