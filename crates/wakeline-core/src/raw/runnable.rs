//! The right to poll a task.

use core::fmt;
use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::num::NonZeroU32;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::task::{Context, Poll, Waker};

use super::cell::Prefix;
use super::frame::{self, Entered, Traced};
use super::header::RawTask;
use super::{Task, waker};
use crate::task::state::{AfterComplete, BeforePoll, Next};
use crate::wait::trace;
use crate::{Outcome, Schedule, Step, budget, contain_panic, util};

/// A task that is due for a poll, and the sole right to give it one.
///
/// A task has at most one at a time. Dropping it cancels the task.
///
/// It is invariant in `S`, which is the type that its vtable was made for:
///
/// ```compile_fail
/// use wakeline_core::Runnable;
/// fn widen(task: Runnable<for<'a> fn(&'a ())>) -> Runnable<fn(&'static ())> { task }
/// ```
#[must_use = "dropping a Runnable cancels its task"]
pub struct Runnable<S> {
    /// Backed by the claim, and not by a counted reference.
    task: ManuallyDrop<Task>,
    scheduler: PhantomData<fn(S) -> S>,
}

/// How a poll ended.
#[derive(Clone, Copy)]
struct Polled {
    /// `None` if the future is pending.
    outcome: Option<Outcome>,
    woke_itself: bool,
}

impl<S> Runnable<S> {
    /// # Safety
    ///
    /// The caller hands over the claim on a task that is not `DONE`, whose scheduler is an `S`.
    #[inline]
    pub(super) unsafe fn from_raw(raw: RawTask) -> Self {
        Self {
            // SAFETY: invariant 1: the claim keeps the task alive, and this is never dropped.
            task: ManuallyDrop::new(unsafe { Task::from_raw(raw) }),
            scheduler: PhantomData,
        }
    }

    /// The task.
    #[inline]
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Keeps a number in the task, by which the executor can find it in a table.
    #[inline]
    pub fn set_key(&self, key: NonZeroU32) {
        self.task.raw.header().key.store(key.get(), Relaxed);
    }

    /// A word in which the executor can remember something of the task. It starts as 0.
    #[inline]
    pub fn memo(&self) -> &AtomicU32 {
        &self.task.raw.header().memo
    }

    /// The scheduler that the task was built with.
    #[inline]
    pub fn scheduler(&self) -> &S {
        // SAFETY: invariants 1 and 5: the cell is alive, and starts with a `Prefix<S>`.
        unsafe { &self.task.raw.0.cast::<Prefix<S>>().as_ref().scheduler }
    }

    /// Gives the task to `queue`, together with a borrow of its scheduler that stays valid even if
    /// another thread finishes the task meanwhile.
    #[doc(hidden)]
    #[inline]
    pub fn queue_with(self, queue: impl FnOnce(Self, &S)) {
        let reference = Task::clone(&self.task);
        // SAFETY: invariants 1 and 5: `reference` keeps the cell, which starts with a `Prefix<S>`,
        // alive until after the call.
        queue(self, unsafe {
            &reference.raw.0.cast::<Prefix<S>>().as_ref().scheduler
        });
    }

    /// Polls the task once, or drops its future if it was aborted.
    ///
    /// `on_step` hears how that ended before anybody else can: before another thread can poll the
    /// task, and before its handle is woken. A task that was woken during the poll is returned,
    /// for the caller to queue.
    #[inline]
    #[must_use = "dropping a Runnable cancels its task"]
    pub fn run_with(self, on_step: impl FnOnce(&Task, Step)) -> Option<Self> {
        self.run_after(|_| Poll::Ready(()), |this, step| on_step(&this.task, step))
    }

    /// As [`run_with`](Self::run_with), but first calls `borrowed` as a part of the task, and
    /// polls the task's own future only when that is ready.
    ///
    /// This is how a future on the stack of `block_on` gets a waker, a budget and a place in
    /// dumps. A panic in `borrowed` cancels the task and goes on to the caller.
    #[inline]
    #[must_use = "dropping a Runnable cancels its task"]
    pub fn run_after(
        self,
        borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
        on_step: impl FnOnce(&Self, Step),
    ) -> Option<Self> {
        match self.task.raw.header().state.begin_poll() {
            BeforePoll::Poll => {
                self.count_poll();
                let frame = Entered::new(self.task.raw);
                let polled = self.poll(borrowed, &waker::lend(self.task.raw));
                drop(frame);
                self.conclude(polled, on_step)
            }
            BeforePoll::Trace { woken } => self.run_traced(borrowed, woken, on_step),
            BeforePoll::Cancel => {
                self.cancel_with(on_step);
                None
            }
        }
    }

    /// Finishes the task, suspends it, or returns it to be queued.
    #[inline(always)]
    fn conclude(self, polled: Polled, on_step: impl FnOnce(&Self, Step)) -> Option<Self> {
        if let Some(outcome) = polled.outcome {
            self.finish(outcome, on_step);
            return None;
        }
        let woke_itself = polled.woke_itself;
        on_step(&self, Step::Pending { woke_itself });
        if woke_itself {
            return Some(self);
        }
        self.suspend()
    }

    #[inline(always)]
    fn count_poll(&self) {
        let polls = &self.task.raw.header().polls;
        polls.store(polls.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// The caller has entered the task's frame, and acts on an outcome.
    #[inline(always)]
    fn poll(&self, borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>, waker: &Waker) -> Polled {
        let (raw, cx) = (self.task.raw, &mut Context::from_waker(waker));
        raw.header().labels.clear();
        let outcome = match borrowed(cx) {
            // SAFETY: invariant 2: we have the claim, and an outcome consumes it in `conclude`.
            Poll::Ready(()) => unsafe { (raw.header().vtable.poll)(raw, cx) },
            Poll::Pending => None,
        };
        Polled {
            outcome,
            woke_itself: frame::woke_itself(),
        }
    }

    /// It counts as a poll only if the task was `woken` too, or if a leaf was ready.
    #[cold]
    #[inline(never)]
    fn run_traced(
        self,
        borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
        woken: bool,
        on_step: impl FnOnce(&Self, Step),
    ) -> Option<Self> {
        let raw = self.task.raw;
        let guards = (Traced::new(raw), Entered::new(raw));
        let (mut borrowed, mut polled) = (Some(borrowed), None);
        trace::tracer().poll(&self.task, &mut || {
            if let Some(borrowed) = borrowed.take() {
                polled = Some(self.poll(borrowed, &waker::lend_traced(raw)));
            }
        });
        let spent = frame::with(|frame| frame.budget.get()) != budget::PER_POLL;
        drop(guards);
        let polled = polled.expect("the tracer has to poll the task");
        if woken || spent || polled.woke_itself || polled.outcome.is_some() {
            self.count_poll();
            return self.conclude(polled, on_step);
        }
        // The task waits as before.
        let stamp = self.task.stamp();
        self.conclude(polled, |task, step| {
            on_step(task, step);
            task.task.set_stamp(stamp);
        })
    }

    /// Drops the future without polling it, as dropping the `Runnable` does, and tells `on_step`.
    pub fn cancel_with(self, on_step: impl FnOnce(&Self, Step)) {
        let raw = self.task.raw;
        // If the future's destructor unwinds, as it can without `std`, ours must not run again.
        let this = ManuallyDrop::new(self);
        let frame = Entered::to_cancel(raw);
        // SAFETY: invariant 2: we have the claim, and a task that has one is not yet `DONE`.
        let outcome = unsafe { (raw.header().vtable.cancel)(raw) };
        drop(frame);
        ManuallyDrop::into_inner(this).finish(outcome, on_step);
    }

    #[inline]
    fn suspend(self) -> Option<Self> {
        let raw = self.task.raw;
        match raw.header().state.finish_poll() {
            Next::Schedule => Some(self),
            next => {
                mem::forget(self);
                // SAFETY: that transition was of this task's state.
                unsafe { raw.follow(next) };
                None
            }
        }
    }

    #[inline]
    fn finish(self, outcome: Outcome, on_step: impl FnOnce(&Self, Step)) {
        let this = ManuallyDrop::new(self);
        contain_panic(|| on_step(&this, Step::Finished(outcome)));
        // SAFETY: the result is stored, and `this` is never dropped.
        unsafe { publish_result(this.task.raw) };
    }
}

impl<S: Schedule> Runnable<S> {
    /// Hands the task to its scheduler.
    #[inline]
    pub fn schedule(self) {
        S::schedule(self);
    }

    /// Polls the task once, and schedules it again if it was woken meanwhile.
    #[inline]
    pub fn run(self) {
        if let Some(woken) = self.run_with(|_, _| {}) {
            woken.schedule();
        }
    }
}

/// # Safety
///
/// The caller hands over the claim on a task whose result is stored, or which is `LEAKED`.
#[inline]
unsafe fn publish_result(raw: RawTask) {
    let header = raw.header();
    match header.state.complete() {
        AfterComplete::Nothing => return,
        AfterComplete::WakeHandle => {
            // SAFETY: invariant 4: `JOIN_WAKER` was set when we set `DONE`.
            let joiner = header.join_waker.with_mut(|slot| unsafe { (*slot).take() });
            // Inside the task, so that observers see which one caused the wake.
            let _frame = Entered::new(raw);
            util::wake_all(joiner);
        }
        AfterComplete::DropResult => {
            let _frame = Entered::new(raw);
            // SAFETY: invariant 3: there was no handle when we set `DONE`.
            unsafe { (header.vtable.drop_result)(raw) };
        }
    }
    // SAFETY: invariant 1: the claim leaves in this transition.
    unsafe { raw.follow(header.state.release_claim()) };
}

impl<S> Drop for Runnable<S> {
    #[inline(always)]
    fn drop(&mut self) {
        /// Every function that holds a task has this in its unwind path. Inlined it would take
        /// registers, and given `&mut self` it would keep the task out of them.
        #[cold]
        #[inline(never)]
        fn cancel<S>(task: Runnable<S>) {
            task.cancel_with(|_, _| {});
        }
        // SAFETY: invariant 2: the claim moves to the copy, and `self` is not used again.
        cancel(unsafe { Self::from_raw(self.task.raw) });
    }
}

impl<S> fmt::Debug for Runnable<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runnable").field(self.task()).finish()
    }
}
