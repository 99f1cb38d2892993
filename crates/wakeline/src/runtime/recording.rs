//! The timeline that `WAKELINE_TRACE` asks for.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, io};

use wakeline_trace::{Format, Timeline};

use super::Observer;
use super::environment::report;

/// One for the process, so that a program with several runtimes gets one picture.
static TIMELINE: LazyLock<Arc<Timeline>> = LazyLock::new(|| Arc::new(Timeline::new()));

/// Saves the timeline so far whenever a runtime shuts down.
pub(super) struct Recording(PathBuf);

impl Recording {
    pub(super) fn from_environment() -> io::Result<Option<Self>> {
        let Some(path) = env::var_os("WAKELINE_TRACE").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        Format::from_path(&path)
            .map_err(|error| io::Error::new(error.kind(), format!("WAKELINE_TRACE: {error}")))?;
        Ok(Some(Self(path.into())))
    }

    pub(super) fn timeline(&self) -> Arc<Timeline> {
        TIMELINE.clone()
    }
}

impl Observer for Recording {
    fn on_shutdown(&self) {
        static ONE_WRITER: Mutex<()> = Mutex::new(());
        let _writing = ONE_WRITER.lock();
        if let Err(error) = TIMELINE.save(&self.0) {
            report(format_args!("WAKELINE_TRACE: {error}"));
        }
    }
}
