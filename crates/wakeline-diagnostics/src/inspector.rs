//! What diagnosis asks of wakeline-inspect, which can read stacks.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use wakeline_core::wait::Wait;
use wakeline_core::{Task, TaskId};

use crate::{Frame, Monitored, Stack};

/// Finds out where in their code tasks are. Each method may block its thread.
pub trait Inspector: Send + Sync {
    /// Takes the await traces of `tasks`. It gives up once no poll has come for `patience`.
    fn trace(&self, executor: &dyn Monitored, tasks: &[Task], patience: Duration) -> Traces;

    /// Copies the stack of the thread with this [number](wakeline_core::context::thread_number).
    fn sample(&self, thread: u32) -> Option<Sample>;

    /// Looks up the functions and lines of `sample`, which costs far more than taking it.
    fn resolve(&self, sample: &Sample) -> Stack;
}

/// By task: its trace, or `None` if its poll did not come in time. A task that was no longer
/// suspended when it was asked has no entry.
pub type Traces = HashMap<TaskId, Option<Trace>>;

/// What one traced poll has found.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The time on the timers' clock, just after the poll.
    pub now: Instant,
    /// In the order in which they were polled.
    pub leaves: Vec<Leaf>,
}

/// A future that stored the waker, or said what it waits on.
#[derive(Clone, Debug, Default)]
pub struct Leaf {
    /// Equal for the leaves that have the same stack, down to the instruction.
    pub place: u64,
    /// That stack, innermost first. Equal chains share one allocation.
    pub frames: Arc<[Frame]>,
    /// `None` for a future from another library.
    pub wait: Option<Wait>,
    /// The name of what it waits for, and what it wants of that.
    pub resource: Option<(String, String)>,
    /// The number of that resource's record.
    pub record: Option<u64>,
    /// Outermost first.
    pub labels: Vec<String>,
}

/// A thread's stack at one moment.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The thread was asleep in the kernel, and not computing.
    pub is_asleep: bool,
    /// The task that it was polling, if it was computing.
    pub task: Option<TaskId>,
    /// Return addresses, innermost first.
    pub addresses: Vec<usize>,
}

/// A sample from inside a poll of `task`, if one of a few `attempts` catches it in one.
pub(crate) fn sample_of(
    task: TaskId,
    attempts: usize,
    executor: &dyn Monitored,
    inspector: &dyn Inspector,
) -> Option<Sample> {
    let find = || {
        executor
            .polls_in_progress()
            .into_iter()
            .find(|poll| poll.id == task)
    };
    (0..attempts).find_map(|attempt| {
        if attempt > 0 {
            thread::sleep(Duration::from_millis(1));
        }
        let poll = find()?;
        let sample = inspector.sample(poll.thread)?;
        (sample.task == Some(task) || find() == Some(poll)).then_some(sample)
    })
}
