//! Each warning, and the near misses that must not raise it.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::thread;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use wakeline::runtime::{Builder, Runtime, Warning, WarningKind};
use wakeline::sync::{Barrier, Mutex, mpsc, oneshot};
use wakeline::task::{spawn_blocking, yield_now};
use wakeline::time::{sleep, timeout};
use wakeline::{future, select, spawn};

use crate::dumps::named;
use crate::{HOUR, MILLI};

/// The thresholds are out of reach, since a loaded machine can stretch any poll or wait.
fn watched(builder: &mut Builder) -> (Runtime, mpsc::UnboundedReceiver<Warning>) {
    let (sender, warnings) = mpsc::unbounded_channel();
    #[cfg(feature = "inspect")]
    builder.deadlock_threshold(HOUR);
    builder
        .long_poll_threshold(HOUR)
        .on_warning(move |warning| drop(sender.send(warning.clone())));
    (builder.build().unwrap(), warnings)
}

fn names(warning: &Warning) -> Vec<&str> {
    let mut names: Vec<_> = warning
        .tasks()
        .iter()
        .map(|task| task.name.as_deref().unwrap_or(""))
        .collect();
    names.sort_unstable();
    names
}

async fn lock_twice() {
    let mutex = Mutex::new(());
    let _guards = (mutex.lock().await, mutex.lock().await);
}

/// Proves that a whole search for cycles has seen the tasks so far, and has said nothing of them.
async fn expect_silence(warnings: &mut mpsc::UnboundedReceiver<Warning>) {
    for probe in ["one probe", "another probe"] {
        sleep(5 * MILLI).await;
        // At two places, since each cause is told of once.
        #[allow(clippy::if_same_then_else)]
        if probe == "one probe" {
            named(probe, async { lock_twice().await });
        } else {
            named(probe, async { lock_twice().await });
        }
        let warning = warnings.recv().await.unwrap();
        assert_eq!(names(&warning), [probe], "{warning}");
    }
}

on_both_flavours! {
    fn a_long_poll_is_reported_once_while_it_is_still_running(builder) {
        let (sender, warnings) = std::sync::mpsc::channel();
        builder.long_poll_threshold(20 * MILLI).on_warning(move |warning| {
            if names(warning) == ["blocker"] {
                sender.send(warning.clone()).unwrap();
            }
        });
        let blocker = async move {
            let mut heard = Vec::new();
            // The same line blocks twice: until it is reported, and then for three thresholds.
            for patience in [HOUR, 60 * MILLI] {
                heard.extend(warnings.recv_timeout(patience));
                yield_now().await;
            }
            (heard.remove(0), heard.is_empty())
        };
        let task = async { (named("blocker", blocker).await, line!()) };
        let (result, line) = builder.build().unwrap().block_on(task);
        let (warning, only_one) = result.unwrap();
        let text = warning.to_string();
        assert!(only_one && warning.kind() == WarningKind::LongPoll);
        assert!(text.contains(&format!("{}:{line}", file!())) && text.contains("spawn_blocking"), "{text}");
    }

    fn long_waits_and_blocking_jobs_are_not_long_polls(builder) {
        let (sender, warnings) = std::sync::mpsc::channel();
        builder.long_poll_threshold(400 * MILLI).on_warning(move |warning| drop(sender.send(warning.clone())));
        builder.build().unwrap().block_on(async {
            let busy = spawn(async {
                loop {
                    yield_now().await;
                    thread::sleep(MILLI);
                }
            });
            spawn(spawn_blocking(|| thread::sleep(600 * MILLI))).await.unwrap().unwrap();
            busy.abort();
        });
        assert!(warnings.try_recv().is_err());
    }

    fn a_lost_waker_is_reported_once_for_its_cause_and_the_task_is_not_cancelled(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            let forgetful = |number| named(&format!("forgetful {number}"), poll_fn(|_| Poll::<()>::Pending));
            let tasks = [1, 2, 3].map(forgetful);
            let warning = warnings.recv().await.unwrap();
            assert_eq!(warning.kind(), WarningKind::LostWake);
            assert!(warning.to_string().contains("\"forgetful ") && warning.to_string().contains("cx.waker()"));
            expect_silence(&mut warnings).await;
            assert!(tasks.iter().all(|task| !task.is_finished()));
        });
    }

    fn a_waker_that_is_dropped_later_is_reported_then(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            let (sender, mut wakers) = mpsc::unbounded_channel();
            named("abandoned", poll_fn(move |cx| sender.send(cx.waker().clone()).map_or(Poll::Ready(()), |()| Poll::Pending)));
            let waker = wakers.recv().await;
            expect_silence(&mut warnings).await;
            drop(waker);
            assert_eq!(names(&warnings.recv().await.unwrap()), ["abandoned"]);
        });
    }

    fn waiting_forever_on_purpose_is_not_a_lost_waker(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            spawn(future::pending::<()>());
            spawn(sleep(std::time::Duration::MAX));
            spawn(future::join_all([(); 20].map(|()| future::pending::<()>())));
            spawn(future::join_all([future::pending::<()>()]));
            expect_silence(&mut warnings).await;
        });
        drop(runtime);
        assert!(warnings.try_recv().is_err(), "a shutdown loses no waker either");
    }

    fn two_locks_taken_in_opposite_orders_are_a_cycle(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            let shared = Arc::new(([Mutex::new(()), Mutex::new(())], Barrier::new(2)));
            let tasks = [("left", 0), ("right", 1)].map(|(name, first)| {
                let shared = shared.clone();
                named(name, async move {
                    let (locks, both_hold_one) = &*shared;
                    let _held = (locks[first].lock().await, both_hold_one.wait().await, locks[1 - first].lock().await);
                })
            });
            let held_by = format!("waiting on mutex (held by task {})", tasks[0].id());
            named("bystander", future::join_all(tasks));
            let warning = warnings.recv().await.unwrap();
            assert_eq!((warning.kind(), names(&warning)), (WarningKind::Cycle, vec!["left", "right"]));
            assert!(warning.to_string().contains(&held_by), "{warning}");
            expect_silence(&mut warnings).await;
        });
    }

    fn awaiting_a_task_that_needs_a_held_lock_is_a_cycle(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            named("parent", async {
                let mutex = Arc::new(Mutex::new(()));
                let (_guard, needed) = (mutex.lock().await, mutex.clone());
                named("child", async move { drop(needed.lock().await) }).await
            });
            assert_eq!(names(&warnings.recv().await.unwrap()), ["child", "parent"]);
        });
    }

    fn the_future_of_block_on_can_be_in_a_cycle(builder) {
        let (sender, warned) = std::sync::mpsc::channel();
        builder.on_warning(move |warning| drop(sender.send(warning.clone())));
        let runtime = builder.long_poll_threshold(HOUR).build().unwrap();
        let mutex = Arc::new(Mutex::new(()));
        runtime.block_on(async {
            sleep(50 * MILLI).await;
            let (_guard, needed) = (mutex.lock().await, mutex.clone());
            let child = spawn(async move { drop(needed.lock().await) });
            let abort = child.abort_handle();
            let rescuer = thread::spawn(move || (warned.recv().unwrap(), abort.abort()).0);
            child.await.unwrap_err();
            assert!(rescuer.join().unwrap().to_string().contains("(block_on at"));
        });
    }

    fn waits_that_something_else_can_end_are_not_cycles(builder) {
        let (runtime, mut warnings) = watched(builder);
        runtime.block_on(async {
            named("timeout", timeout(HOUR, lock_twice()));
            let (_sender, foreign) = futures::channel::oneshot::channel::<()>();
            named("foreign branch", async { select! { () = lock_twice() => {}, _ = foreign => {} } });
            named("siblings", async {
                let mutex = Mutex::new(());
                let hold = async || drop((mutex.lock().await, std::future::pending::<()>().await));
                FuturesUnordered::from_iter([hold(), hold()]).next().await
            });
            named("owned guard sent away", async {
                let (mutex, (sender, _keeper)) = (Arc::new(Mutex::new(())), oneshot::channel());
                sender.send(mutex.clone().lock_owned().await).unwrap();
                drop(mutex.lock().await);
            });
            let (_sender, mut foreign) = futures::channel::oneshot::channel::<()>();
            named("polled twice", async move {
                let mutex = Mutex::new(());
                let (_guard, mut again) = (mutex.lock().await, std::pin::pin!(mutex.lock()));
                poll_fn(|cx| {
                    assert!((0..2).all(|_| again.as_mut().poll(cx).is_pending()));
                    std::pin::Pin::new(&mut foreign).poll(cx)
                })
                .await
            });
            named("chain", spawn(spawn(sleep(HOUR))));
            expect_silence(&mut warnings).await;
        });
    }
}
