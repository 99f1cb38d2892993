//! What is swapped for loom's stand-ins when its models run.

#[cfg(wakeline_loom)]
use loom::sync;
#[cfg(not(wakeline_loom))]
use std::sync;

pub(crate) use self::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence};
pub(crate) use self::sync::{Condvar, Mutex};

/// Orders an unlock before the check for parked threads. The processor may still swap the two,
/// which a timeout makes up for. loom has no timeouts, so it checks the protocol without that swap.
#[inline]
pub(crate) fn holder_fence() {
    #[cfg(not(wakeline_loom))]
    sync::atomic::compiler_fence(sync::atomic::Ordering::SeqCst);
    #[cfg(wakeline_loom)]
    fence(sync::atomic::Ordering::SeqCst);
}

#[cfg(not(wakeline_loom))]
pub(crate) use super::spin_lock::SpinLock as RawLock;

/// The spin lock has models of its own. In the others it would only multiply the orders to try.
#[cfg(wakeline_loom)]
pub(crate) struct RawLock<T>(Mutex<T>);

#[cfg(wakeline_loom)]
impl<T> RawLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut T) -> R) -> R {
        step(&mut self.0.lock().unwrap())
    }

    pub(crate) fn try_with<R>(&self, step: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.try_lock().ok().map(|mut value| step(&mut value))
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap()
    }
}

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
