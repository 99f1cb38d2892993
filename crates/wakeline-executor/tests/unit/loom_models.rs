//! Models of the scheduler: its real loop, channel, map and sleep protocol, on loom's threads.
//!
//! Only the watchdog's own models have one, so that it can't hide a lost wake-up, which shows as a
//! deadlock.

use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Poll;
use std::time::Duration;

use loom::sync::mpsc;
use loom::thread;
use wakeline_core::{Idle, Park, ThreadSource};
use wakeline_testkit::DropCount;
use wakeline_testkit::models::{self, model};

use crate::primitives::{AtomicBool, Condvar, Mutex, lock, wait};
use crate::scheduler::SharedRef;
use crate::scheduler::crew::roster::Duty;
use crate::scheduler::enter::WorkerGuard;
use crate::scheduler::thread::serve;
use crate::scheduler::watchdog::Watchdog;
use crate::{Config, Executor, Handle, block_in_place, block_on};

/// Lends this many of loom's threads, once each.
struct Spares(std::sync::atomic::AtomicUsize);

impl ThreadSource for Spares {
    fn try_run(self: Arc<Self>, job: Box<dyn FnOnce() + Send>) -> bool {
        let taken = self
            .0
            .fetch_update(Acquire, Acquire, |left| left.checked_sub(1));
        taken.map(|_| models::spawn(job)).is_ok()
    }

    fn has_waiting_jobs(&self) -> bool {
        false
    }
}

/// A pool's workers, on loom's threads.
struct Workers {
    handle: Handle,
    threads: Vec<thread::JoinHandle<()>>,
}

impl Workers {
    /// Gives `running` of the `count` workers a thread.
    fn start(count: usize, running: usize, config: &Config) -> Self {
        let shared = SharedRef::with_pool(count, Arc::new(Spares(1.into())), None, config);
        // Made now, because loom can't see the list that would publish it later.
        shared.pool().lock().add_seats_up_to(&shared, count);
        let start = |index| {
            let shared = shared.clone();
            models::spawn(move || serve(&shared, index))
        };
        Self {
            threads: (0..running).map(start).collect(),
            handle: Handle::new(shared),
        }
    }

    /// Blocks this thread until some worker has run a new task. What follows is not explored.
    fn spawn_and_wait(&self) {
        let (done, finished) = mpsc::channel();
        self.handle.spawn(async move { done.send(()).unwrap() });
        finished.recv().unwrap();
        loom::skip_branch();
    }

    fn stop(self) {
        self.handle.shared.close();
        self.threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

#[derive(Default)]
struct TokenPark(Mutex<bool>, Condvar);

impl Park for TokenPark {
    fn park(&self, timeout: Option<Duration>) {
        if timeout.is_none() {
            let mut token = lock(&self.0);
            while !std::mem::take(&mut *token) {
                token = wait(&self.1, token, None);
            }
        }
    }

    fn unpark(&self) {
        *lock(&self.0) = true;
        self.1.notify_one();
    }
}

fn spawns_reach_a_sleepy_worker(config: &Config) {
    let workers = Workers::start(1, 1, config);
    workers.spawn_and_wait();
    workers.stop();
}

#[test]
fn a_spawn_wakes_a_worker_that_is_going_to_sleep() {
    model(2, || spawns_reach_a_sleepy_worker(&Config::new()));
}

#[test]
fn a_spawn_unparks_a_worker_that_is_going_to_park() {
    model(2, || {
        spawns_reach_a_sleepy_worker(Config::new().park(TokenPark::default()))
    });
}

#[test]
fn the_child_of_a_blocked_worker_is_stolen() {
    model(2, || {
        let workers = Workers::start(2, 1, &Config::new());
        let shared = &workers.handle.shared;
        let own = shared.pool().take_seat(shared, 1);
        let running = WorkerGuard::new(shared, own);
        workers.spawn_and_wait();
        assert_eq!(workers.handle.metrics().steals, 1);
        drop(running);
        workers.stop();
    });
}

#[test]
fn two_spawns_get_a_worker_each() {
    model(1, || {
        let workers = Workers::start(2, 2, &Config::new());
        loom::stop_exploring();
        thread::yield_now();
        loom::explore();
        let (release, released) = mpsc::channel();
        workers
            .handle
            .spawn(async move { released.recv().unwrap() });
        workers.spawn_and_wait();
        release.send(()).unwrap();
        workers.stop();
    });
}

/// Pending until another thread has set a flag and woken it.
fn woken_remotely() -> impl Future<Output = ()> + Send {
    let (flag, mut started) = (Arc::new(AtomicBool::new(false)), false);
    poll_fn(move |cx| {
        if !std::mem::replace(&mut started, true) {
            let (flag, waker) = (flag.clone(), cx.waker().clone());
            models::spawn(move || {
                flag.store(true, Release);
                waker.wake();
            });
        }
        if flag.load(Acquire) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
}

#[test]
fn run_returns_after_a_remote_wake_and_the_last_spawner() {
    model(2, || {
        let (executor, spawner) = Executor::new();
        let task = spawner.spawn(woken_remotely());
        models::spawn(|| drop(spawner));
        executor.run();
        assert!(task.is_finished());
    });
}

#[test]
fn a_remote_wake_reaches_block_on() {
    model(3, || block_on(woken_remotely()));
}

#[test]
fn a_spawn_that_races_shutdown_is_dropped_once() {
    model(2, || {
        let (workers, count) = (Workers::start(1, 1, &Config::new()), DropCount::default());
        let (handle, guard) = (workers.handle.clone(), count.guard());
        let spawner =
            models::spawn(move || handle.spawn(async move { (pending::<()>().await, guard) }));
        workers.stop();
        assert!(spawner.join().unwrap().is_finished());
        assert_eq!(count.drops(), 1);
    });
}

#[test]
fn shutdown_waits_for_a_task_that_a_remote_wake_has_claimed() {
    model(3, || {
        let (executor, spawner) = Executor::new();
        let task = spawner.spawn(async {
            woken_remotely().await;
            pending::<()>().await;
        });
        executor.block_on(wakeline_core::yield_now());
        drop(executor);
        assert!(task.is_finished());
    });
}

#[test]
fn an_abort_that_races_a_worker_leaves_nothing_in_the_map() {
    model(2, || {
        let workers = Workers::start(1, 1, &Config::new());
        let task = workers.handle.spawn(wakeline_core::yield_now());
        task.abort();
        let result = block_on(task);
        assert!(result.is_ok() || result.is_err_and(|error| error.is_cancelled()));
        let shared = workers.handle.shared.clone();
        workers.stop();
        assert!(shared.pending.is_empty());
    });
}

#[test]
fn a_worker_that_wakes_keeps_the_watchdog_from_staying_dormant() {
    model(2, || {
        let workers = Workers::start(1, 1, &Config::new());
        let shared = workers.handle.shared.clone();
        let mut watchdog = Watchdog::new(&shared);
        loom::stop_exploring();
        thread::yield_now();
        watchdog.tick();
        loom::explore();

        let (handle, (release, released)) = (workers.handle.clone(), mpsc::channel());
        let spawner = models::spawn(move || handle.spawn(async move { released.recv().unwrap() }));
        if watchdog.tick().is_none() {
            watchdog.wait(None);
        }
        loom::skip_branch();
        release.send(()).unwrap();
        spawner.join().unwrap();
        workers.stop();
    });
}

/// Tells when a worker is about to wait in it. The watchdog never calls `on_idle`.
struct AnnouncingPark(TokenPark, Mutex<Option<mpsc::Sender<()>>>);

impl Park for AnnouncingPark {
    fn park(&self, timeout: Option<Duration>) {
        self.0.park(timeout);
    }

    fn unpark(&self) {
        self.0.unpark();
    }

    fn on_idle(&self) -> Idle {
        if let Some(announce) = lock(&self.1).take() {
            announce.send(()).unwrap();
        }
        Idle::Wait
    }
}

#[test]
fn the_watchdog_leaves_the_poller_to_a_worker_that_goes_to_sleep() {
    model(2, || {
        let (announce, worker_has_poller) = mpsc::channel();
        let park = AnnouncingPark(TokenPark::default(), Mutex::new(Some(announce)));
        let workers = Workers::start(1, 1, Config::new().park(park));
        let shared = workers.handle.shared.clone();
        let watchdog = models::spawn(move || {
            let mut watchdog = Watchdog::new(&shared);
            watchdog.covers_poller = true;
            watchdog.wait(None);
        });
        worker_has_poller.recv().unwrap();
        loom::skip_branch();
        workers.stop();
        watchdog.join().unwrap();
    });
}

#[test]
fn a_spare_runs_tasks_while_the_only_worker_blocks_in_place() {
    model(1, || {
        let workers = Workers::start(1, 1, &Config::new());
        let (release, released) = mpsc::channel();
        workers
            .handle
            .spawn(async move { block_in_place(|| released.recv().unwrap()) });
        workers.spawn_and_wait();
        release.send(()).unwrap();
        workers.stop();
    });
}

#[test]
fn whoever_has_the_place_after_a_short_block_in_place_finds_the_next_task() {
    model(1, || {
        let workers = Workers::start(1, 1, &Config::new());
        workers.handle.spawn(async { block_in_place(|| ()) });
        workers.spawn_and_wait();
        workers.stop();
    });
}

#[test]
fn a_shutdown_that_races_a_hand_over_leaves_no_task_and_no_thread() {
    model(1, || {
        let (workers, count) = (Workers::start(1, 1, &Config::new()), DropCount::default());
        let (shared, guard) = (workers.handle.shared.clone(), (count.guard(), LastStep));
        workers.handle.spawn(async move {
            block_in_place(|| ());
            (pending::<()>().await, guard)
        });
        workers.stop();
        assert!(shared.pool().wait_until_vacant(None));
        assert_eq!(count.drops(), 1);
    });
}

/// The watchdog's verdict comes at any moment: the poll that it was about may have ended.
#[test]
fn a_worker_that_is_relieved_late_loses_no_task() {
    model(1, || {
        let workers = Workers::start(1, 1, Config::new().spare_threads(true));
        let shared = &workers.handle.shared;
        shared.pool().step_aside(shared, 0, Duty::Blocked);
        shared.unpark_all();
        workers.spawn_and_wait();
        workers.stop();
    });
}

#[test]
fn an_errand_that_races_shutdown_is_dropped_once() {
    model(1, || {
        let workers = Workers::start(1, 1, Config::new().spare_threads(true));
        let (shared, count) = (workers.handle.shared.clone(), DropCount::default());
        let guard = (count.guard(), LastStep);
        spawn_errand(&workers, async move { (pending::<()>().await, guard).0 });
        workers.stop();
        assert!(shared.pool().wait_until_vacant(None));
        assert_eq!(count.drops(), 1);
    });
}

#[test]
fn a_task_that_an_errand_spawns_reaches_a_worker() {
    model(1, || {
        let workers = Workers::start(1, 1, Config::new().spare_threads(true));
        let (done, finished) = mpsc::channel();
        spawn_errand(&workers, async move {
            crate::spawn(async move { done.send(()).unwrap() });
        });
        finished.recv().unwrap();
        loom::skip_branch();
        assert_eq!(workers.handle.metrics().hand_overs, 1);
        workers.stop();
    });
}

/// Spawns a task from a place that is under suspicion.
#[track_caller]
fn spawn_errand(workers: &Workers, task: impl Future<Output = ()> + Send + 'static) {
    workers
        .handle
        .shared
        .pool()
        .sites
        .blame(std::panic::Location::caller());
    workers.handle.spawn(task);
}

/// What follows its drop is not explored. Other models cover the rest of a shutdown.
struct LastStep;

impl Drop for LastStep {
    fn drop(&mut self) {
        loom::skip_branch();
    }
}
