//! One cycle of waits: checking it against await traces, and putting it into words.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::panic::Location;
use std::time::Instant;

use wakeline_core::Task;
use wakeline_core::wait::Wait;
use wakeline_executor::{TaskInfo, Warning, WarningKind};

use super::waits::Edge;
use crate::dump::{Resources, Target};
use crate::text::count;
use crate::trace::{Frame, Session};
use crate::{Await, Options, TraceStatus, TracedTask};

/// The tasks that a warning's message lists.
const MAX_LISTED: usize = 16;

const LOCK_ADVICE: &str = "Release a lock or permit before asking for it again or awaiting a task \
                           that needs it, and take several locks in the same order everywhere.";
const CHANNEL_ADVICE: &str = "A task that waits to send receives nothing meanwhile. Receive and \
                              send in one `select!`, or make one channel of the cycle unbounded.";
const GRANT_ADVICE: &str = "A future keeps its place in the queue while it is not polled \
                            (\"futurelock\"). Drop it, or spawn it, before awaiting anything else.";

pub(super) struct Cycle {
    /// The same for as long as these waits stand, and none of their resources changes hands.
    pub(super) key: u64,
    pub(super) members: Vec<Member>,
    pub(super) targets: BTreeSet<Target>,
    pub(super) has_grant: bool,
    pub(super) has_channel: bool,
}

pub(super) struct Member {
    pub(super) task: Task,
    /// Its waits for the cycle's targets.
    pub(super) edges: Vec<Edge>,
    /// It holds something that it waits for.
    pub(super) waits_for_itself: bool,
    pub(super) is_receiver: bool,
}

/// The code that is at fault: for each task, its spawn and the awaits that lead into the cycle.
pub(super) type Cause = BTreeSet<(&'static Location<'static>, Vec<Frame>)>;

pub(super) enum Verdict {
    Deadlock(Warning, Cause),
    /// The cycle only looks like one, until some task of it is polled again.
    Dismissed,
    /// Not every task could be traced.
    Unknown,
}

impl Cycle {
    /// Changes whenever a member is polled, other than for a trace.
    pub(super) fn polls(&self) -> u32 {
        let polls = self.members.iter().map(|member| member.task.polls());
        polls.fold(0, u32::wrapping_add)
    }

    /// Traces the members, which blocks this thread.
    pub(super) fn examine(&self, now: Instant) -> Verdict {
        let tasks = trace(self.members.iter().map(|member| &member.task), now);
        if tasks.iter().any(|task| task.trace != TraceStatus::Traced) {
            return Verdict::Unknown;
        }
        let is_in_cycle = |it: &Await| it.targets.iter().any(|it| self.targets.contains(it));
        let mut pairs = self.members.iter().zip(&tasks);
        if !pairs.all(|(member, task)| member.is_stuck(&task.awaits, is_in_cycle)) {
            return Verdict::Dismissed;
        }
        let advice = match (self.has_grant, self.has_channel) {
            (true, _) => GRANT_ADVICE,
            (false, true) => CHANNEL_ADVICE,
            (false, false) => LOCK_ADVICE,
        };
        let (warning, cause) = report(WarningKind::ProbableDeadlock, tasks, is_in_cycle, advice);
        Verdict::Deadlock(warning, cause)
    }
}

impl Member {
    fn is_stuck(&self, awaits: &[Await], is_in_cycle: impl Fn(&Await) -> bool) -> bool {
        let (blocked, others): (Vec<&Await>, Vec<_>) =
            awaits.iter().partition(|it| is_in_cycle(it));
        if blocked.is_empty() {
            // Either the future is queued but no longer awaited, or it is in another library's
            // collection, which polls only the children that were woken.
            return !self.waits_for_itself
                && self.edges.iter().any(|edge| edge.in_child)
                && others.iter().any(|other| other.wait.is_none());
        }
        let may_release = |other| {
            blocked
                .iter()
                .all(|blocked| self.may_release(other, blocked))
        };
        !others.into_iter().any(may_release)
    }

    /// Whether `other`, which waits beside `blocked`, could be the part of the task that has the
    /// guard or receiver, as one arm of a `join!` can be. That takes an `async` body of its own: a
    /// timeout, or a server's read of its socket, has none.
    fn may_release(&self, other: &Await, blocked: &Await) -> bool {
        if self.is_receiver && other.kind() == Some(Wait::SOCKET_WRITE) {
            return true;
        }
        if other.is_in_select && !self.waits_for_itself && !self.is_receiver {
            return false;
        }
        let innermost = blocked.frames.first();
        if self.waits_for_itself && innermost.is_none_or(|frame| frame.line.is_none()) {
            // With no line tables, an inlined body leaves no frame.
            if other.kind() != Some(Wait::SOCKET_READ) {
                return true;
            }
        }
        let home = innermost.map(Frame::crate_name);
        let is_users = |frame: &Frame| frame.line.is_some() && !frame.is_library;
        let bodies = other.frames_apart_from(blocked).iter();
        let mut bodies = bodies.filter(|frame| !frame.is_poll_method());
        bodies.any(|frame| is_users(frame) || Some(frame.crate_name()) == home)
    }
}

/// Adds lines and holdings to the executor's own warning of a cycle among `tasks`.
pub(super) fn explain(certain: &Warning, tasks: &[Task], now: Instant) -> (Warning, Cause) {
    let mut traced = trace(tasks.iter(), now);
    if traced.len() != certain.tasks().len() {
        return (certain.clone(), Cause::new());
    }
    // The tasks may have been cancelled since.
    (traced.iter_mut().zip(certain.tasks())).for_each(|(task, info)| task.info = info.clone());
    report(certain.kind(), traced, |_| true, LOCK_ADVICE)
}

fn trace<'a>(tasks: impl Iterator<Item = &'a Task> + Clone, now: Instant) -> Vec<TracedTask> {
    let info = |task| (TaskInfo::of(task, false, now), task);
    let infos: Vec<_> = tasks.clone().map(info).collect();
    let mut traces = Session::begin(tasks).finish(Options::new().timeout);
    let resources = Resources::read();
    let explain = |(info, task): (TaskInfo, &Task)| {
        TracedTask::new(info, Some(task), traces.remove(&task.id()), &resources, now)
    };
    infos.into_iter().map(explain).collect()
}

fn report(
    kind: WarningKind,
    mut tasks: Vec<TracedTask>,
    is_in_cycle: impl Fn(&Await) -> bool,
    advice: &str,
) -> (Warning, Cause) {
    let mut cause = Cause::new();
    for task in &mut tasks {
        if task.awaits.iter().any(&is_in_cycle) {
            task.awaits.retain(&is_in_cycle);
        }
        let place = |it: &Await| (task.info.location, it.frames.to_vec());
        cause.extend(task.awaits.iter().map(place));
    }
    // Writing to a string does not fail.
    let mut text = String::new();
    for task in tasks.iter().take(MAX_LISTED) {
        let _ = task.write("\n  ", &mut text);
    }
    if let more @ 1.. = tasks.len().saturating_sub(MAX_LISTED) {
        let _ = write!(text, "\n  and {}", count(more, "more task"));
    }
    let _ = write!(text, "\n{advice}");
    let _ = TracedTask::write_notes(&tasks, &mut text);
    let infos = tasks.into_iter().map(|task| task.info).collect();
    (Warning::deadlock(kind, infos, text), cause)
}
