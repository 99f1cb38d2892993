//! A blocking pool whose every thread waits for a job that is queued in that same pool.

use std::time::Instant;

use wakeline_core::TaskId;

use super::Look;
use crate::model::{Finding, Through};
use crate::{Warning, jobs};

#[derive(Default)]
pub(super) struct StuckPool {
    /// The jobs that have waited so, and since when.
    suspects: Option<(Vec<TaskId>, Instant)>,
    warning: Option<Warning>,
}

impl StuckPool {
    /// Returns whether time alone could change what is known.
    pub(super) fn update(&mut self, look: &Look<'_>) -> bool {
        let monitor = look.executor.monitor();
        let Some(parents) = monitor.jobs_with_queued_children() else {
            *self = Self::default();
            return false;
        };
        let ids = Vec::from_iter(parents.iter().map(|(task, _)| task.id()));
        if !jobs::all_wait(&parents, look.executor) {
            *self = Self::default();
        } else if let Some((_, since)) = self.suspects.as_ref().filter(|it| it.0 == ids) {
            if self.warning.is_none() && since.elapsed() >= look.settings.deadlock {
                let jobs = monitor.jobs(look.inspector);
                let finding = Finding::ProbableDeadlock(Through::BlockingPool);
                self.warning = (!jobs.is_empty()).then(|| Warning::new(finding, jobs));
                self.warning.iter().for_each(|warning| look.tell(warning));
            }
        } else {
            self.suspects = Some((ids, Instant::now()));
            self.warning = None;
        }
        true
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = &Warning> {
        self.warning.iter()
    }
}
