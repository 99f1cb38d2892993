//! The timeline that `WAKELINE_TRACE` asks for.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, io};

use wakeline_core::util::lock;
use wakeline_trace::{Format, Timeline, TimelineFile};

use crate::Observer;
use crate::environment::report;

/// One for the process, so that a program with several runtimes gets one picture.
static TIMELINE: LazyLock<Arc<Timeline>> = LazyLock::new(|| Arc::new(Timeline::new()));

/// Adds what is new in the timeline to its file, whenever a runtime shuts down.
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

    pub(crate) fn timeline(&self) -> Arc<Timeline> {
        TIMELINE.clone()
    }

    fn save(&self) -> io::Result<()> {
        static FILE: Mutex<Option<TimelineFile>> = Mutex::new(None);
        let mut file = lock(&FILE);
        match &mut *file {
            Some(file) if file.path() == self.0 => file.update(),
            other => other
                .insert(TimelineFile::new(self.timeline(), &self.0)?)
                .update(),
        }
    }
}

impl Observer for Recording {
    fn on_shutdown(&self) {
        if let Err(error) = self.save() {
            report(format_args!("WAKELINE_TRACE: {error}"));
        }
    }
}
