//! What a thread has entered: a runtime, an executor, a driver, a worker.
//!
//! This crate knows none of those types. Each layer names a [`Slot`] for its own, and a [`Scope`]
//! fills any number of slots under one [`Guard`].

use core::cell::{Cell, RefCell};
use core::fmt;
use core::marker::PhantomData;
use std::thread;

use crate::raw::thread::{self as context, AnyBox};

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
    /// Where the tokio drop-in's `spawn_local` puts a task.
    LocalSet,
}

const SLOTS: usize = Slot::LocalSet as usize + 1;

/// A type that a thread can have a current value of.
pub trait Current: 'static {
    /// Where that value is kept.
    const SLOT: Slot;
}

/// A slot's value, and the number of the guard that put it there.
struct Entry {
    value: Option<AnyBox>,
    guard: u64,
}

pub(crate) struct Slots {
    entries: [RefCell<Entry>; SLOTS],
    guards_made: Cell<u64>,
}

impl Slots {
    pub(crate) const fn new() -> Self {
        const EMPTY: Entry = Entry {
            value: None,
            guard: 0,
        };
        Self {
            entries: [const { RefCell::new(EMPTY) }; SLOTS],
            guards_made: Cell::new(0),
        }
    }
}

/// Lends `access` this thread's current `T`. It must not enter or leave a scope.
#[inline(always)]
pub fn with<T: Current, R>(access: impl FnOnce(&T) -> R) -> Option<R> {
    context::with(|thread| {
        let entry = thread.slots.entries[T::SLOT as usize].borrow();
        entry.value.as_ref()?.get().map(access)
    })
}

/// Lends `access` this thread's current `T`, exclusively. It must run no user code.
#[inline(always)]
pub fn with_mut<T: Current, R>(access: impl FnOnce(Option<&mut T>) -> R) -> R {
    context::with(|thread| {
        let mut entry = thread.slots.entries[T::SLOT as usize].borrow_mut();
        access(entry.value.as_mut().and_then(AnyBox::get_mut))
    })
}

/// Values that become current together.
#[derive(Default)]
#[must_use]
pub struct Scope([Option<AnyBox>; SLOTS]);

impl Scope {
    /// Adds a value.
    pub fn with<T: Current>(mut self, value: T) -> Self {
        self.0[T::SLOT as usize] = Some(AnyBox::new(value));
        self
    }

    /// Makes the values current. The other slots keep theirs.
    pub fn enter(self) -> Guard {
        context::with(|thread| {
            let Slots {
                entries,
                guards_made,
            } = &*thread.slots;
            let guard = guards_made.get() + 1;
            guards_made.set(guard);
            let mut values = self.0;
            let previous = core::array::from_fn(|slot| {
                let value = Some(values[slot].take()?);
                Some(entries[slot].replace(Entry { value, guard }))
            });
            Guard {
                previous,
                number: guard,
                checks_order: false,
                not_send: PhantomData,
            }
        })
    }
}

/// Restores the slots of its [`Scope`] when dropped.
#[must_use]
pub struct Guard {
    previous: [Option<Entry>; SLOTS],
    number: u64,
    checks_order: bool,
    not_send: PhantomData<*const ()>,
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
        let mut in_order = true;
        context::with(|thread| {
            for (entry, previous) in thread.slots.entries.iter().zip(&mut self.previous) {
                let Some(previous) = previous else { continue };
                let mut entry = entry.borrow_mut();
                in_order &= entry.guard <= self.number;
                // If the number is lower, an earlier guard has closed this one already.
                if entry.guard >= self.number {
                    // The value that leaves is dropped with the guard, once nothing is borrowed.
                    core::mem::swap(&mut *entry, previous);
                }
            }
        });
        assert!(
            in_order || !self.checks_order || thread::panicking(),
            "`EnterGuard`s were dropped out of order: drop the one that was made last first"
        );
    }
}

impl core::panic::UnwindSafe for Guard {}
impl core::panic::RefUnwindSafe for Guard {}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
