//! Tests of the variance of every guard and handle.
//!
//! A type through which a `T` can be stored must be invariant in it. Otherwise a short-lived value
//! could be stored through one handle, and read as a long-lived one through another.

// The items exist only to be compiled.
#![allow(dead_code, unused_imports)]

use crate::*;

/// For each type, a doc test that shortening a lifetime in `T` does not compile. The alias beside
/// it shows that the test does not fail over a misspelt name.
macro_rules! invariant {
    ($($name:ident: $kind:ty,)*) => {$(
        #[doc = concat!(
            "```compile_fail\nuse wakeline_sync::*;\n",
            "type Of<'a, T> = ", stringify!($kind), ";\n",
            "fn shorten<'a>(it: Of<'a, &'static u8>) -> Of<'a, &'a u8> { it }\n```"
        )]
        mod $name {
            use crate::*;
            type Of<'a, T> = $kind;
        }
    )*};
}

invariant! {
    mutex: Mutex<T>,
    mutex_guard: MutexGuard<'a, T>,
    mapped_mutex_guard: MappedMutexGuard<'a, T>,
    owned_mutex_guard: OwnedMutexGuard<T>,
    owned_mapped_mutex_guard: OwnedMappedMutexGuard<T, u8>,
    owned_mapped_mutex_guard_part: OwnedMappedMutexGuard<u8, T>,
    rwlock: RwLock<T>,
    write_guard: RwLockWriteGuard<'a, T>,
    mapped_write_guard: RwLockMappedWriteGuard<'a, T>,
    owned_read_guard: OwnedRwLockReadGuard<T, u8>,
    owned_read_guard_part: OwnedRwLockReadGuard<u8, T>,
    owned_write_guard: OwnedRwLockWriteGuard<T>,
    owned_mapped_write_guard: OwnedRwLockMappedWriteGuard<T, u8>,
    owned_mapped_write_guard_part: OwnedRwLockMappedWriteGuard<u8, T>,
    once_cell: OnceCell<T>,
    set_once: SetOnce<T>,
    oneshot_sender: oneshot::Sender<T>,
    oneshot_receiver: oneshot::Receiver<T>,
    mpsc_sender: mpsc::Sender<T>,
    mpsc_weak_sender: mpsc::WeakSender<T>,
    mpsc_receiver: mpsc::Receiver<T>,
    mpsc_unbounded_sender: mpsc::UnboundedSender<T>,
    mpsc_weak_unbounded_sender: mpsc::WeakUnboundedSender<T>,
    mpsc_unbounded_receiver: mpsc::UnboundedReceiver<T>,
    mpsc_permit: mpsc::Permit<'a, T>,
    mpsc_permit_iterator: mpsc::PermitIterator<'a, T>,
    mpsc_owned_permit: mpsc::OwnedPermit<T>,
    broadcast_sender: broadcast::Sender<T>,
    broadcast_weak_sender: broadcast::WeakSender<T>,
    broadcast_receiver: broadcast::Receiver<T>,
    watch_sender: watch::Sender<T>,
    watch_receiver: watch::Receiver<T>,
}

/// Each type shortens to the one after it.
macro_rules! covariant {
    ($($long:ty => $short:ty,)*) => {$(const _: () = {
        fn shorten<'a>(it: $long) -> $short {
            it
        }
    };)*};
}

covariant! {
    RwLockReadGuard<'static, &'static u8> => RwLockReadGuard<'a, &'a u8>,
    watch::Ref<'static, &'static u8> => watch::Ref<'a, &'a u8>,
    MutexGuard<'static, u8> => MutexGuard<'a, u8>,
    MappedMutexGuard<'static, u8> => MappedMutexGuard<'a, u8>,
    RwLockWriteGuard<'static, u8> => RwLockWriteGuard<'a, u8>,
    RwLockMappedWriteGuard<'static, u8> => RwLockMappedWriteGuard<'a, u8>,
    SemaphorePermit<'static> => SemaphorePermit<'a>,
    mpsc::Permit<'static, u8> => mpsc::Permit<'a, u8>,
    mpsc::PermitIterator<'static, u8> => mpsc::PermitIterator<'a, u8>,
    futures::Notified<'static> => futures::Notified<'a>,
    DropGuardRef<'static> => DropGuardRef<'a>,
}

/// A closure given to `map` may return anything that outlives the guard's target. So each guard
/// has to say that its target outlives it, or the new guard could dangle.
///
/// ```compile_fail,E0597
/// use wakeline_sync::{RwLock, RwLockReadGuard as Guard};
/// fn swap<'a, 's>(guard: Guard<'a, &'s ()>, text: &'s str) -> Guard<'a, str> {
///     Guard::map(guard, move |_| text)
/// }
/// let lock = RwLock::new(&());
/// let dangling = {
///     let text = String::new();
///     swap(lock.try_read().unwrap(), &text)
/// };
/// dangling.len();
/// ```
///
/// ```compile_fail,E0521
/// use wakeline_sync::OwnedRwLockReadGuard as Guard;
/// fn swap<'s>(guard: Guard<(), &'s ()>, text: &'s str) -> Guard<(), str> {
///     Guard::map(guard, move |_| text)
/// }
/// ```
///
/// The same goes for a lifetime in the new target, which a subtype could otherwise lose:
///
/// ```compile_fail
/// use wakeline_sync::OwnedRwLockReadGuard as Guard;
/// struct Part<'s>(std::marker::PhantomData<fn(&'s ())>);
/// fn extend<'s>(guard: Guard<()>, part: &'s Part<'s>) -> Guard<(), Part<'static>> {
///     let mapped: Guard<(), Part<'s>> = Guard::map(guard, move |_| part);
///     mapped
/// }
/// ```
struct MappedGuardsCannotDangle;
