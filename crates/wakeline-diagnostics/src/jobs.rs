//! The blocking jobs that are running.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use wakeline_core::{JoinHandle, Task, TaskId, TaskKind, context};

use crate::{Inspector, Monitored, TaskInfo};

/// Stacks are taken of this many jobs, the oldest. One that computes takes a few milliseconds.
const MAX_SAMPLED: usize = 64;

thread_local!(static CURRENT: Cell<Option<TaskId>> = const { Cell::new(None) });

#[derive(Default)]
pub(crate) struct Jobs(Mutex<BTreeMap<TaskId, Job>>);

struct Job {
    task: Task,
    thread: u32,
    start: Instant,
    /// The jobs that it has queued. Each is alive until it starts or is cancelled.
    children: Vec<(TaskId, Weak<()>)>,
}

/// Goes into the closure of a blocking job. See [`Monitor::spawn_job`](crate::Monitor::spawn_job).
pub struct JobTicket(Option<(Arc<Jobs>, Arc<()>)>);

impl JobTicket {
    /// A ticket that lists nothing.
    pub(crate) const NONE: Self = Self(None);

    /// Calls `job`, and meanwhile lists the current task as a blocking job.
    pub fn run<R>(self, job: impl FnOnce() -> R) -> R {
        // The token is dropped here, since the job is no longer queued.
        let _listed = self.0.and_then(|(jobs, _token)| Listed::new(jobs));
        job()
    }
}

struct Listed {
    jobs: Arc<Jobs>,
    id: TaskId,
    outer: Option<TaskId>,
}

impl Listed {
    fn new(jobs: Arc<Jobs>) -> Option<Self> {
        let task = context::with_task(Task::clone)?;
        let id = task.id();
        let job = Job {
            task,
            thread: crate::monitor::number_this_thread(),
            start: Instant::now(),
            children: Vec::new(),
        };
        lock(&jobs.0).insert(id, job);
        let outer = CURRENT.replace(Some(id));
        Some(Self { jobs, id, outer })
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        CURRENT.set(self.outer);
        lock(&self.jobs.0).remove(&self.id);
    }
}

impl Jobs {
    /// Returns what `spawn` does, and whether it was a job that called.
    pub(crate) fn spawn<T>(
        self: &Arc<Self>,
        spawn: impl FnOnce(JobTicket) -> JoinHandle<T>,
    ) -> (JoinHandle<T>, bool) {
        let token = Arc::new(());
        let queued = Arc::downgrade(&token);
        let spawned = spawn(JobTicket(Some((self.clone(), token))));
        let parent = CURRENT.get();
        if let Some(parent) = parent
            && let Some(job) = lock(&self.0).get_mut(&parent)
        {
            if job.children.len() == job.children.capacity() {
                job.children.retain(|(_, queued)| queued.strong_count() > 0);
            }
            job.children.push((spawned.id(), queued));
        }
        (spawned, parent.is_some())
    }

    /// Oldest first, with their stacks if there is an `inspector`.
    pub(crate) fn list(&self, inspector: Option<&dyn Inspector>) -> Vec<TaskInfo> {
        let copy = |job: &Job| (job.start, job.thread, job.task.clone());
        let mut jobs = Vec::from_iter(lock(&self.0).values().map(copy));
        jobs.sort_by_key(|&(start, ..)| start);
        let now = Instant::now();
        let mut infos = Vec::new();
        for (start, thread, task) in jobs {
            let mut info = TaskInfo::of(&task, true, now);
            info.running_for = Some(now - start);
            if let Some(inspector) = inspector.filter(|_| infos.len() < MAX_SAMPLED) {
                let sample = inspector.sample(thread).filter(|_| !task.is_finished());
                info.stack = sample.map(|sample| inspector.resolve(&sample));
            }
            infos.push(info);
        }
        infos
    }

    /// The running jobs, if there are `threads` of them and each has a child that waits for one.
    pub(crate) fn all_with_queued_children(&self, threads: usize) -> Option<Vec<Parent>> {
        let jobs = lock(&self.0);
        let parent = |job: &Job| {
            let queued = job.children.iter().filter(|it| it.1.strong_count() > 0);
            let queued: Vec<_> = queued.map(|it| it.0.as_u64()).collect();
            (!queued.is_empty()).then(|| (job.task.clone(), queued))
        };
        (jobs.len() >= threads.max(1)).then(|| jobs.values().map(parent).collect())?
    }
}

/// A job, and the ids of its queued children.
pub(crate) type Parent = (Task, Vec<u64>);

/// Whether each job waits for a child: in a `block_on` of ours, or else in another library's.
pub(crate) fn all_wait(parents: &[Parent], executor: &dyn Monitored) -> bool {
    let mut awaited = HashSet::new();
    let mut add = |task: &Task| {
        let joins = task
            .waits_in_full()
            .filter(|it| it.kind() == Wait::BLOCKING_JOB);
        awaited.extend(joins.filter_map(Wait::subject));
    };
    parents.iter().for_each(|(task, _)| add(task));
    executor.for_each_task(&mut |task| {
        if task.kind() == TaskKind::BlockOn {
            add(&task);
        }
    });
    let waits = |(_, children): &Parent| children.iter().any(|child| awaited.contains(child));
    parents.iter().all(waits)
}

wakeline_util::opaque_debug!(JobTicket);
