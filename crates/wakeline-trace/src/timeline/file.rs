//! [`TimelineFile`].

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wakeline_core::TaskId;

use super::history::History;
use super::{Format, Timeline, chrome, picture, save_error};

/// A file that follows a [`Timeline`], for a program that saves many times.
///
/// [`Timeline::save`] goes through every event each time. [`update`](Self::update) goes through
/// only the new ones, and leaves the file just as complete. Once the file has twice the timeline's
/// capacity, it starts afresh with the latest events.
pub struct TimelineFile {
    timeline: Arc<Timeline>,
    path: PathBuf,
    format: Format,
    saved: Saved,
}

#[derive(Default)]
struct Saved {
    history: History,
    progress: chrome::Progress,
    /// The length of a trace without its tail, and with it. Zero until one is written.
    body_len: u64,
    file_len: u64,
}

impl TimelineFile {
    /// Follows `timeline`, in the [format](Format::from_path) that the extension of `path` asks
    /// for. Nothing is written yet.
    ///
    /// # Errors
    ///
    /// If the extension is unknown.
    pub fn new(timeline: Arc<Timeline>, path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        let format = Format::from_path(&path)?;
        Ok(Self {
            timeline,
            path,
            format,
            saved: Saved::default(),
        })
    }

    /// Where it writes.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the file hold all that has been recorded. The first call replaces a file that is
    /// there, and so does a later one if the file was removed or its length was changed.
    ///
    /// # Errors
    ///
    /// If the file can't be written. The error names the path.
    pub fn update(&mut self) -> io::Result<()> {
        let written = match self.format {
            Format::Json => self.extend_trace(),
            Format::Svg => self.redraw_picture(),
        };
        written.map_err(|error| {
            self.saved = Saved::default();
            save_error(&self.path, error.kind(), error)
        })
    }

    /// Returns the tasks that have changed. It forgets what was saved, unless it `may_go_on` and can.
    fn take_in_events(&mut self, may_go_on: bool) -> BTreeSet<TaskId> {
        let buffer = &self.timeline.buffer;
        if may_go_on && let Some(changed) = self.saved.history.update(buffer) {
            return changed;
        }
        self.saved = Saved::default();
        self.saved.history.update(buffer).unwrap_or_default()
    }

    fn extend_trace(&mut self) -> io::Result<()> {
        let len = fs::metadata(&self.path).map_or(0, |metadata| metadata.len());
        let is_intact = len > 0 && len == self.saved.file_len;
        let changed = self.take_in_events(is_intact);
        let mut out = if self.saved.file_len > 0 {
            let mut file = File::options().write(true).open(&self.path)?;
            file.set_len(self.saved.body_len)?;
            file.seek(SeekFrom::End(0))?;
            BufWriter::new(file)
        } else {
            let mut out = BufWriter::new(File::create(&self.path)?);
            out.write_all(chrome::HEAD.as_bytes())?;
            out
        };
        // Not the position, which a named pipe does not have.
        let written = |out: &mut BufWriter<File>| {
            out.flush()?;
            out.get_ref().metadata().map(|metadata| metadata.len())
        };
        let saved = &mut self.saved;
        saved
            .progress
            .write_body(&saved.history, &changed, &mut out)?;
        saved.body_len = written(&mut out)?;
        saved.progress.write_tail(&saved.history, &mut out)?;
        saved.file_len = written(&mut out)?;
        Ok(())
    }

    /// The time axis changes, so nothing of the old picture can stay. It has at most 100 tasks.
    fn redraw_picture(&mut self) -> io::Result<()> {
        let mut out = BufWriter::new(File::create(&self.path)?);
        self.take_in_events(true);
        picture::write(&self.saved.history, &mut out)?;
        out.flush()
    }
}

impl fmt::Debug for TimelineFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimelineFile")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}
