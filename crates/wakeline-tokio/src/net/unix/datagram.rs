//! A Unix datagram socket.

use std::io;
use std::net::Shutdown;
use std::path::Path;
use std::task::{Context, Poll};

use wakeline_io::net as layer;
use wakeline_io::raw::Receive::{self, Take};
use wakeline_io::raw::Received;
use wakeline_io::raw::os_error;

use super::SocketAddr;
use crate::io::ReadBuf;

/// A Unix datagram socket. Its methods take `&self`, so tasks can share it in an `Arc`.
pub struct UnixDatagram(layer::UnixDatagram);

socket!(UnixDatagram, std::os::unix::net::UnixDatagram);
datagram!(UnixDatagram, SocketAddr, with_unix_sender);

impl UnixDatagram {
    /// Creates a socket at `path`, which must not exist. The file stays when the socket is dropped.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixDatagram> {
        Self::attach(layer::UnixDatagram::bind(path))
    }

    /// Creates a socket that has no address.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn unbound() -> io::Result<UnixDatagram> {
        Self::attach(layer::UnixDatagram::unbound())
    }

    /// Two sockets that are connected to each other.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn pair() -> io::Result<(UnixDatagram, UnixDatagram)> {
        let (one, other) = layer::UnixDatagram::pair()?;
        crate::net::readiness::assume_writable(one.socket().source());
        crate::net::readiness::assume_writable(other.socket().source());
        Ok((Self::attach(Ok(one))?, Self::attach(Ok(other))?))
    }

    /// Sets the peer for [`send`](Self::send), and refuses datagrams from others.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        self.0.connect(path).map_err(os_error)
    }

    /// Sends one datagram to the socket at `target`, and returns its length.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        // The layer's call waits on a timer, which would not notice that the runtime is gone.
        self.writable().await?;
        self.0.send_to(buf, target).await
    }

    /// One poll of [`send_to`](Self::send_to). Only the latest waker is woken.
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        std::task::ready!(self.poll_send_ready(cx))?;
        self.0.poll_send_to(cx, buf, target)
    }

    /// Sends one datagram to the socket at `target`, or fails with `WouldBlock`.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        self.0.try_send_to(buf, target)
    }

    forward! {
        /// Ends receiving, sending or both. A receive then returns what was queued, and after that
        /// 0.
        fn shutdown(how: Shutdown) -> io::Result<()>;
    }
}
