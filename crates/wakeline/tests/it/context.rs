//! What a thread has entered, when contexts nest.

use std::sync::mpsc;

use wakeline::executor::Executor;
use wakeline::runtime::{Builder, Handle, Runtime};
use wakeline::sync::oneshot;
use wakeline::task::yield_now;
use wakeline::time::sleep;
use wakeline_testkit::{panic_message, watchdog};

use crate::tasks::OnDrop;
use crate::{HOUR, MILLI, paused, until};

#[test]
fn a_handle_is_of_one_runtime_even_inside_a_bare_executor() {
    watchdog(|| {
        let runtime = Runtime::new().unwrap();
        let inside = runtime.spawn_blocking(|| {
            let (executor, _spawner) = Executor::new();
            executor.block_on(async { Handle::current() })
        });
        let handle = runtime.block_on(inside).unwrap();
        assert_eq!(handle.id(), runtime.handle().id());
        // The bare executor is gone, and would cancel this.
        assert_eq!(runtime.block_on(handle.spawn(async { 7 })).unwrap(), 7);
    });
}

#[test]
fn a_guard_does_not_keep_its_runtime_borrowed() {
    let runtime = paused();
    let _entered = runtime.enter();
    runtime.shutdown_background();
    assert!(wakeline::spawn(async {}).is_finished());
}

#[test]
fn guards_dropped_out_of_order_panic_and_leave_no_runtime_entered() {
    let (first, second) = (paused(), paused());
    let (outer, inner) = (first.enter(), second.enter());
    let message = panic_message(|| drop(outer));
    assert!(message.contains("out of order"), "{message}");
    drop(inner);
    assert!(Handle::try_current().is_err());
}

#[test]
fn a_task_that_dropped_a_nested_runtime_still_holds_up_no_other() {
    watchdog(|| {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(2)
            .on_warning(|_| {})
            .build()
            .unwrap();
        let ((wake, woken), (answer, answered)) = (oneshot::channel(), mpsc::channel());
        runtime.spawn(async move { answer.send(woken.await) });
        let blocked = runtime.spawn(async move {
            // Long enough for the other worker to park, and for the watchdog to follow.
            sleep(50 * MILLI).await;
            drop(paused());
            wake.send(7).unwrap();
            answered.recv().unwrap()
        });
        assert_eq!(runtime.block_on(blocked).unwrap(), Ok(7));
    });
}

#[test]
fn a_guard_that_a_cancelled_task_held_leaves_no_runtime_entered() {
    let runtime = paused();
    let task = runtime.block_on(async {
        let task = wakeline::task::spawn_local(async {
            let handle = Handle::current();
            let _entered = handle.enter();
            sleep(HOUR).await;
        });
        yield_now().await;
        Some(task)
    });
    drop(runtime);
    assert!(Handle::try_current().is_err());
    let outcome = futures::executor::block_on(task.unwrap());
    assert!(outcome.unwrap_err().is_cancelled());
}

#[test]
fn the_output_of_a_blocking_job_may_not_block_when_a_task_drops_it() {
    watchdog(|| {
        let (sender, may_block) = mpsc::channel();
        let blocks = || std::panic::catch_unwind(|| wakeline::executor::block_on(async {})).is_ok();
        let output = OnDrop(move || sender.send(blocks()).unwrap());
        wakeline::block_on(async {
            let job = wakeline::task::spawn_blocking(|| output);
            until(|| job.is_finished()).await;
        });
        assert_eq!(may_block.recv(), Ok(false));
    });
}
