//! The observer that keeps tokio's counts and calls its hooks.
//!
//! tokio does not count the future of a `block_on` as a task, so most of this passes over it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use crossbeam_utils::CachePadded;
use wakeline_core::random::{self, Rng};
use wakeline_core::util::lock;
use wakeline_core::{Observer, Outcome, Task, TaskId, TaskKind, budget};

use super::builder::Hook;
use super::histogram::Counts;
use super::per_task::PerTask;
use super::{HistogramConfiguration, Options, TaskMeta};
use crate::runtime::park_hooks::HookPanic;
use crate::runtime::settings;

/// With no histogram, one poll in this many is timed, for the mean.
const SAMPLE: u64 = 16;

pub(crate) struct Recorder {
    options: Options,
    pub(super) poll_buckets: Option<HistogramConfiguration>,
    pub(super) latency_buckets: Option<HistogramConfiguration>,
    /// When each ready task was queued, if latencies are tracked.
    queued: Option<PerTask<Instant>>,
    /// Made once the runtime knows how many workers it has. A spare counts as a regular one.
    workers: OnceLock<Box<[CachePadded<Mutex<Worker>>]>>,
    /// For the polls of futures that are given to `block_on`, and of local sets' tasks.
    outside: Mutex<Worker>,
    pub(super) remote_schedules: AtomicU64,
    pub(super) forced_yields: AtomicU64,
    on_panic: Option<Arc<HookPanic>>,
}

#[derive(Default)]
pub(super) struct Worker {
    pub(super) thread: Option<ThreadId>,
    pub(super) polls: u64,
    /// Parks with no poll since the one before.
    pub(super) noops: u64,
    polls_at_park: u64,
    pub(super) local_schedules: u64,
    pub(super) mean_poll_time: Duration,
    pub(super) poll_times: Counts,
    pub(super) latencies: Counts,
    rng: Option<Rng>,
}

/// A poll that this thread has begun.
struct Poll {
    task: TaskId,
    worker: Option<usize>,
    started: Option<Instant>,
    latency: Option<Duration>,
    overruns: u64,
    outer_rng: Option<Rng>,
}

thread_local! {
    /// A poll may host others, as that of a local set does.
    static POLLS: RefCell<Vec<Poll>> = const { RefCell::new(Vec::new()) };
}

fn is_spawned(task: &Task) -> bool {
    task.kind() == TaskKind::Spawned
}

fn call(hook: &Hook, task: &Task, schedule_latency: Option<Duration>) {
    if let Some(hook) = hook.as_ref().filter(|_| is_spawned(task)) {
        hook(&TaskMeta {
            id: task.id(),
            spawned_at: task.location(),
            schedule_latency,
            task: PhantomData,
        });
    }
}

impl Recorder {
    pub(in crate::runtime) fn new(options: &Options, on_panic: Option<Arc<HookPanic>>) -> Self {
        Self {
            options: options.clone(),
            poll_buckets: options.histogram(),
            latency_buckets: (options.has_latency_histogram)
                .then(|| options.latency_buckets.clone()),
            queued: options.tracks_latency.then(PerTask::default),
            workers: OnceLock::new(),
            outside: Mutex::default(),
            remote_schedules: AtomicU64::new(0),
            forced_yields: AtomicU64::new(0),
            on_panic: on_panic.filter(|_| options.stops_on_panic),
        }
    }

    /// `count` gives the runtime's workers.
    pub(super) fn worker(
        &self,
        index: usize,
        count: impl FnOnce() -> usize,
    ) -> MutexGuard<'_, Worker> {
        let workers = self
            .workers
            .get_or_init(|| (0..count()).map(|_| Default::default()).collect());
        lock(&workers[index % workers.len()])
    }

    /// The counts of the worker that this thread runs, or else those of the other threads.
    fn own(&self, worker: Option<usize>) -> MutexGuard<'_, Worker> {
        match worker {
            Some(index) => {
                self.worker(index, || wakeline_executor::Handle::current().num_workers())
            }
            None => lock(&self.outside),
        }
    }

    fn count_schedule(&self, task: &Task) {
        if !is_spawned(task) {
            return;
        }
        if let Some(queued) = &self.queued {
            queued.insert(task, Instant::now());
        }
        let is_inside =
            settings::current(|settings| ptr::eq(&*settings.recorder, self)) == Some(true);
        match wakeline_executor::worker_index().filter(|_| is_inside) {
            Some(index) => self.own(Some(index)).local_schedules += 1,
            None => _ = self.remote_schedules.fetch_add(1, Relaxed),
        }
    }

    /// How long the task has been queued, if that is tracked.
    fn dequeue(&self, task: &Task) -> Option<Duration> {
        Some(self.queued.as_ref()?.remove(task)?.elapsed())
    }

    /// Returns the worker that made the poll. A task that is cancelled may end with no poll.
    fn end_poll(&self, task: &Task) -> Option<usize> {
        let take =
            |polls: &RefCell<Vec<Poll>>| polls.borrow_mut().pop_if(|it| it.task == task.id());
        let poll = POLLS.try_with(take).ok()??;
        if budget::overruns() != poll.overruns {
            self.forced_yields.fetch_add(1, Relaxed);
        }
        if let Some(outer) = poll.outer_rng {
            random::replace(outer);
        }
        if is_spawned(task) {
            // All at once: tokio-metrics reads a worker's histograms only if its count has grown.
            let mut own = self.own(poll.worker);
            own.polls += 1;
            if let Some(started) = poll.started {
                own.record(started.elapsed(), self.poll_buckets.as_ref());
            }
            if let Some((latency, buckets)) = poll.latency.zip(self.latency_buckets.as_ref()) {
                own.latencies.add(latency, buckets);
            }
        }
        call(&self.options.after_poll, task, poll.latency);
        poll.worker
    }
}

impl Worker {
    fn record(&mut self, time: Duration, buckets: Option<&HistogramConfiguration>) {
        self.mean_poll_time = if self.mean_poll_time.is_zero() {
            time
        } else {
            (self.mean_poll_time * 9 + time) / 10
        };
        if let Some(buckets) = buckets {
            self.poll_times.add(time, buckets);
        }
    }

    /// A generator for one poll. A poll that this one hosts draws another from it.
    fn lend_rng(&mut self, seed: u64) -> Rng {
        let own = self.rng.get_or_insert(Rng::new(seed));
        Rng::new(own.next_u64())
    }
}

impl Observer for Recorder {
    fn on_spawn(&self, task: &Task) {
        self.count_schedule(task);
        call(&self.options.on_spawn, task, None);
    }

    fn on_wake(&self, task: &Task, _: Option<TaskId>) {
        self.count_schedule(task);
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        let latency = self.dequeue(task);
        call(&self.options.before_poll, task, latency);
        let mut own = self.own(worker);
        own.thread = Some(thread::current().id());
        let is_timed =
            is_spawned(task) && (self.poll_buckets.is_some() || own.polls.is_multiple_of(SAMPLE));
        let seed = self
            .options
            .seed
            .map(|seed| seed ^ worker.unwrap_or(usize::MAX) as u64);
        let rng = seed.map(|seed| own.lend_rng(seed));
        drop(own);
        let poll = Poll {
            task: task.id(),
            worker,
            latency,
            overruns: budget::overruns(),
            outer_rng: rng.map(random::replace),
            started: is_timed.then(Instant::now),
        };
        let _thread_may_be_ending = POLLS.try_with(|polls| polls.borrow_mut().push(poll));
    }

    fn on_pending(&self, task: &Task) {
        self.end_poll(task);
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        let worker = self.end_poll(task);
        self.dequeue(task);
        call(&self.options.on_terminate, task, None);
        // A local set's task is on no worker, and the set has a setting of its own.
        if let Some(on_panic) = &self.on_panic
            && outcome == Outcome::Panicked
            && worker.is_some()
        {
            on_panic.shut_down();
            wakeline_executor::Handle::current().abort_waiting_tasks();
        }
    }

    fn on_park(&self, worker: usize) {
        let own = &mut *self.own(Some(worker));
        own.thread = Some(thread::current().id());
        own.noops += u64::from(mem::replace(&mut own.polls_at_park, own.polls) == own.polls);
    }
}

wakeline_util::opaque_debug!(Recorder);
