//! Tasks that are pending, and have no waker left.

use std::collections::BTreeMap;
use std::mem;

use wakeline_core::TaskId;

use super::Look;
use crate::Warning;

const MAX_STANDING: usize = 100;

/// A task itself says when it loses its last waker. This keeps those that are still so.
#[derive(Default)]
pub(super) struct LostWakes(BTreeMap<TaskId, Warning>);

impl LostWakes {
    pub(super) fn add(&mut self, warnings: Vec<Warning>) {
        for warning in warnings {
            if self.0.len() < MAX_STANDING {
                self.0.insert(warning.tasks()[0].id, warning);
            }
        }
    }

    /// Only an abort can rescue one.
    pub(super) fn forget_the_rescued(&mut self, look: &Look<'_>) {
        let mut before = mem::take(&mut self.0);
        if !before.is_empty() {
            look.executor.for_each_task(&mut |task| {
                let entry = before.remove_entry(&task.id());
                self.0.extend(entry.filter(|_| !task.is_finished()));
            });
        }
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = &Warning> {
        self.0.values()
    }
}
