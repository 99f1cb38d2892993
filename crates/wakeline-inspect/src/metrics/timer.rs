//! Timing each poll, for as long as someone asks.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_core::{Observer, Outcome, Task, TaskId};
use wakeline_executor::{Handle, ObserverGuard};

use super::{Histogram, Sample};

/// The tasks' times are spread over this many locks.
const SHARDS: usize = 64;

/// Times an executor's polls, and the delays before them, until it is dropped.
pub struct PollTimer {
    times: Arc<Times>,
    _attached: ObserverGuard,
}

struct Times {
    /// A task is here from its first event until its end.
    tasks: [Mutex<HashMap<TaskId, TaskTimes>>; SHARDS],
    workers: Box<[Mutex<WorkerTimes>]>,
}

#[derive(Default)]
struct TaskTimes {
    queued_at: Option<Instant>,
    poll: Option<Poll>,
    busy: Duration,
}

struct Poll {
    start: Instant,
    delay: Option<Duration>,
    worker: Option<usize>,
}

#[derive(Default)]
struct WorkerTimes {
    polls: Histogram,
    delays: Histogram,
}

impl PollTimer {
    pub fn start(executor: &Handle) -> Self {
        let workers = 0..executor.metrics().workers;
        let times = Arc::new(Times {
            tasks: std::array::from_fn(|_| Mutex::default()),
            workers: workers.map(|_| Mutex::default()).collect(),
        });
        Self {
            _attached: executor.attach_observer(times.clone()),
            times,
        }
    }

    /// Fills in the workers' histograms.
    pub fn add_to(&self, sample: &mut Sample) {
        for (worker, times) in sample.workers.iter_mut().zip(&self.times.workers) {
            let times = lock(times);
            worker.poll_times = Some(times.polls.clone());
            worker.wake_delays = Some(times.delays.clone());
        }
    }

    /// How long a live task's polls have taken since the start, with the one that it is in.
    pub fn busy_time(&self, task: TaskId) -> Duration {
        let so_far = |poll: &Poll| poll.start.elapsed();
        let busy = |it: &TaskTimes| it.busy + it.poll.as_ref().map(so_far).unwrap_or_default();
        self.times
            .shard(task)
            .get(&task)
            .map(busy)
            .unwrap_or_default()
    }
}

impl Times {
    fn shard(&self, task: TaskId) -> MutexGuard<'_, HashMap<TaskId, TaskTimes>> {
        lock(&self.tasks[task.as_u64() as usize % SHARDS])
    }

    fn update<T>(&self, task: &Task, change: impl FnOnce(&mut TaskTimes) -> T) -> T {
        change(self.shard(task.id()).entry(task.id()).or_default())
    }

    /// A poll that began before the timer did is not counted.
    fn end_poll(&self, task: &mut TaskTimes) {
        let Some(poll) = task.poll.take() else { return };
        let length = poll.start.elapsed();
        task.busy += length;
        if let Some(index) = poll.worker {
            // A spare's polls count as a regular worker's.
            let mut worker = lock(&self.workers[index % self.workers.len()]);
            worker.polls.record(length);
            if let Some(delay) = poll.delay {
                worker.delays.record(delay);
            }
        }
    }
}

impl Observer for Times {
    fn on_spawn(&self, task: &Task) {
        self.on_wake(task, None);
    }

    fn on_wake(&self, task: &Task, _: Option<TaskId>) {
        self.update(task, |task| task.queued_at = Some(Instant::now()));
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        self.update(task, |task| {
            let start = Instant::now();
            let delay = task.queued_at.take().map(|queued_at| start - queued_at);
            task.poll = Some(Poll {
                start,
                delay,
                worker,
            });
        });
    }

    fn on_pending(&self, task: &Task) {
        self.update(task, |task| self.end_poll(task));
    }

    fn on_finish(&self, task: &Task, _: Outcome) {
        let times = self.shard(task.id()).remove(&task.id());
        times.into_iter().for_each(|mut it| self.end_poll(&mut it));
    }
}

impl fmt::Debug for PollTimer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PollTimer").finish_non_exhaustive()
    }
}
