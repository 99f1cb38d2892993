//! The leaf under every socket, pipe and other descriptor.

mod binding;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod readiness;
pub(crate) mod table;

use std::future::poll_fn;
use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use crate::current::with_driver;
use binding::Binding;
pub use os::Pollable;
use readiness::{Readiness, Seat, Seen};
use table::Directions;
use wakeline_core::util::lock;

/// Linux moves at most `0x7fff_f000` bytes in one call, whatever is waiting.
const LARGEST_TRUSTED_READ: usize = 1 << 30;

/// Which way data moves. The two are waited for apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Reading, receiving and accepting.
    Read,
    /// Writing, sending and connecting.
    Write,
}

/// Makes the operations of a non-blocking descriptor wait, where they would fail with `WouldBlock`.
///
/// It binds to the polling thread's reactor when it first has to wait, and to another whenever it
/// waits there. Each method takes the label that a dump shows for the wait.
pub struct Source<T> {
    // Declared first, so that it is dropped before the descriptor is closed.
    binding: Mutex<Option<Binding>>,
    directions: Arc<Directions>,
    io: T,
}

/// One caller's wait for one direction.
struct Waiter<'a, T> {
    source: &'a Source<T>,
    readiness: &'a Readiness,
    seat: Seat,
    label: Wait,
}

impl<T> Source<T> {
    /// The wrapped value.
    #[inline]
    pub fn get_ref(&self) -> &T {
        &self.io
    }

    /// Leaves the reactor, and returns the wrapped value, which is still non-blocking.
    pub fn into_inner(self) -> T {
        self.io
    }

    #[inline]
    fn waiter(&self, direction: Direction, seat: Seat, label: Wait) -> Waiter<'_, T> {
        Waiter {
            source: self,
            readiness: &self.directions[direction as usize],
            seat,
            label,
        }
    }
}

impl<T: Pollable> Source<T> {
    /// Wraps `io`, which has to be non-blocking already.
    pub fn new(io: T) -> Self {
        let directions = Arc::new([Readiness::new(), Readiness::new()]);
        Self {
            binding: Mutex::new(None),
            directions,
            io,
        }
    }

    /// Runs `op` until it returns anything but `WouldBlock`, and waits between tries.
    ///
    /// Any number of these may wait at once.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no call of `op` has succeeded.
    pub async fn io<R>(
        &self,
        direction: Direction,
        label: Wait,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut waiter = self.waiter(direction, Seat::Future(None), label);
        poll_fn(|cx| waiter.poll_op(cx, &mut op, |_| false)).await
    }

    /// The poll form of [`io`](Self::io). Of the `poll_` methods' callers, only the latest in each
    /// direction is woken.
    #[inline]
    pub fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
        op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.waiter(direction, Seat::Poller, label)
            .poll_op(cx, op, |_| false)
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
        op: impl FnMut(&T) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let trusted = cfg!(target_os = "linux") && direction == Direction::Read;
        let short = 1..capacity.min(LARGEST_TRUSTED_READ);
        self.waiter(direction, Seat::Poller, label)
            .poll_op(cx, op, |read| trusted && short.contains(read))
    }

    /// Waits until the poller has called the direction ready. An operation may still be refused.
    ///
    /// # Cancel safety
    ///
    /// Nothing is lost if the future is dropped.
    pub async fn ready(&self, direction: Direction, label: Wait) -> io::Result<()> {
        let mut waiter = self.waiter(direction, Seat::Future(None), label);
        poll_fn(|cx| waiter.poll_ready(cx)).await
    }

    /// The poll form of [`ready`](Self::ready).
    pub fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
    ) -> Poll<io::Result<()>> {
        self.waiter(direction, Seat::Poller, label).poll_ready(cx)
    }

    /// Runs `op` once. After a `WouldBlock`, [`ready`](Self::ready) waits for a new event.
    pub fn try_io<R>(
        &self,
        direction: Direction,
        op: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let readiness = &self.directions[direction as usize];
        let seen = readiness.look();
        op(&self.io).inspect_err(|error| {
            if error.kind() == WouldBlock {
                readiness.clear(seen);
            }
        })
    }

    /// Sees to it that an open driver, this thread's, watches the descriptor.
    fn bind(&self) -> io::Result<()> {
        let mut binding = lock(&self.binding);
        loop {
            with_driver(|driver| match &mut *binding {
                Some(bound) if Arc::ptr_eq(&bound.driver, driver) => bound.rearm(&self.directions),
                _ => {
                    Binding::new(driver, &self.io, &self.directions).map(|new| *binding = Some(new))
                }
            })??;
            if binding
                .as_ref()
                .is_some_and(|bound| !bound.driver.is_closed())
            {
                return Ok(());
            }
        }
    }
}

impl<T: Pollable> Waiter<'_, T> {
    #[inline]
    fn poll_op<R>(
        &mut self,
        cx: &mut Context<'_>,
        mut op: impl FnMut(&T) -> io::Result<R>,
        drained: impl Fn(&R) -> bool,
    ) -> Poll<io::Result<R>> {
        budget::poll_with(cx, |cx| {
            loop {
                let seen = ready!(self.poll_until(cx, Seen::is_worth_a_try))?;
                match op(&self.source.io) {
                    Err(error) if error.kind() == WouldBlock => self.readiness.clear(seen),
                    Err(error) if error.kind() == Interrupted => {}
                    result => {
                        if result.as_ref().is_ok_and(&drained) && !seen.is_irregular() {
                            self.readiness.clear(seen);
                        }
                        return Poll::Ready(result);
                    }
                }
            }
        })
    }

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        budget::poll_with(cx, |cx| self.poll_until(cx, Seen::is_ready).map_ok(|_| ()))
    }

    #[inline]
    fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        enough: impl Fn(Seen) -> bool,
    ) -> Poll<io::Result<Seen>> {
        let mut seen = self.readiness.look();
        if !enough(seen) {
            self.readiness.sit(&mut self.seat, cx.waker());
            self.source.bind()?;
            // An event that came before the waker was stored woke nobody.
            seen = self.readiness.look();
        }
        if enough(seen) {
            return Poll::Ready(Ok(seen));
        }
        wait::note(self.label);
        Poll::Pending
    }
}

impl<T> Drop for Waiter<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.readiness.leave(&self.seat);
    }
}

impl<T: fmt::Debug> fmt::Debug for Source<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.io.fmt(f)
    }
}
