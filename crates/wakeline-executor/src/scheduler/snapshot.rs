//! Reading dumps and metrics out of a running scheduler, without waiting for any worker.

use wakeline_core::{Polling, Task};

use super::counters::Count;
use super::shared::Shared;
use crate::primitives::lock;
use crate::{Dump, Metrics, TaskInfo, WorkerMetrics};

impl Shared {
    /// Visits the tasks of the pending map, and those that are polled outside the workers.
    pub(crate) fn for_each_task(&self, mut visit: impl FnMut(Task)) {
        let external: Vec<_> = lock(&self.external).iter().cloned().collect();
        external.into_iter().for_each(&mut visit);
        self.pending.for_each(visit);
    }

    pub(crate) fn now(&self) -> std::time::Instant {
        self.poller.now()
    }

    pub(crate) fn polls_in_progress(&self) -> impl Iterator<Item = Polling> {
        self.workers.iter().filter_map(|it| it.polling.read())
    }

    pub(crate) fn dump(&self) -> Dump {
        let (now, live) = (self.poller.now(), self.metrics().live_tasks);
        let mut polled: Vec<_> = self.polls_in_progress().collect();
        let mut tasks = Vec::new();
        self.for_each_task(|task| {
            let position = polled.iter().position(|poll| poll.id == task.id());
            let poll = position.map(|position| polled.swap_remove(position));
            if !task.is_finished() {
                tasks.push(TaskInfo::of(&task, poll.is_some(), now));
            }
        });
        tasks.extend(polled.into_iter().map(TaskInfo::in_first_poll));
        Dump::new(tasks, live)
    }

    fn total(&self, count: Count) -> u64 {
        let workers = self.workers.iter().map(|worker| worker.counters.get(count));
        self.outside.get(count) + self.channel.counters.get(count) + workers.sum::<u64>()
    }

    pub(crate) fn metrics(&self) -> Metrics {
        // In this order, so that each task that is counted as finished is counted as spawned.
        let finished = self.total(Count::Finished);
        let spawned = self.total(Count::Spawned);
        let polls = self.workers.iter().map(|worker| worker.polling.polls());
        let stealable = self.workers.iter().map(|worker| worker.stealable());
        Metrics {
            workers: self.workers.len(),
            live_tasks: spawned.saturating_sub(finished) as usize,
            spawned,
            polls: self.outside.get(Count::ExternalPolls) + polls.sum::<u64>(),
            wakes: self.total(Count::Woken),
            steals: self.total(Count::Stolen),
            channel_depth: self.channel.len(),
            local_depth: self.total(Count::Queued) as usize + stealable.sum::<usize>(),
        }
    }

    pub(crate) fn worker_metrics(&self, index: usize) -> Option<WorkerMetrics> {
        let worker = self.workers.get(index)?;
        let park_edges = worker.counters.get(Count::ParkEdges);
        Some(WorkerMetrics {
            polls: worker.polling.polls(),
            steals: worker.counters.get(Count::Stolen),
            parks: park_edges.div_ceil(2),
            is_parked: park_edges % 2 == 1,
            busy_time: worker.busy_time.total(),
            queue_depth: worker.counters.get(Count::Queued) as usize + worker.stealable(),
        })
    }
}
