//! What is swapped for loom's stand-ins when its models run.

#[cfg(wakeline_loom)]
use loom::sync;
#[cfg(not(wakeline_loom))]
use std::sync;

pub(crate) use self::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// Waits after some `failures` to take a latch: by spinning, then yielding, then sleeping.
///
/// A spin lasts a microsecond or two, far longer than a latch is held. That lets the other thread
/// take it many times from its own cache, where a quick retry would move the line for each.
#[cfg(not(wakeline_loom))]
pub(crate) fn back_off(failures: u32) {
    use std::{hint, thread, time::Duration};
    match failures {
        0..7 => (0..64).for_each(|_| hint::spin_loop()),
        7..10 => thread::yield_now(),
        _ => thread::sleep(Duration::from_micros(1 << (failures - 10).min(10))),
    }
}

#[cfg(wakeline_loom)]
pub(crate) fn back_off(_failures: u32) {
    loom::thread::yield_now();
}

#[cfg(not(wakeline_loom))]
pub(crate) use super::latch::Latch as Exclusion;

/// The latch has a model of its own. In the others it would only multiply the orders to try.
#[cfg(wakeline_loom)]
pub(crate) struct Exclusion<T>(sync::Mutex<T>);

#[cfg(wakeline_loom)]
impl<T> Exclusion<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut T) -> R) -> R {
        step(&mut self.0.lock().unwrap())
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
