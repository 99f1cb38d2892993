//! The tasks that have a resource's permits.
//!
//! A guard carries no mark of who took it, so a release counts against the task that makes it. If
//! that task had nothing, a guard has moved between tasks, and the record says less from then on.

use std::collections::HashMap;
use std::task::Waker;

use wakeline_core::wait::handover;
use wakeline_core::{TaskId, context};

/// A task, or one child of a collection of futures inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    /// The task.
    pub task: TaskId,
    /// The address in the child's waker. `None` for the task's own.
    pub child: Option<usize>,
}

impl Branch {
    /// The branch that is being polled with `waker`, unless this is not one of our tasks.
    pub(super) fn current(waker: Option<&Waker>) -> Option<Self> {
        context::with_task(|task| Self {
            task: task.id(),
            child: (waker.filter(|waker| !task.is_woken_by(waker))).map(|it| it.data().addr()),
        })
    }
}

/// What one task has of a resource. The receiving end counts as having a channel.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    /// Who took it.
    pub branch: Branch,
    /// If it can move to another task, the [`handover::position`] when it was taken.
    pub movable_since: Option<usize>,
    /// Several branches of the task have a share, or such guards are known to move.
    pub is_doubtful: bool,
    permits: usize,
}

impl Hold {
    pub(super) fn new(branch: Branch) -> Self {
        Self {
            branch,
            movable_since: None,
            is_doubtful: false,
            permits: 0,
        }
    }

    pub(super) fn mark_movable(&mut self) {
        self.movable_since = self.movable_since.or_else(handover::position);
    }
}

#[derive(Default)]
pub(super) struct Holders {
    by_task: HashMap<TaskId, Hold>,
    /// Permits that are out, and with no known task.
    unattributed: usize,
    guards_move: bool,
}

impl Holders {
    pub(super) fn add(&mut self, branch: Option<Branch>, permits: usize) {
        let Some(branch) = branch else {
            self.unattributed = self.unattributed.saturating_add(permits);
            return;
        };
        let hold = self.by_task.entry(branch.task).or_insert(Hold::new(branch));
        hold.permits = hold.permits.saturating_add(permits);
        hold.is_doubtful |= hold.branch != branch;
    }

    /// Says that what the current task has just taken can move to another.
    pub(super) fn mark_movable(&mut self) {
        if let Some(hold) = context::task_id().and_then(|task| self.by_task.get_mut(&task)) {
            hold.mark_movable();
            hold.is_doubtful |= self.guards_move;
        }
    }

    pub(super) fn remove(&mut self, permits: usize) {
        let own = context::task_id().and_then(|task| self.by_task.get_mut(&task));
        if let Some(hold) = own.filter(|hold| hold.permits >= permits) {
            hold.permits -= permits;
            if let (0, task) = (hold.permits, hold.branch.task) {
                self.by_task.remove(&task);
                self.shrink();
            }
            return;
        }
        if self.unattributed < permits {
            self.guards_move = true;
            let holds = std::mem::take(&mut self.by_task).into_values();
            let add = |sum: usize, hold: Hold| sum.saturating_add(hold.permits);
            self.unattributed = holds.fold(self.unattributed, add);
        }
        self.unattributed = self.unattributed.saturating_sub(permits);
    }

    fn shrink(&mut self) {
        super::record::shrink_if_sparse(&mut self.by_task);
    }

    pub(super) fn holds(&self) -> impl Iterator<Item = Hold> {
        self.by_task.values().copied()
    }

    pub(super) fn has_unattributed(&self) -> bool {
        self.unattributed > 0
    }
}
