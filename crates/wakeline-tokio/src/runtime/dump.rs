//! Where each task waits: wakeline's await traces, under tokio's names.

use std::ffi::c_void;
use std::path::Path;
use std::{fmt, ptr};

use wakeline_diagnostics::{Await, Frame, TaskInfo, TaskState};
use wakeline_runtime::TaskKind;

use super::Handle;
use crate::task::Id;

impl Handle {
    /// Lists the spawned tasks, with the chains of awaits at which they wait.
    ///
    /// The runtime is not paused. Each waiting task is polled once more, as after a spurious wake, a
    /// few at a time. One that is queued, or that no worker gets to within a second, is listed with
    /// no frames, so this returns even if a worker is stuck. One that is running has its stack.
    ///
    /// # Panics
    ///
    /// If the system refuses the thread that collects the traces.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, the traces are still taken, and then thrown away.
    pub async fn dump(&self) -> Dump {
        let dump = self.0.traced_dump().await;
        let spawned = dump
            .tasks()
            .iter()
            .filter(|it| it.kind == TaskKind::Spawned);
        Dump(Tasks(spawned.map(|it| Task(Trace(it.clone()))).collect()))
    }

    /// Whether this thread is in the extra poll that a [`dump`](Self::dump) gives a task.
    pub fn is_tracing() -> bool {
        wakeline_core::wait::trace::is_active()
    }
}

/// The result of [`Handle::dump`].
#[derive(Debug)]
pub struct Dump(Tasks);

/// The tasks of a [`Dump`].
#[derive(Debug)]
pub struct Tasks(Vec<Task>);

/// One task of a [`Dump`].
#[derive(Debug)]
pub struct Task(Trace);

/// Where a task was. `Display` says what it waits for, with the frames that lead there.
#[derive(Debug)]
pub struct Trace(TaskInfo);

/// One chain of awaits, or the stack of a task that was running.
#[derive(Clone, Debug)]
pub struct Backtrace(Vec<BacktraceFrame>);

/// One function in a [`Backtrace`]. A function that was inlined has a frame of its own.
#[derive(Clone, Debug)]
pub struct BacktraceFrame(BacktraceSymbol);

/// The name and the place of a [`BacktraceFrame`].
#[derive(Clone, Debug)]
pub struct BacktraceSymbol(Frame);

impl Dump {
    /// The tasks. A task with no name that has never been polled is not among them.
    pub fn tasks(&self) -> &Tasks {
        &self.0
    }
}

impl Tasks {
    /// Goes through them, with the likeliest causes of a hang first.
    pub fn iter(&self) -> impl Iterator<Item = &Task> {
        self.0.iter()
    }
}

impl Task {
    /// The task's id.
    pub fn id(&self) -> Id {
        self.0.0.id
    }

    /// Where the task was.
    pub fn trace(&self) -> &Trace {
        &self.0
    }
}

impl Trace {
    /// One for each future that the task waits for, as in the branches of a `select!`. The symbols
    /// have been looked up already, so this is cheap.
    pub fn resolve_backtraces(&self) -> Vec<Backtrace> {
        let running = self.0.stack.iter().map(|stack| &stack.frames);
        let waiting = self.0.awaits.iter().map(|awaited| &awaited.frames);
        let frame = |frame: &Frame| BacktraceFrame(BacktraceSymbol(frame.clone()));
        let chains = running.chain(waiting).filter(|frames| !frames.is_empty());
        let chains = chains.map(|frames| Backtrace(frames.iter().map(frame).collect()));
        chains.collect()
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.0.state {
            TaskState::Running => "running",
            TaskState::Ready => "queued",
            TaskState::Stranded => "waiting with no waker",
            _ => "waiting",
        };
        write!(f, "{state}, spawned at {}", self.0.location)?;
        let running = self.0.stack.iter().map(ToString::to_string);
        let mut parts = running.chain(self.0.awaits.iter().map(Await::to_string));
        parts.try_for_each(|part| write!(f, "\n{part}"))
    }
}

impl Backtrace {
    /// Innermost first, without those of the runtime and of std.
    pub fn frames(&self) -> impl Iterator<Item = &BacktraceFrame> {
        self.0.iter()
    }
}

impl BacktraceFrame {
    /// Always null: a trace keeps names and lines, and no addresses.
    pub fn ip(&self) -> *mut c_void {
        ptr::null_mut()
    }

    /// Always null, as [`ip`](Self::ip) is.
    pub fn symbol_address(&self) -> *mut c_void {
        ptr::null_mut()
    }

    /// The frame's one symbol.
    pub fn symbols(&self) -> impl Iterator<Item = &BacktraceSymbol> {
        std::iter::once(&self.0)
    }
}

impl BacktraceSymbol {
    /// The bytes of [`name_demangled`](Self::name_demangled). The mangled name is not kept.
    pub fn name_raw(&self) -> Option<&[u8]> {
        self.name_demangled().map(str::as_bytes)
    }

    /// The function's path. An `async` block has that of the function around it.
    pub fn name_demangled(&self) -> Option<&str> {
        Some(self.0.function.as_str()).filter(|name| !name.is_empty())
    }

    /// Always `None`: a trace keeps no addresses.
    pub fn addr(&self) -> Option<*mut c_void> {
        None
    }

    /// The source file, if the build has line tables.
    pub fn filename(&self) -> Option<&Path> {
        self.0.file.as_deref().map(Path::new)
    }

    /// The line of the await or the call, if the build has line tables.
    pub fn lineno(&self) -> Option<u32> {
        self.0.line
    }

    /// Its column, if the build has line tables.
    pub fn colno(&self) -> Option<u32> {
        self.0.column
    }
}
