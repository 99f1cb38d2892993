//! [`Timeline`]: events go into a `buffer`, are pieced together as a `history`, and come out
//! through `chrome` or `picture`.

mod buffer;
mod chrome;
mod clock;
mod file;
mod history;
#[allow(unsafe_code)]
mod log;
mod picture;
mod waits;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use wakeline_core::util::lock;
use wakeline_core::{Observer, Outcome, Task, TaskId, context};

use self::buffer::{Buffer, Step};
pub use self::chrome::JsonText;
pub use self::file::TimelineFile;
use self::history::History;
use self::waits::Waits;

/// Records what tasks do, to be saved as a trace or a picture.
///
/// Share it with an executor through an `Arc`. Any number of executors can feed one timeline, and
/// it can be saved at any time, and again later.
///
/// It keeps the latest events, up to its capacity, so it can stay on as a flight recorder. Both
/// formats say how many earlier ones were dropped.
pub struct Timeline {
    buffer: Buffer,
    /// Keeps two threads that save to one path from mixing their output.
    saving: Mutex<()>,
}

/// A way to write a [`Timeline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Chrome's trace-event JSON, which Perfetto opens: the polls of each thread, and an arrow from
    /// each spawn or wake to the poll that it caused.
    Json,
    /// A picture with one lane per task, for small runs. It shows the first 100 tasks.
    Svg,
}

impl Format {
    /// The format that the extension of `path` asks for: `.json` or `.svg`, in any case.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), naming the path, for any other.
    pub fn from_path(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Ok(Self::Json),
            Some(extension) if extension.eq_ignore_ascii_case("svg") => Ok(Self::Svg),
            _ => {
                let cause = "the name must end in .json (for Perfetto) or .svg";
                Err(save_error(path, io::ErrorKind::InvalidInput, cause))
            }
        }
    }
}

fn save_error(path: &Path, kind: io::ErrorKind, cause: impl fmt::Display) -> io::Error {
    io::Error::new(kind, format!("save timeline to {path:?}: {cause}"))
}

impl Timeline {
    /// A timeline with room for 500,000 events. A poll takes three: its wake, start and end.
    pub fn new() -> Self {
        Self::with_capacity(500_000)
    }

    /// A timeline with room for `events` events, of 48 bytes each. Memory is taken as they come.
    pub fn with_capacity(events: usize) -> Self {
        Self {
            buffer: Buffer::new(events),
            saving: Mutex::new(()),
        }
    }

    /// The process's flight recorder, which `WAKELINE_TRACE` and the console feed.
    pub fn of_process() -> Arc<Self> {
        static PROCESS: LazyLock<Arc<Timeline>> = LazyLock::new(Arc::default);
        PROCESS.clone()
    }

    /// How many events have made room for later ones.
    pub fn dropped(&self) -> u64 {
        self.buffer.dropped()
    }

    /// Writes what has been recorded to a file, in the [format](Format::from_path) that its
    /// extension asks for. It replaces a file that is there.
    ///
    /// # Errors
    ///
    /// If the extension is unknown, in which case no file is touched, or the file can't be written.
    /// The error names the path.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let format = Format::from_path(path)?;
        let _saving = lock(&self.saving);
        File::create(path)
            .and_then(|file| self.write(format, file))
            .map_err(|error| save_error(path, error.kind(), error))
    }

    /// Writes what has been recorded to `writer`, which need not be buffered.
    pub fn write(&self, format: Format, mut writer: impl Write) -> io::Result<()> {
        let mut history = History::default();
        let tasks = history.update(&self.buffer).unwrap_or_default();
        let mut out = BufWriter::new(&mut writer as &mut dyn Write);
        match format {
            Format::Json => {
                let mut progress = chrome::Progress::default();
                out.write_all(chrome::HEAD.as_bytes())?;
                progress.write_body(&history, &tasks, &mut out)?;
                progress.write_tail(&history, &mut out)?;
            }
            Format::Svg => picture::write(&history, &mut out)?,
        }
        out.flush()
    }
}

impl Observer for Timeline {
    fn on_spawn(&self, task: &Task) {
        let step = Step::Spawn(context::task_id(), task.location());
        self.buffer.record(task, step);
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        let worker = worker.and_then(|index| index.try_into().ok());
        self.buffer
            .record(task, Step::Poll(worker, task.location()));
    }

    fn on_pending(&self, task: &Task) {
        self.buffer.record(task, Step::Pending(Waits::of(task)));
    }

    fn on_wake(&self, task: &Task, by: Option<TaskId>) {
        self.buffer.record(task, Step::Wake(by));
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        self.buffer.record(task, Step::Finish(outcome));
    }
}

impl Default for Timeline {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline")
            .field("dropped", &self.dropped())
            .finish_non_exhaustive()
    }
}
