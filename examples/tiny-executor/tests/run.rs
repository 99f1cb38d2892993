//! Runs the example, and the executor by itself.

use std::future::pending;
use std::task::Waker;
use std::thread;

use tiny_executor::Executor;
use wakeline_testkit::{DropCount, example, watchdog};

#[test]
fn tasks_take_turns_and_a_timer_wakes_them() {
    let output = watchdog(|| example("tiny-executor").output().unwrap());
    assert!(output.status.success());
    let expected = "ping 1\npong 1\nping 2\npong 2\nsum 42\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn no_task_is_lost_when_threads_spawn_at_once() {
    watchdog(|| {
        let executor = Executor::new(Waker::noop().clone());
        let spawner = executor.clone();
        let main = executor.spawn(async move {
            let spawn_many = |_| {
                let spawner = spawner.clone();
                thread::spawn(move || Vec::from_iter((0..1000).map(|_| spawner.spawn(async { 1 }))))
            };
            let mut sum = 0;
            for thread in Vec::from_iter((0..4).map(spawn_many)) {
                for task in thread.join().unwrap() {
                    sum += task.await.unwrap();
                }
            }
            sum
        });
        assert_eq!(executor.run(main, thread::yield_now).unwrap(), 4000);
    });
}

#[test]
fn an_abort_or_a_dropped_executor_cancels_a_task() {
    watchdog(|| {
        let (executor, count) = (Executor::new(Waker::noop().clone()), DropCount::default());
        let stuck = |guard| executor.spawn(async move { (guard, pending::<()>().await) });
        let aborted = stuck(count.guard());
        aborted.abort();
        assert!(executor.run(aborted, || {}).unwrap_err().is_cancelled());
        let queued = stuck(count.guard());
        drop(executor);
        assert!(queued.is_finished());
        assert_eq!(count.drops(), 2);
    });
}
