//! What is swapped for loom's stand-ins when its models run.

#[cfg(wakeline_loom)]
use loom::sync;
#[cfg(not(wakeline_loom))]
use std::sync;

pub(crate) use self::sync::atomic::{AtomicBool, fence};
pub use self::sync::{Condvar, Mutex};

/// Locks, and ignores poisoning.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> sync::MutexGuard<'_, T> {
    (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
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
impl<T> StandIn<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub fn try_lock(&self) -> Option<sync::MutexGuard<'_, T>> {
        self.0.try_lock().ok()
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
