//! The executor that runs on its caller's thread.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::atomic::Ordering::Acquire;
use std::task::Poll;

use wakeline_core::{JoinHandle, TaskBuilder, context};
use wakeline_diagnostics::Monitor;

use crate::block_on::{drive, root_task, run_root};
use crate::scheduler::enter::WorkerGuard;
use crate::scheduler::run::{PollRoot, Until, active, run, run_ready};
use crate::scheduler::vacancy::SoleWorker;
use crate::scheduler::watchdog::WatchdogThread;
use crate::scheduler::{ActiveWorker, SharedRef, Threads, Worker, shutdown};
use crate::{Config, Handle, Spawner};

/// Runs tasks on the thread that calls [`run`](Self::run) or [`block_on`](Self::block_on).
///
/// It is `Send` and `Sync`, until its first task that is not `Send` ties it to that task's thread.
/// After that, running it elsewhere panics, and dropping it elsewhere leaks those tasks' futures.
///
/// Dropping it cancels the tasks that are left.
#[derive(Debug)]
pub struct Executor {
    handle: Handle,
    watchdog: WatchdogThread,
}

impl UnwindSafe for Executor {}
impl RefUnwindSafe for Executor {}

impl Executor {
    /// An executor, and the means to give it tasks. It starts no thread.
    pub fn new() -> (Self, Spawner) {
        let executor = Self::unwatched(&Config::new());
        let spawner = executor.spawner();
        (executor, spawner)
    }

    /// An executor with these settings. With a warning hook it gets a monitor thread. With a park it
    /// gets a watchdog thread, once something other than its own tasks waits there.
    ///
    /// # Errors
    ///
    /// If such a thread can't be started.
    pub fn with_config(config: &Config) -> io::Result<Self> {
        let mut executor = Self::unwatched(config);
        if let Some(park) = &config.park {
            executor.watchdog = WatchdogThread::start_when_needed(executor.shared(), &**park)?;
        }
        Monitor::start(executor.handle.clone())?;
        Ok(executor)
    }

    /// An executor with these settings and no thread. It raises no warning, and its park is
    /// turned only while it runs and between its polls.
    pub fn unwatched(config: &Config) -> Self {
        Self {
            handle: Handle::new(SharedRef::with_sole_worker(config)),
            watchdog: WatchdogThread::default(),
        }
    }

    fn shared(&self) -> &SharedRef {
        &self.handle.shared
    }

    fn worker(&self) -> &SoleWorker<Worker> {
        match &self.shared().threads {
            Threads::Caller(worker) => worker,
            Threads::Pool(..) => unreachable!("an executor runs on its caller's thread"),
        }
    }

    /// A handle, which unlike a [`Spawner`] does not keep [`run`](Self::run) from returning.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Another [`Spawner`].
    pub fn spawner(&self) -> Spawner {
        Spawner::new(self.handle.clone())
    }

    /// Runs tasks until none is left, and no [`Spawner`] either.
    ///
    /// # Panics
    ///
    /// Inside one of our tasks, or if the executor is tied to another thread.
    #[track_caller]
    pub fn run(&self) {
        let shared = self.shared();
        let waiter = root_task();
        let _current = self.handle.enter_unless_current();
        if let Some(worker) = self.take_worker(waiter, &mut |_| Poll::Pending) {
            let _worker = WorkerGuard::new(shared, worker);
            active(|active| active.worker.order.look_now());
            let done = || shared.spawners.load(Acquire) == 0 && shared.pending.is_empty();
            run(shared, Until::Idle(&done));
        }
    }

    /// Runs `future`, and the executor's tasks with it, until `future` is ready. Tasks that are
    /// left go on at the next call.
    ///
    /// Several threads may call this at once. One runs the tasks, and another takes over from it.
    ///
    /// # Panics
    ///
    /// Inside one of our tasks, or if the executor is tied to another thread.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let (while_waiting, on_worker) = (root_task(), root_task());
        let _current = self.handle.enter_unless_current();
        drive(pin!(future), |poll| {
            if let Some(worker) = self.take_worker(while_waiting, poll) {
                let _worker = WorkerGuard::new(self.shared(), worker);
                let root = AbortOnDrop(self.shared().clone().spawn(on_worker, async {}));
                // Tasks that were spawned before this call queue up behind the root, not ahead of it.
                active(ActiveWorker::receive_all);
                run(self.shared(), Until::Finished(&root.0, poll));
            }
        })
    }

    /// Polls tasks until none is ready, at most `limit` times, and returns how often. Never parks.
    ///
    /// # Panics
    ///
    /// If the executor is tied to another thread.
    pub fn run_ready(&self, limit: usize) -> usize {
        let worker = self.worker().take(None);
        let worker = worker.unwrap_or_else(|reason| panic!("{reason}"));
        worker.map_or(0, |worker| {
            let _worker = WorkerGuard::new(self.shared(), worker);
            active(|active| active.worker.order.look_now());
            run_ready(self.shared(), limit)
        })
    }

    /// Takes the worker. While another thread has it, calls `meanwhile`, and gives up if that is
    /// ready first.
    fn take_worker(&self, task: TaskBuilder, meanwhile: PollRoot<'_>) -> Option<Worker> {
        let worker = self.worker();
        let mut taken = worker.take(None);
        if let Ok(None) = taken {
            run_root(Some(self.shared()), task, &mut |cx| {
                taken = worker.take(Some(cx.waker()));
                if matches!(taken, Ok(None)) && meanwhile(cx).is_pending() {
                    return Poll::Pending;
                }
                worker.stop_waiting(cx.waker());
                Poll::Ready(())
            });
        }
        taken.unwrap_or_else(|reason| panic!("{reason}"))
    }
}

/// A seeded executor that stalls unwinds, and drops the caller's future. That is no lost wake-up.
struct AbortOnDrop(JoinHandle<()>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        let shared = &self.handle.shared;
        let _current = self.handle.enter_unless_current();
        shared.close();
        // Nothing borrows the executor, so no thread has its worker.
        if let Some(worker) = self.worker().take_anywhere() {
            let _worker = WorkerGuard::new(shared, worker);
            shutdown::cancel_all(shared);
        }
        shared.stop_watchdog();
        if context::may_block() {
            self.watchdog.join();
        }
        shared.monitor.stop(true);
        shared.observers.tell(|observer| observer.on_shutdown());
    }
}
