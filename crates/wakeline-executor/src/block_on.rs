//! Waiting for a future on a thread that runs no other task.
//!
//! The future stays on the caller's stack. An empty task, the *root*, stands for it, and lends it a
//! waker, a budget and a place in dumps.

use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use wakeline_core::{TaskBuilder, TaskKind, context};

use crate::scheduler::SharedRef;
use crate::scheduler::external::{External, ExternalQueue};
use crate::scheduler::run::PollRoot;

/// Runs `future` on this thread, which sleeps whenever the future is pending.
///
/// # Panics
///
/// Inside one of our tasks, where it would stop the tasks that share the thread.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let task = root_task();
    drive(pin!(future), |poll| run_root(None, task, poll))
}

/// Describes the task that stands for the caller's future.
#[track_caller]
pub(crate) fn root_task() -> TaskBuilder {
    assert!(
        context::may_block(),
        "`block_on` was called inside an async task, where it would stop the other tasks of this \
         thread. Write `future.await` instead. If the caller can't be async, move it into \
         `spawn_blocking`, or on a multi-thread runtime wrap it in `block_in_place`"
    );
    TaskBuilder::new().kind(TaskKind::BlockOn)
}

/// Lets `run` poll `future` until it is ready. A panic of the future is held back until `run` has
/// put the executor in order.
pub(crate) fn drive<F: Future>(mut future: Pin<&mut F>, run: impl FnOnce(PollRoot)) -> F::Output {
    let mut result = None;
    run(&mut |cx| {
        match panic::catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx))) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(output)) => result = Some(Ok(output)),
            Err(payload) => result = Some(Err(payload)),
        }
        Poll::Ready(())
    });
    let result = result.expect("the task of `block_on` was aborted");
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Calls `poll` until it is ready, and parks the thread in between. `host` gets to list, observe
/// and warn of the task.
pub(crate) fn run_root(host: Option<&SharedRef>, task: TaskBuilder, poll: PollRoot<'_>) {
    let queue = Arc::new(ExternalQueue::default());
    let (root, handle) = task.build(async {}, queue.scheduler());
    host.inspect(|host| External::attach(&root, host));
    let mut woken = Some(root);
    wakeline_util::block_on(poll_fn(|cx| {
        while let Some(root) = woken.take().or_else(|| queue.pop(cx.waker())) {
            woken = External::run(root, &mut *poll, |_| {});
            if handle.is_finished() {
                return Poll::Ready(());
            }
        }
        Poll::Pending
    }));
}
