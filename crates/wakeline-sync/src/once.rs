//! [`OnceCell`] and [`SetOnce`].

use std::convert::Infallible;
use std::fmt;

use once_cell::sync::OnceCell as Slot;
use wakeline_core::budget;
use wakeline_core::wait::Wait;
use wakeline_diagnostics::records::Kind;

use crate::raw::primitives::const_fn;
use crate::raw::{Event, RawSemaphore, spend_budget};

/// A value that is made once, by an async function, on first use.
///
/// ```
/// # use wakeline_sync::OnceCell;
/// static GREETING: OnceCell<String> = OnceCell::const_new();
///
/// # futures::executor::block_on(async {
/// let first = GREETING.get_or_init(|| async { "hello".to_owned() }).await;
/// let second = GREETING.get_or_init(|| async { unreachable!() }).await;
/// assert_eq!(first, second);
/// # });
/// ```
pub struct OnceCell<T> {
    value: Slot<T>,
    /// Its one permit is the right to initialise. It is closed once that is done.
    waiters: RawSemaphore,
}

/// Why [`OnceCell::set`] handed its value back.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetError<T> {
    /// The cell has a value.
    #[error("the cell already has a value")]
    AlreadyInitializedError(T),
    /// Somebody else is making the value.
    #[error("the cell is being initialized")]
    InitializingError(T),
}

impl<T> SetError<T> {
    /// Whether this is [`AlreadyInitializedError`](Self::AlreadyInitializedError).
    pub fn is_already_init_err(&self) -> bool {
        matches!(self, Self::AlreadyInitializedError(_))
    }

    /// Whether this is [`InitializingError`](Self::InitializingError).
    pub fn is_initializing_err(&self) -> bool {
        matches!(self, Self::InitializingError(_))
    }
}

/// The right to initialise a cell. Dropping it, as an error, panic or cancellation does, passes it on.
struct InitPermit<'a, T>(&'a OnceCell<T>);

impl<'a, T> InitPermit<'a, T> {
    fn finish(self, value: T) -> &'a T {
        let stored = self.0.value.get_or_init(|| value);
        self.0.waiters.close();
        stored
    }
}

impl<T> Drop for InitPermit<'_, T> {
    fn drop(&mut self) {
        self.0.waiters.release(1);
    }
}

impl<T> OnceCell<T> {
    const_fn! {
        fn around(value: Slot<T>) -> Self {
            Self { value, waiters: RawSemaphore::new(1) }
        }
    }

    /// Stores `value`, unless the cell has one or is being initialised.
    pub fn set(&self, value: T) -> Result<(), SetError<T>> {
        if !self.initialized() && self.waiters.try_acquire(1, Kind::OnceCell).is_ok() {
            InitPermit(self).finish(value);
            Ok(())
        } else if self.initialized() {
            Err(SetError::AlreadyInitializedError(value))
        } else {
            Err(SetError::InitializingError(value))
        }
    }

    /// The value, made by `f` if there is none yet. One caller runs its `f` while the others wait.
    /// An `f` that asks the same cell for its value deadlocks.
    ///
    /// # Cancel safety
    ///
    /// If the caller that runs `f` is dropped or panics, the next one runs its own.
    pub async fn get_or_init<F, Fut>(&self, f: F) -> &T
    where
        F: FnOnce() -> Fut,
        Fut: Future<Output = T>,
    {
        if let Some(value) = self.get().filter(|_| budget::has_remaining()) {
            budget::spend();
            return value;
        }
        let infallible = || async { Ok::<T, Infallible>(f().await) };
        let Ok(value) = self.get_or_try_init(infallible).await;
        value
    }

    /// Like [`get_or_init`](Self::get_or_init), and as cancel safe. If `f` fails, this caller gets
    /// the error and the next one tries.
    pub async fn get_or_try_init<E, F, Fut>(&self, f: F) -> Result<&T, E>
    where
        F: FnOnce() -> Fut,
        Fut: Future<Output = Result<T, E>>,
    {
        if self.initialized() {
            spend_budget().await;
        } else if self.waiters.acquire(1, Kind::OnceCell).await.is_ok() {
            let permit = InitPermit(self);
            return Ok(permit.finish(f().await?));
        }
        Ok(self
            .get()
            .expect("the semaphore closes after the value is set"))
    }

    /// Takes the value out, and leaves the cell ready to be initialised again.
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_inner()
    }
}

/// A value that is set once, and that tasks can wait for.
///
/// ```
/// # use wakeline_sync::SetOnce;
/// # futures::executor::block_on(async {
/// let port = SetOnce::new();
/// let (seen, set) = futures::join!(port.wait(), async { port.set(8080) });
/// assert_eq!((seen, set), (&8080, Ok(())));
/// # });
/// ```
pub struct SetOnce<T> {
    value: Slot<T>,
    waiters: Event,
}

/// The value that [`SetOnce::set`] refused, because there already was one.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cell already has a value")]
pub struct SetOnceError<T>(pub T);

impl<T> SetOnce<T> {
    const_fn! {
        fn around(value: Slot<T>) -> Self {
            Self { value, waiters: Event::new() }
        }
    }

    /// Stores `value` and wakes the waiters, unless there already is a value.
    pub fn set(&self, value: T) -> Result<(), SetOnceError<T>> {
        self.value.set(value).map_err(SetOnceError)?;
        self.waiters.wake_all();
        Ok(())
    }

    /// Waits until there is a value. It is cancel safe.
    pub async fn wait(&self) -> &T {
        self.waiters.until(Wait::ONCE_CELL, || self.get()).await
    }
}

/// What the two cells have in common.
macro_rules! cell_methods {
    ($cell:ident) => {
        impl<T> $cell<T> {
            /// An empty cell.
            pub fn new() -> Self {
                Self::const_new()
            }

            /// A cell that starts with `value`, if that is `Some`.
            pub fn new_with(value: Option<T>) -> Self {
                value.map_or_else(Self::new, Self::const_new_with)
            }

            const_fn! {
                /// An empty cell, for a `static`.
                pub fn const_new() -> Self {
                    Self::around(Slot::new())
                }
            }

            const_fn! {
                /// A full cell, for a `static`.
                pub fn const_new_with(value: T) -> Self {
                    Self::around(Slot::with_value(value))
                }
            }

            /// Whether the cell has a value.
            pub fn initialized(&self) -> bool {
                self.get().is_some()
            }

            /// The value, if there is one yet.
            pub fn get(&self) -> Option<&T> {
                self.value.get()
            }

            /// The value, if there is one yet, to change.
            pub fn get_mut(&mut self) -> Option<&mut T> {
                self.value.get_mut()
            }

            /// Unwraps the value, if there is one.
            pub fn into_inner(self) -> Option<T> {
                self.value.into_inner()
            }
        }

        impl<T> Default for $cell<T> {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<T> From<T> for $cell<T> {
            fn from(value: T) -> Self {
                Self::const_new_with(value)
            }
        }

        impl<T: Clone> Clone for $cell<T> {
            fn clone(&self) -> Self {
                Self::new_with(self.get().cloned())
            }
        }

        impl<T: PartialEq> PartialEq for $cell<T> {
            fn eq(&self, other: &Self) -> bool {
                self.get() == other.get()
            }
        }

        impl<T: Eq> Eq for $cell<T> {}

        impl<T: fmt::Debug> fmt::Debug for $cell<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut out = f.debug_struct(stringify!($cell));
                out.field("value", &self.get()).finish()
            }
        }
    };
}

cell_methods!(OnceCell);
cell_methods!(SetOnce);
