//! The atomics and cells of the task, swapped for loom's when the models run.

#[cfg(target_has_atomic = "64")]
pub(crate) use core::sync::atomic::AtomicU64;
#[cfg(not(target_has_atomic = "64"))]
pub(crate) use portable_atomic::AtomicU64;

#[cfg(not(wakeline_loom))]
pub(crate) use AtomicU64 as StateWord;
#[cfg(wakeline_loom)]
pub(crate) use loom::{cell::UnsafeCell, sync::atomic::AtomicU64 as StateWord};

/// A cell with the interface of loom's, which has to see where each access ends.
#[cfg(not(wakeline_loom))]
pub(crate) struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

#[cfg(not(wakeline_loom))]
impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(core::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
