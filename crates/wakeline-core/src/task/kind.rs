//! The kinds of task.

/// What a task was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TaskKind {
    /// A spawned future.
    #[default]
    Spawned,
    /// Stands for the future given to `block_on`, so that it shows in dumps and traces.
    BlockOn,
    /// A closure on a blocking pool.
    Blocking,
}
