//! What is swapped for loom's stand-ins when its models run.

#[cfg(wakeline_loom)]
use loom::sync;
#[cfg(not(wakeline_loom))]
use std::sync;

pub(crate) use self::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub(crate) use wakeline_util::const_fn;
pub(crate) use wakeline_util::primitives::{Mutex, lock};
