//! Values that follow a future from thread to thread.
//!
//! The value lives in the future, and is swapped into a thread-local around each poll. So this
//! costs a task that does not use it nothing, and works under any executor.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, mem, thread};

use pin_project_lite::pin_project;

/// Declares task-local keys, of type [`LocalKey`].
///
/// ```
/// wakeline_executor::task_local! {
///     static REQUEST: u32;
/// }
///
/// futures::executor::block_on(REQUEST.scope(7, async {
///     assert_eq!(REQUEST.get(), 7);
/// }));
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $value:ty);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::LocalKey<$value> = {
            ::std::thread_local! {
                static SLOT: ::std::cell::RefCell<::std::option::Option<$value>> =
                    const { ::std::cell::RefCell::new(::std::option::Option::None) };
            }
            $crate::LocalKey::__new(SLOT)
        };
    )*};
}

/// The key of a task-local value. [`task_local!`](crate::task_local!) declares one.
///
/// Values go into it as well as out, so it and its futures are invariant in `T`:
///
/// ```compile_fail
/// use wakeline_executor::TaskLocalFuture as Scoped;
/// fn widen(scope: Scoped<for<'a> fn(&'a ()), ()>) -> Scoped<fn(&'static ()), ()> { scope }
/// ```
pub struct LocalKey<T: 'static>(thread::LocalKey<RefCell<Option<T>>>);

/// A task-local value was read outside its scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this task-local value is not set here: it exists only inside its `scope`")]
#[non_exhaustive]
pub struct AccessError;

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn __new(slot: thread::LocalKey<RefCell<Option<T>>>) -> Self {
        Self(slot)
    }

    /// Gives the key `value` while `future` is polled or dropped. Tasks that it spawns don't
    /// inherit the value.
    pub fn scope<F: Future>(&'static self, value: T, future: F) -> TaskLocalFuture<T, F> {
        TaskLocalFuture {
            key: self,
            value: Some(value),
            future: Some(future),
        }
    }

    /// Gives the key `value` while `code` runs.
    ///
    /// # Panics
    ///
    /// Inside [`with`](Self::with) on the same key.
    #[track_caller]
    pub fn sync_scope<R>(&'static self, value: T, code: impl FnOnce() -> R) -> R {
        self.lend(&mut Some(value), code).expect(BUSY)
    }

    /// Lends `look` the value.
    ///
    /// # Panics
    ///
    /// Outside a scope of this key.
    #[track_caller]
    pub fn with<R>(&'static self, look: impl FnOnce(&T) -> R) -> R {
        match self.try_with(look) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// Lends `look` the value, if this is inside a scope of the key.
    pub fn try_with<R>(&'static self, look: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0
            .try_with(|slot| slot.borrow().as_ref().map(look))
            .ok()
            .flatten()
            .ok_or(AccessError)
    }

    /// Runs `code` with `value` in the thread's slot, unless the slot is borrowed or gone.
    fn lend<R>(&'static self, value: &mut Option<T>, code: impl FnOnce() -> R) -> Option<R> {
        struct SwapBack<'a, T: 'static>(&'static LocalKey<T>, &'a mut Option<T>);

        impl<T> Drop for SwapBack<'_, T> {
            fn drop(&mut self) {
                self.0.swap(self.1);
            }
        }

        self.swap(value)?;
        let _swap_back = SwapBack(self, value);
        Some(code())
    }

    fn swap(&'static self, value: &mut Option<T>) -> Option<()> {
        self.0
            .try_with(|slot| {
                slot.try_borrow_mut()
                    .map(|mut slot| mem::swap(&mut *slot, value))
            })
            .ok()?
            .ok()
    }
}

const BUSY: &str =
    "a task-local scope can't begin inside `with` on the same key, or while the thread ends";

impl<T: Clone + 'static> LocalKey<T> {
    /// A clone of the value.
    ///
    /// # Panics
    ///
    /// Outside a scope of this key.
    #[track_caller]
    pub fn get(&'static self) -> T {
        self.with(T::clone)
    }

    /// A clone of the value, if this is inside a scope of the key.
    pub fn try_get(&'static self) -> Result<T, AccessError> {
        self.try_with(T::clone)
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

pin_project! {
    /// The future of [`LocalKey::scope`]. It is as safe to cancel as the one inside.
    #[must_use = "futures do nothing unless awaited"]
    pub struct TaskLocalFuture<T, F> where T: 'static {
        key: &'static LocalKey<T>,
        value: Option<T>,
        #[pin]
        future: Option<F>,
    }

    impl<T: 'static, F> PinnedDrop for TaskLocalFuture<T, F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            this.key.lend(this.value, || this.future.set(None));
        }
    }
}

impl<T: 'static, F> TaskLocalFuture<T, F> {
    /// Takes the value out. Later polls find the key unset.
    pub fn take_value(self: Pin<&mut Self>) -> Option<T> {
        self.project().value.take()
    }
}

impl<T: 'static, F: Future> Future for TaskLocalFuture<T, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let future = this
            .future
            .as_pin_mut()
            .expect("only the destructor takes the future");
        this.key.lend(this.value, || future.poll(cx)).expect(BUSY)
    }
}

impl<T: fmt::Debug + 'static, F> fmt::Debug for TaskLocalFuture<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskLocalFuture")
            .field("value", &self.value)
            .finish_non_exhaustive()
    }
}
