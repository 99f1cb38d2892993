//! Task-local values. They differ from the executor's only in that a scope is never `Unpin`.

use std::fmt;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use wakeline_executor::{self as executor, AccessError};

/// Declares keys of type [`LocalKey`](crate::task::LocalKey), whose values follow a future from
/// thread to thread.
///
/// A key has a value only inside a [`scope`](crate::task::LocalKey::scope). A task that is spawned
/// there does not inherit it.
///
/// ```
/// tokio::task_local! {
///     static REQUEST: u32;
/// }
///
/// # #[tokio::main] async fn main() {
/// assert_eq!(REQUEST.scope(7, async { REQUEST.get() }).await, 7);
/// assert!(REQUEST.try_get().is_err());
/// # }
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $value:ty);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::task::LocalKey<$value> = {
            $crate::task::__task_local!(static __KEY: $value);
            $crate::task::LocalKey::__new(&__KEY)
        };
    )*};
}

/// The key of a value that follows a future from thread to thread. [`task_local!`] declares one.
pub struct LocalKey<T: 'static>(&'static executor::LocalKey<T>);

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn __new(key: &'static executor::LocalKey<T>) -> Self {
        Self(key)
    }

    /// Wraps `f`, so that the key has `value` while `f` is polled or dropped. Scopes may nest.
    ///
    /// # Panics
    ///
    /// If the result is polled inside [`with`](Self::with) on the same key.
    ///
    /// # Cancel safety
    ///
    /// That of `f`.
    pub fn scope<F: Future>(&'static self, value: T, f: F) -> TaskLocalFuture<T, F> {
        TaskLocalFuture {
            scope: self.0.scope(value, f),
            pinned: PhantomPinned,
        }
    }

    /// Gives the key `value` while `f` runs. Panics inside [`with`](Self::with) on the same key.
    #[track_caller]
    pub fn sync_scope<F: FnOnce() -> R, R>(&'static self, value: T, f: F) -> R {
        self.0.sync_scope(value, f)
    }

    /// Lends `f` the value. Panics outside a scope of this key.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.0.with(f)
    }

    /// Lends `f` the value, if this is inside a scope of the key.
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        self.0.try_with(f)
    }
}

impl<T: Clone + 'static> LocalKey<T> {
    /// A clone of the value. Panics outside a scope of this key.
    #[track_caller]
    pub fn get(&'static self) -> T {
        self.0.get()
    }

    /// A clone of the value, if this is inside a scope of the key.
    pub fn try_get(&'static self) -> Result<T, AccessError> {
        self.0.try_get()
    }
}

impl<T: 'static> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pin_project! {
    /// The future of [`LocalKey::scope`].
    #[must_use = "futures do nothing unless awaited"]
    pub struct TaskLocalFuture<T, F> where T: 'static {
        #[pin]
        scope: executor::TaskLocalFuture<T, F>,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl<T: 'static, F> TaskLocalFuture<T, F> {
    /// Takes the value out. Later polls find the key unset.
    pub fn take_value(self: Pin<&mut Self>) -> Option<T> {
        self.project().scope.take_value()
    }
}

impl<T: 'static, F: Future> Future for TaskLocalFuture<T, F> {
    type Output = F::Output;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().scope.poll(cx)
    }
}

impl<T: fmt::Debug + 'static, F> fmt::Debug for TaskLocalFuture<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scope.fmt(f)
    }
}
