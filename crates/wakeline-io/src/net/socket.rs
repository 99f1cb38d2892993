//! What every kind of socket has in common.

use std::io;

use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use wakeline_reactor::{Pollable, Source};

/// Opens a non-blocking stream socket that child processes do not inherit.
pub(super) fn open_stream(domain: Domain) -> io::Result<Socket> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let socket = Socket::new(domain, Type::STREAM.nonblocking(), None)?;
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let socket = Socket::new(domain, Type::STREAM, None).and_then(non_blocking)?;
    Ok(socket)
}

pub(super) fn non_blocking<T: Pollable>(socket: T) -> io::Result<T> {
    SockRef::from(&socket).set_nonblocking(true)?;
    Ok(socket)
}

/// Sends the first packet of a connection, and does not wait for the answer.
pub(super) fn start_connect(socket: &Socket, address: &SockAddr) -> io::Result<()> {
    match socket.connect(address) {
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(()),
        #[cfg(windows)]
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
        result => result,
    }
}

/// How a connection that was started has turned out: `WouldBlock` while it is still under way.
///
/// Being writable proves nothing: a socket whose connection failed is writable too.
pub(super) fn connect_outcome(socket: &impl Pollable) -> io::Result<()> {
    let socket = SockRef::from(socket);
    if let Some(error) = socket.take_error()? {
        return Err(error);
    }
    match socket.peer_addr() {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotConnected => {
            Err(io::ErrorKind::WouldBlock.into())
        }
        Err(error) => Err(socket.take_error()?.unwrap_or(error)),
    }
}

/// Ends the sending direction. Reading goes on.
pub(super) fn close_write(socket: &Source<impl Pollable>) -> io::Result<()> {
    match SockRef::from(socket.get_ref()).shutdown(std::net::Shutdown::Write) {
        // The connection has already ended in both directions, which is more than was asked.
        Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
        result => result,
    }
}

/// Conversions and queries for `$type`, whose field `source` wraps a `$std`.
macro_rules! socket_basics {
    ($type:ident, $std:ty, $address:ty) => {
        socket_basics!($type, $std, $address, |this| this);
    };

    // `$expose` sees a socket that other code has had, or is about to have, in its hands.
    ($type:ident, $std:ty, $address:ty, |$this:ident| $expose:expr) => {
        impl $type {
            /// Takes over a socket from the standard library, and makes it non-blocking.
            pub fn from_std(socket: $std) -> std::io::Result<Self> {
                let socket = Self::new($crate::net::socket::non_blocking(socket)?);
                let $this = &socket;
                let _ = $expose;
                Ok(socket)
            }

            /// Returns the standard library's socket, which is still non-blocking.
            pub fn into_std(self) -> std::io::Result<$std> {
                Ok(self.source.into_inner())
            }

            /// The address that this socket is bound to.
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.source.get_ref().local_addr()
            }

            /// Returns and clears the socket's pending error (`SO_ERROR`).
            pub fn take_error(&self) -> std::io::Result<Option<std::io::Error>> {
                self.source.get_ref().take_error()
            }
        }

        impl TryFrom<$std> for $type {
            type Error = std::io::Error;

            fn try_from(socket: $std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.source.get_ref().fmt(f)
            }
        }

        $crate::descriptor::lend_descriptor!($type, |$this| $expose.source.get_ref());
    };
}

/// Methods for waiting on `self.source` and making the system call oneself.
macro_rules! readiness_methods {
    () => {
        /// Waits until an operation in one of the directions of `interest` is worth trying.
        ///
        /// The socket then counts as ready until a `try_` method reports `WouldBlock`. Cancel safe.
        pub async fn ready(
            &self,
            interest: $crate::io::Interest,
        ) -> std::io::Result<$crate::io::Ready> {
            interest.ready(&self.source).await
        }

        /// Waits until a read is worth trying. Cancel safe.
        pub async fn readable(&self) -> std::io::Result<()> {
            self.source.ready(Direction::Read, Wait::SOCKET_READ).await
        }

        /// Waits until a write is worth trying. Cancel safe.
        pub async fn writable(&self) -> std::io::Result<()> {
            self.source
                .ready(Direction::Write, Wait::SOCKET_WRITE)
                .await
        }

        /// Tries a system call of the caller's own on this socket, without waiting.
        ///
        /// `interest` is one direction. `operation` must return `WouldBlock` only if the socket did.
        pub fn try_io<R>(
            &self,
            interest: $crate::io::Interest,
            operation: impl FnOnce() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            self.source.try_io(interest.direction()?, |_| operation())
        }

        /// Like [`try_io`](Self::try_io), but waits and tries again after `WouldBlock`. Cancel safe.
        pub async fn async_io<R>(
            &self,
            interest: $crate::io::Interest,
            mut operation: impl FnMut() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            let direction = interest.direction()?;
            let label = match direction {
                Direction::Read => Wait::SOCKET_READ,
                Direction::Write => Wait::SOCKET_WRITE,
            };
            self.source.io(direction, label, |_| operation()).await
        }
    };
}

/// Methods that hand their arguments to the method of the same name on `self.$socket()`.
macro_rules! options {
    ($socket:ident: $($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($arg: $type),*) -> std::io::Result<$output> {
            self.$socket().$name($($arg),*)
        }
    )*};
}

pub(super) use {options, readiness_methods, socket_basics};
