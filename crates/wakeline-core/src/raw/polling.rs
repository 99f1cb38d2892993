//! Where a worker shows other threads which task it is polling.
//!
//! The slot holds copies, and no pointer to the task, which may be freed while a reader looks. Its
//! one invariant: `location` is null or came from a `&'static Location`.

use core::panic::Location;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use super::Task;
use crate::TaskId;
use crate::primitives::AtomicU64;

/// Written by one thread around each poll, with plain stores, and read by any.
#[derive(Debug, Default)]
pub struct PollingSlot {
    polls: AtomicU64,
    /// The task's id, or 0 outside a poll. It is stored before the next two fields, and `id_after`
    /// after them, so a reader that finds the two equal has that poll's fields.
    id_before: AtomicU64,
    location: AtomicPtr<Location<'static>>,
    thread: AtomicU32,
    id_after: AtomicU64,
}

/// A poll that was under way when a [`PollingSlot`] was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Polling {
    /// The task.
    pub id: TaskId,
    /// Where it was spawned.
    pub location: &'static Location<'static>,
    /// Tells this poll from the slot's others.
    pub serial: u64,
    /// The [number](crate::context::thread_number) of the thread that polls it.
    pub thread: u32,
}

impl PollingSlot {
    /// Shows that a poll of `task` begins, and so that any before it is over.
    #[inline]
    pub fn begin(&self, task: &Task) {
        let (id, location) = (task.id().as_u64(), ptr::from_ref(task.location()));
        self.polls.store(self.polls() + 1, Release);
        self.id_before.store(id, Release);
        self.location.store(location.cast_mut(), Release);
        self.thread.store(crate::context::thread_number(), Release);
        self.id_after.store(id, Release);
    }

    /// Shows that the poll, if there was one, is over.
    #[inline]
    pub fn end(&self) {
        self.id_before.store(0, Release);
    }

    /// The polls begun so far.
    #[inline]
    pub fn polls(&self) -> u64 {
        self.polls.load(Relaxed)
    }

    /// The poll under way, if there is one and it lasted for the whole of this call.
    pub fn read(&self) -> Option<Polling> {
        let serial = self.polls.load(Acquire);
        let id = TaskId::from_u64(self.id_after.load(Acquire))?;
        // SAFETY: the module's invariant.
        let location = unsafe { self.location.load(Acquire).as_ref() }?;
        let thread = self.thread.load(Acquire);
        let steady = self.id_before.load(Acquire) == id.as_u64() && self.polls() == serial;
        steady.then_some(Polling {
            id,
            location,
            serial,
            thread,
        })
    }
}
