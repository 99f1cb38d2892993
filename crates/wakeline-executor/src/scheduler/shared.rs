//! What an executor's workers, handles and tasks all point to, and how a task is queued.

use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;
use wakeline_core::context::scope;
use wakeline_core::{JoinHandle, Schedule, Step, Task, TaskBuilder, TaskKind, context};
use wakeline_diagnostics::Monitor;
use wakeline_util::Slab;
use wakeline_util::thread_pool::ThreadPool;

use super::activity::Activity;
use super::channel::Channel;
use super::counters::{Count, Counters};
use super::idle::IdleWorkers;
use super::lone_wakes::{LoneWakes, SPAWNS_THAT_ALWAYS_WAKE};
use super::observers::Observers;
use super::pending::PendingMap;
use super::poller::PollerLock;
use super::vacancy::{SoleWorker, VacantWorkers, WrongThread};
use super::worker::Remote;
use crate::Config;
use crate::primitives::{self, AtomicBool, AtomicUsize, Mutex};

/// A task that is ready to be polled.
pub(crate) type Runnable = wakeline_core::Runnable<Scheduler>;
pub(crate) type Worker = super::worker::Worker<Scheduler>;

/// Each task holds one, and the queues and the map hold tasks. Shutdown breaks that cycle.
pub(crate) struct Scheduler(SharedRef);

/// A counted reference to [`Shared`], through a count of its own.
///
/// Every spawn clones one, and every task that is freed drops one. Each thread that enters the
/// executor gets a [`fork`](Self::fork), so those writes stay in that thread's cache.
#[derive(Clone)]
pub(crate) struct SharedRef(primitives::Arc<CachePadded<primitives::Arc<Shared>>>);

impl SharedRef {
    fn of(shared: primitives::Arc<Shared>) -> Self {
        Self(primitives::Arc::new(CachePadded::new(shared)))
    }

    pub(crate) fn fork(&self) -> Self {
        Self::of((**self.0).clone())
    }
}

impl Deref for SharedRef {
    type Target = Shared;

    #[inline]
    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub(crate) struct Shared {
    pub(super) channel: CachePadded<Channel<Scheduler>>,
    pub(super) idle: CachePadded<IdleWorkers>,
    /// The lock around the `Park` in which a worker waits for I/O and timers.
    pub(super) poller: CachePadded<PollerLock>,
    pub(super) activity: CachePadded<Activity>,
    pub(super) lone_wakes: LoneWakes,
    pub(crate) pending: PendingMap,
    pub(crate) workers: Box<[Arc<Remote<Scheduler>>]>,
    pub(crate) threads: Threads,
    /// The tasks that are polled outside the workers, such as the future of a `block_on`.
    pub(super) external: Mutex<Slab<Task>>,
    /// For what happens on threads that run no worker.
    pub(super) outside: CachePadded<Counters>,
    pub(crate) observers: Observers,
    pub(crate) monitor: Monitor,
    pub(crate) spawners: AtomicUsize,
    closing: AtomicBool,
}

/// Where the workers' threads come from.
pub(crate) enum Threads {
    Caller(SoleWorker<Worker>),
    Pool(Arc<ThreadPool>, Mutex<VacantWorkers<Worker>>),
}

/// A worker, in the context of the thread that runs it.
pub(crate) struct ActiveWorker {
    pub(crate) shared: SharedRef,
    pub(crate) worker: Worker,
}

/// Empty once `block_in_place` has given the worker away.
pub(super) struct WorkerSlot(pub(super) Option<ActiveWorker>);

wakeline_core::current!(WorkerSlot in Worker);

/// Lends `access` this thread's worker, if it runs one. `access` runs no user code.
#[inline(always)]
pub(crate) fn with_worker<R>(access: impl FnOnce(Option<&mut ActiveWorker>) -> R) -> R {
    scope::with_mut(
        #[inline(always)]
        |slot: Option<&mut WorkerSlot>| access(slot.and_then(|slot| slot.0.as_mut())),
    )
}

impl Schedule for Scheduler {
    const PRIVATE_KEY: bool = true;

    fn schedule(task: Runnable) {
        let (observers, woken) = (&task.scheduler().0.observers, task.task());
        observers.tell(move |observer| observer.on_wake(woken, context::task_id()));
        enqueue(task, Some(Count::Woken));
    }

    fn on_stranded(&self, task: &Task) {
        self.0.on_stranded(task);
    }
}

/// Queues a task on this thread's worker if that is its executor's, and else on the channel.
///
/// A wake and a spawn each get a copy, which saves a pool 6% of a round trip through two channels.
#[inline(always)]
fn enqueue(task: Runnable, count: Option<Count>) {
    let unqueued = with_worker(
        #[inline(always)]
        move |active| match active {
            Some(active) if ptr::eq(&*active.shared, &*task.scheduler().0) => {
                active.push(task, count);
                None
            }
            _ => Some(task),
        },
    );
    if let Some(task) = unqueued {
        enqueue_remotely(task, count);
    }
}

#[inline(never)]
fn enqueue_remotely(task: Runnable, count: Option<Count>) {
    task.queue_with(|task, Scheduler(shared)| shared.send(task, count));
}

impl ActiveWorker {
    #[inline(always)]
    fn push(&mut self, task: Runnable, count: Option<Count>) {
        let worker = &mut self.worker;
        count.inspect(|&count| worker.remote.counters.add(count, 1));
        worker.queue.push(task);
        // A searcher wakes a sleeper, if need be, when it stops searching.
        if worker.is_in_pool() && !worker.searching {
            self.offer_to_sleepers(count == Some(Count::Woken));
        }
    }

    /// Wakes a sleeper for the task that was just pushed, unless this worker is likely to get to
    /// it first. If that turns out wrong, the watchdog moves the task.
    #[inline(always)]
    fn offer_to_sleepers(&mut self, is_wake: bool) {
        let Self { shared, worker } = self;
        let mut may_wait = worker.queue.len() == 1;
        // With no fence this can miss a worker that is just going to sleep, which the watchdog makes
        // up for. Only a spawn into an empty queue pays for one.
        if (is_wake || !may_wait) && !shared.idle.has_sleepers() {
            return;
        }
        if may_wait && !is_wake {
            worker.lone_spawns = worker.lone_spawns.saturating_add(1);
            may_wait = worker.lone_spawns > SPAWNS_THAT_ALWAYS_WAKE;
        }
        let slow = shared.lone_wakes.are_slow();
        if !may_wait || slow {
            shared.notify();
        }
        if may_wait {
            worker.wake_timer.start(slow);
        }
    }
}

impl SharedRef {
    /// An `Executor`'s.
    pub(crate) fn with_sole_worker(config: &Config) -> Self {
        let worker = Worker::sole(config.seed, config.intervals);
        let remotes = [worker.remote.clone()].into();
        Self::new(remotes, Threads::Caller(SoleWorker::new(worker)), config)
    }

    /// A `Pool`'s, with every worker vacant.
    pub(crate) fn with_pool(count: usize, pool: Arc<ThreadPool>, config: &Config) -> Self {
        let worker = |index| Worker::in_pool(index, config.intervals);
        let workers: Vec<_> = (0..count).map(worker).collect();
        let remotes = workers.iter().map(|worker| worker.remote.clone()).collect();
        let vacant = VacantWorkers {
            workers,
            requested: 0,
            live: count,
        };
        Self::new(remotes, Threads::Pool(pool, Mutex::new(vacant)), config)
    }

    fn new(workers: Box<[Arc<Remote<Scheduler>>]>, threads: Threads, config: &Config) -> Self {
        Self::of(primitives::Arc::new(Shared {
            channel: CachePadded::new(Channel::new()),
            idle: CachePadded::default(),
            poller: CachePadded::new(PollerLock::new(config.park.clone())),
            activity: CachePadded::default(),
            lone_wakes: LoneWakes::default(),
            pending: PendingMap::new(workers.len()),
            workers,
            threads,
            external: Mutex::default(),
            outside: CachePadded::default(),
            observers: Observers::new(config.observers.clone()),
            monitor: Monitor::new(&config.diagnosis),
            spawners: AtomicUsize::new(0),
            closing: AtomicBool::new(false),
        }))
    }

    #[inline]
    pub(crate) fn spawn<F>(self, task: TaskBuilder, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (runnable, handle) = task.build(future, Scheduler(self));
        Self::admit(runnable);
        handle
    }

    /// Ties the executor to this thread, and spawns a future that has to stay there.
    pub(crate) fn spawn_local<F: Future + 'static>(
        self,
        task: TaskBuilder,
        future: F,
    ) -> Result<JoinHandle<F::Output>, WrongThread> {
        match &self.threads {
            Threads::Caller(worker) => worker.tie()?,
            Threads::Pool(..) => return Err(WrongThread::Pool),
        }
        let (runnable, handle) = task.build_local(future, Scheduler(self));
        Self::admit(runnable);
        Ok(handle)
    }

    fn admit(runnable: Runnable) {
        let (shared, task) = (&runnable.scheduler().0, runnable.task());
        shared.observers.tell(|observer| observer.on_spawn(task));
        // A worker publishes only the id of the task that it polls. The map supplies the rest.
        let is_block_on = task.kind() == TaskKind::BlockOn;
        if is_block_on || task.name().is_some() {
            shared.keep(task.id().as_u64() as usize % shared.workers.len(), task);
        }
        enqueue(runnable, (!is_block_on).then_some(Count::Spawned));
    }
}

impl Shared {
    pub(super) fn send(&self, task: Runnable, count: Option<Count>) {
        match self.channel.send(task, count) {
            Ok(()) => self.notify(),
            Err(task) => {
                self.cancel(task);
                // A worker that is shutting down may have been waiting for it to leave the map.
                self.unpark_all();
            }
        }
    }

    /// Sees to it that some worker will find the task that the caller has just queued.
    #[inline]
    pub(super) fn notify(&self) {
        if self.idle.needs_searcher() {
            self.unpark_one();
        }
    }

    /// The sleeper in the poller is of use there, and is the last choice.
    fn unpark_one(&self) {
        if let Some(index) = self.idle.wake_one(self.poller.worker()) {
            self.workers[index].parker.unpark(&self.poller);
        }
    }

    pub(crate) fn unpark_all(&self) {
        for worker in &self.workers {
            worker.parker.unpark(&self.poller);
        }
    }

    pub(super) fn cancel(&self, task: Runnable) {
        task.cancel_with(|task, step| self.on_step(0, task, step));
    }

    /// Puts a task in the pending map, unless it is there.
    #[inline]
    pub(crate) fn keep(&self, shard: usize, task: &Task) {
        if task.key().is_none() {
            task.set_private_key::<Scheduler>(self.pending.insert(shard, task));
            // Shutdown aborts what it finds in the map. The shard's lock orders us before that, or
            // after the flag.
            if self.is_closing() {
                task.abort();
            }
        }
    }

    #[inline]
    pub(super) fn on_step(&self, worker: usize, task: &Task, step: Step) {
        match step {
            Step::Pending => self.keep(worker, task),
            Step::Finished(_) => self.retire(task),
        }
        self.monitor.on_step(task, step);
        self.observers.tell_step(task, step);
    }

    #[inline]
    fn retire(&self, task: &Task) {
        let (mut key, is_counted) = (task.key(), task.kind() != TaskKind::BlockOn);
        with_worker(|active| match active {
            Some(ActiveWorker { shared, worker }) if ptr::eq(&**shared, self) => {
                worker
                    .remote
                    .counters
                    .add(Count::Finished, is_counted.into());
                // A worker that is shutting down never gets to `find_task`, which removes these.
                worker.ended.extend(key.take_if(|_| !self.is_closing()));
            }
            _ if is_counted => self.outside.add_shared(Count::Finished),
            _ => {}
        });
        if let Some(key) = key {
            self.pending.remove(&[key]);
        }
    }

    pub(super) fn on_stranded(&self, task: &Task) {
        if !self.is_closing() {
            self.monitor.on_stranded(task);
        }
    }

    /// Says that a worker has woken, or that a task was polled outside the workers.
    pub(super) fn report_activity(&self) {
        self.monitor.on_activity();
        self.activity.report(&self.poller);
    }

    /// Whether the sole worker has no thread.
    pub(super) fn is_vacant(&self) -> bool {
        matches!(&self.threads, Threads::Caller(worker) if worker.is_vacant())
    }

    /// Whether no worker is polling, or looking for a task.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_vacant() || self.idle.sleepers() == self.workers.len()
    }

    /// Whether a searching worker would find a task.
    pub(super) fn has_work(&self) -> bool {
        self.channel.len() > 0 || self.workers.iter().any(|worker| worker.stealable() > 0)
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.load(Acquire)
    }

    /// Tells the workers to stop polling and shut down.
    pub(crate) fn close(&self) {
        self.closing.store(true, Release);
        self.interrupt_workers();
        self.unpark_all();
    }

    /// Makes each worker do its maintenance before its next poll.
    pub(super) fn interrupt_workers(&self) {
        for worker in &self.workers {
            worker.interrupted.store(true, Release);
        }
    }

    pub(crate) fn stop_watchdog(&self) {
        self.activity.stop(&self.poller);
    }
}
