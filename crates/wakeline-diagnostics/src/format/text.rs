//! Small pieces of text.

use std::fmt::{self, Display, Formatter, Write};
use std::panic::Location;
use std::time::Duration;

/// Longer text is cut, so that one label or type name can't fill the screen.
const MAX_CHARS: usize = 300;

/// Text that can neither forge a line nor drive a terminal.
pub(super) struct Escaped<'a>(pub(super) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut chars = self.0.chars();
        for char in chars.by_ref().take(MAX_CHARS) {
            match char {
                '\\' | '\'' => f.write_char(char)?,
                _ => char.escape_debug().fmt(f)?,
            }
        }
        chars.next().map_or(Ok(()), |_| f.write_str("..."))
    }
}

/// `1 task`, `2 tasks`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `20ms`, `1.5s`, `2m 5s`, `1h 30m`.
pub(super) struct Age(pub(super) Duration);

impl Display for Age {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            0 => write!(f, "{}ms", self.0.as_millis()),
            1..60 => write!(f, "{:.1?}", self.0),
            secs @ 60..3600 => write!(f, "{}m {}s", secs / 60, secs % 60),
            secs => write!(f, "{}h {}m", secs / 3600, secs / 60 % 60),
        }
    }
}

/// `src/main.rs:12`.
pub(crate) struct Place(pub(crate) &'static Location<'static>);

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", short_path(self.0.file()), self.0.line())
    }
}

/// Cuts the path of a file from a registry down to `name-version/...`.
pub fn short_path(path: &str) -> &str {
    let folders = ["/registry/src/", "\\registry\\src\\"];
    let below = folders.into_iter().find_map(|it| path.split_once(it));
    let in_registry = below.and_then(|(_, rest)| rest.split_once(['/', '\\']));
    in_registry.map_or(path, |(_, rest)| rest)
}
