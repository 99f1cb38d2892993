//! The flight recorder that `WAKELINE_TRACE` turns on, and the moments at which it is saved.

use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{env, io};

use wakeline_core::util::lock;
use wakeline_executor::Config;
use wakeline_trace::{Format, Timeline, TimelineFile};

use crate::Observer;
use crate::environment::report;

/// Each takes up to about 100 MB, so later warnings get no file.
const MAX_WARNING_FILES: usize = 4;

#[derive(Clone)]
pub(crate) struct Recording(PathBuf);

impl Recording {
    pub(crate) fn from_environment() -> io::Result<Option<Self>> {
        let Some(path) = env::var_os("WAKELINE_TRACE").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        Format::from_path(&path)
            .map_err(|error| io::Error::new(error.kind(), format!("WAKELINE_TRACE: {error}")))?;
        Ok(Some(Self(path.into())))
    }

    /// Records the executor, and saves after each of its warnings and when it shuts down.
    pub(crate) fn install(self, config: &mut Config) {
        config
            .observer(Timeline::of_process())
            .observer(self.clone());
        let hook = &mut config.diagnosis().hook;
        if let Some(inner) = hook.take() {
            *hook = Some(Arc::new(move |warning| {
                inner(warning);
                self.save_for_warning();
            }));
        }
    }

    /// Brings the file up to date.
    pub(crate) fn save(&self) {
        static FILE: Mutex<Option<TimelineFile>> = Mutex::new(None);
        let saved = match &mut *lock(&FILE) {
            Some(file) if file.path() == self.0 => file.update(),
            other => TimelineFile::new(Timeline::of_process(), &self.0)
                .and_then(|file| other.insert(file).update()),
        };
        if let Err(error) = saved {
            report(format_args!("WAKELINE_TRACE: {error}"));
        }
    }

    /// To a file of its own, which no later save replaces: `run.warning-1.json` beside `run.json`.
    fn save_for_warning(&self) {
        static WARNINGS: AtomicUsize = AtomicUsize::new(0);
        let number = WARNINGS.fetch_add(1, Relaxed) + 1;
        if number > MAX_WARNING_FILES {
            return;
        }
        let extension = self.0.extension().unwrap_or_default().display();
        let path = self
            .0
            .with_extension(format!("warning-{number}.{extension}"));
        match Timeline::of_process().save(&path) {
            Ok(()) => report(format_args!("saved what led up to the warning in {path:?}")),
            Err(error) => report(format_args!("WAKELINE_TRACE: {error}")),
        }
    }
}

impl Observer for Recording {
    fn on_shutdown(&self) {
        self.save();
    }
}
