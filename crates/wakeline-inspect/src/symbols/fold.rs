//! Telling the program's frames from those of libraries, of std and of the runtime.

use std::env;
use std::path::Path;

use wakeline_diagnostics::Frame;

/// The crates whose frames are folded away, after `wakeline_`.
const LAYERS: &[&str] = &[
    "combinators",
    "compat",
    "core",
    "diagnostics",
    "executor",
    "http",
    "inspect",
    "io",
    "reactor",
    "runtime",
    "sim",
    "sync",
    "timer",
    "tokio",
    "trace",
    "util",
];
const STD: &[&str] = &["__rustc", "alloc", "core", "std"];
/// Where Cargo keeps dependencies.
const LIBRARIES: &[&[&str]] = &[&["registry", "src"], &["git", "checkouts"], &["vendor"]];

/// A function at an address.
#[derive(Clone)]
pub(super) struct Symbol {
    frame: Frame,
    origin: Origin,
    /// Its frame lists all of the program's `async` bodies that it has.
    knows_bodies: bool,
}

/// What a stack was taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Awaits,
    Thread,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Runtime,
    /// std, or code that is not Rust.
    System,
    Library,
    /// With no line tables, any other.
    Program,
}

impl Symbol {
    pub(super) fn new(
        name: &str,
        file: Option<String>,
        line: Option<u32>,
        column: Option<u32>,
    ) -> Self {
        let (function, is_body) = function_name(name);
        let package = file.as_deref().and_then(package);
        let in_name = crate_of(&function).to_owned();
        let origin = match &file {
            Some(file) => origin_of_file(file, package.as_deref()),
            None if in_name.is_empty() || STD.contains(&&*in_name) => Origin::System,
            None if in_name == "tokio" || is_runtime(&in_name) => Origin::Runtime,
            None => Origin::Program,
        };
        let is_library = origin == Origin::Library;
        let frame = Frame {
            function,
            crate_name: package.filter(|_| is_library).unwrap_or(in_name),
            file: file.map(relative),
            line,
            column,
            is_library,
            is_body,
            bodies: Vec::new(),
        };
        Self {
            frame,
            origin,
            knows_bodies: false,
        }
    }

    pub(super) fn has_no_line(&self) -> bool {
        self.frame.file.is_none()
    }

    /// Adds the `async` bodies in its code. One of the program's makes even the runtime's function,
    /// into which it was inlined, the program's.
    pub(super) fn with_bodies(mut self, bodies: Vec<(String, u32)>) -> Self {
        let is_own = |file: &str| origin_of_file(file, package(file).as_deref()) == Origin::Program;
        let own = bodies.into_iter().filter(|(file, _)| is_own(file));
        let place = |(file, line)| format!("{}:{line}", relative(file));
        self.frame.bodies = own.map(place).collect();
        self.knows_bodies = true;
        if self.has_bodies() && self.origin != Origin::Program {
            self.origin = Origin::Program;
            self.frame.function = "(async body)".into();
            self.frame.is_body = true;
        }
        self
    }

    fn has_bodies(&self) -> bool {
        !self.frame.bodies.is_empty()
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.frame.function.ends_with(name)
    }

    /// Many libraries' locks and condition variables sleep in this one crate.
    pub(super) fn only_parks(&self) -> bool {
        self.frame.crate_name == "parking_lot_core"
    }

    pub(super) fn takes_a_lock(&self) -> bool {
        let mut words = self
            .frame
            .function
            .split(|char: char| !char.is_alphanumeric());
        words.any(|word| {
            ["lock", "mutex", "rwlock"]
                .iter()
                .any(|it| word.eq_ignore_ascii_case(it))
        })
    }

    /// A poll of a future, or a step of an iterator, says nothing of what the thread does.
    pub(super) fn name_worth_showing(&self) -> Option<String> {
        let Frame {
            function,
            crate_name,
            is_body,
            ..
        } = &self.frame;
        let is_plumbing = self.origin == Origin::Runtime || crate_name == "core" || *is_body;
        let is_vague = matches!(&**function, "" | "syscall") || function.ends_with("poll");
        let is_worth_it = !is_plumbing && !is_vague;
        is_worth_it.then(|| function.clone())
    }
}

fn is_runtime(crate_name: &str) -> bool {
    let layer = crate_name.strip_prefix("wakeline_");
    matches!(crate_name, "wakeline" | "backtrace") || layer.is_some_and(|it| LAYERS.contains(&it))
}

fn origin_of_file(file: &str, package: Option<&str>) -> Origin {
    let folders: Vec<_> = file.split(['/', '\\']).collect();
    let has = |wanted: &[&str]| folders.windows(wanted.len()).any(|it| it == wanted);
    let is_std = file.starts_with("/rustc/") || has(&["rustlib", "src", "rust"]);
    if is_std || file.starts_with("/rust/deps/") || !file.ends_with(".rs") {
        Origin::System
    } else if package.is_some_and(is_runtime) {
        Origin::Runtime
    } else if LIBRARIES.iter().any(|folders| has(folders)) {
        Origin::Library
    } else {
        Origin::Program
    }
}

/// The folder above the file's `src`, less a version, as a crate's name.
fn package(file: &str) -> Option<String> {
    let mut folders = file.rsplit(['/', '\\']);
    folders.find(|&folder| folder == "src")?;
    let folder = folders.next()?;
    let is_version = |rest: &str| {
        let major = rest.split_once('.').map(|(major, _)| major);
        major.is_some_and(|major| major.parse::<u64>().is_ok())
    };
    let mut dashes = folder.match_indices('-').map(|(index, _)| index);
    let end = dashes.find(|&index| is_version(&folder[index + 1..]));
    Some(folder[..end.unwrap_or(folder.len())].replace('-', "_"))
}

/// The first name that a `::` follows: `hyper` in `<&mut F as hyper::Read>::poll_read`.
fn crate_of(function: &str) -> &str {
    let head = function.split_once("::").map_or("", |(head, _)| head);
    let is_separator = |char: char| !char.is_alphanumeric() && char != '_';
    head.rsplit(is_separator).next().unwrap_or_default()
}

fn relative(file: String) -> String {
    let here = env::current_dir()
        .ok()
        .filter(|here| here.parent().is_some());
    let below = here.and_then(|here| Path::new(&file).strip_prefix(here).ok());
    below.map(|path| path.display().to_string()).unwrap_or(file)
}

/// Drops a symbol's type arguments and closures. Also returns whether it ended in a closure.
fn function_name(symbol: &str) -> (String, bool) {
    let mut name = String::new();
    // The depth inside brackets that are left out.
    let mut depth = 0;
    let mut previous = ' ';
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
    let is_body = name.trim_end_matches(':').ends_with('}');
    let parts = name
        .split("::")
        .filter(|part| !part.is_empty() && !part.starts_with('{'));
    let path = Vec::from_iter(parts).join("::");
    // Line tables alone give a function only the last part of its path.
    if !path.is_empty() || !is_body {
        (path, is_body)
    } else if name.starts_with("{async") {
        ("(async body)".into(), true)
    } else {
        ("(closure)".into(), true)
    }
}

/// An `async` body has the symbol of a closure. It is told apart by its caller: a `poll` method, or
/// another such body.
pub(super) fn keep_only_async_bodies(symbols: &mut [Symbol]) {
    let mut caller_polls = false;
    for Symbol { frame, .. } in symbols.iter_mut().rev() {
        frame.is_body &= caller_polls || frame.function == "(async body)";
        let name = frame.function.rsplit("::").next().unwrap_or_default();
        caller_polls = frame.is_body || name.starts_with("poll");
    }
}

/// Whether a symbol of this stack is the program's. A build may have line tables for its own crates
/// alone.
fn program_test(symbols: &[Symbol]) -> impl Fn(&Symbol) -> bool + use<> {
    let is_shown = |symbol: &&Symbol| matches!(symbol.origin, Origin::Library | Origin::Program);
    let has_lines = symbols
        .iter()
        .filter(is_shown)
        .any(|it| it.frame.file.is_some());
    move |symbol| symbol.origin == Origin::Program && symbol.frame.file.is_some() == has_lines
}

/// What the program's innermost function has called, innermost first. If that was inlined, and has
/// left no frame, these are the calls in std.
pub(super) fn below_the_program(symbols: &[Symbol]) -> &[Symbol] {
    let own = symbols.iter().position(program_test(symbols));
    let outside_std = || symbols.iter().position(|it| it.origin != Origin::System);
    &symbols[..own.or_else(outside_std).unwrap_or(0)]
}

/// Leaves out the runtime, std and repeats.
pub(super) fn fold(symbols: &[Symbol], purpose: Purpose) -> Vec<Frame> {
    let may_be_own = program_test(symbols);
    // With no line tables, only its `async` bodies show that a function is the program's. But those
    // that a thread's innermost body has called may be too.
    let calls = match purpose {
        Purpose::Awaits => 0,
        Purpose::Thread => symbols.iter().take_while(|it| !it.has_bodies()).count(),
    };
    let is_own = |index, symbol: &Symbol| {
        may_be_own(symbol) && (index < calls || !symbol.knows_bodies || symbol.has_bodies())
    };
    let shown = symbols.iter().enumerate();
    let shown = shown.filter(|(_, it)| matches!(it.origin, Origin::Library | Origin::Program));
    let mut frames = Vec::from_iter(shown.map(|(index, symbol)| Frame {
        is_library: !is_own(index, symbol),
        ..symbol.frame.clone()
    }));
    frames.dedup_by(|outer, inner| {
        let is_same = (&outer.file, outer.line, outer.column, &outer.bodies)
            == (&inner.file, inner.line, inner.column, &inner.bodies)
            && (outer.function == inner.function || inner.function.starts_with('('));
        if is_same {
            inner.function.clone_from(&outer.function);
            inner.is_body |= outer.is_body;
        }
        is_same
    });
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(stack: &[(&str, &str)]) -> Vec<(String, bool)> {
        let symbol = |&(name, file): &(&str, &str)| {
            let file = Some(file.to_owned()).filter(|file| !file.is_empty());
            let line = file.as_ref().map(|_| 7);
            Symbol::new(name, file, line, None)
        };
        let frames = fold(&Vec::from_iter(stack.iter().map(symbol)), Purpose::Awaits);
        frames
            .iter()
            .map(|it| (it.to_string(), it.is_library))
            .collect()
    }

    #[test]
    fn paths_tell_the_runtime_std_and_libraries_from_the_program() {
        let stack = [
            ("syscall", "./misc/../sysdeps/unix/syscall.S"),
            (
                "std::rt::trace",
                "/rustc/5980/library/std/src/../../backtrace/src/lib.rs",
            ),
            ("find", "/rust/deps/hashbrown-0.16.1/src/raw/mod.rs"),
            (
                "poll<u8>",
                "/c/registry/src/index/wakeline-sync-0.1.0/src/oneshot.rs",
            ),
            (
                "{async_fn#0}<fn() -> u8>",
                r"C:\work\wakeline-shop\src\main.rs",
            ),
            (
                "<hyper[1a2b]::Connection<I,S> as core[3c]::Future>::poll::<u8>",
                "/c/registry/src/index/hyper-1.7.0/src/conn.rs",
            ),
            (
                "shop::serve::{{closure}}::{{closure}}",
                "/home/core/src/lib.rs",
            ),
        ];
        let hyper = "<hyper::Connection as core::Future>::poll (hyper-1.7.0/src/conn.rs:7)";
        let expected = [
            (r"(async body) (C:\work\wakeline-shop\src\main.rs:7)", false),
            (hyper, true),
            ("shop::serve (/home/core/src/lib.rs:7)", false),
        ];
        assert_eq!(shown(&stack), expected.map(|(a, b)| (a.to_owned(), b)));
    }

    #[test]
    fn a_closure_is_no_async_body() {
        let names = [
            "shop::hash::{{closure}}",
            "core::iter::fold",
            "shop::pay::{{closure}}",
            "Pin::poll",
        ];
        let mut symbols = names.map(|name| Symbol::new(name, None, None, None));
        keep_only_async_bodies(&mut symbols);
        assert_eq!(
            symbols.map(|it| it.frame.is_body),
            [false, false, true, false]
        );
    }

    #[test]
    fn without_line_tables_async_bodies_tell_the_program_from_libraries() {
        let symbol = |(name, file): (&str, Option<&str>)| {
            let bodies = Vec::from_iter(file.map(|file| (file.to_owned(), 7)));
            Symbol::new(name, None, None, None).with_bodies(bodies)
        };
        let stack = [
            (
                "pool::get",
                Some("/c/registry/src/index/pool-1.0.0/src/lib.rs"),
            ),
            ("<F as axum::Handler>::call", Some("src/pay.rs")),
            ("hyper::poll", None),
            ("wakeline_core::poll", Some("src/main.rs")),
        ];
        let own = |purpose| {
            let frames = fold(&stack.map(symbol), purpose).into_iter();
            Vec::from_iter(frames.filter(|it| !it.is_library).map(|it| it.to_string()))
        };
        let expected = [
            "pool::get",
            "<F as axum::Handler>::call (with async code from src/pay.rs:7)",
            "(async body) (with async code from src/main.rs:7)",
        ];
        assert_eq!(own(Purpose::Thread), expected);
        assert_eq!(own(Purpose::Awaits), expected[1..]);
    }

    #[test]
    fn without_line_tables_names_do() {
        let names = [
            "<wakeline_sync::oneshot::Receiver<T> as core::future::Future>::poll",
            "",
            "<&mut F as core::future::Future>::poll",
            "shop::pay::{{closure}}",
            "shop::pay::{{closure}}::{{closure}}",
        ];
        assert_eq!(
            shown(&names.map(|it| (it, ""))),
            [("shop::pay".to_owned(), false)]
        );
    }
}
