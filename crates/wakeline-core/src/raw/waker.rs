//! The waker: four functions over a pointer to the task itself.
//!
//! A waker needs no allocation of its own, and a wake needs no lookup.

use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use core::task::{RawWaker, RawWakerVTable, Waker};

use super::frame;
use super::header::RawTask;

/// A `static`, so that it has one address and `Waker::will_wake` can recognise our wakers.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, drop);

/// The waker for a poll. It is not counted, so it must not be dropped or outlive the claim. The
/// future only borrows it, and has to clone it to keep it.
#[inline]
pub(super) fn lend(raw: RawTask) -> ManuallyDrop<Waker> {
    // SAFETY: the four functions below are thread-safe, and by invariant 1 the claim keeps the
    // task alive for them.
    ManuallyDrop::new(unsafe { Waker::new(raw.0.as_ptr().cast(), &VTABLE) })
}

/// Whether `waker` belongs to one of our tasks.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    core::ptr::eq(waker.vtable(), &VTABLE)
}

/// # Safety
///
/// `data` is a live waker's, here and in the four functions below.
unsafe fn task_of(data: *const ()) -> RawTask {
    // SAFETY: `lend` made it from a pointer that is not null.
    RawTask(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: invariant 1: the waker keeps the task alive.
    unsafe { task_of(data) }.header().state.add_waker();
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: invariant 1: the waker is a holder, and leaves in this transition.
    unsafe {
        let raw = task_of(data);
        raw.follow(raw.header().state.wake());
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: invariant 1: the waker keeps the task alive.
    let raw = unsafe { task_of(data) };
    if !frame::wake_if_current(raw) {
        // SAFETY: the step comes from this task's state.
        unsafe { raw.follow(raw.header().state.wake_by_ref()) };
    }
}

unsafe fn drop(data: *const ()) {
    // SAFETY: invariant 1: the waker is a holder, and leaves in this transition.
    unsafe {
        let raw = task_of(data);
        raw.follow(raw.header().state.drop_waker());
    }
}
