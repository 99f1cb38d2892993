//! The text of each warning: what was found, in which tasks, and what to do.

use std::fmt::{self, Display, Formatter};

use wakeline_core::TaskKind;

use super::dump::{write_grouped, write_rest};
use super::task::write_notes;
use super::text::{Age, count};
use crate::model::{Finding, Through};
use crate::{Activity, TaskInfo, Warning, WarningKind};

const MAX_LISTED: usize = 8;

/// A few words, as for a column of a table.
impl Display for WarningKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LongPoll => "long poll",
            Self::SlowPolls => "slow polls",
            Self::Spin => "spin",
            Self::LostWake => "lost wake-up",
            Self::Cycle | Self::ProbableDeadlock => "deadlock",
            Self::SlowShutdown => "slow shutdown",
            Self::PossibleDeadlock => "possible deadlock",
            Self::BusyTask => "busy task",
        })
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tasks = self.tasks();
        let first = &tasks[0];
        let title = first.title();
        let (headline, advice) = match self.finding {
            Finding::LongPoll { threshold } => (
                format!("{title} has blocked its thread for over {threshold:?} in one poll."),
                advice_on_poll(first),
            ),
            Finding::SlowPolls {
                polls,
                total,
                window,
            } => (
                format!(
                    "{} have blocked their threads for {} in all, within {window:?}. The latest \
                     was of {title}.",
                    count(polls, "poll"),
                    Age(total)
                ),
                advice_on_poll(first),
            ),
            Finding::Spin => (
                format!("{title} spins: it keeps receiving from a channel that has closed."),
                "A closed channel is always ready. Leave the loop when it ends, or disable that \
                 branch of the `select!`.",
            ),
            Finding::BusyTask { percent } => (
                format!("{title} takes {percent}% of a worker, in short polls."),
                "If it has no such work to do, a future in its loop is always ready.",
            ),
            Finding::LostWake => (
                format!("{title} is pending and no waker is left, so nothing can wake it."),
                "A future that returns `Pending` has to keep `cx.waker().clone()` and wake it \
                 later. To wait forever on purpose, await wakeline's `future::pending()`.",
            ),
            Finding::Cycle => (
                "deadlock: a cycle of waits that nothing can end.".into(),
                advice_on_cycle(Through::Locks),
            ),
            Finding::ProbableDeadlock(through) => (
                "probable deadlock: these waits depend on each other, and stand still.".into(),
                advice_on_cycle(through),
            ),
            Finding::PossibleDeadlock(through) => (
                "possible deadlock: these waits stand still. They depend on each other, unless a \
                 task has passed on what it took, or another of its waits ends first."
                    .into(),
                advice_on_cycle(through),
            ),
            Finding::SlowShutdown { waited } => (
                format!(
                    "the runtime's shutdown has waited {} for {}.",
                    Age(waited),
                    count(tasks.len(), "blocking job")
                ),
                "A job that has started can't be cancelled. Have it check a flag, or bound the \
                 wait with `shutdown_timeout`.",
            ),
        };
        f.write_str(&headline)?;
        if headline.contains(&title) {
            first.write_details("\n  ", f)?;
        } else if first.kind == TaskKind::Blocking {
            write_grouped(tasks, f)?;
        } else {
            // In the order of the cycle.
            tasks
                .iter()
                .take(MAX_LISTED)
                .try_for_each(|task| task.write("\n  ", f))?;
            write_rest(tasks.len(), MAX_LISTED, "more task", f)?;
        }
        write!(f, "\n{advice}")?;
        write_notes(tasks, f)
    }
}

fn advice_on_poll(task: &TaskInfo) -> &'static str {
    match task.stack.as_ref().map(|stack| stack.activity) {
        Some(Activity::Locking) => {
            "Look for a guard of this lock that is held across an await, or through slow work. \
             Drop it before that, or use an async lock."
        }
        Some(Activity::Computing) => {
            "Move the work into `spawn_blocking`, or break it up with `yield_now`."
        }
        _ => {
            "Await an async version of the call that blocks (`time::sleep`, not `thread::sleep`), \
             or move the work into `spawn_blocking`."
        }
    }
}

fn advice_on_cycle(through: Through) -> &'static str {
    match through {
        Through::Locks => {
            "Release a lock before asking for it again or awaiting a task that needs it, and take \
             several locks in the same order everywhere."
        }
        Through::Permits => {
            "Give back a permit, or a pool's object, before asking for another. Or pass the one \
             that the task has to the code that asks."
        }
        Through::FullChannel => {
            "A task that waits to send receives nothing meanwhile. Receive and send in one \
             `select!`, or make one channel of the cycle unbounded."
        }
        Through::Reply => {
            "A task that waits for a reply receives nothing meanwhile. Await one call of the cycle \
             in a task of its own."
        }
        Through::UnpolledGrant => {
            "A future keeps its place in the queue while it is not polled (\"futurelock\"). Drop \
             it, or spawn it, before awaiting anything else."
        }
        Through::BlockingPool => {
            "Every thread of the blocking pool waits for a job that needs one of them. Inside a \
             job, call the function itself in place of `spawn_blocking`."
        }
    }
}
