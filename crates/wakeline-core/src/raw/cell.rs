//! The allocation of a task, and the code that knows its types.

use alloc::boxed::Box;
use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::ptr::NonNull;
use core::task::{Context, Poll};

use super::header::{Header, Holds, RawTask, Vtable};
use super::{Runnable, Task, frame};
use crate::primitives::UnsafeCell;
use crate::unwind::{Payload, catch, discard};
use crate::{JoinError, Outcome, Schedule, contain_panic};

/// The start of a cell, which a `Runnable<S>` can name.
#[repr(C)]
pub(super) struct Prefix<S> {
    pub(super) header: Header,
    pub(super) scheduler: S,
}

#[repr(C)]
pub(super) struct Cell<F: Future, S, H> {
    prefix: Prefix<S>,
    home: H,
    stage: UnsafeCell<Stage<F>>,
}

/// The header says which it [holds](Holds). An enum's tag would add a word to every task.
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    result: ManuallyDrop<Result<F::Output, JoinError>>,
}

/// Drops a future whose poll panics while that panic is still unwinding, so that the guards in it
/// see `thread::panicking()`.
struct DropOnUnwind<'a, F: Future>(&'a Header, *mut Stage<F>);

impl<F: Future> Drop for DropOnUnwind<'_, F> {
    fn drop(&mut self) {
        // SAFETY: invariants 2 and 6: only `Cell::poll` makes one, and its borrow of the future
        // has ended.
        contain_panic(|| unsafe { drop_future(self.0, self.1) });
    }
}

/// Drops the future in place, if it is still there. The stage is then empty, even after a panic.
///
/// # Safety
///
/// The caller may touch the stage, which is that of `header` and holds no result.
#[inline]
unsafe fn drop_future<F: Future>(header: &Header, stage: *mut Stage<F>) {
    // SAFETY: the caller's promise, and invariant 9.
    unsafe {
        if header.replace_holds(Holds::Nothing) == Holds::Future {
            ManuallyDrop::drop(&mut (*stage).future);
        }
    }
}

/// Where a future may be touched.
pub(super) trait Home: 'static {
    const IS_ONE_THREAD: bool;

    /// If this thread is the wrong one, marks the task as leaked and returns true.
    fn leak_if_away(&self, header: &Header) -> bool;
}

/// The home of a `Send` future.
pub(super) struct Anywhere;

impl Home for Anywhere {
    const IS_ONE_THREAD: bool = false;

    #[inline]
    fn leak_if_away(&self, _: &Header) -> bool {
        false
    }
}

impl<F: Future, S: Schedule, H: Home> Cell<F, S, H> {
    pub(super) const VTABLE: &'static Vtable = &Vtable {
        poll: Self::poll,
        cancel: Self::cancel,
        take_result: Self::take_result,
        drop_result: Self::drop_result,
        schedule: Self::schedule,
        report_stranded: Self::report_stranded,
        free: Self::free,
        future_type: core::any::type_name::<F>,
        future_size: size_of::<F>(),
        is_local: H::IS_ONE_THREAD,
    };

    #[inline]
    pub(super) fn allocate(prefix: Prefix<S>, home: H, future: F) -> RawTask {
        let future = ManuallyDrop::new(future);
        let stage = UnsafeCell::new(Stage { future });
        let cell = Box::new(Self {
            prefix,
            home,
            stage,
        });
        RawTask(NonNull::from(Box::leak(cell)).cast())
    }

    /// Only the vtable's functions call this, and each is handed its own task.
    fn of(raw: &RawTask) -> &Self {
        // SAFETY: invariants 1 and 5: the cell is alive, and has these types.
        unsafe { raw.0.cast().as_ref() }
    }

    /// Polls the future. If that ends it, stores the result.
    ///
    /// # Safety
    ///
    /// The caller has the claim, and no call before returned an outcome.
    unsafe fn poll(raw: RawTask, cx: &mut Context<'_>) -> Option<Outcome> {
        let cell = Self::of(&raw);
        if cell.home.leak_if_away(raw.header()) {
            return Some(Outcome::Cancelled);
        }
        let polled = cell.stage.with_mut(|stage| {
            catch(|| {
                let unwinding = DropOnUnwind(raw.header(), stage);
                // SAFETY: invariants 2 and 6: we have the claim, on a thread that may touch the
                // future. It is there until a call returns an outcome.
                let future: &mut F = unsafe { &mut (*stage).future };
                // SAFETY: invariant 2: the future stays here until it is dropped.
                let polled = unsafe { Pin::new_unchecked(future) }.poll(cx);
                mem::forget(unwinding);
                polled
            })
        });
        let ended = match polled {
            Ok(Poll::Pending) => return None,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(panic) => Err(Some(panic)),
        };
        // SAFETY: invariants 2 and 6, as above.
        Some(unsafe { cell.store_result(ended) })
    }

    /// Drops the future, and stores the cancellation.
    ///
    /// # Safety
    ///
    /// The caller has the claim, and the task is not `DONE`.
    unsafe fn cancel(raw: RawTask) -> Outcome {
        let cell = Self::of(&raw);
        if cell.home.leak_if_away(raw.header()) {
            return Outcome::Cancelled;
        }
        // SAFETY: invariants 2 and 6: we have the claim, on a thread that may touch the future.
        unsafe { cell.store_result(Err(None)) }
    }

    /// Replaces the future with its result. A panic of its destructor replaces that result.
    ///
    /// # Safety
    ///
    /// The caller may touch the stage, which holds no result.
    unsafe fn store_result(&self, mut ended: Result<F::Output, Option<Payload>>) -> Outcome {
        let header = &self.prefix.header;
        // SAFETY: the caller's promise.
        let dropped = self
            .stage
            .with_mut(|stage| catch(|| unsafe { drop_future(header, stage) }));
        if let panic @ Some(_) = dropped.err() {
            discard(mem::replace(&mut ended, Err(panic)));
        }
        let outcome = match &ended {
            Ok(_) => Outcome::Completed,
            Err(Some(_)) => Outcome::Panicked,
            Err(None) => Outcome::Cancelled,
        };
        let result = ManuallyDrop::new(ended.map_err(|panic| JoinError::new(header.id, panic)));
        // SAFETY: the caller's promise, and invariant 9. The stage is empty, so nothing is lost.
        self.stage.with_mut(|stage| unsafe {
            (&raw mut (*stage).result).write(result);
            header.replace_holds(Holds::Result);
        });
        outcome
    }

    /// Moves the result, if it is still there, to `out`.
    ///
    /// # Safety
    ///
    /// The stage is the caller's by invariant 3, and the task is not `LEAKED`. `out` points to an
    /// `Option<Result<F::Output, JoinError>>` that is `None`.
    unsafe fn take_result(raw: RawTask, out: *mut ()) {
        // SAFETY: the caller's promise, and invariant 9. The task is `DONE`, so the future is gone.
        Self::of(&raw).stage.with_mut(|stage| unsafe {
            if raw.header().replace_holds(Holds::Nothing) == Holds::Result {
                let result = ManuallyDrop::take(&mut (*stage).result);
                out.cast::<Option<_>>().write(Some(result));
            }
        });
    }

    /// # Safety
    ///
    /// The stage is the caller's by invariant 3.
    unsafe fn drop_result(raw: RawTask) {
        if raw.header().state.load().is_leaked() {
            return;
        }
        let mut result = None::<Result<F::Output, JoinError>>;
        // SAFETY: the caller's promise and the check above; `result` has the right type.
        unsafe { Self::take_result(raw, (&raw mut result).cast()) };
        if result
            .as_ref()
            .is_some_and(|it| mem::needs_drop::<F::Output>() || it.is_err())
        {
            frame::as_task(raw, || discard(result));
        }
    }

    /// # Safety
    ///
    /// The caller hands over the claim.
    unsafe fn schedule(raw: RawTask) {
        // SAFETY: invariants 2 and 5: the claim becomes a `Runnable` of the right type.
        S::schedule(unsafe { Runnable::from_raw(raw) });
    }

    fn report_stranded(task: &Task) {
        Self::of(&task.raw).prefix.scheduler.on_stranded(task);
    }

    /// # Safety
    ///
    /// No holder is left.
    unsafe fn free(raw: RawTask) {
        // SAFETY: invariants 1 and 5: this is the box from `allocate`, and nobody else has it. By
        // invariant 3 the stage is empty, so no value meets the wrong thread.
        drop(unsafe { Box::from_raw(raw.0.cast::<Self>().as_ptr()) });
    }
}
