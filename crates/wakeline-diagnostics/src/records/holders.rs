//! The tasks that have a resource's permits.
//!
//! Nothing sees a guard move. So a permit counts against the task that took it, and the resource's
//! [`Habit`] says how far that can be trusted.

use std::collections::HashMap;
use std::task::Waker;

use wakeline_core::{TaskId, context};

use super::record::shrink_if_sparse;

/// Permits that are forgotten stay listed, so the list needs a bound.
const MAX_HOLDERS: usize = 4096;

/// A task, or one child of a collection of futures inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Branch {
    pub(crate) task: TaskId,
    /// The address in the child's waker. `None` for the task's own.
    pub(crate) child: Option<usize>,
}

impl Branch {
    /// The branch that is being polled with `waker`, unless this is not one of our tasks.
    pub(super) fn current(waker: Option<&Waker>) -> Option<Self> {
        context::with_task(|task| {
            let foreign = waker.filter(|waker| !task.is_woken_by(waker));
            Self {
                task: task.id(),
                child: foreign.map(|waker| waker.data().addr()),
            }
        })
    }

    pub(crate) fn whole(task: TaskId) -> Self {
        Self { task, child: None }
    }
}

/// How sure it is that the task which took something still has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    /// Such things are known to move, or several branches of the task have a share.
    Doubtful,
    /// It could have moved, and nothing says whether such things do.
    Presumed,
    /// It could have moved, but all before it came back from their takers.
    Usual,
    /// It is a guard that borrows a lock which is no `static`.
    Borrowed,
}

/// Who has given back a resource's movable guards so far, or has answered a channel's calls.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Habit {
    #[default]
    Unknown,
    /// Always the task that took it.
    Keeps,
    /// At least once, another task or thread.
    PassesOn,
}

impl Habit {
    pub(super) fn learn(&mut self, was_kept: bool) {
        *self = Self::max(
            *self,
            if was_kept {
                Self::Keeps
            } else {
                Self::PassesOn
            },
        );
    }

    pub(super) fn certainty(self) -> Certainty {
        match self {
            Self::Unknown => Certainty::Presumed,
            Self::Keeps => Certainty::Usual,
            Self::PassesOn => Certainty::Doubtful,
        }
    }
}

/// What one task has of a resource. The receiving end counts as having a channel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hold {
    pub(crate) branch: Branch,
    pub(crate) certainty: Certainty,
}

struct Share {
    branch: Branch,
    permits: usize,
    is_movable: bool,
    is_split: bool,
}

#[derive(Default)]
pub(super) struct Holders {
    by_task: HashMap<TaskId, Share>,
    /// Permits that are out, and with no known task.
    unattributed: usize,
    habit: Habit,
    /// Some guard, owned or borrowed, has come back from its taker.
    has_had_return: bool,
}

impl Holders {
    pub(super) fn add(&mut self, branch: Option<Branch>, permits: usize) {
        let Some(branch) = branch.filter(|_| self.by_task.len() < MAX_HOLDERS) else {
            self.unattributed = self.unattributed.saturating_add(permits);
            return;
        };
        let share = self.by_task.entry(branch.task).or_insert(Share {
            branch,
            permits: 0,
            is_movable: false,
            is_split: false,
        });
        share.permits = share.permits.saturating_add(permits);
        share.is_split |= share.branch != branch;
    }

    /// Says that what the current task has just taken can move to another.
    pub(super) fn mark_movable(&mut self) {
        if let Some(share) = context::task_id().and_then(|task| self.by_task.get_mut(&task)) {
            share.is_movable = true;
        }
    }

    pub(super) fn remove(&mut self, permits: usize) {
        let own = context::task_id().and_then(|task| self.by_task.get_mut(&task));
        if let Some(share) = own.filter(|share| share.permits >= permits) {
            if share.is_movable {
                self.habit.learn(true);
            }
            self.has_had_return = true;
            share.permits -= permits;
            if let (0, task) = (share.permits, share.branch.task) {
                self.by_task.remove(&task);
                shrink_if_sparse(&mut self.by_task);
            }
            return;
        }
        if self.unattributed < permits {
            self.habit.learn(false);
            let shares = std::mem::take(&mut self.by_task).into_values();
            let add = |sum: usize, share: Share| sum.saturating_add(share.permits);
            self.unattributed = shares.fold(self.unattributed, add);
        }
        self.unattributed = self.unattributed.saturating_sub(permits);
    }

    /// A pool forgets a permit when it lends an object, and adds one when that comes back. So the
    /// permits stay the task's, unless others are known to add them, as for a rate limit.
    pub(super) fn forget(&mut self, permits: usize) {
        if self.habit == Habit::PassesOn {
            self.remove(permits);
        }
    }

    /// A guard that borrows a `static` lock can move as an owned one can.
    pub(super) fn holds(&self, is_static: bool) -> impl Iterator<Item = Hold> {
        self.by_task.values().map(move |share| Hold {
            branch: share.branch,
            certainty: if share.is_split || self.habit == Habit::PassesOn {
                Certainty::Doubtful
            } else if share.is_movable {
                self.habit.certainty()
            } else if !is_static {
                Certainty::Borrowed
            } else if self.has_had_return {
                Certainty::Usual
            } else {
                Certainty::Presumed
            },
        })
    }

    pub(super) fn has_unattributed(&self) -> bool {
        self.unattributed > 0
    }
}
