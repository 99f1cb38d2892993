//! The text of one task.

use std::fmt::{self, Display, Formatter};

use wakeline_core::TaskKind;

use super::frames::write_chain;
use super::text::{Age, Escaped, Place, count};
use crate::{Await, Frame, TaskInfo, TaskState, TraceStatus, WaitInfo};

const MAX_AWAITS: usize = 8;
const MAX_HOLDS: usize = 8;

/// One line, which leaves out what changes with real time. With `{:#}`, all that a dump shows.
impl Display for TaskInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            f.write_str(&self.line())?;
            self.write_details("\n  ", f)?;
            return write_notes(std::slice::from_ref(self), f);
        }
        f.write_str(&self.title())?;
        if self.kind != TaskKind::Blocking {
            write!(f, ", {}", count(self.polls as usize, "poll"))?;
        }
        let waits = Vec::from_iter(self.waits.iter().map(WaitInfo::to_string)).join(", ");
        match self.state {
            TaskState::Running if waits.is_empty() => f.write_str(": running"),
            TaskState::Running => write!(f, ": running in {waits}"),
            TaskState::Stranded => f.write_str(": pending with no waker left"),
            TaskState::Ready => f.write_str(": ready to run"),
            TaskState::Waiting if waits.is_empty() => {
                f.write_str(": waiting on a future from another library")
            }
            TaskState::Waiting => write!(f, ": waiting on {waits}"),
        }
    }
}

impl Display for WaitInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)?;
        if let Some(left) = self.time_left {
            write!(f, " ({left:.1?} left)")?;
        }
        match self.holder {
            Some(holder) => write!(f, " (held by task {holder})"),
            None => Ok(()),
        }
    }
}

impl TaskInfo {
    /// Which task this is: `task 7 "name" (spawned at src/main.rs:12)`.
    pub(super) fn title(&self) -> String {
        let (noun, origin) = match self.kind {
            TaskKind::BlockOn => ("task", "block_on"),
            TaskKind::Blocking => ("blocking job", "spawned"),
            _ => ("task", "spawned"),
        };
        let name = quoted(self.name.as_deref());
        format!(
            "{noun} {}{name} ({origin} at {})",
            self.id,
            Place(self.location)
        )
    }

    /// `Display`, and for how long it has been so.
    pub(super) fn line(&self) -> String {
        match self.running_for.or(self.waited) {
            Some(age) => format!("{self}, for {}", Age(age)),
            None => self.to_string(),
        }
    }

    /// Its line and its details. Each line begins with `start`: a line break and an indent.
    pub(super) fn write(&self, start: &str, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{start}{}", self.line())?;
        self.write_details(&format!("{start}  "), f)
    }

    pub(super) fn write_details(&self, start: &str, f: &mut Formatter<'_>) -> fmt::Result {
        let deeper = format!("{start}  ");
        if let Some(name) = self.future_type.filter(|_| !self.has_lines()) {
            write!(f, "{start}is a {}", Escaped(name))?;
        }
        if let Some(stack) = &self.stack {
            write!(f, "{start}{}", stack.summary())?;
            write_chain(&stack.frames, &deeper, f)?;
        }
        for held in self.holds.iter().take(MAX_HOLDS) {
            write!(f, "{start}holds {}", Escaped(held))?;
        }
        if self.holds.len() > MAX_HOLDS {
            write!(f, "{start}holds {} more", self.holds.len() - MAX_HOLDS)?;
        }
        if self.awaits.is_empty() {
            return self
                .sockets
                .iter()
                .try_for_each(|it| write!(f, "{start}socket {it}"));
        }
        // Without a trace or a resource, an await says no more than the task's own line.
        let says_more = |it: &&Await| self.trace == TraceStatus::Traced || it.resource.is_some();
        let mut awaits = self.awaits.iter().filter(says_more);
        for it in awaits.by_ref().take(MAX_AWAITS) {
            write!(f, "{start}awaits {}", it.summary())?;
            write_chain(&it.frames, &deeper, f)?;
        }
        match awaits.count() {
            0 => Ok(()),
            more => write!(f, "{start}awaits {more} more"),
        }
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        let running = self.stack.iter().flat_map(|stack| stack.frames.iter());
        running.chain(self.awaits.iter().flat_map(|it| it.frames.iter()))
    }

    fn has_lines(&self) -> bool {
        self.frames().any(|frame| frame.line.is_some())
    }
}

/// ` "name"`, or nothing.
pub(super) fn quoted(name: Option<&str>) -> String {
    name.map(|name| format!(" {name:?}")).unwrap_or_default()
}

/// Says why some of `tasks` have no trace, and how to get lines if the build has none.
pub(super) fn write_notes(tasks: &[TaskInfo], f: &mut Formatter<'_>) -> fmt::Result {
    let is_late = |task: &&TaskInfo| task.trace == TraceStatus::TimedOut;
    if let late @ 1.. = tasks.iter().filter(is_late).count() {
        write!(
            f,
            "\nnote: {} could not be traced in time: the threads that would poll them are blocked \
             or busy",
            count(late, "task")
        )?;
    }
    let was_read = |task: &TaskInfo| task.trace == TraceStatus::Traced || task.stack.is_some();
    let is_nameless = |frame: &Frame| frame.function.starts_with('(');
    if tasks.iter().any(was_read) && !tasks.iter().any(TaskInfo::has_lines) {
        f.write_str(
            "\nnote: for the line of each call and await, set `debug = \"line-tables-only\"` in the \
             profile in Cargo.toml, such as [profile.release], and don't strip the program",
        )
    } else if tasks.iter().flat_map(TaskInfo::own_frames).any(is_nameless) {
        f.write_str("\nnote: `debug = \"limited\"` in the profile adds the functions' names")
    } else {
        Ok(())
    }
}
