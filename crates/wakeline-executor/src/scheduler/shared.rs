//! What an executor's workers, handles and tasks all point to, and how a task is queued.

use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;
use wakeline_core::context::scope::{self, TypeTag};
use wakeline_core::{
    JoinHandle, Schedule, Step, Task, TaskBuilder, TaskKind, ThreadSource, context,
};
use wakeline_diagnostics::Monitor;
use wakeline_util::Slab;

use super::activity::Activity;
use super::channel::Channel;
use super::counters::{Count, Counters};
use super::crew::Crew;
use super::crew::roster::Duty;
use super::idle::IdleWorkers;
use super::observers::Observers;
use super::order::{Backlog, Order, StandingCell};
use super::pending::PendingMap;
use super::poller::PollerLock;
use super::vacancy::{SoleWorker, WrongThread};
use super::workers::Workers;
use crate::Config;
use crate::primitives::{self, AtomicBool, AtomicUsize, SpinLock};

/// A task from another thread counts as an outside event if that thread woke it, or if fewer than
/// this many are ahead of it.
const SHORT_CHANNEL: usize = 16;

/// A task that is ready to be polled.
pub(crate) type Runnable = wakeline_core::Runnable<Scheduler>;
pub(crate) type Worker = super::worker::Worker<Scheduler>;

/// Each task holds one, and the queues and the map hold tasks. Shutdown breaks that cycle.
pub(crate) struct Scheduler(SharedRef);

/// A counted reference to [`Shared`], through a count of its own.
///
/// Every spawn clones one, and every task that is freed drops one. Each worker's thread
/// gets a [`fork`](Self::fork), so those writes stay in that thread's cache.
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
    backlog: Arc<Backlog>,
    pub(crate) pending: PendingMap,
    pub(crate) workers: Workers<Scheduler>,
    pub(crate) threads: Threads,
    /// The tasks that are polled outside the workers, such as the future of a `block_on`.
    pub(crate) external: SpinLock<Slab<Task>>,
    /// For what happens on threads that run no worker.
    pub(super) outside: CachePadded<Counters>,
    pub(crate) observers: Observers,
    pub(crate) monitor: Monitor,
    pub(crate) spawners: AtomicUsize,
    pub(super) is_seeded: bool,
    closing: AtomicBool,
}

/// Where the workers' threads come from.
pub(crate) enum Threads {
    Caller(Box<SoleWorker<Worker>>),
    Pool(Box<Crew>),
}

/// A worker, in the context of the thread that runs it.
pub(crate) struct ActiveWorker {
    pub(crate) shared: SharedRef,
    pub(crate) worker: Worker,
}

/// Empty during a `block_in_place`.
pub(super) struct WorkerSlot(pub(super) Option<ActiveWorker>);

pub(super) static WORKER_SLOT: TypeTag<WorkerSlot> = TypeTag::new();

/// Lends `access` this thread's worker, if it runs one. `access` runs no user code.
#[inline(always)]
pub(crate) fn with_worker<R>(access: impl FnOnce(Option<&mut ActiveWorker>) -> R) -> R {
    scope::with_worker(
        &WORKER_SLOT,
        #[inline(always)]
        |slot: Option<&mut WorkerSlot>| access(slot.and_then(|slot| slot.0.as_mut())),
    )
}

impl Schedule for Scheduler {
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
    task.queue_with(|task, Scheduler(shared)| shared.send_from_outside(task, count));
}

impl ActiveWorker {
    #[inline(always)]
    fn push(&mut self, task: Runnable, count: Option<Count>) {
        let worker = &mut self.worker;
        count.inspect(|&count| worker.remote.counters.add(count, 1));
        worker.order.push(task);
        // A searcher wakes a sleeper, if need be, when it stops searching.
        if !worker.searching {
            self.offer_surplus();
        }
    }
}

impl SharedRef {
    /// An `Executor`'s.
    pub(crate) fn with_sole_worker(config: &Config) -> Self {
        let backlog = Arc::new(Backlog::new(1, config.park.clone()));
        let (own, intervals, seed) = (backlog.clone(), config.intervals, config.seed);
        let (list, mut workers) = Workers::new(1, seed, move || match seed {
            Some(_) => Order::shuffled(intervals),
            None => Order::private(own.clone(), intervals),
        });
        let threads = Threads::Caller(Box::new(SoleWorker::new(workers.remove(0))));
        Self::new(list, threads, backlog, config)
    }

    /// A `Pool`'s, whose workers have no thread yet. See [`Crew`] for `source` and `cap`.
    pub(crate) fn with_pool(
        count: usize,
        source: Arc<dyn ThreadSource>,
        cap: Option<usize>,
        config: &Config,
    ) -> Self {
        let has_spares = config.spare_threads.unwrap_or(count > 1);
        let backlog = Arc::new(Backlog::new(count, config.park.clone()));
        let (own, intervals) = (backlog.clone(), config.intervals);
        let new_order = move || Order::stealable(own.clone(), has_spares, intervals);
        let (list, workers) = Workers::new(count, None, new_order);
        let crew = Crew::new(workers, source, has_spares, cap);
        Self::new(list, Threads::Pool(Box::new(crew)), backlog, config)
    }

    fn new(
        workers: Workers<Scheduler>,
        threads: Threads,
        backlog: Arc<Backlog>,
        config: &Config,
    ) -> Self {
        Self::of(primitives::Arc::new(Shared {
            channel: CachePadded::new(Channel::new()),
            idle: CachePadded::default(),
            poller: CachePadded::new(PollerLock::new(config.park.clone())),
            activity: CachePadded::default(),
            backlog,
            pending: PendingMap::new(workers.regulars()),
            workers,
            threads,
            external: SpinLock::new(Slab::new()),
            outside: CachePadded::default(),
            observers: Observers::new(config.observers.clone()),
            monitor: Monitor::new(&config.diagnosis),
            spawners: AtomicUsize::new(0),
            is_seeded: config.seed.is_some(),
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
        let is_risky = shared
            .crew()
            .is_some_and(|crew| crew.sites.suspects_next(task.location()));
        StandingCell::of(&runnable).start_with(task.priority(), is_risky);
        shared.observers.tell(|observer| observer.on_spawn(task));
        // A worker publishes only the id of the task that it polls. The map supplies the rest.
        let is_block_on = task.kind() == TaskKind::BlockOn;
        if is_block_on || task.name().is_some() {
            shared.keep(task.id().as_u64() as usize, &runnable);
        }
        enqueue(runnable, (!is_block_on).then_some(Count::Spawned));
    }
}

impl Shared {
    #[inline]
    pub(crate) fn crew(&self) -> Option<&Crew> {
        match &self.threads {
            Threads::Pool(crew) => Some(crew),
            Threads::Caller(_) => None,
        }
    }

    /// The crew of what is known to be a pool.
    pub(crate) fn pool(&self) -> &Crew {
        self.crew().expect("only a pool has threads of its own")
    }

    /// As [`send`](Self::send), for a task that has just become ready on a thread with no place.
    #[inline]
    pub(super) fn send_from_outside(&self, task: Runnable, count: Option<Count>) {
        let is_event = || count == Some(Count::Woken) || self.channel.len() < SHORT_CHANNEL;
        self.backlog.credit_if(StandingCell::of(&task), is_event);
        self.send(task, count);
    }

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
    pub(crate) fn notify(&self) {
        if self.idle.needs_searcher() {
            self.unpark_one();
        }
    }

    /// For a worker that goes off duty. A sleeper that is woken finds no task, and goes back to
    /// sleep in the poller.
    pub(super) fn find_poller_a_sleeper(&self) {
        if self.poller.is_free() {
            self.notify();
        }
    }

    /// The sleeper in the poller is of use there, and is the last choice.
    fn unpark_one(&self) {
        if let Some(index) = self.idle.wake_one(self.poller.worker()) {
            self.unpark(index);
        }
    }

    pub(super) fn unpark(&self, index: usize) {
        self.workers[index].parker.unpark(&self.poller);
    }

    pub(crate) fn unpark_all(&self) {
        for worker in self.workers.all() {
            worker.parker.unpark(&self.poller);
        }
    }

    pub(super) fn cancel(&self, task: Runnable) {
        task.cancel_with(|task, step| self.on_step(0, task, step));
    }

    /// Puts a task in the pending map, unless it is there.
    #[inline]
    fn keep(&self, shard: usize, runnable: &Runnable) {
        let task = runnable.task();
        if task.key().is_none() {
            runnable.set_key(self.pending.insert(shard, task));
            // Shutdown aborts what it finds in the map. The shard's lock orders us before that, or
            // after the flag.
            if self.is_closing() {
                task.abort();
            }
        }
    }

    #[inline]
    pub(super) fn on_step(&self, worker: usize, runnable: &Runnable, step: Step) {
        let task = runnable.task();
        match step {
            Step::Pending { .. } => self.keep(worker, runnable),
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
                // During a shutdown, other workers are waiting for the map to be empty.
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
        let Some(crew) = self.crew() else {
            return self.is_vacant() || self.idle.sleepers() == 1;
        };
        let roster = &crew.lock().roster;
        roster.is_settled() && self.idle.sleepers() >= roster.count(Duty::On)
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
        self.workers.all().for_each(|worker| worker.interrupt());
        self.unpark_all();
    }

    pub(crate) fn stop_watchdog(&self) {
        self.activity.stop(&self.poller);
    }
}
