//! Waits that stand for longer than the threshold, and are no deadlock.

use std::pin::pin;
use std::sync::Arc;

use futures::{StreamExt, stream};
use wakeline_combinators::{join, join_all, select};
use wakeline_executor::{spawn, yield_now};
use wakeline_sync::{Mutex, RwLock, Semaphore, mpsc};
use wakeline_testkit::watchdog;
use wakeline_timer::{sleep, timeout};

use crate::{HOUR, MILLI, Program, settle};

async fn lock_twice() {
    let mutex = Mutex::new(());
    let _guards = (mutex.lock().await, mutex.lock().await);
}

/// Plants two real deadlocks in turn. Whatever was there before has been judged by the second.
pub(crate) fn expect_silence(program: &Program) {
    let expect_probe = || {
        let warning = program.warnings.recv().unwrap();
        let name = warning.tasks()[0].name.as_deref();
        assert_eq!(name, Some("probe"), "{warning}");
    };
    program.spawn("probe", timeout(HOUR, lock_twice()));
    expect_probe();
    program.spawn("probe", timeout(HOUR, lock_twice()));
    expect_probe();
}

fn is_silent(plant: fn(&Program)) {
    watchdog(move || {
        let program = Program::new(10 * MILLI);
        plant(&program);
        settle(program.handle());
        expect_silence(&program);
    });
}

async fn slow_call(limit: &Semaphore) {
    let _permit = limit.acquire().await;
    sleep(HOUR).await;
}

#[test]
fn a_slow_holder() {
    is_silent(|program| {
        let all = Arc::new((Mutex::new(()), RwLock::new(()), Semaphore::new(2)));
        for _ in 0..3 {
            let [a, b, c] = [(); 3].map(|()| all.clone());
            program.spawn(
                "a",
                async move { drop((a.0.lock().await, sleep(HOUR).await)) },
            );
            program.spawn(
                "b",
                async move { drop((b.1.write().await, sleep(HOUR).await)) },
            );
            program.spawn("c", async move { slow_call(&c.2).await });
        }
    });
}

#[test]
fn one_holder_of_a_semaphore_can_still_release() {
    is_silent(|program| {
        let limit = Arc::new(Semaphore::new(2));
        let slow = limit.clone();
        program.spawn("slow", async move { slow_call(&slow).await });
        settle(program.handle());
        let greedy = async move { drop((limit.acquire().await, limit.acquire().await)) };
        program.spawn("greedy", greedy);
    });
}

#[test]
fn futures_of_one_task_that_share_a_limit() {
    is_silent(|program| {
        static LIMITS: [Semaphore; 5] = [const { Semaphore::const_new(1) }; 5];
        let calls = |limit| (0..3).map(move |_| slow_call(limit));
        let [a, b, c, d, e] = LIMITS.each_ref();
        program.spawn("join!", async { join!(slow_call(a), slow_call(a)) });
        program.spawn("select!", async {
            select! { () = slow_call(b) => {}, () = slow_call(b) => {} }
        });
        program.spawn("ours", join_all(calls(d)));
        program.spawn("theirs", futures::future::join_all(calls(e)));
        let calls = Vec::from_iter(calls(c));
        let mut buffered = stream::iter(calls).buffer_unordered(3);
        program.spawn("buffered", async move { buffered.next().await });
    });
}

#[test]
fn permits_that_go_to_other_tasks() {
    is_silent(|program| {
        program.spawn("spawner", async {
            let limit = Arc::new(Semaphore::new(2));
            while let Ok(permit) = limit.clone().acquire_owned().await {
                spawn(async { (sleep(HOUR).await, permit) });
            }
        });
        program.spawn("static", async {
            static LIMIT: Semaphore = Semaphore::const_new(20);
            while let Ok(permit) = LIMIT.acquire().await {
                spawn(async { (sleep(HOUR).await, permit) });
            }
        });
        program.spawn("sender", async {
            let (mutex, (sender, _queue)) = (Arc::new(Mutex::new(())), mpsc::unbounded_channel());
            while sender.send(mutex.clone().lock_owned().await).is_ok() {}
        });
    });
}

#[test]
fn a_semaphore_as_a_signal_or_a_rate_limit() {
    is_silent(|program| {
        program.spawn("task", async {
            let tokens = Semaphore::new(3);
            while let Ok(token) = tokens.acquire().await {
                token.forget();
            }
        });
    });
}

#[test]
fn back_pressure_from_a_slow_consumer() {
    is_silent(|program| {
        let ((to_relay, mut relay), (to_sink, mut sink)) = (mpsc::channel(1), mpsc::channel(1));
        program.spawn("relay", async move {
            while relay.recv().await.is_some() && to_sink.send(()).await.is_ok() {}
        });
        program.spawn("both ends", async move {
            let source = async { while to_relay.send(()).await.is_ok() {} };
            let sink = async { (sink.recv().await, sleep(HOUR).await) };
            select! { () = source => {}, _ = sink => {} }
        });
    });
}

#[test]
fn a_queued_future_that_is_not_awaited() {
    is_silent(|program| {
        program.spawn("task", async {
            let mutex = Mutex::new(());
            let (_held, mut shelved) = (mutex.lock().await, pin!(mutex.lock()));
            assert!(futures::poll!(&mut shelved).is_pending());
            yield_now().await;
            sleep(HOUR).await;
        });
    });
}

#[test]
fn contention_that_makes_progress() {
    watchdog(|| {
        let program = Program::new(10 * MILLI);
        let all = Arc::new((Mutex::new(()), RwLock::new(()), Semaphore::new(2)));
        for _ in 0..8 {
            let all = all.clone();
            program.spawn("busy", async move {
                loop {
                    let _held = (
                        all.2.acquire().await,
                        all.1.read().await,
                        all.0.lock().await,
                    );
                    sleep(MILLI).await;
                }
            });
        }
        expect_silence(&program);
    });
}

#[test]
fn a_grant_that_was_taken_up_with_no_budget_left() {
    is_silent(|program| {
        let lock = Arc::new(RwLock::new(()));
        let early = lock.clone();
        let starved = program.spawn("starved", async move {
            let (held, mut write) = (early.try_read(), pin!(early.write()));
            assert!(futures::poll!(&mut write).is_pending());
            drop(held);
            let plenty = Semaphore::new(1);
            while futures::poll!(pin!(plenty.acquire())).is_ready() {}
            drop(write.await);
        });
        wakeline_executor::block_on(starved).unwrap();
        let reader = lock.clone().try_read_owned().unwrap();
        program.spawn("slow reader", async { (sleep(HOUR).await, reader) });
        program.spawn("writer", async move { drop(lock.write().await) });
    });
}
