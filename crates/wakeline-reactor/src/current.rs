//! Which driver serves a thread: the one that it entered, or else the background driver.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use once_cell::sync::OnceCell;
use wakeline_core::context::scope::{self, Guard};
use wakeline_core::util::lock;
use wakeline_util::{PerProcess, threads};

use crate::driver::Driver;
use crate::{BlockingPool, Reactor, ShutDown};

static BACKGROUND: PerProcess<OnceCell<Arc<Driver>>> = PerProcess::new(OnceCell::new);

/// The last id that was given out, and every driver by its id.
static DRIVERS: Mutex<(u64, BTreeMap<u64, Weak<Driver>>)> = Mutex::new((0, BTreeMap::new()));

wakeline_core::current!(Reactor in Driver);

/// Keeps a [`Reactor`] as its thread's.
///
/// # Panics
///
/// If it is dropped before a guard that was made after it.
#[derive(Debug)]
#[must_use = "the thread leaves the reactor when the guard is dropped"]
pub struct EnterGuard {
    pub(crate) _scope: Guard,
}

/// Whether this thread has entered a reactor that is still open.
pub fn is_entered() -> bool {
    with_entered(|_| ()).is_some()
}

/// Whether a call that is known not to block may be made on this thread, in place of the blocking
/// pool.
pub fn may_skip_pool() -> bool {
    scope::with(|Reactor(driver)| driver.requires_pool.load(Acquire)) != Some(true)
}

/// A wait that another thread will end, as for a signal. Like a wait on a socket, it lets a paused
/// clock jump, and keeps the reactor from reporting that nothing can happen.
#[derive(Debug)]
pub struct ExternalWait {
    _counted: Option<Arc<()>>,
}

impl ExternalWait {
    /// Counts a wait on this thread's reactor, until the result is dropped.
    pub fn begin() -> Self {
        let _counted = with_entered(|driver| driver.external_waits.clone());
        Self { _counted }
    }
}

/// The driver that this thread entered, even if it has closed.
pub(crate) fn entered() -> Option<Arc<Driver>> {
    scope::with(|Reactor(driver)| driver.clone())
}

/// Lends `access` the open driver that this thread entered. It must not call or drop a waker.
#[inline]
pub(crate) fn with_entered<R>(access: impl FnOnce(&Arc<Driver>) -> R) -> Option<R> {
    scope::with(|Reactor(driver)| (!driver.is_closed()).then(|| access(driver)))?
}

/// Says that a leaf on this thread has begun to wait, with `waker`.
#[inline]
pub(crate) fn on_wait(waker: &Waker) {
    scope::with(|Reactor(driver)| driver.listener.get().map(|listener| listener(waker)));
}

/// Identifies the reactor that this thread has entered, for a leaf that several executors share.
pub fn entered_id() -> Option<usize> {
    with_entered(|driver| Arc::as_ptr(driver).addr())
}

/// Until the guard is dropped, leaves polled on this thread bind to the background driver.
pub fn leave() -> Guard {
    struct Left;
    wakeline_core::current!(Left in Driver);
    scope::enter_one(Left)
}

/// Lends `access` the driver that serves this thread. It must not call or drop a waker.
#[inline]
pub(crate) fn with_driver<R>(mut access: impl FnMut(&Arc<Driver>) -> R) -> io::Result<R> {
    match with_entered(&mut access) {
        Some(result) => Ok(result),
        None => check_fallback().and_then(|()| background()).map(access),
    }
}

/// Whether this thread has entered a [self-contained](Reactor::make_self_contained) reactor,
/// open or closed.
pub fn is_self_contained() -> bool {
    scope::with(|Reactor(driver)| driver.is_self_contained()) == Some(true)
}

/// Fails if this thread's reactor has closed, and its leaves may not go on in the background.
pub(crate) fn check_fallback() -> io::Result<()> {
    if is_self_contained() {
        ShutDown::check()?;
    }
    Ok(())
}

/// Lends `access` the driver with this id, if it still exists. It must not call or drop a waker.
///
/// A timer keeps that id, and no reference, whose count would cost it two more atomic updates.
#[inline]
pub(crate) fn with_id<R>(id: u64, mut access: impl FnMut(&Driver) -> R) -> Option<R> {
    let mut if_it = |driver: &Arc<Driver>| (driver.timers.driver == id).then(|| access(driver));
    let entered = scope::with(|Reactor(driver)| if_it(driver)).flatten();
    entered.or_else(|| if_it(BACKGROUND.get()?)).or_else(|| {
        let driver = lock(&DRIVERS).1.get(&id)?.upgrade()?;
        if_it(&driver)
    })
}

/// Makes a driver with a new id, by which [`with_id`] finds it.
pub(crate) fn register(make: impl FnOnce(u64) -> Driver) -> Arc<Driver> {
    let (last, drivers) = &mut *lock(&DRIVERS);
    *last += 1;
    let driver = Arc::new(make(*last));
    drivers.insert(*last, Arc::downgrade(&driver));
    driver
}

pub(crate) fn unregister(id: u64) {
    lock(&DRIVERS).1.remove(&id);
}

/// Starts on first use. A failure, such as a lack of descriptors, is not kept: the next use tries
/// again.
pub(crate) fn background() -> io::Result<&'static Arc<Driver>> {
    BACKGROUND.get_or_try_init(|| {
        let driver = Driver::new(BlockingPool::global().clone())?;
        let turned = driver.clone();
        threads::helper("wakeline-driver").start(move || {
            loop {
                turned.turn(None);
            }
        })?;
        Ok(driver)
    })
}
