//! The one socket under every public socket type.
//!
//! [`RawSocket`] makes the non-blocking calls, and [`Socket`] waits between them. The public types
//! choose which of its methods to offer, and convert addresses.

mod datagram;
mod label;
mod listener;
pub(super) mod raw;
mod stream;

use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::{fmt, io};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Events, Pollable, Source};

use crate::io::{Interest, Ready};
pub use datagram::{Receive, Received};
pub(super) use listener::BACKLOG;
use raw::RawSocket;

/// A socket whose operations wait. `T` is the standard library's type for it.
pub struct Socket<T> {
    source: Source<RawSocket<T>>,
    /// Names the socket in the labels of its waits.
    number: u64,
    /// A read that does not fill its buffer has emptied the socket. Only plain TCP promises that.
    short_read_drains: AtomicBool,
    /// The last accept failed, so the next yields first.
    accept_failed: AtomicBool,
}

impl<T: Pollable> Socket<T> {
    pub(super) fn new(raw: RawSocket<T>) -> Self {
        let source = match raw.endpoint().map(|endpoint| endpoint.notifier().clone()) {
            Some(notifier) => Source::with_notifier(raw, &notifier),
            None => Source::new(raw),
        };
        Socket {
            number: source.get_ref().subject(),
            source,
            short_read_drains: AtomicBool::new(false),
            accept_failed: AtomicBool::new(false),
        }
    }

    /// Takes over a Unix socket.
    #[cfg(unix)]
    pub(super) fn from_std(socket: T) -> io::Result<Self> {
        Ok(Self::new(RawSocket::new(raw::prepare(socket)?, None)))
    }

    pub(super) fn into_std(self) -> io::Result<T> {
        self.raw().os_only("`into_std`")?;
        Ok(self.source.into_inner().into_os())
    }

    /// The socket's readiness, and its place in a reactor.
    #[inline]
    pub fn source(&self) -> &Source<RawSocket<T>> {
        &self.source
    }

    #[inline]
    pub(super) fn raw(&self) -> &RawSocket<T> {
        self.source.get_ref()
    }

    #[inline]
    pub(super) fn std(&self) -> &T {
        self.raw().os()
    }

    /// The system's socket, for other code, which may change how it reads.
    pub(super) fn lend(&self) -> &T {
        self.short_read_drains.store(false, Relaxed);
        self.std()
    }

    pub(super) async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        let event = self
            .source
            .event(interest.events(), self.label(kind(interest.direction())));
        Ok(Ready::of(event.await?, interest))
    }

    pub(super) fn poll_ready(&self, cx: &mut Context<'_>, way: Direction) -> Poll<io::Result<()>> {
        self.source.poll_ready(cx, way, self.label(kind(way)))
    }

    pub(super) fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.source
            .try_io(interest.of_operation()?, |_| operation())
    }

    pub(super) async fn async_io<R>(
        &self,
        interest: Interest,
        mut operation: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        let events = interest.of_operation()?;
        let label = self.label(kind(interest.direction()));
        self.source.io(events, label, |_| operation()).await
    }

    /// Also wakes the waiters, since a Unix socket whose buffer is full gets no event for it.
    pub(super) fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.raw().shutdown(how)?;
        self.source.notify(match how {
            Shutdown::Read => Direction::Read.into(),
            Shutdown::Write => Direction::Write.into(),
            Shutdown::Both => Events::from(Direction::Read) | Direction::Write.into(),
        });
        Ok(())
    }

    /// Runs a receive or an accept. On a socket that is shut down for reading, Linux ends a
    /// blocking one but tells a non-blocking one to try again. `at_end` gives the blocking result.
    fn unless_shut_down<R>(
        &self,
        operation: impl FnOnce() -> io::Result<R>,
        at_end: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        let closed = cfg!(unix)
            && self
                .source
                .snapshot()
                .events()
                .contains(Events::READ_CLOSED);
        match operation() {
            Err(error) if closed && error.kind() == io::ErrorKind::WouldBlock => at_end(),
            result => result,
        }
    }
}

#[inline]
fn kind(direction: Direction) -> Wait {
    match direction {
        Direction::Read => Wait::SOCKET_READ,
        Direction::Write => Wait::SOCKET_WRITE,
    }
}

impl<T: fmt::Debug> fmt::Debug for Socket<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
