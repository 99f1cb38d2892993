//! Local tasks, yielding, the budget and task-local values.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::{Poll, ready};

use futures::FutureExt;
use futures::channel::oneshot;
use tokio::runtime::{LocalRuntime, Runtime};
use tokio::task::{LocalSet, coop, spawn_local, yield_now};
use wakeline_testkit::{DropCount, watchdog};

#[test]
fn a_local_set_runs_beside_a_pool_and_shows_in_its_dumps() {
    watchdog(|| {
        LocalSet::new().block_on(&Runtime::new().unwrap(), async {
            let (sender, receiver) = oneshot::channel();
            let local = spawn_local(async { Rc::new(receiver.await.unwrap()) });
            yield_now().await;
            let listed = |id| {
                let dump = wakeline_runtime::Handle::current().dump();
                dump.tasks().iter().any(|task| task.id == id)
            };
            let id = local.id();
            assert!(listed(id));
            tokio::spawn(async { sender.send(7) });
            assert_eq!(*local.await.unwrap(), 7);
            assert!(!listed(id));
        });
    });
}

#[test]
fn a_local_set_is_ready_once_its_tasks_and_theirs_have_ended() {
    watchdog(|| {
        let (set, count) = (LocalSet::new(), Rc::new(Cell::new(0)));
        for _ in 0..200 {
            let count = count.clone();
            set.spawn_local(async { drop(spawn_local(async move { count.set(count.get() + 1) })) });
        }
        futures::executor::block_on(set);
        assert_eq!(count.get(), 200);
    });
}

#[test]
fn dropping_a_local_set_drops_each_task_while_another_thread_wakes_them() {
    watchdog(|| {
        let (set, counter) = (LocalSet::new(), DropCount::default());
        let senders: Vec<_> = (0..500)
            .map(|_| {
                let ((sender, receiver), guard) = (oneshot::channel::<()>(), counter.guard());
                set.spawn_local(async { (receiver.await, pending::<()>().await, guard) });
                sender
            })
            .collect();
        futures::executor::block_on(set.run_until(set.spawn_local(async {}))).unwrap();
        let (entered, waker) = (set.enter(), std::thread::spawn(|| drop(senders)));
        drop(set);
        assert_eq!(counter.drops(), 500);
        let late = spawn_local(async {}).now_or_never().unwrap();
        assert!(late.unwrap_err().is_cancelled());
        drop(entered);
        waker.join().unwrap();
    });
}

#[test]
fn a_local_runtime_keeps_the_tasks_that_were_spawned_inside_a_set() {
    watchdog(|| {
        let runtime = LocalRuntime::new().unwrap();
        let set = LocalSet::new();
        let spawn = async { Some(spawn_local(async { Rc::new(1) })) };
        let task = runtime.block_on(set.run_until(spawn)).unwrap();
        assert_eq!(*runtime.block_on(task).unwrap(), 1);
    });
}

#[tokio::test(flavor = "local")]
async fn a_yield_comes_back_after_the_tasks_that_others_start() {
    let ran = Rc::new(Cell::new(false));
    let flag = ran.clone();
    spawn_local(async { drop(spawn_local(async move { flag.set(true) })) });
    yield_now().await;
    assert!(ran.get());
}

#[test]
fn a_yield_comes_back_while_another_task_never_rests() {
    watchdog(|| {
        let (runtime, counter) = (LocalRuntime::new().unwrap(), DropCount::default());
        runtime.spawn_local(poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        let guard = counter.guard();
        runtime.spawn_local(async move {
            let _guard = guard;
            loop {
                yield_now().await;
            }
        });
        runtime.block_on(yield_now());
        drop(runtime);
        assert_eq!(counter.drops(), 1);
    });
}

#[tokio::test]
async fn only_progress_spends_the_budget() {
    let attempt = |progress| {
        poll_fn(move |cx| {
            let leave = ready!(coop::poll_proceed(cx));
            if progress {
                leave.made_progress();
                leave.made_progress();
            }
            Poll::Ready(())
        })
    };
    assert!((0..1000).all(|_| attempt(false).now_or_never().is_some()));
    let spent = (0..1000).take_while(|_| attempt(true).now_or_never().is_some());
    assert_eq!(spent.count(), 128);
    assert!(!coop::has_budget_remaining());
    assert_eq!(coop::cooperative(async {}).now_or_never(), None);
    assert!(coop::unconstrained(attempt(true)).now_or_never().is_some());
}

tokio::task_local! {
    static REQUEST: u32;
}

#[tokio::test]
async fn a_task_local_value_lasts_for_its_scope() {
    let read = async {
        yield_now().await;
        REQUEST.get()
    };
    assert_eq!(REQUEST.scope(7, read).await, 7);
    assert!(REQUEST.try_get().is_err());
}

#[test]
fn a_task_that_yielded_goes_on_when_its_set_moves_to_another_executor() {
    watchdog(|| {
        let (runtime, set) = (LocalRuntime::new().unwrap(), LocalSet::new());
        let task = set.spawn_local(yield_now());
        runtime.block_on(set.run_until(wakeline_core::yield_now()));
        futures::executor::block_on(set.run_until(task)).unwrap();
    });
}

#[tokio::test]
async fn a_failed_unwrap_of_a_join_says_how_the_task_ended() {
    let (panics, aborted) = (
        tokio::spawn(async { panic!("why") }),
        tokio::spawn(async {}),
    );
    aborted.abort();
    let (first, second) = (panics.id(), aborted.id());
    assert_eq!(
        format!(
            "{:?} {:?}",
            panics.await.unwrap_err(),
            aborted.await.unwrap_err()
        ),
        format!(r#"JoinError::Panic(Id({first}), "why", ...) JoinError::Cancelled(Id({second}))"#)
    );
}

#[test]
#[cfg(unix)]
fn busy_local_tasks_delay_a_socket_by_a_turn_or_two() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .unwrap();
    let delay = LocalSet::new().block_on(&runtime, async {
        let polls = Rc::new(Cell::new(0));
        for polls in [polls.clone(), polls.clone()] {
            spawn_local(poll_fn(move |cx| {
                polls.set(polls.get() + 1);
                cx.waker().wake_by_ref();
                Poll::<()>::Pending
            }));
        }
        let (near, far) = tokio::net::UnixDatagram::pair().unwrap();
        far.send(b"").await.unwrap();
        near.recv(&mut []).await.unwrap();
        let mut delay = 0;
        for _ in 0..20 {
            assert!(near.try_recv(&mut []).is_err());
            far.send(b"").await.unwrap();
            let before = polls.get();
            near.readable().await.unwrap();
            near.try_recv(&mut []).unwrap();
            delay += polls.get() - before;
        }
        delay / 20
    });
    assert!(delay < 200, "{delay} polls");
}
