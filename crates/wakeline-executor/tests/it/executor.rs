use std::future::poll_fn;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use futures::channel::{mpsc as channel, oneshot};
use futures::task::{Spawn, SpawnExt};
use futures::{FutureExt, SinkExt, StreamExt};
use wakeline_executor::{Executor, block_on, spawn, yield_now};
use wakeline_testkit::watchdog;

use crate::panic_message;

#[test]
fn run_returns_when_the_last_spawner_and_the_last_task_are_gone() {
    watchdog(|| {
        let (executor, spawner) = Executor::new();
        let (ran, has_run) = mpsc::channel();
        spawner.spawn(async move { ran.send(()).unwrap() });
        let late = thread::spawn(move || {
            has_run.recv().unwrap();
            let (sender, receiver) = oneshot::channel();
            let task = spawner.spawn(receiver);
            drop(spawner);
            sender.send(7).unwrap();
            task
        });
        executor.run();
        assert_eq!(late.join().unwrap().now_or_never().unwrap().unwrap(), Ok(7));
    });
}

#[test]
fn tasks_take_turns_in_the_order_of_their_wakes() {
    let (executor, spawner) = Executor::new();
    let order = Arc::new(Mutex::new(String::new()));
    for letter in "abc".chars() {
        let order = order.clone();
        spawner.spawn(async move {
            for _ in 0..2 {
                order.lock().unwrap().push(letter);
                yield_now().await;
            }
        });
    }
    drop(spawner);
    executor.run();
    assert_eq!(*order.lock().unwrap(), "abcabc");
}

#[test]
fn two_executors_on_one_thread_are_fully_separate() {
    let ((first, _), (second, spawner)) = (Executor::new(), Executor::new());
    let (sender, receiver) = oneshot::channel();
    let waiting = spawner.spawn(receiver);
    second.block_on(yield_now());
    let spawned = first.block_on(async {
        sender.send(()).unwrap();
        let spawned = spawner.spawn(async {});
        yield_now().await;
        (spawned,)
    });
    drop(first);
    assert!(!waiting.is_finished() && !spawned.0.is_finished());
    second.block_on(yield_now());
    assert!(waiting.is_finished() && spawned.0.is_finished());
}

#[test]
fn it_runs_smol_timers_and_futures_channels() {
    watchdog(|| {
        let (executor, _) = Executor::new();
        let received = executor.block_on(async {
            let (mut sender, receiver) = channel::channel(1);
            spawn(async move {
                for number in 0..5 {
                    smol::Timer::after(Duration::from_millis(1)).await;
                    sender.send(number).await.unwrap();
                }
            });
            receiver.collect::<Vec<_>>().await
        });
        assert_eq!(received, [0, 1, 2, 3, 4]);
    });
}

#[test]
fn a_spawner_is_a_futures_spawn_until_its_executor_is_gone() {
    let (executor, spawner) = Executor::new();
    let output = spawner.spawn_with_handle(async { 7 }).unwrap();
    assert_eq!(executor.block_on(output), 7);
    drop(executor);
    assert!(spawner.status().unwrap_err().is_shutdown());
    assert!(
        block_on(spawner.spawn(async {}))
            .unwrap_err()
            .is_cancelled()
    );
}

#[test]
fn block_on_polls_once_for_each_wake() {
    watchdog(|| {
        let (sender, mut receiver) = oneshot::channel();
        let (mut sender, mut polls) = (Some(sender), 0);
        let output = block_on(poll_fn(|cx| {
            polls += 1;
            let poll = receiver.poll_unpin(cx);
            if let Some(sender) = sender.take() {
                thread::spawn(|| {
                    thread::sleep(Duration::from_millis(20));
                    sender.send(7)
                });
            }
            poll
        }));
        assert_eq!((output, polls), (Ok(7), 2));
    });
}

#[test]
fn a_panic_in_block_on_reaches_the_caller_and_the_executor_goes_on() {
    let (executor, spawner) = Executor::new();
    let task = spawner.spawn(yield_now());
    assert_eq!(
        panic_message(|| executor.block_on(async { panic!("root") })),
        "root"
    );
    executor.block_on(task).unwrap();
}

#[test]
fn a_second_thread_takes_over_when_the_first_leaves_block_on() {
    watchdog(|| {
        let (executor, spawner) = Executor::new();
        let (release, released) = oneshot::channel();
        let task = spawner.spawn(released.map(|_| thread::current().id()));
        let (seated, (joined, has_joined)) = (Barrier::new(2), oneshot::channel());
        thread::scope(|scope| {
            let second = scope.spawn(|| {
                seated.wait();
                executor.block_on(async { (joined.send(()), task.await.unwrap()).1 })
            });
            executor
                .block_on(async { (seated.wait(), has_joined.await) })
                .1
                .unwrap();
            release.send(()).unwrap();
            assert_eq!(second.thread().id(), second.join().unwrap());
        });
    });
}

#[test]
fn spawn_outside_an_executor_says_what_to_do() {
    assert!(panic_message(|| spawn(async {})).contains("call this from a task"));
}

#[test]
fn an_executor_can_be_dropped_by_a_thread_local() {
    thread_local!(static EXECUTOR: Executor = Executor::new().0);
    let spawn_there = || EXECUTOR.with(|executor| executor.handle().spawn(async {}));
    let task = thread::spawn(spawn_there).join().unwrap();
    assert!(block_on(task).unwrap_err().is_cancelled());
}
