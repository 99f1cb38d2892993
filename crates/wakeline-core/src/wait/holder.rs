//! Which task holds a mutex.

use core::task::Waker;

use wakeline_labels::HolderCell;

use crate::context::task_id;

/// A field for an async mutex, through which dumps and deadlock warnings see who holds it.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Holder(HolderCell);

impl Holder {
    /// The holder of a mutex that is not locked.
    pub const fn new() -> Self {
        Self(HolderCell::new())
    }

    /// Records that the current task took the lock, with a guard that borrows the mutex.
    #[inline]
    pub fn acquired(&self) {
        self.0.set(task_id(), false);
    }

    /// Records that the current task took the lock, with a guard that it may hand to another.
    /// Dumps name the task, but no deadlock is inferred from it.
    #[inline]
    pub fn acquired_owned(&self) {
        self.0.set(task_id(), true);
    }

    /// Records that the lock is about to be released.
    #[inline]
    pub fn released(&self) {
        self.0.set(None, false);
    }

    /// Labels the current task as waiting for this mutex, with which it has left `waker`.
    #[inline]
    pub fn note_wait(&self, waker: &Waker) {
        super::note_for(waker, self.0.contend());
    }

    /// Takes that label back, because the waiting future was dropped.
    #[cold]
    pub fn retract_wait(&self) {
        self.0.label().into_iter().for_each(super::retract);
    }
}
