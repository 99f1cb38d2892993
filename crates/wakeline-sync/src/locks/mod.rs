//! `Mutex` and `RwLock`: a semaphore that guards a value. Their unsafe code is in
//! [`access`].

mod access;
pub(crate) mod mutex;
pub(crate) mod mutex_guards;
pub(crate) mod rwlock;
pub(crate) mod rwlock_guards;

use std::fmt;

/// A lock could not be had without waiting.
#[derive(Debug, thiserror::Error)]
#[error("operation would block")]
pub struct TryLockError(());

/// Shows a lock's value if `guard` could be had.
fn debug_lock(
    name: &str,
    guard: Result<impl fmt::Debug, TryLockError>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let mut out = f.debug_struct(name);
    match guard {
        Ok(guard) => out.field("data", &guard),
        Err(_) => out.field("data", &format_args!("<locked>")),
    };
    out.finish()
}

/// Makes a guard, whose field `access` reaches a `$target`, act as that value.
macro_rules! guard_traits {
    (mut [$($generics:tt)*] $guard:ty => $target:ident) => {
        $crate::locks::guard_traits!([$($generics)*] $guard => $target);

        impl<$($generics)*> std::ops::DerefMut for $guard {
            fn deref_mut(&mut self) -> &mut $target {
                self.access.get_mut()
            }
        }
    };
    ([$($generics:tt)*] $guard:ty => $target:ident) => {
        impl<$($generics)*> std::ops::Deref for $guard {
            type Target = $target;

            fn deref(&self) -> &$target {
                self.access.get()
            }
        }

        impl<$($generics)*> std::fmt::Debug for $guard where $target: std::fmt::Debug {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&**self, f)
            }
        }

        impl<$($generics)*> std::fmt::Display for $guard where $target: std::fmt::Display {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&**self, f)
            }
        }
    };
}
use guard_traits;

/// Gives a guard `map` and `try_map`, which turn it into a `$mapped` guard of a `V`.
macro_rules! guard_maps {
    ($(($mutability:tt))? $target:ident => $mapped:ident<$first:tt, V>) => {
        /// Narrows the guard to a part of the value. The whole stays locked.
        ///
        /// It is not a method, so that it hides none of the value's.
        pub fn map<V: ?Sized, F>(this: Self, f: F) -> $mapped<$first, V>
        where
            F: FnOnce(&$($mutability)? $target) -> &$($mutability)? V,
        {
            $mapped { access: this.access.map(f) }
        }

        /// Like [`map`](Self::map), but hands the guard back if `f` finds no part.
        pub fn try_map<V: ?Sized, F>(mut this: Self, f: F) -> Result<$mapped<$first, V>, Self>
        where
            F: FnOnce(&$($mutability)? $target) -> Option<&$($mutability)? V>,
        {
            match this.access.try_map(f) {
                Ok(access) => Ok($mapped { access }),
                Err(access) => {
                    this.access = access;
                    Err(this)
                }
            }
        }
    };
}
use guard_maps;
