//! How urgent a task is.

/// How soon a ready task should run, for those who know better than the scheduler.
///
/// It decides which tasks go first, and never that one does not run. A task that is given no
/// priority inherits that of the task that spawns it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Priority {
    /// The scheduler decides, by what the task's polls cost.
    #[default]
    Normal,
    /// Ahead of other tasks, even if its polls are slow.
    High,
    /// Behind other tasks.
    Low,
}
