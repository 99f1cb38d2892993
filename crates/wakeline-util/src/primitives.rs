//! The atomics and locks of every layer above core. They are std's, and loom's when its models run.

#[cfg(wakeline_loom)]
use loom::{cell, sync};
#[cfg(not(wakeline_loom))]
use std::{cell, sync};

pub use self::cell::Cell;
pub use self::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence};
pub use self::sync::{Condvar, Mutex, MutexGuard};
pub use crate::{SpinLock, const_fn};

/// Locks, and ignores poisoning.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Orders an unlock before the check for parked threads. The processor may still swap the two,
/// which a timeout makes up for. loom has no timeouts, so it checks the protocol without that swap.
#[inline]
pub(crate) fn holder_fence() {
    #[cfg(not(wakeline_loom))]
    sync::atomic::compiler_fence(sync::atomic::Ordering::SeqCst);
    #[cfg(wakeline_loom)]
    fence(sync::atomic::Ordering::SeqCst);
}

/// The spin lock has models of its own. In the others it would only multiply the orders to try, so
/// loom's mutex stands in for it.
#[cfg(wakeline_loom)]
#[derive(Debug)]
pub struct StandIn<T>(Mutex<T>);

#[cfg(wakeline_loom)]
#[allow(missing_docs)]
impl<T> StandIn<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap()
    }
}

/// Declares a function that is `const` except under loom, whose constructors are not.
#[macro_export]
macro_rules! const_fn {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        #[cfg(not(wakeline_loom))]
        $(#[$attribute])* $visibility const fn $($rest)*
        #[cfg(wakeline_loom)]
        $(#[$attribute])* $visibility fn $($rest)*
    };
}
