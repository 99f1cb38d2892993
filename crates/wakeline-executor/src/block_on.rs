//! Waiting for a future on a thread that runs no other task.
//!
//! The future stays on the caller's stack. An empty task, the *root*, stands for it, and lends it a
//! waker, a budget and a place in dumps.

use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::task::{Poll, ready};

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
    let queue = ExternalQueue::default();
    let (root, handle) = task.build(async {}, External::new(&queue));
    host.inspect(|host| External::attach(&root, host));
    let mut woken = External::run(root, &mut *poll, |_, _| {});
    if handle.is_finished() {
        return;
    }
    wakeline_util::block_on(poll_fn(|cx| {
        while !handle.is_finished() {
            woken = match woken.take() {
                Some(root) => External::run(root, &mut *poll, |_, _| {}),
                None => ready!(queue.poll_recv(cx)),
            };
        }
        Poll::Ready(())
    }));
}
