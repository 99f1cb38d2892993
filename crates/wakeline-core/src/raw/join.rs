//! Awaiting a task's output.

use core::fmt;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use super::Task;
use super::header::RawTask;
use crate::task::state::Done;
use crate::wait::{self, Wait};
use crate::{AbortHandle, JoinError, TaskId, TaskKind, budget};

/// A future for a task's output. Dropping it detaches the task, which goes on.
///
/// It gives a [`JoinError`] if the task panicked, was aborted, or was dropped by a shutdown. By then
/// the task's future has been dropped.
///
/// # Panics
///
/// If it is polled again after it has returned the result.
///
/// # Cancel safety
///
/// Awaiting `&mut handle` can be given up and begun again; the output is not lost.
pub struct JoinHandle<T> {
    /// Backed by the `HANDLE` flag, and not by a counted reference.
    task: ManuallyDrop<Task>,
    output: PhantomData<*const T>,
}

// SAFETY: invariant 6: the handle takes or drops a `T`, and touches nothing else of the stage.
unsafe impl<T: Send> Send for JoinHandle<T> {}
// SAFETY: a shared handle reaches only the header.
unsafe impl<T: Send> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    ///
    /// The caller hands over the `HANDLE` flag of a task whose output is a `T`.
    #[inline]
    pub(super) unsafe fn from_raw(raw: RawTask) -> Self {
        Self {
            // SAFETY: invariant 1: the flag keeps the task alive, and this is never dropped.
            task: ManuallyDrop::new(unsafe { Task::from_raw(raw) }),
            output: PhantomData,
        }
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.task.id()
    }

    /// Cancels the task: its executor drops the future in place of the next poll.
    ///
    /// A poll that is under way goes on, and may still complete the task. So does a blocking job
    /// that has started. Await the handle to learn which came first.
    pub fn abort(&self) {
        self.task.abort();
    }

    /// A handle that can only cancel the task.
    #[must_use = "an AbortHandle does nothing until `abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(Task::clone(&self.task))
    }

    /// Whether the task has ended and its future is dropped.
    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }

    /// Is ready when the task has ended, and leaves the output for a later poll of the handle.
    pub fn poll_finished(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self.leave_waker(cx.waker()) {
            Ok(()) => Poll::Pending,
            Err(Done) => Poll::Ready(()),
        }
    }

    fn label(&self) -> Wait {
        match self.task.kind() {
            TaskKind::Blocking => Wait::BLOCKING_JOB.about(self.id().as_u64()),
            _ => Wait::task(self.id()),
        }
    }

    /// Takes out the waker that an earlier poll left, and makes the slot ours.
    fn reclaim_waker(&mut self) -> Result<Option<Waker>, Done> {
        let header = self.task.raw.header();
        let state = header.state.load();
        if state.is_done() {
            return Err(Done);
        }
        if !state.has_join_waker() {
            return Ok(None);
        }
        header.state.reclaim_join_waker()?;
        // SAFETY: invariant 4: we cleared `JOIN_WAKER` before `DONE` was set.
        Ok(header.join_waker.with_mut(|slot| unsafe { (*slot).take() }))
    }

    fn leave_waker(&mut self, waker: &Waker) -> Result<(), Done> {
        let earlier = self
            .reclaim_waker()?
            .filter(|earlier| earlier.will_wake(waker));
        let waker = earlier.unwrap_or_else(|| waker.clone());
        let header = self.task.raw.header();
        // SAFETY: invariant 4: `JOIN_WAKER` is clear.
        header
            .join_waker
            .with_mut(|slot| unsafe { *slot = Some(waker) });
        header.state.offer_join_waker().inspect_err(|Done| {
            // SAFETY: invariant 4: the offer failed, so `JOIN_WAKER` is still clear.
            header.join_waker.with_mut(|slot| unsafe { *slot = None });
        })
    }

    fn take_result(&mut self, _: Done) -> Result<T, JoinError> {
        let raw = self.task.raw;
        if raw.header().state.load().is_leaked() {
            return Err(JoinError::new(self.id(), None));
        }
        let mut result = None::<Result<T, JoinError>>;
        // SAFETY: invariants 3 and 5: the task is `DONE`, we are its handle, and its output is a `T`.
        unsafe { (raw.header().vtable.take_result)(raw, (&raw mut result).cast()) };
        result.expect("a JoinHandle was polled after it had returned its result")
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        budget::poll_with(cx, |cx| match self.leave_waker(cx.waker()) {
            Ok(()) => {
                wait::note_for(cx.waker(), self.label());
                Poll::Pending
            }
            Err(done) => Poll::Ready(self.take_result(done)),
        })
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        let raw = self.task.raw;
        let state = &raw.header().state;
        // Dropped last, so that the task is released even if the waker's destructor panics.
        let mut _waker = None;
        let detached = self.reclaim_waker().and_then(|waker| {
            if waker.is_some() {
                wait::retract(self.label());
            }
            _waker = waker;
            state.drop_pending_handle()
        });
        let next = detached.unwrap_or_else(|Done| {
            // SAFETY: invariant 3: the task is `DONE`, and we are its handle.
            unsafe { (raw.header().vtable.drop_result)(raw) };
            state.drop_finished_handle()
        });
        // SAFETY: invariant 1: the handle left in the transition that gave `next`.
        unsafe { raw.follow(next) };
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinHandle").field(&*self.task).finish()
    }
}
