//! The executor that runs on its caller's thread.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::Poll;

use wakeline_core::{TaskBuilder, context};

use crate::block_on::{PollRoot, Root, root_task, run_as_guest};
use crate::scheduler::seats::Seats;
use crate::scheduler::watchdog::Watchdog;
use crate::scheduler::worker::{Sitting, Worker};
use crate::scheduler::{Shared, run};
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
    watchdog: Watchdog,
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

    /// An executor with these settings. With a park or a warning hook it gets a watchdog thread.
    ///
    /// # Errors
    ///
    /// If that thread can't be started.
    pub fn with_config(config: &Config) -> io::Result<Self> {
        let mut executor = Self::unwatched(config);
        if config.park.is_some() || config.on_warning.is_some() {
            executor.watchdog = Watchdog::start(executor.shared())?;
        }
        Ok(executor)
    }

    fn unwatched(config: &Config) -> Self {
        let shared = Shared::new(vec![Worker::alone(config.seed)], Seats::new(None), config);
        Self {
            handle: Handle { shared },
            watchdog: Watchdog::default(),
        }
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.handle.shared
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
        let _current = self.handle.enter();
        if let Some(worker) = self.take_worker(waiter, &mut |_| Poll::Pending) {
            let _sitting = Sitting::new(shared, worker);
            run::serve(shared, || {
                shared.spawners.load(Acquire) == 0 && shared.pending.is_empty()
            });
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
        let (as_guest, as_runner) = (root_task(), root_task());
        let _current = self.handle.enter();
        Root::new(pin!(future)).run(|poll| {
            if let Some(worker) = self.take_worker(as_guest, poll) {
                let _sitting = Sitting::new(self.shared(), worker);
                let root = self.shared().clone().spawn(as_runner, async {});
                run::serve_root(self.shared(), &root, poll);
            }
        })
    }

    /// Takes the worker. While another thread has it, calls `meanwhile`, and gives up if that is
    /// ready first.
    fn take_worker(&self, task: TaskBuilder, meanwhile: PollRoot<'_>) -> Option<Worker> {
        let seats = &self.shared().seats;
        let mut taken = seats.take(None);
        if let Ok(None) = taken {
            run_as_guest(Some(self.shared()), task, &mut |cx| {
                taken = seats.take(Some(cx.waker()));
                if matches!(taken, Ok(None)) && meanwhile(cx).is_pending() {
                    return Poll::Pending;
                }
                seats.stop_waiting(cx.waker());
                Poll::Ready(())
            });
        }
        taken.unwrap_or_else(|reason| panic!("{reason}"))
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        let shared = &self.handle.shared;
        let _current = self.handle.enter();
        shared.close();
        // Nothing borrows the executor, so no thread sits at its worker.
        let worker = shared.seats.lock().vacant.pop();
        if let Some(worker) = worker {
            let _sitting = Sitting::new(shared, worker);
            run::wind_down(shared);
        }
        shared.idle.stop_watchdog();
        if context::may_block() {
            self.watchdog.join();
        }
        shared.observe(|observer| observer.on_shutdown());
    }
}
