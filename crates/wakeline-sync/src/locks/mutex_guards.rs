//! The guards of a [`Mutex`].

use std::sync::Arc;

use super::access::{Exclusive, MutexPermit};
use super::mutex::RawMutex;
use super::{guard_maps, guard_traits};
use crate::Mutex;

/// The value of a locked [`Mutex`]. Dropping it unlocks. It is `Send` if the value is.
#[must_use = "the mutex is unlocked as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    access: Exclusive<MutexPermit<&'a RawMutex>, T>,
}

/// A [`MutexGuard`] that keeps its mutex alive, and so can move into another task.
#[must_use = "the mutex is unlocked as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedMutexGuard<T: ?Sized> {
    access: Exclusive<MutexPermit<Arc<Mutex<T>>>, T>,
}

/// A [`MutexGuard`] narrowed to a part of the value.
#[must_use = "the mutex is unlocked as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct MappedMutexGuard<'a, T: ?Sized + 'a> {
    access: Exclusive<MutexPermit<&'a RawMutex>, T>,
}

/// An [`OwnedMutexGuard`] of a `T`, narrowed to its part `U`.
#[must_use = "the mutex is unlocked as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedMappedMutexGuard<T: ?Sized, U: ?Sized = T> {
    access: Exclusive<MutexPermit<Arc<Mutex<T>>>, U>,
}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    pub(super) fn new(
        mutex: &'a Mutex<T>,
        access: Exclusive<MutexPermit<&'a RawMutex>, T>,
    ) -> Self {
        mutex.raw.acquired();
        Self { mutex, access }
    }

    /// The mutex that this guard locks.
    pub fn mutex(this: &Self) -> &'a Mutex<T> {
        this.mutex
    }

    guard_maps!((mut) T => MappedMutexGuard<'a, V>);
}

impl<T: ?Sized> OwnedMutexGuard<T> {
    pub(super) fn new(access: Exclusive<MutexPermit<Arc<Mutex<T>>>, T>) -> Self {
        access.permit().lock().raw.acquired_owned();
        Self { access }
    }

    /// The mutex that this guard locks.
    pub fn mutex(this: &Self) -> &Arc<Mutex<T>> {
        this.access.permit().lock()
    }

    guard_maps!((mut) T => OwnedMappedMutexGuard<T, V>);
}

impl<'a, T: ?Sized> MappedMutexGuard<'a, T> {
    guard_maps!((mut) T => MappedMutexGuard<'a, V>);
}

impl<T: ?Sized, U: ?Sized + 'static> OwnedMappedMutexGuard<T, U> {
    guard_maps!((mut) U => OwnedMappedMutexGuard<T, V>);
}

guard_traits!(mut [T: ?Sized] MutexGuard<'_, T> => T);
guard_traits!(mut [T: ?Sized] OwnedMutexGuard<T> => T);
guard_traits!(mut [T: ?Sized] MappedMutexGuard<'_, T> => T);
guard_traits!(mut [T: ?Sized, U: ?Sized] OwnedMappedMutexGuard<T, U> => U);
