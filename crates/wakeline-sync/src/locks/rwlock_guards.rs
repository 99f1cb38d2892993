//! The guards of an [`RwLock`].

use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::access::{Exclusive, RwLockPermits, Shared};
use super::rwlock::RawRwLock;
use super::{guard_maps, guard_traits};
use crate::RwLock;

/// Shared access to the value of an [`RwLock`], or to a part of it, until dropped.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    pub(super) access: Shared<RwLockPermits<&'a RawRwLock>, T>,
}

/// Sole access to the value of an [`RwLock`], until dropped.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    pub(super) access: Exclusive<RwLockPermits<&'a RawRwLock>, T>,
    /// Once downgraded it shares the value with other threads, so it is `Send` only as the lock is.
    pub(super) lock: PhantomData<&'a RwLock<T>>,
}

/// A shared guard lends only `&T`, whatever the lock can do.
impl<T: ?Sized + RefUnwindSafe> RefUnwindSafe for RwLockWriteGuard<'_, T> {}

/// An [`RwLockWriteGuard`] narrowed to a part of the value.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockMappedWriteGuard<'a, T: ?Sized + 'a> {
    access: Exclusive<RwLockPermits<&'a RawRwLock>, T>,
}

/// An [`RwLockReadGuard`] that keeps its lock alive. `U` is the part of `T` that it shows.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedRwLockReadGuard<T: ?Sized, U: ?Sized = T> {
    pub(super) access: Shared<RwLockPermits<Arc<RwLock<T>>>, <U as Invariant>::Same>,
}

/// A type that is named through a trait is invariant, which invariant 4 of `access` needs.
pub(super) trait Invariant {
    type Same: ?Sized;
}

impl<T: ?Sized> Invariant for T {
    type Same = T;
}

/// An [`RwLockWriteGuard`] that keeps its lock alive.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedRwLockWriteGuard<T: ?Sized> {
    pub(super) access: Exclusive<RwLockPermits<Arc<RwLock<T>>>, T>,
}

/// An [`OwnedRwLockWriteGuard`] of a `T`, narrowed to its part `U`.
#[must_use = "the lock is released as soon as this is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedRwLockMappedWriteGuard<T: ?Sized, U: ?Sized = T> {
    access: Exclusive<RwLockPermits<Arc<RwLock<T>>>, U>,
}

/// Gives an unmapped write guard its ways to become a `$read` guard.
macro_rules! downgrades {
    ($read:ident<$first:tt, _>) => {
        /// Turns sole access into shared access. No other writer can get in between.
        pub fn downgrade(self) -> $read<$first, T> {
            Self::downgrade_map(self, |whole| whole)
        }

        /// Picks a part of the value, then [downgrades](Self::downgrade) to a guard of it.
        pub fn downgrade_map<F, U: ?Sized>(this: Self, f: F) -> $read<$first, U>
        where
            F: FnOnce(&T) -> &U,
        {
            let access = this.access.downgrade(f);
            $read { access }
        }

        /// Like [`downgrade_map`](Self::downgrade_map), but hands the write guard back if `f` finds
        /// no part.
        pub fn try_downgrade_map<F, U>(mut this: Self, f: F) -> Result<$read<$first, U>, Self>
        where
            F: FnOnce(&T) -> Option<&U>,
            U: ?Sized,
        {
            match this.access.try_downgrade(f) {
                Ok(access) => Ok($read { access }),
                Err(access) => {
                    this.access = access;
                    Err(this)
                }
            }
        }
    };
}

impl<'a, T: ?Sized> RwLockReadGuard<'a, T> {
    guard_maps!(T => RwLockReadGuard<'a, V>);
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    guard_maps!((mut) T => RwLockMappedWriteGuard<'a, V>);
    downgrades!(RwLockReadGuard<'a, _>);

    /// The same access, as the type that [`map`](Self::map) returns.
    pub fn into_mapped(this: Self) -> RwLockMappedWriteGuard<'a, T> {
        Self::map(this, |whole| whole)
    }
}

impl<'a, T: ?Sized> RwLockMappedWriteGuard<'a, T> {
    guard_maps!((mut) T => RwLockMappedWriteGuard<'a, V>);
}

impl<T: ?Sized, U: ?Sized + 'static> OwnedRwLockReadGuard<T, U> {
    guard_maps!(U => OwnedRwLockReadGuard<T, V>);
}

impl<T: ?Sized, U: ?Sized> OwnedRwLockReadGuard<T, U> {
    /// The lock that this guard holds.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.access.permit().lock()
    }
}

impl<T: ?Sized> OwnedRwLockWriteGuard<T> {
    guard_maps!((mut) T => OwnedRwLockMappedWriteGuard<T, V>);
    downgrades!(OwnedRwLockReadGuard<T, _>);

    /// The same access, as the type that [`map`](Self::map) returns.
    pub fn into_mapped(this: Self) -> OwnedRwLockMappedWriteGuard<T> {
        Self::map(this, |whole| whole)
    }

    /// The lock that this guard holds.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.access.permit().lock()
    }
}

impl<T: ?Sized, U: ?Sized + 'static> OwnedRwLockMappedWriteGuard<T, U> {
    guard_maps!((mut) U => OwnedRwLockMappedWriteGuard<T, V>);
}

impl<T: ?Sized, U: ?Sized> OwnedRwLockMappedWriteGuard<T, U> {
    /// The lock that this guard holds.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.access.permit().lock()
    }
}

guard_traits!([T: ?Sized] RwLockReadGuard<'_, T> => T);
guard_traits!(mut [T: ?Sized] RwLockWriteGuard<'_, T> => T);
guard_traits!(mut [T: ?Sized] RwLockMappedWriteGuard<'_, T> => T);
guard_traits!([T: ?Sized, U: ?Sized] OwnedRwLockReadGuard<T, U> => U);
guard_traits!(mut [T: ?Sized] OwnedRwLockWriteGuard<T> => T);
guard_traits!(mut [T: ?Sized, U: ?Sized] OwnedRwLockMappedWriteGuard<T, U> => U);
