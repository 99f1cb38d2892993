//! Which driver serves a thread: the one that it entered, or else the background driver.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, io, thread};

use once_cell::sync::OnceCell;

use crate::driver::Driver;

thread_local! {
    static ENTERED: RefCell<Option<Arc<Driver>>> = const { RefCell::new(None) };
}

/// Keeps a [`Reactor`](crate::Reactor) as its thread's. Drop guards in the reverse of their order.
#[must_use = "the thread leaves the reactor when the guard is dropped"]
pub struct EnterGuard {
    before: Option<Arc<Driver>>,
    not_send: PhantomData<*const ()>,
}

impl EnterGuard {
    pub(crate) fn new(driver: Arc<Driver>) -> Self {
        Self {
            before: replace(Some(driver)),
            not_send: PhantomData,
        }
    }
}

impl Drop for EnterGuard {
    fn drop(&mut self) {
        replace(self.before.take());
    }
}

impl fmt::Debug for EnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}

/// A thread that is ending may have lost its locals. It then counts as having entered nothing.
fn replace(driver: Option<Arc<Driver>>) -> Option<Arc<Driver>> {
    ENTERED.try_with(|entered| entered.replace(driver)).ok()?
}

/// Lends `access` the open driver that this thread entered. It must not call or drop a waker.
#[inline]
pub(crate) fn with_entered<R>(access: impl FnOnce(&Arc<Driver>) -> R) -> Option<R> {
    let lend = |entered: &RefCell<Option<Arc<Driver>>>| {
        entered
            .borrow()
            .as_ref()
            .filter(|driver| !driver.is_closed())
            .map(access)
    };
    ENTERED.try_with(lend).ok()?
}

/// Lends `access` the driver that serves this thread. It must not call or drop a waker.
#[inline]
pub(crate) fn with_driver<R>(mut access: impl FnMut(&Arc<Driver>) -> R) -> io::Result<R> {
    match with_entered(&mut access) {
        Some(result) => Ok(result),
        None => background().map(access),
    }
}

/// Starts on first use. A failure, such as a lack of descriptors, is not kept: the next use tries
/// again.
fn background() -> io::Result<&'static Arc<Driver>> {
    static BACKGROUND: OnceCell<Arc<Driver>> = OnceCell::new();
    BACKGROUND.get_or_try_init(|| {
        let driver = Driver::new()?;
        let turned = driver.clone();
        thread::Builder::new()
            .name("wakeline-driver".into())
            .spawn(move || {
                loop {
                    turned.turn(None);
                }
            })?;
        Ok(driver)
    })
}
