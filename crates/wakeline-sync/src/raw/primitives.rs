//! The standard library's mutex and atomics, or loom's when its models run.

#[cfg(wakeline_loom)]
use loom::sync;
#[cfg(not(wakeline_loom))]
use std::sync;

pub(crate) use self::sync::Mutex;
pub(crate) use self::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// Declares a function that is `const` except under loom, whose constructors are not.
macro_rules! const_fn {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        #[cfg(not(wakeline_loom))]
        $(#[$attribute])* $visibility const fn $($rest)*
        #[cfg(wakeline_loom)]
        $(#[$attribute])* $visibility fn $($rest)*
    };
}
pub(crate) use const_fn;
