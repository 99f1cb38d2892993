//! What an executor's workers, handles and tasks all point to.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;
use wakeline_core::{
    JoinHandle, Observer, Runnable, Schedule, Step, Task, TaskBuilder, TaskKind, contain_panic,
    context,
};

use super::channel::Channel;
use super::idle::Idle;
use super::pending::PendingMap;
use super::seats::Seats;
use super::worker::{self, Worker, WorkerView};
use crate::Config;
use crate::block_on::Guests;
use crate::diagnostics::{Count, Counters, Warnings};
use crate::primitives::{AtomicBool, AtomicUsize};

/// A task that is ready to be polled.
pub(crate) type Job = Runnable<Scheduler>;

/// Each task holds one, and the queues and the map hold tasks. Shutdown breaks that cycle.
pub(crate) struct Scheduler(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) channel: CachePadded<Channel>,
    pub(crate) idle: CachePadded<Idle>,
    pub(crate) pending: PendingMap,
    pub(crate) workers: Box<[Arc<WorkerView>]>,
    pub(crate) seats: Seats,
    pub(crate) guests: Guests,
    /// For what happens on threads that sit at no worker.
    pub(crate) outside: CachePadded<Counters>,
    pub(crate) warnings: Option<Warnings>,
    pub(crate) spawners: AtomicUsize,
    observers: Box<[Arc<dyn Observer>]>,
    closing: AtomicBool,
}

impl Schedule for Scheduler {
    const PRIVATE_KEY: bool = true;

    #[inline]
    fn schedule(job: Job) {
        let shared = &job.scheduler().0;
        shared.observe(|observer| observer.on_wake(job.task(), context::task_id()));
        Shared::enqueue(job, Count::Woken);
    }

    fn on_stranded(&self, task: &Task) {
        self.0.on_stranded(task);
    }
}

impl Shared {
    pub(crate) fn new(workers: Vec<Worker>, seats: Seats, config: &Config) -> Arc<Self> {
        let shared = Arc::new(Self {
            channel: CachePadded::default(),
            idle: CachePadded::new(Idle::new(workers.len(), config.park.clone())),
            pending: PendingMap::new(workers.len()),
            workers: workers.iter().map(|worker| worker.view.clone()).collect(),
            seats,
            guests: Guests::default(),
            outside: CachePadded::default(),
            warnings: Warnings::new(config),
            spawners: AtomicUsize::new(0),
            observers: config.observers.as_slice().into(),
            closing: AtomicBool::new(false),
        });
        workers
            .into_iter()
            .for_each(|worker| shared.seats.give_back(worker));
        shared
    }

    #[inline]
    pub(crate) fn spawn<F>(self: Arc<Self>, task: TaskBuilder, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (job, handle) = task.build(future, Scheduler(self));
        Self::admit(job);
        handle
    }

    /// The caller has tied the executor to this thread.
    pub(crate) fn spawn_local<F: Future + 'static>(
        self: Arc<Self>,
        task: TaskBuilder,
        future: F,
    ) -> JoinHandle<F::Output> {
        let (job, handle) = task.build_local(future, Scheduler(self));
        Self::admit(job);
        handle
    }

    #[inline]
    fn admit(job: Job) {
        let (shared, task) = (&job.scheduler().0, job.task());
        shared.observe(|observer| observer.on_spawn(task));
        // A worker publishes only the id of the task that it polls. The map supplies the rest.
        let kind = task.kind();
        if task.name().is_some() || kind == TaskKind::BlockOn {
            shared.keep(task.id().as_u64() as usize % shared.workers.len(), task);
        }
        Self::enqueue(
            job,
            if kind == TaskKind::BlockOn {
                Count::Entered
            } else {
                Count::Spawned
            },
        );
    }

    /// Queues on this thread's worker if that is the job's executor's, and else on the channel.
    #[inline]
    fn enqueue(job: Job, why: Count) {
        if let Err(job) = worker::push_if_ours(job, why) {
            // Once the job is sent it may end at any moment, and take its reference along.
            let shared = job.scheduler().0.clone();
            shared.outside.add_shared(why);
            shared.send(job);
        }
    }

    #[inline]
    pub(super) fn owns(self: &Arc<Self>, job: &Job) -> bool {
        Arc::ptr_eq(self, &job.scheduler().0)
    }

    pub(super) fn send(&self, job: Job) {
        match self.channel.send(job) {
            Ok(()) => self.idle.notify(),
            Err(job) => {
                self.cancel(job);
                // A worker that is winding down may have been waiting for it to leave the map.
                self.idle.wake_all();
            }
        }
    }

    pub(super) fn cancel(&self, job: Job) {
        job.cancel_with(|task, step| self.on_step(0, task, step));
    }

    /// Puts a task in the pending map, unless it is there.
    #[inline]
    pub(crate) fn keep(&self, shard: usize, task: &Task) {
        if task.key().is_none() {
            self.pending.insert(shard, task);
            // `close` aborts what it finds in the map. The shard's lock orders us before that, or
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
            Step::Finished(_) => {
                let spawned = task.kind() != TaskKind::BlockOn;
                if !worker::retire_if_ours(self, task.key(), spawned) {
                    if spawned {
                        self.outside.add_shared(Count::Finished);
                    }
                    self.pending.remove(task.key().as_slice());
                }
            }
        }
        self.observe_step(task, step);
    }

    #[inline]
    pub(crate) fn observe_step(&self, task: &Task, step: Step) {
        self.observe(move |observer| match step {
            Step::Pending => observer.on_pending(task),
            Step::Finished(outcome) => observer.on_finish(task, outcome),
        });
    }

    #[inline]
    pub(crate) fn observe(&self, tell: impl Fn(&dyn Observer)) {
        #[cold]
        #[inline(never)]
        fn tell_each(observers: &[Arc<dyn Observer>], tell: impl Fn(&dyn Observer)) {
            observers
                .iter()
                .for_each(|observer| contain_panic(|| tell(&**observer)));
        }
        if !self.observers.is_empty() {
            tell_each(&self.observers, tell);
        }
    }

    pub(crate) fn on_stranded(&self, task: &Task) {
        if let Some(warnings) = self.warnings.as_ref().filter(|_| !self.is_closing()) {
            warnings.lost_wake(task);
        }
    }

    /// Whether a searching worker would find a job.
    pub(super) fn has_work(&self) -> bool {
        self.channel.len() > 0 || self.workers.iter().any(|worker| worker.stealable() > 0)
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.load(Acquire)
    }

    /// Tells the workers to stop polling and wind down.
    pub(crate) fn close(&self) {
        self.closing.store(true, Release);
        self.interrupt_workers();
        self.idle.wake_all();
    }

    /// Makes each worker do its chores before its next poll.
    pub(super) fn interrupt_workers(&self) {
        for worker in &self.workers {
            worker.interrupted.store(true, Release);
        }
    }
}
