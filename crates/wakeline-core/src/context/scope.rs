//! What a thread has entered: a runtime, an executor, a driver, a worker.
//!
//! This crate knows none of those types. Each layer names a [`Slot`] for its own, and a [`Scope`]
//! fills any number of slots under one [`Guard`]. A worker is the thread's alone, and has a place
//! apart.

use alloc::sync::Arc;
use core::marker::PhantomData;
use std::thread;

pub use crate::raw::slots::{AnyBox, Slots, TypeTag};
use crate::raw::thread as context;

/// A place in a thread's context.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// What `Handle::current` returns.
    Runtime,
    /// Where `spawn` puts a task.
    Executor,
    /// What timers, sockets and blocking I/O bind to.
    Driver,
}

pub(crate) const SLOTS: usize = Slot::Driver as usize + 1;

/// A type that a thread can have a current value of. `current!` implements it.
pub trait Current: Sized + 'static {
    /// Where that value is kept.
    const SLOT: Slot;

    /// Always the same tag.
    fn tag() -> &'static TypeTag<Self>;
}

/// `current!(Type in Slot)` lets a thread have a current `Type`.
#[doc(hidden)]
#[macro_export]
macro_rules! current {
    ($type:ident in $slot:ident) => {
        impl $crate::context::scope::Current for $type {
            const SLOT: $crate::context::scope::Slot = $crate::context::scope::Slot::$slot;

            #[inline(always)]
            fn tag() -> &'static $crate::context::scope::TypeTag<Self> {
                use $crate::context::scope::TypeTag;
                static TAG: TypeTag<$type> = TypeTag::new();
                &TAG
            }
        }
    };
}

/// Owns values that become current together.
pub trait Scope: 'static {
    /// Puts them in their slots. The other slots keep theirs.
    fn fill<'a>(&'a self, slots: &mut Slots<'a>);
}

/// A scope of one value.
struct Alone<T>(T);

impl<T: Current> Scope for Alone<T> {
    fn fill<'a>(&'a self, slots: &mut Slots<'a>) {
        slots.set(&self.0);
    }
}

/// Lends `access` this thread's current `T`. It must not enter or leave a scope.
#[inline(always)]
pub fn with<T: Current, R>(access: impl FnOnce(&T) -> R) -> Option<R> {
    context::with(
        #[inline(always)]
        |thread| thread.scopes.with(access),
    )
}

/// Lends `access` this thread's worker, if that is a `T`. It must run no user code.
#[inline(always)]
pub fn with_worker<T: 'static, R>(
    tag: &'static TypeTag<T>,
    access: impl FnOnce(Option<&mut T>) -> R,
) -> R {
    context::with(
        #[inline(always)]
        |thread| {
            access(
                thread
                    .worker
                    .borrow_mut()
                    .as_mut()
                    .and_then(|it| it.get_mut(tag)),
            )
        },
    )
}

/// Gives this thread another worker, or none, and returns the one that it had.
#[inline]
pub fn replace_worker(worker: Option<AnyBox>) -> Option<AnyBox> {
    context::with(|thread| thread.worker.replace(worker))
}

/// Makes `value` current, until the guard is dropped.
pub fn enter_one(value: impl Current) -> Guard {
    enter(Arc::new(Alone(value)))
}

/// Makes the values of `scope` current, until the guard is dropped.
#[inline]
pub fn enter(scope: Arc<impl Scope>) -> Guard {
    context::with(|thread| {
        let number = thread.guards_made.get() + 1;
        thread.guards_made.set(number);
        thread.scopes.push(scope, number);
        Guard {
            number,
            checks_order: false,
            not_send: PhantomData,
        }
    })
}

/// Restores the slots of its [`Scope`] when dropped.
#[derive(Debug)]
#[must_use]
pub struct Guard {
    number: u64,
    checks_order: bool,
    not_send: PhantomData<std::sync::MutexGuard<'static, ()>>,
}

impl Guard {
    /// Makes it a panic to drop this guard before a later one. That is for the
    /// guards that users hold. The runtime's own just close any that a task has left open.
    pub fn checking_order(mut self) -> Self {
        self.checks_order = true;
        self
    }
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        // It is dropped at the end, once the slots are restored and not borrowed.
        let closed = context::with(|thread| thread.scopes.close(self.number));
        let in_order = closed.as_ref().is_none_or(|top| top.number == self.number);
        assert!(
            in_order || !self.checks_order || thread::panicking(),
            "`EnterGuard`s were dropped out of order: drop the one that was made last first"
        );
    }
}
