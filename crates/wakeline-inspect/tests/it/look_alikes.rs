//! Waits that stand for longer than the threshold, and are no deadlock.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures::{StreamExt, stream};
use wakeline_combinators::{join, join_all, select};
use wakeline_core::wait::{self, Wait};
use wakeline_executor::{spawn, yield_now};
use wakeline_sync::{Mutex, OwnedSemaphorePermit, RwLock, Semaphore, mpsc, oneshot};
use wakeline_testkit::watchdog;
use wakeline_timer::{sleep, timeout};

use crate::{HOUR, MILLI, Program, settle};

async fn lock_twice() {
    let mutex = Mutex::new(());
    let _guards = (mutex.lock().await, mutex.lock().await);
}

async fn lock_twice_elsewhere() {
    lock_twice().await;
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
    program.spawn("probe", timeout(HOUR, lock_twice_elsewhere()));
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

#[cfg(unix)]
#[test]
fn borrowed_guards_of_static_locks_that_go_to_other_tasks() {
    is_silent(|program| {
        program.spawn("mutex", async {
            static MUTEX: Mutex<()> = Mutex::const_new(());
            loop {
                let guard = MUTEX.lock().await;
                spawn(async { (sleep(HOUR).await, guard) });
            }
        });
        program.spawn("lazy", async {
            static LOCK: std::sync::LazyLock<RwLock<u8>> =
                std::sync::LazyLock::new(RwLock::default);
            loop {
                let guard = LOCK.write().await;
                spawn(async { (sleep(HOUR).await, guard) });
            }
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

#[test]
fn permits_that_go_where_nothing_sees_them() {
    is_silent(|program| {
        let takers = |name, give: Box<dyn Fn(OwnedSemaphorePermit) + Send + Sync>| {
            let shared = Arc::new((Arc::new(Semaphore::new(2)), give));
            for shared in [shared.clone(), shared] {
                program.spawn(name, async move {
                    while let Ok(permit) = shared.0.clone().acquire_owned().await {
                        shared.1(permit);
                        yield_now().await;
                    }
                });
            }
        };
        let table = std::sync::Mutex::new(Vec::new());
        takers("table", Box::new(move |it| table.lock().unwrap().push(it)));
        let (foreign, queue) = futures::channel::mpsc::unbounded();
        takers(
            "foreign",
            Box::new(move |it| foreign.unbounded_send(it).unwrap()),
        );
        program.spawn("consumer", async { (sleep(HOUR).await, queue) });
    });
}

#[test]
fn a_receiver_that_has_gone_to_a_slow_thread() {
    is_silent(|program| {
        for takes_the_first in [false, true] {
            program.spawn("producer", async move {
                let (sender, mut receiver) = mpsc::channel(1);
                sender.send(()).await.unwrap();
                if takes_the_first {
                    receiver.recv().await;
                }
                let (_stop, stopped) = std::sync::mpsc::channel::<()>();
                std::thread::spawn(move || (stopped.recv(), receiver));
                while sender.send(()).await.is_ok() {}
            });
        }
    });
}

/// Waits as a read of a socket does.
fn read_u8() -> impl Future<Output = ()> {
    let mut stored = None;
    std::future::poll_fn(move |cx| {
        stored.replace(cx.waker().clone());
        wait::note(Wait::SOCKET_READ);
        Poll::Pending
    })
}

#[test]
fn children_that_lock_and_read_in_one_expression() {
    is_silent(|program| {
        program.spawn("task", async {
            let m = Mutex::new(());
            let all = futures::future::join_all;
            all([(); 3].map(|()| async { (m.lock().await, read_u8().await).1 })).await;
        });
    });
}

#[test]
fn a_select_whose_receive_is_disabled_for_a_while() {
    is_silent(|program| {
        program.spawn("task", async {
            let (sender, mut receiver) = mpsc::channel(1);
            let (mut received, mut pause) = (0, pin!(sleep(HOUR)));
            loop {
                select! {
                    _ = receiver.recv(), if received < 3 => received += 1,
                    _ = sender.send(()) => {}
                    () = &mut pause => received = 0,
                }
            }
        });
    });
}

#[test]
fn an_actor_that_leaves_its_replies_to_other_tasks() {
    is_silent(|program| {
        let [(to_a, mut a), (to_b, mut b)] = [(); 2].map(|()| mpsc::channel(8));
        let call = async |peer: &mpsc::Sender<oneshot::Sender<()>>| {
            let (reply, answer) = oneshot::channel();
            peer.send(reply).await.unwrap();
            let _ = answer.await;
        };
        program.spawn("a", async move {
            assert!(futures::poll!(pin!(a.recv())).is_pending());
            call(&to_b).await;
        });
        program.spawn("b", async move {
            let reply = b.recv().await;
            spawn(async { (sleep(HOUR).await, reply) });
            call(&to_a).await;
        });
    });
}
