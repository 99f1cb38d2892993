//! [`Narrator`].

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use wakeline_core::{Observer, Outcome, Task, TaskId};

use crate::words;

/// Writes a line for each step of each task, with the time since the narrator was made.
///
/// ```text
///     0.021 ms  task 1 "fetch"         spawned at src/main.rs:12
///     0.048 ms  task 1 "fetch"         polled on worker 0
///     0.102 ms  task 1 "fetch"         pending on timer
///   500.161 ms  task 1 "fetch"         woken
///   500.170 ms  task 1 "fetch"         polled on worker 0
///   500.188 ms  task 1 "fetch"         completed
/// ```
///
/// Names are quoted and escaped, so a step is always one line. Lines are written by the thread that
/// takes the step, which a slow writer therefore holds up. Write errors are ignored.
pub struct Narrator {
    start: Instant,
    output: Output,
}

/// The standard streams have locks of their own, which a thread may hold while it wakes a task. A
/// second lock around them could deadlock with that.
enum Output {
    Stdout,
    Stderr,
    Writer(Mutex<Box<dyn Write + Send>>),
}

impl Narrator {
    /// Narrates to standard error.
    pub fn stderr() -> Self {
        Self::to(Output::Stderr)
    }

    /// Narrates to standard output.
    pub fn stdout() -> Self {
        Self::to(Output::Stdout)
    }

    /// Narrates to `writer`, which is flushed when an executor shuts down. Steps that the writer
    /// itself causes, by waking a task, are left out.
    pub fn new(writer: impl Write + Send + 'static) -> Self {
        Self::to(Output::Writer(Mutex::new(Box::new(writer))))
    }

    fn to(output: Output) -> Self {
        let start = Instant::now();
        Self { start, output }
    }

    fn say(&self, task: &Task, step: fmt::Arguments<'_>) {
        let millis = self.start.elapsed().as_secs_f64() * 1e3;
        let who = match words::name(task) {
            Some(name) => format!("task {} {name:?}", task.id()),
            None => format!("task {}", task.id()),
        };
        let line = format!("{millis:9.3} ms  {who:<22} {step}\n");
        self.with_output(|output| output.write_all(line.as_bytes()));
    }

    fn with_output(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        thread_local! {
            /// Borrowed while this thread is inside a writer, which may call back.
            static WRITING: RefCell<()> = const { RefCell::new(()) };
        }
        let _ = match &self.output {
            Output::Stdout => write(&mut io::stdout()),
            Output::Stderr => write(&mut io::stderr()),
            Output::Writer(writer) => WRITING.with(|writing| match writing.try_borrow_mut() {
                Ok(_writing) => write(&mut *writer.lock().unwrap_or_else(PoisonError::into_inner)),
                Err(_) => Ok(()),
            }),
        };
    }
}

impl Observer for Narrator {
    fn on_spawn(&self, task: &Task) {
        let (file, line) = (task.location().file(), task.location().line());
        self.say(task, format_args!("spawned at {file}:{line}"));
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        match worker {
            Some(worker) => self.say(task, format_args!("polled on worker {worker}")),
            None => self.say(task, format_args!("polled")),
        }
    }

    fn on_pending(&self, task: &Task) {
        match words::waits(task).as_str() {
            "" => self.say(task, format_args!("pending")),
            waits => self.say(task, format_args!("pending on {waits}")),
        }
    }

    fn on_wake(&self, task: &Task, by: Option<TaskId>) {
        match by {
            Some(by) if by == task.id() => self.say(task, format_args!("woken during its poll")),
            Some(by) => self.say(task, format_args!("woken by task {by}")),
            None => self.say(task, format_args!("woken")),
        }
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        self.say(task, format_args!("{}", words::outcome(outcome)));
    }

    fn on_shutdown(&self) {
        self.with_output(|output| output.flush());
    }
}

impl fmt::Debug for Narrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Narrator").finish_non_exhaustive()
    }
}
