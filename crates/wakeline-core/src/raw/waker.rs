//! The waker: four functions over a pointer to the task itself.
//!
//! A waker needs no allocation of its own, and a wake needs no lookup.

use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use core::task::{RawWaker, RawWakerVTable, Waker};

use super::frame;
use super::header::RawTask;
use crate::wait::trace::{self, Event};

/// A `static`, so that it has one address and `Waker::will_wake` can recognise our wakers.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, drop);

static TRACED: RawWakerVTable = RawWakerVTable::new(clone_traced, wake, wake_by_ref, drop);

/// The waker for a poll. It is not counted, so it must not be dropped or outlive the claim. The
/// future only borrows it, and has to clone it to keep it.
#[inline]
pub(super) fn lend(raw: RawTask) -> ManuallyDrop<Waker> {
    // SAFETY: the four functions below are thread-safe, and by invariant 1 the claim keeps the
    // task alive for them.
    ManuallyDrop::new(unsafe { Waker::new(raw.0.as_ptr().cast(), &VTABLE) })
}

/// The waker for a traced poll. Its clones are ordinary wakers.
#[inline]
pub(super) fn lend_traced(raw: RawTask) -> ManuallyDrop<Waker> {
    // SAFETY: as in `lend`.
    ManuallyDrop::new(unsafe { Waker::new(raw.0.as_ptr().cast(), &TRACED) })
}

/// Whether `waker` belongs to one of our tasks.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    core::ptr::eq(waker.vtable(), &VTABLE)
}

/// # Safety
///
/// `data` is a live waker's, here and in the functions below.
unsafe fn task_of(data: *const ()) -> RawTask {
    // SAFETY: `lend` made it from a pointer that is not null.
    RawTask(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: invariant 1: the waker keeps the task alive.
    unsafe { task_of(data) }.header().state.add_waker();
    RawWaker::new(data, &VTABLE)
}

unsafe fn clone_traced(data: *const ()) -> RawWaker {
    trace::record(Event::WakerCloned);
    // SAFETY: the caller's promise.
    unsafe { clone(data) }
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
        // SAFETY: that transition was of this task's state.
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
