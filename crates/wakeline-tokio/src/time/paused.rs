//! Pausing the clock.

use std::sync::Mutex;

use wakeline_core::util::lock;

use super::Instant;
use crate::runtime::settings;

/// When a runtime's clock was paused. `None` while it runs.
#[derive(Debug, Default)]
pub(crate) struct PausedAt(Mutex<Option<Instant>>);

impl PausedAt {
    pub(crate) fn set_now(&self) {
        *lock(&self.0) = Some(Instant::now());
    }

    pub(super) fn get(&self) -> Option<Instant> {
        *lock(&self.0)
    }
}

/// Stops the clock. See [`wakeline_timer::pause`].
///
/// Until it resumes, sleeps and timeouts end a whole number of milliseconds after this call.
#[track_caller]
pub fn pause() {
    wakeline_timer::pause();
    settings::current(|settings| settings.paused_at.set_now());
}

/// Lets a paused clock run on. See [`wakeline_timer::resume`].
#[track_caller]
pub fn resume() {
    wakeline_timer::resume();
    settings::current(|settings| lock(&settings.paused_at.0).take());
}
