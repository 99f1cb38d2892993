//! What a thread has entered: a runtime, an executor, a driver, a worker.
//!
//! This crate knows none of those types. Each layer names a [`Slot`] for its own, and a [`Scope`]
//! fills any number of slots under one [`Guard`].

use alloc::boxed::Box;
use core::cell::{Cell, RefCell};
use core::marker::PhantomData;
use core::{fmt, mem};
use std::thread;

use crate::raw::any::AnyBox;
pub use crate::raw::any::TypeTag;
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
    /// The queue that this thread is running.
    Worker,
}

const SLOTS: usize = Slot::Worker as usize + 1;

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

/// A slot's value, the number of the guard that put it there, and the entry that it hides.
struct Entry {
    value: Option<AnyBox>,
    guard: u64,
    outer: Option<Box<Entry>>,
}

impl Entry {
    const EMPTY: Self = Self {
        value: None,
        guard: 0,
        outer: None,
    };

    fn push(&mut self, value: AnyBox, guard: u64) {
        let outer = mem::replace(self, Self::EMPTY);
        *self = Self {
            value: Some(value),
            guard,
            outer: outer.value.is_some().then(|| Box::new(outer)),
        };
    }

    /// Takes out the entry of `guard`, if it is still there, and all that came after it.
    fn close(&mut self, guard: u64) -> Option<Self> {
        let mut entry = &mut *self;
        while entry.guard != guard {
            entry = entry.outer.as_deref_mut()?;
        }
        let outer = entry.outer.take().map_or(Self::EMPTY, |outer| *outer);
        Some(mem::replace(self, outer))
    }
}

pub(crate) struct Slots {
    entries: [RefCell<Entry>; SLOTS],
    guards_made: Cell<u64>,
}

impl Slots {
    pub(crate) const fn new() -> Self {
        Self {
            entries: [const { RefCell::new(Entry::EMPTY) }; SLOTS],
            guards_made: Cell::new(0),
        }
    }
}

/// Lends `access` this thread's current `T`. It must not enter or leave a scope.
#[inline(always)]
pub fn with<T: Current, R>(access: impl FnOnce(&T) -> R) -> Option<R> {
    context::with(|thread| {
        let entry = thread.slots.entries[T::SLOT as usize].borrow();
        entry.value.as_ref()?.get(T::tag()).map(access)
    })
}

/// Lends `access` this thread's current `T`, exclusively. It must run no user code.
#[inline(always)]
pub fn with_mut<T: Current, R>(access: impl FnOnce(Option<&mut T>) -> R) -> R {
    context::with(
        #[inline(always)]
        |thread| {
            let mut entry = thread.slots.entries[T::SLOT as usize].borrow_mut();
            access(entry.value.as_mut().and_then(|it| it.get_mut(T::tag())))
        },
    )
}

/// Values that become current together.
#[derive(Default)]
#[must_use]
pub struct Scope([Option<AnyBox>; SLOTS]);

impl Scope {
    /// Adds a value.
    pub fn with<T: Current>(mut self, value: T) -> Self {
        self.0[T::SLOT as usize] = Some(AnyBox::new(T::tag(), value));
        self
    }

    /// Makes the values current. The other slots keep theirs.
    pub fn enter(self) -> Guard {
        context::with(|thread| {
            let number = thread.slots.guards_made.get() + 1;
            thread.slots.guards_made.set(number);
            for (entry, value) in thread.slots.entries.iter().zip(self.0) {
                (value.into_iter()).for_each(|value| entry.borrow_mut().push(value, number));
            }
            Guard {
                number,
                checks_order: false,
                not_send: PhantomData,
            }
        })
    }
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
    /// Makes it a panic to drop this guard before a later one for the same slot. That is for the
    /// guards that users hold. The runtime's own just close any that a task has left open.
    pub fn checking_order(mut self) -> Self {
        self.checks_order = true;
        self
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // These are dropped at the end, once every slot is restored and none is borrowed.
        let closed: [Option<Entry>; SLOTS] = context::with(|thread| {
            (thread.slots.entries.each_ref()).map(|entry| entry.borrow_mut().close(self.number))
        });
        let in_order = closed.iter().flatten().all(|top| top.guard == self.number);
        assert!(
            in_order || !self.checks_order || thread::panicking(),
            "`EnterGuard`s were dropped out of order: drop the one that was made last first"
        );
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
