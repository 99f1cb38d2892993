//! What is known of one task at one moment.

use std::cmp::Reverse;
use std::panic::Location;
use std::time::{Duration, Instant};

use wakeline_core::wait::Wait;
use wakeline_core::{Polling, Task, TaskId, TaskKind};
use wakeline_util::epoch;

use super::{Await, Frame, Resources, Stack, awaited};
use crate::{Trace, clock, records, socket};

/// One task or blocking job, in a [`Dump`](crate::Dump) or a [`Warning`](crate::Warning).
///
/// A plain dump leaves the fields from `trace` on empty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its id.
    pub id: TaskId,
    /// Its name, if it was given one or has set one.
    pub name: Option<String>,
    /// Whether it was spawned, is a blocking job, or stands for the future of a `block_on`.
    pub kind: TaskKind,
    /// Where it was spawned.
    pub location: &'static Location<'static>,
    /// What it was doing.
    pub state: TaskState,
    /// How often it has been polled.
    pub polls: u32,
    /// What it waits on. Empty if that is only futures from other libraries.
    pub waits: Vec<WaitInfo>,
    /// For a pending task, the real time since its last poll, to about 20 ms.
    pub waited: Option<Duration>,
    /// For a blocking job, or a poll that a monitor has timed, how long it has been running.
    pub running_for: Option<Duration>,
    /// The addresses of the sockets that it waits on, as `local -> peer`.
    pub sockets: Vec<String>,
    /// Whether `awaits` comes from a trace.
    pub trace: TraceStatus,
    /// What it waits for: one for each branch of a `select!` and the like. Those deepest in the
    /// program's own code come first.
    pub awaits: Vec<Await>,
    /// The locks, permits and receivers that it has and that some task waits for. They are known
    /// only while a monitor watches.
    pub holds: Vec<String>,
    /// If it is running, where.
    pub stack: Option<Stack>,
    /// The type of the future that was spawned.
    pub future_type: Option<&'static str>,
}

/// What a task was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TaskState {
    /// A thread is polling it.
    Running,
    /// It is pending, and no waker is left.
    Stranded,
    /// It was woken, and is queued.
    Ready,
    /// It is pending.
    Waiting,
}

/// Whether a task has an await trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TraceStatus {
    /// It has.
    Traced,
    /// It was not waiting, or not in the sample.
    NotAsked,
    /// No worker polled it in time.
    TimedOut,
}

/// One thing that a task waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitInfo {
    /// The leaf's label, without its subject.
    pub label: Wait,
    /// For a timer that will fire, the time until then.
    pub time_left: Option<Duration>,
    /// For a mutex, the task that locked it.
    pub holder: Option<TaskId>,
    pub(crate) in_full: Wait,
}

impl TaskInfo {
    /// `is_polled` says that a thread is known to be polling `task`. `now` is the time on the
    /// timers' clock.
    pub fn of(task: &Task, is_polled: bool, now: Instant) -> Self {
        let state = state_of(task, is_polled);
        let is_shown = |&wait: &Wait| state == TaskState::Waiting || wait == Wait::BLOCK_IN_PLACE;
        let waits = task.waits_in_full().filter(is_shown);
        let waits: Vec<_> = waits.map(|wait| WaitInfo::of(wait, now)).collect();
        let sockets = waits.iter().filter_map(|wait| socket::of(wait.in_full));
        let is_pending = matches!(state, TaskState::Waiting | TaskState::Stranded);
        Self {
            name: task.current_name(),
            kind: task.kind(),
            state,
            polls: task.polls(),
            sockets: sockets.filter_map(|it| socket::addresses(it.0)).collect(),
            waits,
            waited: is_pending.then(|| clock::since(task.stamp())),
            ..Self::unlisted(task.id(), task.location())
        }
    }

    /// A task that is polled and that its executor does not list: it has no name, and has never
    /// been pending.
    pub(crate) fn in_first_poll(poll: Polling) -> Self {
        Self::unlisted(poll.id, poll.location)
    }

    fn unlisted(id: TaskId, location: &'static Location<'static>) -> Self {
        Self {
            id,
            name: None,
            kind: TaskKind::Spawned,
            location,
            state: TaskState::Running,
            polls: 1,
            waits: Vec::new(),
            waited: None,
            running_for: None,
            sockets: Vec::new(),
            trace: TraceStatus::NotAsked,
            awaits: Vec::new(),
            holds: Vec::new(),
            stack: None,
            future_type: None,
        }
    }

    /// Adds what the records say, and the task's entry in some [`Traces`](crate::Traces).
    pub(crate) fn explain(
        &mut self,
        task: &Task,
        trace: Option<Option<Trace>>,
        resources: &Resources,
    ) {
        self.trace = match trace {
            Some(Some(_)) => TraceStatus::Traced,
            Some(None) => TraceStatus::TimedOut,
            None => TraceStatus::NotAsked,
        };
        self.awaits = match trace.flatten() {
            Some(trace) => {
                // The task may have gone on since it was listed, to a later timer.
                if task.polls() != self.polls {
                    self.waits.clear();
                    let waits = trace.leaves.iter().filter_map(|leaf| leaf.wait).take(8);
                    self.waits
                        .extend(waits.map(|wait| WaitInfo::of(wait, trace.now)));
                }
                awaited::from_trace(trace, resources)
            }
            None => awaited::from_labels(&self.waits, resources),
        };
        self.holds = resources.held_by(self.id);
        self.future_type = (self.kind == TaskKind::Spawned).then(|| task.future_type());
    }

    /// Whether it queues for a lock, a permit or room in a channel, or has what others queue for.
    pub fn is_contending(&self) -> bool {
        self.waits.iter().any(WaitInfo::is_queued) || !self.holds.is_empty()
    }

    /// Sorts the likeliest culprits first: tasks that run or are stranded, then those that queue
    /// for a lock or for room, and last those that wait in none of the program's own code, as an
    /// idle connection does. Among equals, the longest wait comes first.
    pub fn order(&self) -> impl Ord + use<> {
        let is_idle = self.trace == TraceStatus::Traced && self.own_frames().next().is_none();
        let age = Reverse(self.running_for.or(self.waited));
        (self.state, !self.is_contending(), is_idle, age, self.id)
    }

    /// The frames of the program's own code, on its stack and in its awaits.
    pub(crate) fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        let running = self.stack.iter().flat_map(Stack::own_frames);
        running.chain(self.awaits.iter().flat_map(Await::own_frames))
    }

    /// The kinds of its waits, sorted, since a `select!` polls its branches in a random order.
    pub(crate) fn wait_kinds(&self) -> Vec<Wait> {
        let mut kinds: Vec<_> = self.waits.iter().map(|wait| wait.label.kind()).collect();
        kinds.sort_unstable();
        kinds
    }
}

fn state_of(task: &Task, is_polled: bool) -> TaskState {
    let has = |label| task.waits().any(|wait| wait == label);
    if is_polled || has(Wait::BLOCK_IN_PLACE) {
        TaskState::Running
    } else if !task.is_suspended() {
        // A task with no key is polled outside the workers, which can't tell the two apart.
        if task.key().is_none() {
            TaskState::Running
        } else {
            TaskState::Ready
        }
    } else if task.wakers() == 0 && !has(Wait::FOREVER) {
        TaskState::Stranded
    } else {
        TaskState::Waiting
    }
}

impl WaitInfo {
    /// Whether it is in the queue for a lock, a permit or room in a channel.
    pub fn is_queued(&self) -> bool {
        matches!(
            self.label,
            Wait::MUTEX | Wait::RWLOCK | Wait::SEMAPHORE | Wait::CHANNEL_SEND
        )
    }

    pub(crate) fn of(wait: Wait, now: Instant) -> Self {
        let due = wait.due_nanos().map(Duration::from_nanos);
        let deadline = due.and_then(|due| epoch().checked_add(due));
        let mutex = wait.subject().filter(|_| wait.kind() == Wait::MUTEX);
        Self {
            label: wait.bare(),
            time_left: deadline.map(|deadline| deadline.saturating_duration_since(now)),
            holder: mutex.and_then(records::locker),
            in_full: wait,
        }
    }
}
