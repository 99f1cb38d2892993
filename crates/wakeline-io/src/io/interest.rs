//! Which directions a caller waits for, and which turned out to be ready.

use std::future::poll_fn;
use std::io;
use std::ops::{BitOr, BitOrAssign};
use std::pin::pin;
use std::task::Poll;

use wakeline_core::wait::{self, Wait};
use wakeline_reactor::{Direction, Pollable, Source};

/// The directions to wait for: [`READABLE`](Self::READABLE), [`WRITABLE`](Self::WRITABLE), or
/// both, joined with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interest {
    read: bool,
    write: bool,
}

impl Interest {
    /// Interest in reading.
    pub const READABLE: Interest = Interest {
        read: true,
        write: false,
    };

    /// Interest in writing.
    pub const WRITABLE: Interest = Interest {
        read: false,
        write: true,
    };

    /// Whether this includes reading.
    pub const fn is_readable(self) -> bool {
        self.read
    }

    /// Whether this includes writing.
    pub const fn is_writable(self) -> bool {
        self.write
    }

    /// The direction of one operation. `WouldBlock` from an operation that claims both would not
    /// say which to wait for.
    pub(crate) fn direction(self) -> io::Result<Direction> {
        match self {
            Interest::READABLE => Ok(Direction::Read),
            Interest::WRITABLE => Ok(Direction::Write),
            _ => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "an operation takes Interest::READABLE or Interest::WRITABLE, not both",
            )),
        }
    }

    /// Waits until `socket` is ready in at least one of these directions.
    pub(crate) async fn ready(self, socket: &Source<impl Pollable>) -> io::Result<Ready> {
        let mut read = pin!(socket.ready(Direction::Read, Wait::SOCKET_READ));
        let mut write = pin!(socket.ready(Direction::Write, Wait::SOCKET_WRITE));
        poll_fn(|cx| {
            let labels = wait::mark();
            let ready = Ready {
                read: self.read && read.as_mut().poll(cx)?.is_ready(),
                write: self.write && write.as_mut().poll(cx)?.is_ready(),
            };
            if !ready.read && !ready.write {
                return Poll::Pending;
            }
            labels.rewind();
            Poll::Ready(Ok(ready))
        })
        .await
    }
}

impl BitOr for Interest {
    type Output = Interest;

    fn bitor(self, other: Interest) -> Interest {
        Interest {
            read: self.read || other.read,
            write: self.write || other.write,
        }
    }
}

impl BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Interest) {
        *self = *self | other;
    }
}

/// The directions in which an operation is worth trying. It may still report `WouldBlock`.
///
/// A closed or failed socket counts as ready: the operation tells which it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ready {
    read: bool,
    write: bool,
}

impl Ready {
    /// Whether a read is worth trying.
    pub fn is_readable(self) -> bool {
        self.read
    }

    /// Whether a write is worth trying.
    pub fn is_writable(self) -> bool {
        self.write
    }
}
