//! Spare threads, and how load spreads over a pool.

use std::collections::HashSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;
use std::{hint, thread};

use wakeline_core::ThreadStarter;
use wakeline_executor::{Config, JoinSet, Pool, block_in_place, block_on, worker_index, yield_now};
use wakeline_testkit::{DropCount, eventually, watchdog};

use crate::order::compute;
use crate::pool::{pool, pool_with_threads};

const MILLI: Duration = Duration::from_millis(1);

fn pool_without_spares(workers: usize) -> Pool {
    let (workers, starter) = (workers.try_into().unwrap(), ThreadStarter::named("worker"));
    Pool::with_config(workers, starter, Config::new().spare_threads(false)).unwrap()
}

fn run_all<F: Future<Output = ()> + Send + 'static>(
    pool: &Pool,
    count: usize,
    task: impl Fn() -> F,
) {
    let tasks = Vec::from_iter((0..count).map(|_| pool.handle().spawn(task())));
    tasks.into_iter().for_each(|task| block_on(task).unwrap());
}

/// The most polls that were under way at once, of eight tasks that each make five slow ones.
fn most_at_once(pool: &Pool, before_poll: fn(), slow: fn()) -> usize {
    let counts = Arc::new((AtomicUsize::new(0), AtomicUsize::new(0)));
    let task = |counts: Arc<(AtomicUsize, AtomicUsize)>| async move {
        let (now, most) = &*counts;
        for _ in 0..5 {
            before_poll();
            yield_now().await;
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            slow();
            now.fetch_sub(1, SeqCst);
            yield_now().await;
        }
    };
    run_all(pool, 8, || task(counts.clone()));
    counts.1.load(SeqCst)
}

#[test]
fn workers_that_block_are_replaced_and_the_spares_then_leave() {
    watchdog(|| {
        let (pool, all_blocked) = (pool(2), Arc::new(Barrier::new(12)));
        let block = async |barrier: Arc<Barrier>| {
            barrier.wait();
            assert!(worker_index().unwrap() < 2);
        };
        run_all(&pool, 12, || block(all_blocked.clone()));
        let metrics = || pool.handle().metrics();
        assert!(metrics().hand_overs >= 10);
        eventually("the spares leave", || metrics().spare_threads == 0);
        assert_eq!(metrics().workers, 2);
    });
}

#[test]
fn workers_that_compute_are_replaced() {
    watchdog(|| {
        let (pool, arrived) = (pool(2), Arc::new(AtomicUsize::new(0)));
        let spin = async |arrived: Arc<AtomicUsize>| {
            arrived.fetch_add(1, SeqCst);
            while arrived.load(SeqCst) < 3 {
                hint::spin_loop();
            }
        };
        run_all(&pool, 3, || spin(arrived.clone()));
        assert!(pool.handle().metrics().hand_overs > 0);
    });
}

#[test]
fn tasks_that_keep_computing_for_long_all_get_turns_and_leave_room_for_others() {
    watchdog(|| {
        let (pool, drops) = (pool(2), DropCount::default());
        let turns = Arc::new([const { AtomicUsize::new(0) }; 8]);
        for index in 0..turns.len() {
            let (turns, guard) = (turns.clone(), drops.guard());
            pool.handle().spawn(async move {
                let _guard = guard;
                loop {
                    compute(2 * MILLI);
                    turns[index].fetch_add(1, SeqCst);
                    yield_now().await;
                }
            });
        }
        eventually("each has had ten turns", || {
            run_all(&pool, 1, || async {});
            turns.iter().all(|turns| turns.load(SeqCst) >= 10)
        });
        drop(pool);
        assert_eq!(drops.drops(), 8);
    });
}

#[test]
fn one_worker_never_polls_two_tasks_at_once() {
    watchdog(|| {
        let sleep = || thread::sleep(3 * MILLI);
        assert_eq!(most_at_once(&pool(1), || (), sleep), 1);
        // The spare that this brings must be gone before the regular worker goes on.
        let in_place = || block_in_place(|| thread::sleep(MILLI));
        assert_eq!(most_at_once(&pool(1), in_place, sleep), 1);
    });
}

#[test]
fn spare_threads_can_be_turned_off() {
    watchdog(|| {
        let pool = pool_without_spares(2);
        assert!(most_at_once(&pool, || (), || thread::sleep(3 * MILLI)) <= 2);
        assert_eq!(pool.handle().metrics().hand_overs, 0);
    });
}

#[test]
fn work_queues_if_the_system_refuses_a_spare() {
    watchdog(|| {
        for slow in [|| thread::sleep(3 * MILLI), || compute(2 * MILLI)] {
            assert!(most_at_once(&pool_with_threads(2, 3).unwrap(), || (), slow) <= 3);
        }
    });
}

#[test]
fn shutdown_waits_for_a_first_poll_on_a_spare() {
    watchdog(|| {
        let (pool, all_running) = (pool(2), Arc::new(Barrier::new(5)));
        let block = async |barrier: Arc<Barrier>| {
            barrier.wait();
            thread::sleep(20 * MILLI);
        };
        let tasks = Vec::from_iter((0..4).map(|_| pool.handle().spawn(block(all_running.clone()))));
        all_running.wait();
        drop(pool);
        assert!(tasks.iter().all(|task| task.is_finished()));
    });
}

#[test]
fn a_worker_that_never_runs_out_of_tasks_still_steals() {
    watchdog(|| {
        let (pool, both_busy) = (pool_without_spares(2), Arc::new(Barrier::new(2)));
        let (barrier, seen) = (both_busy.clone(), Arc::new(Mutex::new(HashSet::new())));
        pool.handle().spawn(async move {
            barrier.wait();
            loop {
                yield_now().await;
            }
        });
        let child = async |seen: Arc<Mutex<HashSet<_>>>| {
            while seen.lock().unwrap().len() < 2 {
                seen.lock().unwrap().insert(worker_index());
                yield_now().await;
            }
        };
        let batch = pool.handle().spawn(async move {
            both_busy.wait();
            let children = JoinSet::from_iter((0..100).map(|_| child(seen.clone())));
            children.join_all().await.len()
        });
        assert_eq!(block_on(batch).unwrap(), 100);
        assert!(pool.handle().metrics().steals > 0);
    });
}
