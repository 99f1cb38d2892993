//! A file's timestamps.

#[cfg(target_vendor = "apple")]
use std::os::darwin::fs::FileTimesExt;
#[cfg(windows)]
use std::os::windows::fs::FileTimesExt;
use std::time::SystemTime;

/// The timestamps for [`File::set_times`](super::File::set_times) to change.
#[derive(Clone, Debug, Default)]
#[must_use = "this changes no file until it is passed to `File::set_times`"]
pub struct FileTimes(pub(super) std::fs::FileTimes);

impl FileTimes {
    /// Changes none of them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the time of the last access.
    pub fn set_accessed(self, t: SystemTime) -> Self {
        Self(self.0.set_accessed(t))
    }

    /// Adds the time of the last modification.
    pub fn set_modified(self, t: SystemTime) -> Self {
        Self(self.0.set_modified(t))
    }

    /// Adds the time of creation.
    #[cfg(any(windows, target_vendor = "apple"))]
    pub fn set_created(self, t: SystemTime) -> Self {
        Self(self.0.set_created(t))
    }
}
