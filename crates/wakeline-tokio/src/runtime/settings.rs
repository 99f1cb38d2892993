//! What tokio's builder can say and wakeline's cannot, kept with each runtime that it builds.
//!
//! wakeline's sockets and timers work anywhere. Here they refuse where tokio's do, so that a program
//! written on this package still runs once the patch is removed.

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) has_io: bool,
    pub(crate) has_time: bool,
    /// Whether it is a `LocalRuntime`.
    pub(crate) is_local: bool,
    #[cfg(all(tokio_unstable, feature = "rt"))]
    pub(crate) recorder: std::sync::Arc<super::unstable::Recorder>,
}

/// Reads the settings of this thread's runtime. One that the facade built has none.
#[inline]
pub(crate) fn current<R>(read: impl FnOnce(&Settings) -> R) -> Option<R> {
    #[cfg(feature = "rt")]
    return wakeline_runtime::Handle::with_current_extension(read);
    #[cfg(not(feature = "rt"))]
    None.map(read)
}

/// Programs match on how this begins.
pub(crate) const NO_RUNTIME: &str = "there is no reactor running, must be called from the context of a Tokio 1.x runtime: \
    this thread is in none, so use `block_on` or `Handle::enter`";

/// Panics unless this thread is in a runtime, or runs an executor.
#[cfg(feature = "rt")]
#[inline]
#[track_caller]
pub(crate) fn require_executor() {
    let is_inside =
        wakeline_reactor::is_entered() || wakeline_executor::Handle::try_current().is_ok();
    assert!(is_inside, "{NO_RUNTIME}");
}

/// Panics inside async code.
#[track_caller]
pub(crate) fn require_blocking() {
    assert!(
        wakeline_core::context::may_block(),
        "Cannot start a runtime from within a runtime: `block_on` was called inside an async task. \
         Write `future.await`, or move the caller into `spawn_blocking` or `block_in_place`"
    );
}

/// Panics unless this thread's runtime has I/O.
#[allow(dead_code, reason = "only some features have I/O")]
#[track_caller]
pub(crate) fn require_io() {
    require(current(|settings| settings.has_io), "IO is", "enable_io");
}

/// Panics unless this thread's runtime has timers.
#[cfg_attr(not(feature = "time"), allow(dead_code))]
#[inline]
#[track_caller]
pub(crate) fn require_time() {
    require(
        current(|settings| settings.has_time),
        "timers are",
        "enable_time",
    );
}

#[inline]
#[track_caller]
fn require(is_enabled: Option<bool>, what_is: &str, method: &str) {
    match is_enabled {
        Some(is_enabled) => assert!(
            is_enabled,
            "A Tokio 1.x context was found, but {what_is} disabled. Call `{method}` or \
             `enable_all` on its builder"
        ),
        None => assert!(wakeline_reactor::is_entered(), "{NO_RUNTIME}"),
    }
}
