//! The text of a dump.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::ptr;

use wakeline_core::{Outcome, TaskKind};

use super::task::{quoted, write_notes};
use super::text::{Age, Escaped, Place, count};
use crate::{Await, Backlog, Dump, Ending, TaskInfo, TraceStatus};

/// A group of like tasks up to this size is shown whole: fewer if each takes several lines.
const SHOWN_WHOLE: usize = 8;
const SHOWN_WHOLE_WITH_FRAMES: usize = 3;
const MAX_GROUPS: usize = 100;
const MAX_BACKLOGS: usize = 8;
const MAX_ENDINGS: usize = 16;
const MAX_WARNINGS: usize = 8;

impl Display for Dump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let jobs = self
            .tasks
            .iter()
            .filter(|it| it.kind == TaskKind::Blocking)
            .count();
        f.write_str(&count(self.tasks.len() - jobs + self.unpolled, "live task"))?;
        if jobs > 0 {
            write!(f, " and {}", count(jobs, "blocking job"))?;
        }
        for warning in self.warnings.iter().take(MAX_WARNINGS) {
            let word = if warning.kind().is_suspicion() {
                "suspicion"
            } else {
                "warning"
            };
            write!(f, "\n{word}: {warning}")?;
        }
        write_rest(self.warnings.len(), MAX_WARNINGS, "more warning", f)?;
        write_list("channels with a backlog", &self.backlogs, MAX_BACKLOGS, f)?;
        if !self.warnings.is_empty() || !self.backlogs.is_empty() {
            f.write_str("\ntasks:")?;
        }
        write_grouped(&self.tasks, f)?;
        if self.unpolled > 0 {
            write!(f, "\n  {} not yet polled", self.unpolled)?;
        }
        write_list("tasks that have ended", &self.endings, MAX_ENDINGS, f)?;
        if let Some((traced, waiting)) = self.sample {
            write!(
                f,
                "\nnote: a sample of {traced} of the {waiting} waiting tasks was traced: the \
                 oldest of each kind"
            )?;
        }
        write_notes(&self.tasks, f)
    }
}

/// Tasks that are at the same place are shown once, with a count.
pub(super) fn write_grouped(tasks: &[TaskInfo], f: &mut Formatter<'_>) -> fmt::Result {
    let groups = groups(tasks);
    groups
        .iter()
        .take(MAX_GROUPS)
        .try_for_each(|group| write_group(group, f))?;
    if let Some(rest @ [_, ..]) = groups.get(MAX_GROUPS..) {
        write!(
            f,
            "\n  and {}",
            count(rest.iter().map(Vec::len).sum(), "more task")
        )?;
    }
    Ok(())
}

/// In the order of their first tasks.
fn groups(tasks: &[TaskInfo]) -> Vec<Vec<&TaskInfo>> {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_cached_key(|task| task.order());
    let mut groups = Vec::<Vec<_>>::new();
    let mut indices = HashMap::new();
    for task in tasks {
        let place = |it: &Await| (it.frames.first().map(ptr::from_ref), it.kind());
        let mut places: Vec<_> = task.awaits.iter().map(place).collect();
        // A `select!` polls its branches in a random order.
        places.sort_unstable();
        let kinds = places.is_empty().then(|| task.wait_kinds());
        let stack = task
            .stack
            .as_ref()
            .map(|it| Vec::from_iter(it.own_frames()));
        let key = (task.location, task.state, task.trace, places, kinds, stack);
        let index = *indices.entry(key).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(task),
            None => groups.push(vec![task]),
        }
    }
    groups
}

fn write_group(group: &[&TaskInfo], f: &mut Formatter<'_>) -> fmt::Result {
    let (like, limit) = if group[0].stack.is_some() {
        ("with the same stack", SHOWN_WHOLE_WITH_FRAMES)
    } else if group[0].trace == TraceStatus::Traced {
        ("tasks with the same trace", SHOWN_WHOLE_WITH_FRAMES)
    } else {
        ("like tasks", SHOWN_WHOLE)
    };
    match group {
        [oldest, .., newest] if group.len() > limit => {
            write!(f, "\n  {} {like}, the oldest and the newest:", group.len())?;
            oldest.write("\n    ", f)?;
            write!(f, "\n    {}", newest.line())
        }
        _ => group.iter().try_for_each(|task| task.write("\n  ", f)),
    }
}

fn write_list(
    title: &str,
    items: &[impl Display],
    limit: usize,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    if !items.is_empty() {
        write!(f, "\n{title}:")?;
    }
    items
        .iter()
        .take(limit)
        .try_for_each(|item| write!(f, "\n  {item}"))?;
    write_rest(items.len(), limit, "more line", f)
}

pub(super) fn write_rest(
    total: usize,
    shown: usize,
    noun: &str,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    match total.saturating_sub(shown) {
        0 => Ok(()),
        more => write!(f, "\n  and {}", count(more, noun)),
    }
}

impl Display for Backlog {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} queued in {}, up {} a second over {}",
            self.queued,
            Escaped(&self.channel),
            self.growth,
            Age(self.age)
        )?;
        match self.receiver {
            Some(task) => write!(f, ", receiver last seen in task {task}"),
            None => Ok(()),
        }
    }
}

impl Display for Ending {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verb = match self.outcome {
            Outcome::Completed => "returned",
            Outcome::Panicked => "panicked",
            Outcome::Cancelled => "cancelled",
        };
        write!(
            f,
            "{} {verb}, spawned at {}: last task {}{}, after {}, {} ago",
            self.count,
            Place(self.location),
            self.latest,
            quoted(self.name.as_deref()),
            count(self.polls as usize, "poll"),
            Age(self.ago)
        )
    }
}
