//! One function in a chain of awaits, read from the text of std's `Backtrace`.

use std::path::Path;
use std::{env, fmt};

use wakeline_executor::short_path;

use crate::text::Escaped;

/// The function in which a traced poll begins. What lies beyond it is the executor.
const BOUNDARY: &str = "traced_poll_begins_here";

/// The crates whose frames are folded away, after `wakeline-`.
const LAYERS: &[&str] = &[
    "combinators",
    "compat",
    "core",
    "diagnostics",
    "executor",
    "http",
    "inspect",
    "io",
    "labels",
    "poller",
    "reactor",
    "runtime",
    "sim",
    "sync",
    "timer",
    "tokio",
    "trace",
    "util",
];
const STD: &[&str] = &["alloc", "core", "std"];

/// A function that is suspended at an await, or that was polling a future.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// Its path. An `async` block or a closure has that of the function around it.
    pub function: String,
    /// Its file, if the build has line tables. One under the working directory is relative to it.
    pub file: Option<String>,
    /// The line of the await, if the build has line tables.
    pub line: Option<u32>,
    /// It comes from a registry or a git dependency. With no line tables, that is not known.
    pub is_library: bool,
}

impl Frame {
    /// The crate that the code is in, as far as its path or its name tells.
    pub(crate) fn crate_name(&self) -> String {
        match self.package() {
            Some(package) if self.is_library => package.replace('-', "_"),
            _ => self.crate_of_function().to_owned(),
        }
    }

    /// Whether it is the `poll` method of a hand-written future, and not an `async` body.
    pub(crate) fn is_poll_method(&self) -> bool {
        let name = self.function.rsplit("::").next().unwrap_or_default();
        name == "poll" || name.starts_with("poll_")
    }

    pub(crate) fn is_nameless(&self) -> bool {
        self.function.starts_with('(')
    }

    pub(super) fn is_our_select(&self) -> bool {
        self.is_runtime() && self.function.ends_with("poll_select")
    }

    /// The folder above the file's `src`, less a version.
    fn package(&self) -> Option<&str> {
        let mut folders = self.file.as_deref()?.rsplit(['/', '\\']);
        folders.find(|&folder| folder == "src")?;
        let folder = folders.next()?;
        let is_version = |rest: &str| {
            (rest.split_once('.')).is_some_and(|(major, _)| major.parse::<u64>().is_ok())
        };
        let mut dashes = folder.match_indices('-').map(|(index, _)| index);
        let end = dashes.find(|&index| is_version(&folder[index + 1..]));
        Some(&folder[..end.unwrap_or(folder.len())])
    }

    /// The first name that a `::` follows: `hyper` in `<&mut F as hyper::Read>::poll_read`.
    fn crate_of_function(&self) -> &str {
        let head = self.function.split_once("::").map_or("", |(head, _)| head);
        let is_separator = |char: char| !char.is_alphanumeric() && char != '_';
        head.rsplit(is_separator).next().unwrap_or_default()
    }

    fn is_runtime(&self) -> bool {
        let is_layer = |name: &str| {
            name == "wakeline"
                || name
                    .strip_prefix("wakeline-")
                    .is_some_and(|it| LAYERS.contains(&it))
        };
        let Some(file) = &self.file else {
            let name = self.crate_of_function();
            return name.is_empty()
                || name == "tokio"
                || STD.contains(&name)
                || is_layer(&name.replace('_', "-"));
        };
        // By the folder and not the package, since std reaches some files through `../..`.
        let is_std = |&name| has_folders(file, &["library", name, "src"]);
        STD.iter().any(is_std) || (self.package()).is_some_and(is_layer)
    }
}

fn has_folders(file: &str, folders: &[&str]) -> bool {
    let all: Vec<_> = file.split(['/', '\\']).collect();
    all.windows(folders.len()).any(|window| window == folders)
}

/// The frames of a backtrace in the `{:#}` format, up to the traced poll's beginning:
///
/// ```text
///    4:     0x55d0c0a1b2c3 - app::handler::{{closure}}::h0123456789abcdef
///                                at /home/me/app/src/main.rs:12:5
/// ```
pub(super) fn parse(backtrace: &str) -> Vec<Frame> {
    let mut frames = Vec::<Frame>::new();
    for line in backtrace.lines().map(str::trim_start) {
        if let (Some(place), Some(frame)) = (line.strip_prefix("at "), frames.last_mut()) {
            let (rest, last) = split_number(place);
            let (file, line) = split_number(rest);
            (frame.file, frame.line) = (Some(file.to_owned()), line.or(last));
        } else if line.contains(BOUNDARY) {
            break;
        } else if let Some((_, symbol)) = line.split_once(" - ") {
            frames.push(Frame {
                function: function_name(symbol),
                file: None,
                line: None,
                is_library: false,
            });
        }
    }
    frames
}

/// Takes `:12` off the end.
fn split_number(text: &str) -> (&str, Option<u32>) {
    let split = text.rsplit_once(':');
    let split = split.and_then(|(rest, number)| Some((rest, Some(number.parse().ok()?))));
    split.unwrap_or((text, None))
}

/// Drops a symbol's hashes, type arguments and closures.
fn function_name(symbol: &str) -> String {
    let mut name = String::new();
    // The depth inside brackets that are left out.
    let (mut depth, mut previous) = (0, ' ');
    for char in symbol.chars() {
        let follows_a_name = previous.is_alphanumeric() || "_}]:".contains(previous);
        match char {
            '<' | '[' if depth > 0 || follows_a_name => depth += 1,
            '>' | ']' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth > 0 => {}
            _ => name.push(char),
        }
        previous = char;
    }
    let is_hash = |part: &str| {
        let digits = part.strip_prefix('h').filter(|digits| digits.len() == 16);
        digits.is_some_and(|digits| digits.chars().all(|char| char.is_ascii_hexdigit()))
    };
    let is_noise = |part: &&str| part.is_empty() || part.starts_with('{') || is_hash(part);
    let parts: Vec<_> = name.split("::").filter(|part| !is_noise(part)).collect();
    match parts.is_empty() {
        // Line tables alone give a function only the last part of its path.
        true if name.starts_with("{async") => "(async body)".into(),
        true => "(closure)".into(),
        false => parts.join("::"),
    }
}

/// Leaves out the runtime, std and repeats, and marks what is a library's.
pub(super) fn fold(mut frames: Vec<Frame>) -> Vec<Frame> {
    frames.retain(|frame| !frame.is_runtime());
    let has_lines = frames.iter().any(|frame| frame.file.is_some());
    let here = env::current_dir().unwrap_or_default();
    for frame in &mut frames {
        let Some(file) = &mut frame.file else {
            // A build may have line tables for its own crates alone.
            frame.is_library = has_lines;
            continue;
        };
        let sources: [&[_]; 3] = [&["registry", "src"], &["git", "checkouts"], &["vendor"]];
        frame.is_library = sources.iter().any(|folders| has_folders(file, folders));
        if let (Ok(relative), Some(_)) = (Path::new(file).strip_prefix(&here), here.parent()) {
            *file = relative.display().to_string();
        }
    }
    frames.dedup_by(|outer, inner| {
        let same = (&outer.file, outer.line) == (&inner.file, inner.line)
            && (outer.function == inner.function || inner.is_nameless());
        if same {
            inner.function.clone_from(&outer.function);
        }
        same
    });
    frames
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(&self.function).fmt(f)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({}:{line})", Escaped(short_path(file))),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(backtrace: &str) -> Vec<(String, bool)> {
        let frames = fold(parse(backtrace));
        let show = |frame: &Frame| (frame.to_string(), frame.is_library);
        frames.iter().map(show).collect()
    }

    #[test]
    fn paths_tell_the_runtime_std_and_libraries_from_the_program() {
        let backtrace = r"
   0: 0x1 - std::backtrace_rs::backtrace::libunwind::trace
            at /rustc/59807616/library/std/src/../../backtrace/src/backtrace/libunwind.rs:117:9
   0: 0x1 - poll<u8>
            at /c/registry/src/index/wakeline-sync-0.1.0/src/oneshot.rs:1:2
   1: 0x1 - {async_fn#0}<fn() -> u8>
            at C:\work\wakeline-shop\src\main.rs:12:5
   2: 0x2 - <core::pin::Pin<P> as core::future::future::Future>::poll::h0123456789abcdef
            at /rustc/59807616/library/core/src/future/future.rs:133:9
   3: 0x3 - <hyper[1a2b]::Connection<I,S> as core[3c]::Future>::poll::<u8>
            at /c/registry/src/index/hyper-1.7.0/src/conn.rs:7
   4: 0x4 - shop::serve::{{closure}}::{{closure}}::h0123456789abcdef
            at /home/core/src/lib.rs:3:1
   5: 0x5 - wakeline_inspect::trace::recorder::traced_poll_begins_here
   6: 0x6 - shop::main";
        let hyper = "<hyper::Connection as core::Future>::poll (hyper-1.7.0/src/conn.rs:7)";
        let expected = [
            (
                r"(async body) (C:\work\wakeline-shop\src\main.rs:12)",
                false,
            ),
            (hyper, true),
            ("shop::serve (/home/core/src/lib.rs:3)", false),
        ];
        assert_eq!(shown(backtrace), expected.map(|(a, b)| (a.to_owned(), b)));
    }

    #[test]
    fn the_frames_of_crates_under_the_layers_are_folded_too() {
        let backtrace = "
   0: 0x1 - poll<u8>
            at /c/registry/src/index/wakeline-util-0.1.0/src/poll_fn.rs:24:9
   1: 0x2 - <wakeline_executor::task_local::TaskLocalFuture<T,F> as core::future::Future>::poll
   2: 0x3 - shop::pay::{{closure}}";
        assert_eq!(shown(backtrace), [("shop::pay".to_owned(), false)]);
    }

    #[test]
    fn without_line_tables_names_do() {
        let backtrace = "
   0: 0x1 - <wakeline_sync::oneshot::Receiver<T> as core::future::Future>::poll::h0123456789abcdef
   1: 0x2 - <unknown>
   2: 0x3 - <&mut F as core::future::Future>::poll
   3: 0x4 - shop::pay::{{closure}}::h0123456789abcdef
   4: 0x5 - shop::pay::{{closure}}::{{closure}}";
        assert_eq!(shown(backtrace), [("shop::pay".to_owned(), false)]);
    }
}
