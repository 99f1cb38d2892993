//! Tasks that take up a worker in short polls.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use wakeline_core::{Polling, TaskId};

use super::Look;
use crate::inspector::sample_of;
use crate::model::Finding;
use crate::{Warning, WarningKind, records};

const WINDOW: Duration = Duration::from_secs(1);
/// A task is busy if it was in a new poll at this share of a window's ticks.
const BUSY_PERCENT: u32 = 60;
/// How often to try to catch a spinning task in a poll, and how many such tasks in one window.
const ATTEMPTS: usize = 20;
const MAX_SPINNERS: usize = 4;

#[derive(Default)]
pub(super) struct BusyTasks {
    length: Duration,
    ticks: u32,
    /// For each task, its latest poll, and how many different ones were seen.
    seen: HashMap<TaskId, (Polling, u32)>,
    standing: Vec<Warning>,
}

impl BusyTasks {
    pub(super) fn update(&mut self, look: &Look<'_>, is_busy: bool) {
        if !is_busy {
            *self = Self::default();
            return;
        }
        for &poll in &look.polls {
            let (latest, count) = self.seen.entry(poll.id).or_insert((poll, 1));
            *count += u32::from(mem::replace(latest, poll) != poll);
        }
        self.ticks += 1;
        self.length += look.passed;
        if self.length >= WINDOW {
            let window = mem::take(self);
            self.standing = window.judge(look);
        }
    }

    fn judge(mut self, look: &Look<'_>) -> Vec<Warning> {
        let spinners = records::spinners();
        self.standing.retain(|warning| {
            warning.kind() == WarningKind::Spin && spinners.contains(&warning.tasks()[0].id)
        });
        for (id, (poll, count)) in self.seen {
            let percent = count * 100 / self.ticks;
            if !spinners.contains(&id) {
                if percent >= BUSY_PERCENT {
                    let finding = Finding::BusyTask { percent };
                    self.standing
                        .push(Warning::new(finding, vec![look.describe(poll)]));
                }
            } else if self.standing.len() < MAX_SPINNERS
                && self
                    .standing
                    .iter()
                    .all(|warning| warning.tasks()[0].id != id)
            {
                self.standing.push(report_spin(poll, look));
            }
        }
        self.standing
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = &Warning> {
        self.standing.iter()
    }
}

fn report_spin(poll: Polling, look: &Look<'_>) -> Warning {
    let mut task = look.describe(poll);
    if let Some(inspector) = look.inspector {
        // A sample may fall in the runtime's own part of the poll.
        let stacks = (0..ATTEMPTS).filter_map(|_| sample_of(poll.id, 2, look.executor, inspector));
        let mut stacks = stacks.map(|sample| inspector.resolve(&sample));
        task.stack = stacks.find(|stack| stack.own_frames().next().is_some());
    }
    let warning = Warning::new(Finding::Spin, vec![task]);
    look.tell(&warning);
    warning
}
