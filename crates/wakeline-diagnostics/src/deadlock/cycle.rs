//! One cycle of waits, and the evidence that it is a deadlock.

use std::fs;
use std::time::Duration;

use wakeline_core::{Task, TaskKind};

use crate::model::{Finding, Resources, Target, Through};
use crate::records::Certainty;
use crate::{Await, Frame, Inspector, Monitored, TaskInfo, TraceStatus, Traces, Warning};

/// The monitor looks for nothing else while it waits for traces.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Cycle {
    /// The same for as long as these waits stand, and none of their resources changes hands.
    pub(super) key: u64,
    pub(super) members: Vec<Member>,
    pub(super) through: Through,
    /// That of its least certain hold.
    pub(super) certainty: Certainty,
}

pub(super) struct Member {
    pub(super) task: Task,
    /// Its waits that are a part of the cycle.
    pub(super) edges: Vec<Edge>,
    /// It holds something that it waits for.
    pub(super) waits_for_itself: bool,
    /// Others wait for it to receive from a channel.
    pub(super) is_receiver: bool,
}

/// One future's wait.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) target: Target,
    /// It is in a child of a collection of futures.
    pub(super) in_child: bool,
    /// With the target, tells this wait from any later one.
    pub(super) serial: u64,
}

/// A cycle is as stuck as its least stuck member.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stuck {
    No,
    Maybe,
    Yes,
}

/// Not every task could be traced.
pub(super) struct Untraced;

impl Cycle {
    /// Changes whenever a member is polled, other than for a trace.
    pub(super) fn polls(&self) -> u32 {
        let polls = self.members.iter().map(|member| member.task.polls());
        polls.fold(0, u32::wrapping_add)
    }

    /// Whether nothing can end it: no guard can have moved, and its waits account for every waker
    /// of its tasks.
    pub(super) fn is_certain(&self) -> bool {
        let has_no_way_out = |Member { task, edges, .. }: &Member| {
            task.is_suspended()
                && task.wakers() == edges.len()
                && edges.iter().all(|edge| !edge.in_child)
        };
        self.certainty == Certainty::Borrowed && self.members.iter().all(has_no_way_out)
    }

    /// The warning of a cycle that [`is_certain`](Self::is_certain).
    pub(super) fn report(
        &self,
        executor: &dyn Monitored,
        inspector: Option<&dyn Inspector>,
    ) -> Warning {
        Warning::new(Finding::Cycle, self.trace(executor, inspector))
    }

    /// Traces the members. Returns nothing if the cycle only looks like a deadlock, until one of
    /// them is polled again.
    pub(super) fn examine(
        &self,
        executor: &dyn Monitored,
        inspector: &dyn Inspector,
    ) -> Result<Option<Warning>, Untraced> {
        let mut tasks = self.trace(executor, Some(inspector));
        if tasks.iter().any(|task| task.trace != TraceStatus::Traced) {
            return Err(Untraced);
        }
        let pairs = self.members.iter().zip(&tasks);
        let is_cornered = self.has_only_place_for_receivers(executor);
        let weighed = pairs.filter(|(member, _)| !(is_cornered && member.only_made_a_channel()));
        let stuck = weighed
            .map(|(member, task)| member.stuck(&task.awaits))
            .min();
        let finding = match stuck {
            Some(Stuck::No) | None => return Ok(None),
            Some(Stuck::Yes) if self.certainty >= Certainty::Usual || is_cornered => {
                Finding::ProbableDeadlock(self.through)
            }
            _ => Finding::PossibleDeadlock(self.through),
        };
        for (member, task) in self.members.iter().zip(&mut tasks) {
            if task.awaits.iter().any(|it| member.is_in_cycle(it)) {
                task.awaits.retain(|it| member.is_in_cycle(it));
            }
        }
        Ok(Some(Warning::new(finding, tasks)))
    }

    /// Nobody sees where a receiver goes before its first use. But if these are all the tasks, and
    /// the program has no thread of its own besides, one of them has it.
    fn has_only_place_for_receivers(&self, executor: &dyn Monitored) -> bool {
        let is_spawned = |member: &&Member| member.task.kind() == TaskKind::Spawned;
        self.certainty == Certainty::Presumed
            && self.through == Through::FullChannel
            && self.members.iter().filter(is_spawned).count() == executor.live_tasks()
            && program_threads().is_none_or(|threads| threads == 1)
    }

    fn trace(&self, executor: &dyn Monitored, inspector: Option<&dyn Inspector>) -> Vec<TaskInfo> {
        let tasks = Vec::from_iter(self.members.iter().map(|member| member.task.clone()));
        let describe = |task| TaskInfo::of(task, false, executor.now());
        let mut infos = Vec::from_iter(tasks.iter().map(describe));
        let resources = Resources::read();
        let trace = |inspector: &dyn Inspector| inspector.trace(executor, &tasks, PATIENCE);
        let mut traces: Traces = inspector.map(trace).unwrap_or_default();
        for (info, task) in infos.iter_mut().zip(&tasks) {
            info.explain(task, traces.remove(&task.id()), &resources);
        }
        infos
    }
}

/// The threads that can run the program's code outside a task. `None` where there is no `/proc`.
fn program_threads() -> Option<usize> {
    let is_the_programs = |thread: &fs::DirEntry| {
        let name = fs::read_to_string(thread.path().join("comm")).unwrap_or_default();
        !name.starts_with("wakeline-") || name.starts_with("wakeline-block")
    };
    Some(
        fs::read_dir("/proc/self/task")
            .ok()?
            .flatten()
            .filter(is_the_programs)
            .count(),
    )
}

impl Member {
    /// It is in the cycle as the presumed holder of a receiver, and only joins the others.
    fn only_made_a_channel(&self) -> bool {
        self.is_receiver
            && self
                .edges
                .iter()
                .all(|edge| matches!(edge.target, Target::Task(_)))
    }

    fn is_in_cycle(&self, awaited: &Await) -> bool {
        self.edges
            .iter()
            .any(|edge| awaited.targets.contains(&edge.target))
    }

    fn stuck(&self, awaits: &[Await]) -> Stuck {
        let (blocked, others): (Vec<_>, Vec<_>) =
            awaits.iter().partition(|it| self.is_in_cycle(it));
        if blocked.is_empty() {
            // Either the future is queued but no longer awaited, or it is in another library's
            // collection, which polls only the children that were woken.
            let is_in_collection = !self.waits_for_itself
                && self.edges.iter().any(|edge| edge.in_child)
                && others.iter().any(|other| other.wait.is_none());
            return if is_in_collection {
                Stuck::Yes
            } else {
                Stuck::No
            };
        }
        let despite = |other: &&Await| {
            let each = blocked
                .iter()
                .map(|blocked| self.stuck_despite(other, blocked));
            each.max().unwrap_or(Stuck::No)
        };
        others.iter().map(despite).min().unwrap_or(Stuck::Yes)
    }

    /// `other` waits beside `blocked`. It may be the part of the task that has the guard, as one
    /// arm of a `join!` can be. That takes an `async` body of its own: a timeout, or a server's
    /// read of its socket, has none.
    fn stuck_despite(&self, other: &Await, blocked: &Await) -> Stuck {
        if self.is_receiver {
            // Whichever wait ends, the task's loop may go on to receive.
            return Stuck::Maybe;
        }
        let apart = other.frames_apart_from(blocked);
        let Some(innermost) = blocked.frames.first().filter(|frame| frame.line.is_some()) else {
            // With no line tables, an inlined body leaves no frame. Only if `blocked` has kept its
            // own does it mean something that `other` has none, and only if the function that they
            // share has no body of the program's.
            let has_body = |frames: &[Frame]| {
                frames
                    .iter()
                    .any(|frame| frame.is_body || !frame.bodies.is_empty())
            };
            let shared = other.frames.get(apart.len());
            let is_apart = has_body(blocked.frames_apart_from(other))
                && !has_body(apart)
                && shared.is_none_or(|frame| frame.bodies.is_empty());
            return if is_apart { Stuck::Yes } else { Stuck::Maybe };
        };
        let may_have_guard = |frame: &Frame| {
            frame.is_body && (!frame.is_library || frame.crate_name == innermost.crate_name)
        };
        if !apart.iter().any(may_have_guard) {
            Stuck::Yes
        } else if self.waits_for_itself {
            Stuck::No
        } else {
            Stuck::Maybe
        }
    }
}
