//! The part of a task that is the same for every future, and the pointer to it.

use core::panic::Location;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;
use core::task::{Context, Waker};

use super::Task;
use crate::primitives::UnsafeCell;
use crate::task::state::{Next, State};
use crate::wait::Labels;
use crate::{Outcome, TaskId};

pub(super) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    pub(super) id: TaskId,
    pub(super) location: &'static Location<'static>,
    pub(super) polls: AtomicU32,
    pub(super) key: AtomicU32,
    pub(super) memo: AtomicU32,
    pub(super) holds: UnsafeCell<Holds>,
    pub(super) labels: Labels,
    pub(super) join_waker: UnsafeCell<Option<Waker>>,
}

/// What is in a task's stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Future,
    Result,
    Nothing,
}

impl Header {
    /// # Safety
    ///
    /// The caller may touch the stage.
    #[inline]
    pub(super) unsafe fn replace_holds(&self, new: Holds) -> Holds {
        // SAFETY: invariant 9.
        self.holds.with_mut(|holds| unsafe { holds.replace(new) })
    }
}

/// The operations that depend on the future's type or the scheduler's. `cell.rs` has their terms.
pub(super) struct Vtable {
    pub(super) poll: unsafe fn(RawTask, &mut Context<'_>) -> Option<Outcome>,
    pub(super) cancel: unsafe fn(RawTask) -> Outcome,
    pub(super) take_result: unsafe fn(RawTask, *mut ()),
    pub(super) drop_result: unsafe fn(RawTask),
    pub(super) schedule: unsafe fn(RawTask),
    pub(super) report_stranded: fn(&Task),
    pub(super) free: unsafe fn(RawTask),
    pub(super) future_type: fn() -> &'static str,
    pub(super) future_size: usize,
    pub(super) is_local: bool,
}

/// Points to a whole cell, and owns nothing. Whoever has one is, or borrows from, a holder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RawTask(pub(super) NonNull<Header>);

impl RawTask {
    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: invariant 1: a holder keeps the allocation alive.
        unsafe { self.0.as_ref() }
    }

    /// Does what a transition asked for.
    ///
    /// # Safety
    ///
    /// `next` came from this task's state, and is acted on once.
    #[inline]
    pub(super) unsafe fn follow(self, next: Next) {
        match next {
            // Another thread may have freed the task already.
            Next::Nothing => {}
            // SAFETY: invariant 2: the transition gave us the claim.
            Next::Schedule => unsafe { (self.header().vtable.schedule)(self) },
            // SAFETY: invariant 1: the transition gave us a reference.
            Next::ReportStranded => unsafe { self.report_stranded() },
            // SAFETY: invariant 1: no holder is left.
            Next::Free => unsafe { (self.header().vtable.free)(self) },
        }
    }

    /// # Safety
    ///
    /// The caller hands over a reference.
    #[cold]
    unsafe fn report_stranded(self) {
        // SAFETY: invariant 1: the reference becomes the `Task`.
        let task = unsafe { Task::from_raw(self) };
        (self.header().vtable.report_stranded)(&task);
    }
}
