//! The text of stacks and of chains of awaits.

use std::fmt::{self, Display, Formatter};

use super::text::{Escaped, count, short_path};
use crate::{Activity, Await, Frame, Resource, Stack};

/// The lines of one chain.
const MAX_LINES: usize = 12;
const MAX_BODIES: usize = 6;

impl Display for Frame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(&self.function).fmt(f)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({}:{line})", Escaped(short_path(file))),
            _ if self.bodies.is_empty() => Ok(()),
            _ => {
                let (shown, rest) = self.bodies.split_at(self.bodies.len().min(MAX_BODIES));
                write!(f, " (with async code from {}", Escaped(&shown.join(", ")))?;
                match rest.len() {
                    0 => f.write_str(")"),
                    more => write!(f, " and {more} more)"),
                }
            }
        }
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(&self.name).fmt(f)?;
        match self.state.as_str() {
            "" => Ok(()),
            state => write!(f, ", {}", Escaped(state)),
        }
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
        text += &inside(&self.frames);
        if self.count > 1 {
            text += &format!(" (and {} more like it)", self.count - 1);
        }
        text
    }
}

impl Display for Await {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        write_chain(&self.frames, "\n  ", f)
    }
}

impl Stack {
    /// What the thread does, without the frames: `blocked in std::thread::sleep`.
    pub fn summary(&self) -> String {
        let verb = match self.activity {
            Activity::Computing => "computing",
            Activity::Locking => "blocked on a lock",
            Activity::Blocked => "blocked",
        };
        let call = self
            .call
            .as_deref()
            .map(|it| format!(" in {}", Escaped(it)));
        format!("{verb}{}{}", call.unwrap_or_default(), inside(&self.frames))
    }
}

impl Display for Stack {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        write_chain(&self.frames, "\n  ", f)
    }
}

/// The libraries between the program's innermost frame and the leaf.
fn inside(frames: &[Frame]) -> String {
    match frames.iter().position(|frame| !frame.is_library) {
        Some(own @ 1..) => format!(", inside {}", crates(&frames[..own])),
        _ => String::new(),
    }
}

/// Begins at the program's innermost frame. A run of library frames takes one line. Each line
/// begins with `start`: a line break and an indent.
pub(super) fn write_chain(frames: &[Frame], start: &str, f: &mut Formatter<'_>) -> fmt::Result {
    let first = frames.iter().position(|frame| !frame.is_library);
    let mut frames = frames[first.unwrap_or(0)..].to_vec();
    frames.dedup_by(|outer, inner| {
        outer.line.is_some() && (&outer.file, outer.line) == (&inner.file, inner.line)
    });
    let Some((first, outer)) = frames.split_first() else {
        return Ok(());
    };
    write!(f, "{start}at {first}")?;
    let mut runs = outer.chunk_by(|one, other| one.is_library && other.is_library);
    for run in runs.by_ref().take(MAX_LINES - 1) {
        if run[0].is_library {
            write!(f, "{start}through {}", crates(run))?;
        } else {
            write!(f, "{start}at {}", run[0])?;
        }
    }
    match runs.map(<[_]>::len).sum() {
        0 => Ok(()),
        more => write!(f, "{start}and {}", count(more, "more frame")),
    }
}

fn crates(frames: &[Frame]) -> String {
    let mut names = Vec::new();
    for name in frames.iter().map(|frame| frame.crate_name.as_str()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Escaped(&names.join(", ")).to_string()
}
