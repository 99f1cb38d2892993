//! Without the feature `rt`, timers and sockets still check that they are in a runtime, which the
//! facade may have built.

#[cfg(any(feature = "time", feature = "__system"))]
#[path = "runtime/settings.rs"]
#[allow(dead_code, reason = "most of it serves `rt`")]
pub(crate) mod settings;
