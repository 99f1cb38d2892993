//! What tokio's builder can say and wakeline's cannot, kept with each runtime that it builds.
//!
//! wakeline's sockets and timers work anywhere. Here they refuse where tokio's do, so that a program
//! written on this package still runs once the patch is removed.

use wakeline_runtime::Handle;

#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) has_io: bool,
    pub(crate) has_time: bool,
    /// Whether it is a `LocalRuntime`.
    pub(crate) is_local: bool,
}

/// Reads the settings of this thread's runtime. One that the facade built has none.
#[inline]
pub(crate) fn current<R>(read: impl FnOnce(&Settings) -> R) -> Option<R> {
    Handle::with_current_extension(read)
}

/// Panics unless this thread's runtime has I/O.
#[allow(dead_code, reason = "only some features have I/O")]
#[track_caller]
pub(crate) fn require_io() {
    require(current(|settings| settings.has_io), "I/O", "enable_io");
}

/// Panics unless this thread's runtime has timers.
#[inline]
#[track_caller]
pub(crate) fn require_time() {
    require(
        current(|settings| settings.has_time),
        "a timer",
        "enable_time",
    );
}

#[inline]
#[track_caller]
fn require(is_enabled: Option<bool>, what: &str, method: &str) {
    match is_enabled {
        Some(is_enabled) => assert!(
            is_enabled,
            "{what} needs a runtime that was built with `{method}` or `enable_all`"
        ),
        None => assert!(
            wakeline_reactor::is_entered(),
            "there is no reactor running: {what} needs a runtime, and this thread is in none. \
             Use `block_on` or `Handle::enter`"
        ),
    }
}
