//! The leaf under every socket, pipe and other descriptor.

mod binding;
mod readiness;
mod waiter;

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::{fmt, io};

use wakeline_core::util::{lock, wake_all};
use wakeline_core::wait::Wait;

use crate::poller::{Direction, Events, Pollable, descriptor};
use binding::Binding;
pub use binding::ShutDown;
pub(crate) use readiness::Readiness;
use readiness::Slot;
pub use readiness::Snapshot;
use waiter::Waiter;

/// Linux moves at most `0x7fff_f000` bytes in one call, whatever is waiting.
const LARGEST_TRUSTED_READ: usize = 1 << 30;

/// Makes the operations of a non-blocking descriptor wait, where they would fail with `WouldBlock`.
///
/// It binds to the polling thread's reactor when it first has to wait, and to another whenever it
/// waits there. Each method that waits takes the label that a dump shows for the wait.
pub struct Source<T> {
    // Declared first, so that it is dropped before the descriptor is closed.
    binding: Mutex<Binding>,
    readiness: Arc<Readiness>,
    io: T,
}

impl<T: Pollable> Source<T> {
    /// Wraps `io`, which has to be non-blocking already.
    pub fn new(io: T) -> Self {
        let binding = Binding::Roaming(descriptor(&io), Vec::new());
        Self::with_binding(io, Arc::new(Readiness::new()), binding)
    }
}

#[cfg(all(windows, feature = "io"))]
impl Source<mio::windows::NamedPipe> {
    /// Wraps a named pipe. A handle can never leave its completion port, so it is given to the
    /// background driver, which outlives every runtime.
    pub fn named_pipe(mut pipe: mio::windows::NamedPipe) -> io::Result<Self> {
        let poller = &crate::current::background()?.poller;
        let state = Arc::new(Readiness::new());
        let entry = crate::poller::Registration::of_pipe(poller, state.clone(), &mut pipe)?;
        Ok(Self::with_binding(pipe, state, Binding::Attached(entry)))
    }
}

impl<T> Source<T> {
    /// Wraps something that no poller watches. Its events come from `notifier`.
    pub fn with_notifier(io: T, notifier: &Notifier) -> Self {
        Self::with_binding(io, notifier.0.clone(), Binding::External)
    }

    fn with_binding(io: T, readiness: Arc<Readiness>, binding: Binding) -> Self {
        Self {
            binding: Mutex::new(binding),
            readiness,
            io,
        }
    }

    /// The wrapped value.
    #[inline]
    pub fn get_ref(&self) -> &T {
        &self.io
    }

    /// Leaves the reactor, and returns the wrapped value, which is still non-blocking.
    pub fn into_inner(self) -> T {
        self.io
    }

    /// Registers with the reactor that this thread has entered, at once and for good. Once that
    /// has closed, this call and every wait fail with [`ShutDown`].
    ///
    /// On a thread that has entered none it only registers, with the background driver.
    pub fn attach(&self, interest: Events) -> io::Result<()> {
        let mut binding = lock(&self.binding);
        let Some(driver) = crate::current::entered() else {
            return binding.watch(&self.readiness, Slot::Own(None), interest);
        };
        binding.attach(&self.readiness, &driver, interest)?;
        drop(binding);
        // A close that came before the source was attached has left no mark on it.
        if driver.is_closed() {
            wake_with(|wakers| self.readiness.record_driver_closed(wakers));
            return Err(ShutDown::error());
        }
        Ok(())
    }

    /// Runs `op` until it returns anything but `WouldBlock`, and between tries waits for
    /// `interest`, which is a [`Direction`] or some [`Events`]. Any number may wait at once.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no call of `op` has succeeded.
    pub async fn io<R>(
        &self,
        interest: impl Into<Events>,
        label: Wait,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut waiter = self.waiter(interest.into(), Slot::Own(None), label);
        poll_fn(|cx| waiter.poll_op(cx, || op(&self.io), |_| false)).await
    }

    /// The poll form of [`io`](Self::io). Of the `poll_` methods' callers, only the latest in each
    /// direction is woken.
    #[inline]
    pub fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.waiter(direction.into(), Slot::Latest(direction), label)
            .poll_op(cx, || op(&self.io), |_| false)
    }

    /// [`poll_io`](Self::poll_io) for a plain TCP read or write of up to `capacity` bytes.
    ///
    /// On Linux, a TCP read that returns less has emptied the socket, unless a hang-up, an error
    /// or urgent data stopped it. The poller reports each of those. So the next read can wait at
    /// once, which saves a system call that would only say `WouldBlock`. That is not true of
    /// pipes, terminals, Unix sockets, kernel TLS or peeks, and is not assumed of writes.
    #[inline]
    pub fn poll_transfer(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
        capacity: usize,
        mut op: impl FnMut(&T) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let trusted = cfg!(target_os = "linux") && direction == Direction::Read;
        let short = 1..capacity.min(LARGEST_TRUSTED_READ);
        self.waiter(direction.into(), Slot::Latest(direction), label)
            .poll_op(cx, || op(&self.io), |read| trusted && short.contains(read))
    }

    /// Runs `op` once. After a `WouldBlock`, a wait for `interest` lasts until a new event.
    pub fn try_io<R>(
        &self,
        interest: impl Into<Events>,
        op: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let seen = self.snapshot();
        op(&self.io).inspect_err(|error| {
            if error.kind() == io::ErrorKind::WouldBlock {
                self.clear(seen, interest.into());
            }
        })
    }

    /// Waits until the poller has called the direction ready. An operation may still be refused.
    ///
    /// # Cancel safety
    ///
    /// Nothing is lost if the future is dropped.
    pub async fn ready(&self, direction: Direction, label: Wait) -> io::Result<()> {
        self.event(direction.into(), label).await.map(drop)
    }

    /// The poll form of [`ready`](Self::ready).
    pub fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
    ) -> Poll<io::Result<()>> {
        self.poll_event(cx, direction, label).map_ok(drop)
    }

    /// Like [`ready`](Self::ready) for any of `interest`, and returns the state that it found.
    pub async fn event(&self, interest: Events, label: Wait) -> io::Result<Snapshot> {
        let mut waiter = self.waiter(interest, Slot::Own(None), label);
        poll_fn(|cx| waiter.poll_event(cx)).await
    }

    /// The poll form of [`event`](Self::event), for one direction.
    pub fn poll_event(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
    ) -> Poll<io::Result<Snapshot>> {
        self.waiter(direction.into(), Slot::Latest(direction), label)
            .poll_event(cx)
    }

    /// What the source is known to be ready for.
    #[inline]
    pub fn snapshot(&self) -> Snapshot {
        self.readiness.snapshot()
    }

    /// Makes waits and operations that need `events` wait for a new one, unless one has come since
    /// `seen`. Take the snapshot before the operation that would have blocked.
    #[inline]
    pub fn clear(&self, seen: Snapshot, events: Events) {
        self.readiness.clear(seen, events);
    }

    /// Acts as if the poller had reported `events`, for a change that it does not report.
    pub fn notify(&self, events: Events) {
        wake_with(|wakers| self.readiness.record(events, wakers));
    }

    #[inline]
    fn waiter(&self, interest: Events, slot: Slot, label: Wait) -> Waiter<'_> {
        Waiter {
            readiness: &self.readiness,
            binding: &self.binding,
            interest,
            slot,
            label,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Source<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.io.fmt(f)
    }
}

/// Delivers events to a source that was made [`with_notifier`](Source::with_notifier).
#[derive(Clone)]
pub struct Notifier(Arc<Readiness>);

impl Notifier {
    /// Records `events`, and wakes the tasks that wait for one of them.
    pub fn notify(&self, events: Events) {
        wake_with(|wakers| self.0.record(events, wakers));
    }
}

impl Default for Notifier {
    fn default() -> Self {
        Self(Arc::new(Readiness::new()))
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.snapshot().events().fmt(f)
    }
}

/// Calls the wakers that `collect` gathers, once it has released its locks.
fn wake_with(collect: impl FnOnce(&mut Vec<Waker>)) {
    let mut wakers = Vec::new();
    collect(&mut wakers);
    wake_all(wakers);
}
