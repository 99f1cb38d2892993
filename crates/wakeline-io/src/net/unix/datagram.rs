//! A Unix datagram socket.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::retry::until_there_is_room;
use crate::error::during;
use crate::net::datagram::datagram_methods;
use crate::net::socket::socket_basics;

/// A Unix datagram socket. Share it in an `Arc` to send and receive from several tasks.
pub struct UnixDatagram {
    source: Source<net::UnixDatagram>,
}

socket_basics!(UnixDatagram, net::UnixDatagram, SocketAddr);

impl UnixDatagram {
    fn new(socket: net::UnixDatagram) -> Self {
        let source = Source::new(socket);
        UnixDatagram { source }
    }

    /// Creates a socket at `path`. The file stays when the socket is dropped.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixDatagram> {
        let path = path.as_ref();
        let bound = net::UnixDatagram::bind(path).and_then(Self::from_std);
        bound.map_err(|error| during(format_args!("bind to {path:?}"), error))
    }

    /// Creates a socket that has no address.
    pub fn unbound() -> io::Result<UnixDatagram> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(UnixDatagram, UnixDatagram)> {
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Sets the peer for [`send`](Self::send), and refuses datagrams from others.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        let path = path.as_ref();
        let connected = self.source.get_ref().connect(path);
        connected.map_err(|error| during(format_args!("connect to {path:?}"), error))
    }

    /// Sends one datagram to the socket at `target`.
    ///
    /// While the target's queue is full this retries on a timer, because the system announces room
    /// only to connected senders. For a steady flow, [`connect`](Self::connect) and
    /// [`send`](Self::send). Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = SocketAddr::from_pathname(target)?;
        until_there_is_room(|| self.source.get_ref().send_to_addr(buf, &target)).await
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` and does not wait.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        self.source
            .try_io(Direction::Write, |socket| socket.send_to(buf, target))
    }

    /// Ends receiving, sending or both.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.source.get_ref().shutdown(how)
    }

    datagram_methods!(SocketAddr);
}
