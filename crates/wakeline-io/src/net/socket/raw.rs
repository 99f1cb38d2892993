//! A socket's non-blocking calls, made on the operating system or on the driver's backend.
//!
//! The socket types above this one never ask which it is.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use socket2::{Domain, SockAddr, SockRef, Type};
use wakeline_reactor::Pollable;
use wakeline_reactor::backend::{self, BindOptions, Endpoint};

use crate::raw::ReadBuf;

/// `IOV_MAX` on Linux, macOS and the BSDs. A call with more buffers fails.
const MAX_BUFFERS: usize = 1024;

/// Keeps a write to a closed connection from raising `SIGPIPE`. Apple has an option instead.
#[cfg(all(unix, not(target_vendor = "apple")))]
const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;
#[cfg(not(all(unix, not(target_vendor = "apple"))))]
const SEND_FLAGS: i32 = 0;

/// A socket of the operating system's, or of a backend's.
///
/// A backend's socket also has one of the system's, which carries no traffic. That holds its
/// options, and is what `as_fd` lends.
pub struct RawSocket<T> {
    os: T,
    /// An array, so that it takes no space in a build that can have no backend.
    endpoint: [Option<Box<dyn Endpoint>>; backend::ENABLED as usize],
}

impl<T> RawSocket<T> {
    pub(crate) fn new(os: T, mut endpoint: Option<Box<dyn Endpoint>>) -> Self {
        let endpoint = std::array::from_fn(|_| endpoint.take());
        Self { os, endpoint }
    }

    /// The system's socket.
    #[inline]
    pub fn os(&self) -> &T {
        &self.os
    }

    #[inline]
    pub(crate) fn endpoint(&self) -> Option<&dyn Endpoint> {
        self.endpoint.first()?.as_deref()
    }

    /// The system's socket, for what a backend cannot do.
    pub(crate) fn os_only(&self, what: &str) -> io::Result<&T> {
        match self.endpoint() {
            Some(_) => Err(not_simulated(what)),
            None => Ok(&self.os),
        }
    }

    pub(crate) fn into_os(self) -> T {
        self.os
    }

    pub(crate) fn convert<U: From<T>>(self) -> RawSocket<U> {
        let os = self.os.into();
        let endpoint = self.endpoint;
        RawSocket { os, endpoint }
    }
}

/// What an IP socket is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Connection,
    Listener,
    Datagrams,
}

impl<T: Pollable + From<socket2::Socket>> RawSocket<T> {
    /// Puts `os`, a new IP socket of that `kind`, on this thread's network.
    pub(crate) fn on_current_network(os: socket2::Socket, kind: Type) -> Self {
        let endpoint = backend::current().map(|backend| {
            if kind == Type::STREAM {
                return backend.open_tcp();
            }
            // Keeps code that borrows the descriptor from sending real datagrams through it. Linux
            // does it even as it reports that the socket is not connected.
            let _ = os.shutdown(Shutdown::Both);
            backend.open_udp()
        });
        Self::new(os.into(), endpoint)
    }

    /// Takes over an IP socket of the operating system's. On a backend's network it is closed, so
    /// that it receives nothing and holds no port, and a new one takes its addresses.
    pub(crate) fn adopt(socket: T, role: Role) -> io::Result<Self> {
        if backend::current().is_none() {
            return Ok(Self::new(prepare(socket)?, None));
        }
        let kind = match role {
            Role::Connection => {
                return Err(not_simulated(
                    "taking over a connection of the operating system's",
                ));
            }
            Role::Listener => Type::STREAM,
            Role::Datagrams => Type::DGRAM,
        };
        let real = SockRef::from(&socket);
        let local = real.local_addr()?;
        let simulated = Self::on_current_network(open(local.domain(), kind)?, kind);
        if let Some(endpoint) = simulated.endpoint() {
            endpoint.bind(ip_address(&local)?, bind_options(&real, &local)?)?;
        }
        if role == Role::Listener {
            simulated.listen(super::BACKLOG)?;
        } else if let Ok(peer) = real.peer_addr() {
            simulated.connect(&peer)?;
        }
        Ok(simulated)
    }
}

impl<T: Pollable> RawSocket<T> {
    #[inline]
    pub(crate) fn options(&self) -> SockRef<'_> {
        SockRef::from(&self.os)
    }

    /// What names it in a wait's label.
    pub(super) fn subject(&self) -> u64 {
        #[cfg(unix)]
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.as_fd()) as u64;
        #[cfg(windows)]
        let descriptor = std::os::windows::io::AsRawSocket::as_raw_socket(&self.as_socket());
        self.endpoint().map_or(descriptor, Endpoint::subject)
    }

    pub(crate) fn bind(&self, address: &SockAddr) -> io::Result<()> {
        match self.endpoint() {
            Some(endpoint) => endpoint.bind(
                ip_address(address)?,
                bind_options(&self.options(), address)?,
            ),
            None => self.options().bind(address),
        }
    }

    pub(crate) fn listen(&self, backlog: u32) -> io::Result<()> {
        match self.endpoint() {
            Some(endpoint) => endpoint.listen(backlog),
            None => self
                .options()
                .listen(backlog.try_into().unwrap_or(i32::MAX)),
        }
    }

    /// On a stream socket, starts the handshake and does not wait for it.
    pub(crate) fn connect(&self, address: &SockAddr) -> io::Result<()> {
        if let Some(endpoint) = self.endpoint() {
            return endpoint.connect(ip_address(address)?);
        }
        match self.options().connect(address) {
            #[cfg(unix)]
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(()),
            #[cfg(windows)]
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            result => result,
        }
    }

    /// Returns a non-blocking socket that child processes do not inherit.
    pub(crate) fn accept(&self) -> io::Result<(RawSocket<socket2::Socket>, SockAddr)> {
        if let Some(endpoint) = self.endpoint() {
            let (endpoint, peer) = endpoint.accept()?;
            let os = open(Domain::for_address(peer), Type::STREAM)?;
            return Ok((RawSocket::new(os, Some(endpoint)), peer.into()));
        }
        #[cfg(any(target_os = "linux", target_os = "android"))]
        let (os, peer) = self
            .options()
            .accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC)?;
        #[cfg(not(any(target_os = "linux", target_os = "android")))]
        let (os, peer) = self
            .options()
            .accept()
            .and_then(|(os, peer)| Ok((prepare(os)?, peer)))?;
        Ok((RawSocket::new(os, None), peer))
    }

    #[inline]
    pub(crate) fn recv(&self, buf: &mut ReadBuf<'_>, peek: bool) -> io::Result<usize> {
        match self.endpoint() {
            Some(endpoint) => Ok(recv_simulated(endpoint, buf, peek)?.0),
            None => buf.recv(&self.options(), peek),
        }
    }

    pub(crate) fn recv_from(
        &self,
        buf: &mut ReadBuf<'_>,
        peek: bool,
    ) -> io::Result<(usize, SockAddr)> {
        let Some(endpoint) = self.endpoint() else {
            return buf.recv_from(&self.options(), peek);
        };
        let (len, sender) = recv_simulated(endpoint, buf, peek)?;
        Ok((len, sender.ok_or(ErrorKind::InvalidInput)?.into()))
    }

    pub(crate) fn recv_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let window = window(bufs);
        let bufs = &mut bufs[window];
        let Some(endpoint) = self.endpoint() else {
            return (&*self.options()).read_vectored(bufs);
        };
        let capacity = bufs.iter().map(|buf| buf.len()).sum();
        let mut bytes = Vec::new();
        endpoint.recv(capacity, false, &mut |piece| bytes.extend_from_slice(piece))?;
        bytes.as_slice().read_vectored(bufs)
    }

    #[inline]
    pub(crate) fn send(&self, buf: &[u8]) -> io::Result<usize> {
        match self.endpoint() {
            Some(endpoint) => endpoint.send(&[IoSlice::new(buf)], None),
            None => self.options().send_with_flags(buf, SEND_FLAGS),
        }
    }

    pub(crate) fn send_to(&self, buf: &[u8], target: &SockAddr) -> io::Result<usize> {
        match self.endpoint() {
            Some(endpoint) => endpoint.send(&[IoSlice::new(buf)], Some(ip_address(target)?)),
            None => self.options().send_to_with_flags(buf, target, SEND_FLAGS),
        }
    }

    pub(crate) fn send_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let bufs = &bufs[window(bufs)];
        match self.endpoint() {
            Some(endpoint) => endpoint.send(bufs, None),
            None => self.options().send_vectored_with_flags(bufs, SEND_FLAGS),
        }
    }

    pub(crate) fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        match self.endpoint() {
            Some(endpoint) => endpoint.shutdown(how),
            None => self.options().shutdown(how),
        }
    }

    pub(crate) fn local_ip_addr(&self) -> io::Result<SocketAddr> {
        match self.endpoint() {
            Some(endpoint) => endpoint.local_addr(),
            None => ip_address(&self.options().local_addr()?),
        }
    }

    pub(crate) fn peer_ip_addr(&self) -> io::Result<SocketAddr> {
        match self.endpoint() {
            Some(endpoint) => endpoint.peer_addr(),
            None => ip_address(&self.options().peer_addr()?),
        }
    }

    pub(crate) fn take_error(&self) -> io::Result<Option<io::Error>> {
        match self.endpoint() {
            Some(endpoint) => Ok(endpoint.take_error()),
            None => self.options().take_error(),
        }
    }

    pub(crate) fn set_linger(&self, duration: Option<Duration>) -> io::Result<()> {
        if let Some(endpoint) = self.endpoint() {
            endpoint.set_reset_on_close(duration == Some(Duration::ZERO));
        }
        self.options().set_linger(duration)
    }
}

fn bind_options(socket: &socket2::Socket, address: &SockAddr) -> io::Result<BindOptions> {
    Ok(BindOptions {
        reuse_address: socket.reuse_address()?,
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        reuse_port: socket.reuse_port()?,
        #[cfg(not(all(unix, not(any(target_os = "solaris", target_os = "illumos")))))]
        reuse_port: false,
        only_v6: address.is_ipv6() && socket.only_v6()?,
    })
}

fn recv_simulated(
    endpoint: &dyn Endpoint,
    buf: &mut ReadBuf<'_>,
    peek: bool,
) -> io::Result<(usize, Option<SocketAddr>)> {
    let room = buf.remaining();
    let sender = endpoint.recv(room, peek, &mut |bytes| buf.put_slice(bytes))?;
    Ok((room - buf.remaining(), sender))
}

/// Opens a non-blocking socket that child processes do not inherit.
pub(crate) fn open(domain: Domain, kind: Type) -> io::Result<socket2::Socket> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let socket = socket2::Socket::new(domain, kind.nonblocking(), None)?;
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let socket = socket2::Socket::new(domain, kind, None).and_then(prepare)?;
    Ok(socket)
}

/// Makes a socket that was opened elsewhere non-blocking, and keeps it from raising `SIGPIPE`.
pub(crate) fn prepare<T: Pollable>(socket: T) -> io::Result<T> {
    SockRef::from(&socket).set_nonblocking(true)?;
    // It fails once the connection has ended, and the socket may still have bytes to read.
    #[cfg(target_vendor = "apple")]
    let _ = SockRef::from(&socket).set_nosigpipe(true);
    Ok(socket)
}

pub(crate) fn ip_address(address: &SockAddr) -> io::Result<SocketAddr> {
    let not_ip = || io::Error::new(ErrorKind::InvalidInput, "the socket gave no IP address");
    address.as_socket().ok_or_else(not_ip)
}

fn not_simulated(what: &str) -> io::Error {
    let message = format!("{what} is not possible on a simulated network");
    io::Error::new(ErrorKind::Unsupported, message)
}

/// The buffers for one call: as many as the system takes, from the first that is not empty. A call
/// with only empty ones returns 0, which would look like the end of the stream.
pub(crate) fn window(bufs: &[impl std::ops::Deref<Target = [u8]>]) -> std::ops::Range<usize> {
    let start = bufs.iter().position(|buf| !buf.is_empty()).unwrap_or(0);
    start..bufs.len().min(start + MAX_BUFFERS)
}

#[cfg(unix)]
impl<T: Pollable> Pollable for RawSocket<T> {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.os.as_fd()
    }
}

#[cfg(windows)]
impl<T: Pollable> Pollable for RawSocket<T> {
    fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
        self.os.as_socket()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for RawSocket<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(endpoint) = self.endpoint() else {
            return self.os.fmt(f);
        };
        f.debug_struct("SimulatedSocket")
            .field("addr", &endpoint.local_addr().ok())
            .field("peer", &endpoint.peer_addr().ok())
            .finish()
    }
}
