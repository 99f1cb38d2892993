//! Reading dumps and metrics out of a running scheduler, without waiting for any worker.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use wakeline_core::{Polling, Task};
use wakeline_diagnostics::{Monitor, Monitored};

use super::counters::Count;
use super::shared::{Shared, with_worker};
use crate::{Handle, Metrics, WorkerMetrics};

impl Monitored for Handle {
    fn monitor(&self) -> &Monitor {
        &self.shared.monitor
    }

    fn for_each_task(&self, visit: &mut dyn FnMut(Task)) {
        let external: Vec<_> = self.shared.external.lock().iter().cloned().collect();
        // A task in `block_in_place` may be in both.
        let listed = HashSet::<_>::from_iter(external.iter().map(Task::id));
        external.into_iter().for_each(&mut *visit);
        self.shared.pending.for_each(|task| {
            if !listed.contains(&task.id()) {
                visit(task);
            }
        });
    }

    fn polls_in_progress(&self) -> Vec<Polling> {
        let workers = self.shared.workers.iter();
        workers.filter_map(|it| it.polling.read()).collect()
    }

    fn live_tasks(&self) -> usize {
        self.metrics().live_tasks
    }

    fn is_idle(&self) -> bool {
        self.shared.is_idle()
    }

    fn is_driven(&self) -> bool {
        !self.shared.is_vacant()
    }

    fn now(&self) -> Instant {
        self.shared.poller.now()
    }
}

impl Shared {
    fn total(&self, count: Count) -> u64 {
        let workers = self.workers.all().map(|worker| worker.counters.get(count));
        self.outside.get(count) + self.channel.counters.get(count) + workers.sum::<u64>()
    }

    pub(crate) fn metrics(&self) -> Metrics {
        // In this order, so that each task that is counted as finished is counted as spawned.
        let finished = self.total(Count::Finished);
        let spawned = self.total(Count::Spawned);
        let polls = self.workers.all().map(|worker| worker.polling.polls());
        let stealable = self.workers.iter().map(|worker| worker.stealable());
        let (spare_threads, hand_overs, errands) = self.crew().map_or((0, 0, 0), |crew| {
            let roster = &crew.lock().roster;
            (
                roster.spares(),
                roster.hand_overs(),
                roster.waiting_errands(),
            )
        });
        Metrics {
            workers: self.workers.regulars(),
            spare_threads,
            hand_overs,
            wait_time: Duration::from_micros(self.total(Count::WaitMicros)),
            live_tasks: spawned.saturating_sub(finished) as usize,
            spawned,
            polls: self.outside.get(Count::ExternalPolls) + polls.sum::<u64>(),
            wakes: self.total(Count::Woken),
            steals: self.total(Count::Stolen),
            channel_depth: self.channel.len() + errands,
            local_depth: self.total(Count::Queued) as usize + stealable.sum::<usize>(),
        }
    }

    pub(crate) fn worker_metrics(&self, index: usize) -> Option<WorkerMetrics> {
        let worker = (index < self.workers.regulars()).then(|| &self.workers[index])?;
        // A task that asks about its own worker gets the counts of this moment.
        with_worker(|active| active.map(|active| active.worker.publish()));
        let park_edges = worker.counters.get(Count::ParkEdges);
        let with_spares = || {
            self.workers
                .all()
                .skip(index)
                .step_by(self.workers.regulars())
        };
        Some(WorkerMetrics {
            polls: with_spares().map(|worker| worker.polling.polls()).sum(),
            steals: worker.counters.get(Count::Stolen),
            thefts: worker.counters.get(Count::Thefts),
            parks: park_edges.div_ceil(2),
            is_parked: worker.is_parked(),
            busy_time: with_spares().map(|worker| worker.busy_time.total()).sum(),
            queue_depth: with_spares()
                .map(|it| it.counters.get(Count::Queued) as usize + it.stealable())
                .sum(),
        })
    }
}
