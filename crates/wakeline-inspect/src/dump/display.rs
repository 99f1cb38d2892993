//! The text of a traced dump.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use super::{Await, TraceStatus, TracedDump, TracedTask};
use crate::text::{Escaped, count};
use crate::trace::Frame;

/// A group of like tasks up to this size is shown whole.
const SHOWN_WHOLE: usize = 3;
const MAX_GROUPS: usize = 100;
const MAX_AWAITS: usize = 8;
const MAX_HOLDS: usize = 8;
/// The lines of one chain of awaits.
const MAX_LINES: usize = 12;

impl Display for TracedDump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&count(self.tasks.len() + self.unpolled, "live task"))?;
        let groups = self.groups();
        for group in groups.iter().take(MAX_GROUPS) {
            let shown = match group[..] {
                [_, .., newest] if group.len() > SHOWN_WHOLE => {
                    let like = match newest.trace {
                        TraceStatus::Traced => "tasks with the same trace",
                        _ => "like tasks with no trace",
                    };
                    write!(f, "\n  {} {like}, the oldest and the newest:", group.len())?;
                    group[0].write("\n    ", f)?;
                    write!(f, "\n    {}", newest.info.line())?;
                    &[]
                }
                _ => &group[..],
            };
            shown.iter().try_for_each(|task| task.write("\n  ", f))?;
        }
        if let Some(rest @ [_, ..]) = groups.get(MAX_GROUPS..) {
            let tasks = count(rest.iter().map(Vec::len).sum(), "more task");
            write!(f, "\n  {tasks}, which began to wait later")?;
        }
        if self.unpolled > 0 {
            write!(f, "\n  {} not yet polled", self.unpolled)?;
        }
        self.write_notes(f)
    }
}

impl TracedDump {
    /// In the order of their first tasks.
    fn groups(&self) -> Vec<Vec<&TracedTask>> {
        let (mut groups, mut indices) = (Vec::<Vec<_>>::new(), HashMap::new());
        for task in &self.tasks {
            let place = |it: &Await| (it.frames.first().map(std::ptr::from_ref), it.kind());
            let mut places: Vec<_> = task.awaits.iter().map(place).collect();
            // A `select!` polls its branches in a random order.
            places.sort_unstable();
            let key = (task.info.location, task.info.state, task.trace, places);
            let index = *indices.entry(key).or_insert(groups.len());
            match groups.get_mut(index) {
                Some(group) => group.push(task),
                None => groups.push(vec![task]),
            }
        }
        groups
    }

    fn write_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some((traced, waiting)) = self.sample {
            write!(
                f,
                "\nnote: a sample of {traced} of the {waiting} waiting tasks was traced: the \
                 oldest of each kind"
            )?;
        }
        TracedTask::write_notes(&self.tasks, f)
    }
}

impl TracedTask {
    fn has_lines(&self) -> bool {
        let mut frames = self.awaits.iter().flat_map(|it| it.frames.iter());
        frames.any(|frame| frame.line.is_some())
    }

    /// Says why some of `tasks` have no trace, and how to get lines if the build has none.
    pub(crate) fn write_notes(tasks: &[Self], f: &mut impl fmt::Write) -> fmt::Result {
        let is_late = |task: &&Self| task.trace == TraceStatus::TimedOut;
        if let late @ 1.. = tasks.iter().filter(is_late).count() {
            write!(
                f,
                "\nnote: {} could not be traced in time: the threads that would poll them are \
                 blocked or busy",
                count(late, "task")
            )?;
        }
        let was_traced = tasks.iter().any(|task| task.trace == TraceStatus::Traced);
        let awaits = tasks.iter().flat_map(|task| &task.awaits);
        if was_traced && !tasks.iter().any(Self::has_lines) {
            f.write_str(
                "\nnote: for files and lines, set `debug = \"line-tables-only\"` in the profile in \
                 Cargo.toml, such as [profile.release], and don't strip the program",
            )
        } else if awaits.flat_map(Await::own_frames).any(Frame::is_nameless) {
            f.write_str("\nnote: `debug = \"limited\"` in the profile adds the functions' names")
        } else {
            Ok(())
        }
    }

    /// Starts each line with `start`: a line break and an indent.
    pub(crate) fn write(&self, start: &str, f: &mut impl fmt::Write) -> fmt::Result {
        write!(f, "{start}{}", self.info.line())?;
        self.write_details(&format!("{start}  "), f)
    }

    fn write_details(&self, start: &str, f: &mut impl fmt::Write) -> fmt::Result {
        if let Some(name) = self.future_type.filter(|_| !self.has_lines()) {
            write!(f, "{start}is a {}", Escaped(name))?;
        }
        for held in self.holds.iter().take(MAX_HOLDS) {
            write!(f, "{start}holds {}", Escaped(held))?;
        }
        if self.holds.len() > MAX_HOLDS {
            write!(f, "{start}holds {} more", self.holds.len() - MAX_HOLDS)?;
        }
        // Without a trace or a resource, an await says no more than the task's own line.
        let says_more = |it: &&Await| self.trace == TraceStatus::Traced || it.resource.is_some();
        let mut awaits = self.awaits.iter().filter(says_more);
        for it in awaits.by_ref().take(MAX_AWAITS) {
            write!(f, "{start}awaits ")?;
            it.write(&format!("{start}  "), f)?;
        }
        match awaits.count() {
            0 => Ok(()),
            more => write!(f, "{start}awaits {more} more"),
        }
    }
}

impl Display for TracedTask {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info.line())?;
        self.write_details("\n  ", f)
    }
}

impl Await {
    /// What is awaited, without the frames: `"load user": mutex 3, held by task 7`.
    pub fn summary(&self) -> String {
        let labels = self.labels.iter();
        let mut text: String = labels.map(|it| format!("\"{}\": ", Escaped(it))).collect();
        text += &match (&self.resource, self.wait) {
            (Some(resource), _) => resource.to_string(),
            (None, Some(wait)) => wait.to_string(),
            (None, None) => "a future".into(),
        };
        if self.own_frames().next().is_some()
            && let Some(libraries) = self.frames.chunk_by(are_libraries).next()
            && libraries[0].is_library
        {
            text += &format!(", inside {}", crates(libraries));
        }
        if self.count > 1 {
            text += &format!(" (and {} more like it)", self.count - 1);
        }
        text
    }

    /// The program's own frames come first. A run of library frames takes one line.
    fn write(&self, start: &str, f: &mut impl fmt::Write) -> fmt::Result {
        f.write_str(&self.summary())?;
        let first = self.frames.iter().position(|frame| !frame.is_library);
        let Some((first, outer)) = self.frames[first.unwrap_or(0)..].split_first() else {
            return Ok(());
        };
        write!(f, "{start}at {first}")?;
        let mut runs = outer.chunk_by(are_libraries);
        for run in runs.by_ref().take(MAX_LINES - 1) {
            match run[0].is_library {
                true => write!(f, "{start}through {}", crates(run))?,
                false => write!(f, "{start}at {}", run[0])?,
            }
        }
        match runs.map(<[_]>::len).sum() {
            0 => Ok(()),
            more => write!(f, "{start}and {}", count(more, "more frame")),
        }
    }
}

impl Display for Await {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write("\n  ", f)
    }
}

fn are_libraries(one: &Frame, other: &Frame) -> bool {
    one.is_library && other.is_library
}

fn crates(frames: &[Frame]) -> String {
    let mut names = Vec::new();
    for name in frames.iter().map(Frame::crate_name) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Escaped(&names.join(", ")).to_string()
}
