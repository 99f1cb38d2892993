//! Each kind of cycle, among tasks that also wait on something else, as a server's do.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use wakeline_combinators::select;
use wakeline_executor::{WarningKind, spawn, yield_now};
use wakeline_sync::{Barrier, Mutex, RwLock, Semaphore, mpsc, oneshot};
use wakeline_testkit::watchdog;
use wakeline_timer::{interval, sleep, timeout};

use crate::{HOUR, MILLI, Program};

/// Checks the first warning about what `plant` spawns, and returns its text.
fn expect(tasks: usize, marks: &'static [&str], plant: fn(&Program)) -> String {
    watchdog(move || {
        let program = Program::new(30 * MILLI);
        plant(&program);
        let warning = program.warnings.recv().unwrap();
        let text = warning.to_string();
        assert!(text.contains("deadlock"), "{text}");
        assert_eq!(warning.tasks().len(), tasks, "{text}");
        for mark in marks {
            let line = crate::line_of(include_str!("deadlocks.rs"), mark);
            assert!(text.contains(&format!("deadlocks.rs:{line})")), "{text}");
        }
        text
    })
}

/// Checks that what `plant` spawns is shown as a suspicion, and that the hook does not hear of it.
fn suspect(mark: &'static str, plant: fn(&Program)) {
    watchdog(move || {
        let program = Program::new(30 * MILLI);
        plant(&program);
        program.standing(WarningKind::PossibleDeadlock);
        let text = program.dump().to_string();
        let (suspicion, _) = text.split_once("\ntasks:").unwrap();
        let line = crate::line_of(include_str!("deadlocks.rs"), mark);
        assert!(suspicion.contains("suspicion: possible deadlock"), "{text}");
        assert!(
            suspicion.contains(&format!("deadlocks.rs:{line})")),
            "{text}"
        );
        crate::look_alikes::expect_silence(&program);
    });
}

/// Spawns `work(shared, 0)` and `work(shared, 1)`, each under a timeout.
fn both<S, F>(program: &Program, shared: S, work: impl Fn(Arc<(S, Barrier)>, usize) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let shared = Arc::new((shared, Barrier::new(2)));
    for side in 0..2 {
        program.spawn("side", timeout(HOUR, work(shared.clone(), side)));
    }
}

async fn cross(shared: Arc<([Mutex<()>; 2], Barrier)>, side: usize) {
    let _first = shared.0[side].lock().await;
    shared.1.wait().await;
    let _second = shared.0[1 - side].lock().await; // <mutex>
}

#[test]
fn two_mutexes() {
    let text = expect(2, &["mutex"], |it| both(it, Default::default(), cross));
    assert!(text.starts_with("probable deadlock"), "{text}");
    assert_eq!(text.matches("holds mutex").count(), 2, "{text}");
}

#[test]
fn a_certain_cycle_has_lines_too_and_is_reported_once() {
    watchdog(|| {
        let program = Program::new(MILLI);
        let shared = Arc::new((Default::default(), Barrier::new(2)));
        (0..2).for_each(|side| drop(program.spawn("side", cross(shared.clone(), side))));
        let warning = program.warnings.recv().unwrap();
        let line = crate::line_of(include_str!("deadlocks.rs"), "mutex");
        assert_eq!(warning.kind(), WarningKind::Cycle);
        assert!(warning.to_string().contains(&format!(".rs:{line})")));
        crate::look_alikes::expect_silence(&program);
    });
}

fn cross_owned(program: &Program, has_history: bool) {
    let locks = <[Arc<Mutex<()>>; 2]>::default();
    both(program, locks, move |shared, side| async move {
        if has_history {
            drop(shared.0[side].clone().lock_owned().await);
        }
        let _first = shared.0[side].clone().lock_owned().await;
        shared.1.wait().await;
        let _second = shared.0[1 - side].clone().lock_owned().await; // <owned>
    });
}

#[test]
fn owned_guards_that_have_always_stayed_with_their_takers() {
    expect(2, &["owned"], |program| cross_owned(program, true));
}

#[test]
fn owned_guards_with_no_history_are_a_suspicion() {
    suspect("owned", |program| cross_owned(program, false));
}

async fn lock_a_static_twice(mutex: &'static Mutex<()>) {
    let _first = mutex.lock().await;
    let _second = mutex.lock().await; // <static>
}

#[test]
fn a_static_lock_whose_guards_have_stayed_with_their_takers() {
    static MUTEX: Mutex<()> = Mutex::const_new(());
    expect(1, &["static"], |program| {
        program.spawn("task", async {
            drop(MUTEX.lock().await);
            lock_a_static_twice(&MUTEX).await;
        });
    });
}

#[cfg(unix)]
#[test]
fn a_static_lock_with_no_history_is_a_suspicion() {
    static MUTEX: Mutex<()> = Mutex::const_new(());
    suspect("static", |program| {
        program.spawn("task", lock_a_static_twice(&MUTEX));
    });
}

#[test]
fn a_writer_is_stuck_on_one_reader_of_several() {
    expect(2, &["write"], |program| {
        let locks = <[Arc<RwLock<()>>; 2]>::default();
        let bystander = locks[0].clone().try_read_owned();
        program.spawn("bystander", async { (bystander, sleep(HOUR).await) });
        both(program, locks, async |shared, side| {
            let _first = shared.0[side].read().await;
            shared.1.wait().await;
            let _second = shared.0[1 - side].write().await; // <write>
        });
    });
}

#[test]
fn a_second_read_behind_a_waiting_writer() {
    expect(1, &["read again"], |program| {
        both(program, RwLock::new(()), async |shared, side| {
            let first = (side == 0).then(|| shared.0.try_read());
            shared.1.wait().await;
            if first.is_none() {
                return drop(shared.0.write().await);
            }
            while shared.0.try_read().is_ok() {
                yield_now().await;
            }
            let _second = shared.0.read().await; // <read again>
        });
    });
}

#[test]
fn every_holder_of_a_semaphore_wants_another_permit() {
    let text = expect(2, &["permit"], |program| {
        both(program, Semaphore::new(2), async |shared, _| {
            drop(shared.0.acquire().await);
            let _first = shared.0.acquire().await;
            shared.1.wait().await;
            let _second = shared.0.acquire().await; // <permit>
        });
    });
    assert!(text.contains("holds permits of semaphore"), "{text}");
}

#[test]
fn a_join_of_a_task_that_needs_an_owned_guard() {
    expect(2, &["join", "child"], |program| {
        let parent = async {
            let mutex = Arc::new(Mutex::new(()));
            drop(mutex.clone().lock_owned().await);
            let _guard = mutex.clone().lock_owned().await;
            let child = spawn(async move {
                drop(mutex.lock().await); // <child>
            });
            child.await.unwrap(); // <join>
        };
        program.spawn("parent", timeout(HOUR, parent));
    });
}

async fn actor(mut inbox: mpsc::Receiver<u8>, peer: mpsc::Sender<u8>, listens_first: bool) {
    loop {
        if listens_first {
            inbox.recv().await;
        }
        for _ in 0..4 {
            peer.send(0).await.unwrap(); // <send>
        }
    }
}

#[test]
fn two_actors_with_full_channels() {
    let text = expect(2, &["send"], |program| {
        let ((to_a, a), (to_b, b)) = (mpsc::channel(1), mpsc::channel(1));
        to_a.try_send(0).unwrap();
        program.spawn("a", actor(a, to_b, true));
        program.spawn("b", actor(b, to_a, true));
    });
    assert!(text.contains("1 of 1 queued") && text.contains("holds the receiver of"));
}

#[test]
fn two_actors_that_have_never_received_are_a_suspicion() {
    suspect("send", |program| {
        program.spawn("parent", async {
            let ((to_a, a), (to_b, b)) = (mpsc::channel(1), mpsc::channel(1));
            let (a, b) = (spawn(actor(a, to_b, false)), spawn(actor(b, to_a, false)));
            let _ = (a.await, b.await);
        });
    });
}

#[test]
fn a_futurelock() {
    let text = expect(1, &["futurelock"], |program| {
        program.spawn("task", async {
            let mutex = Mutex::new(());
            let (held, mut shelved) = (mutex.try_lock(), pin!(mutex.lock()));
            select! { biased; _ = &mut shelved => {}, () = async {} => {} }
            drop(held);
            let _guard = mutex.lock().await; // <futurelock>
        });
    });
    assert!(text.contains("has not polled") && text.contains("futurelock"));
}

#[test]
fn a_grant_to_a_future_whose_task_has_ended() {
    expect(1, &["abandoned"], |program| {
        program.spawn("task", async {
            let mutex = Arc::new(Mutex::new(()));
            let (held, mut shelved) = (mutex.try_lock(), Box::pin(mutex.clone().lock_owned()));
            let _shelved = spawn(async { (futures::poll!(&mut shelved), shelved) }).await;
            drop(held);
            let _guard = mutex.lock().await; // <abandoned>
        });
    });
}

#[test]
fn tasks_that_are_polled_all_the_while() {
    expect(2, &["mutex"], |program| {
        both(program, Default::default(), async |shared, side| {
            let (mut work, mut ticks) = (pin!(cross(shared, side)), interval(5 * MILLI));
            loop {
                select! { () = &mut work => return, _ = ticks.tick() => {} }
            }
        });
    });
}

#[test]
fn children_of_another_librarys_collection() {
    expect(2, &["collection"], |program| {
        both(program, Default::default(), async |shared, side| {
            let mut children = FuturesUnordered::from_iter([cross(shared, side)]);
            children.next().await; // <collection>
        });
    });
}

/// Lends as deadpool does: it forgets a permit, and adds one when the object comes back.
struct Lent<'a>(&'a Semaphore);

async fn borrow(pool: &Semaphore) -> Lent<'_> {
    pool.acquire().await.unwrap().forget();
    Lent(pool)
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.0.add_permits(1);
    }
}

#[test]
fn nested_acquires_on_a_pool_that_forgets_its_permits() {
    let text = expect(2, &["nested"], |program| {
        both(program, Semaphore::new(2), async |shared, _| {
            drop(borrow(&shared.0).await);
            let _outer = borrow(&shared.0).await;
            shared.1.wait().await;
            let _inner = borrow(&shared.0).await; // <nested>
        });
    });
    assert!(text.contains("a pool's object"), "{text}");
}

/// Whether to call the peer before replying, and the means to reply.
type Request = (bool, oneshot::Sender<()>);

async fn call(peer: &mpsc::Sender<Request>, calls_back: bool) {
    let (reply, answer) = oneshot::channel();
    peer.send((calls_back, reply)).await.unwrap();
    let _ = answer.await; // <reply>
}

fn two_actors(program: &Program, has_history: bool) {
    let [(to_a, a), (to_b, b)] = [(); 2].map(|()| mpsc::channel::<Request>(8));
    for (mut inbox, peer) in [(a, to_b.clone()), (b, to_a.clone())] {
        program.spawn("actor", async move {
            while let Some((calls_back, reply)) = inbox.recv().await {
                if calls_back {
                    call(&peer, true).await;
                }
                let _ = reply.send(());
            }
        });
    }
    program.spawn("client", async move {
        // A reply counts only if its caller was waiting for it.
        for _ in 0..if has_history { 50 } else { 0 } {
            call(&to_b, false).await;
        }
        call(&to_a, true).await;
    });
}

#[test]
fn two_actors_that_call_each_other() {
    let text = expect(2, &["reply"], |program| two_actors(program, true));
    assert!(
        text.contains("for a reply, last received from by task"),
        "{text}"
    );
}

#[test]
fn actors_that_have_never_replied_are_a_suspicion() {
    suspect("reply", |program| two_actors(program, false));
}
