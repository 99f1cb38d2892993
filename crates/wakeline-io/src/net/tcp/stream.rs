//! A TCP connection.

use std::io::{self, Read, Write};
use std::net::{self, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::SockRef;
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use crate::net::ToSocketAddrs;
use crate::net::socket::{options, socket_basics};
use crate::net::stream::byte_stream;

/// A TCP connection.
///
/// Both `TcpStream` and `&TcpStream` implement [`AsyncRead`](crate::io::AsyncRead) and
/// [`AsyncWrite`](crate::io::AsyncWrite). `close` sends FIN, and reading goes on.
pub struct TcpStream {
    pub(super) source: Source<net::TcpStream>,
    /// Other code has had the socket, and may have changed how it reads.
    exposed: AtomicBool,
}

socket_basics!(TcpStream, net::TcpStream, SocketAddr, |this| this.expose());
byte_stream!(TcpStream);

impl TcpStream {
    pub(super) fn new(socket: net::TcpStream) -> Self {
        TcpStream {
            source: Source::new(socket),
            exposed: AtomicBool::new(false),
        }
    }

    fn expose(&self) -> &Self {
        self.exposed.store(true, Relaxed);
        self
    }

    /// Connects to `addr`.
    ///
    /// Several addresses are tried in a staggered race (RFC 8305): IPv6 and IPv4 take turns, the
    /// next attempt starts when one fails or after 250 ms, and the first to connect wins. If all
    /// fail, the error names each address with its cause, and has the kind of the most telling one.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: dropping the future closes every attempt.
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<TcpStream> {
        super::connect::staggered(addr.target()).await
    }

    /// Like a read, but leaves the bytes in the stream. Cancel safe.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.source
            .io(Direction::Read, Wait::SOCKET_READ, |socket| {
                socket.peek(buf)
            })
            .await
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Direction::Read, Wait::SOCKET_READ, |socket| {
                socket.peek(buf)
            })
    }

    options! { std:
        /// The address of the other end.
        fn peer_addr() -> SocketAddr;
        /// Whether small writes are sent at once, without Nagle's algorithm (`TCP_NODELAY`).
        fn nodelay() -> bool;
        /// Sets [`nodelay`](Self::nodelay).
        fn set_nodelay(nodelay: bool) -> ();
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        fn set_ttl(ttl: u32) -> ();
    }

    options! { options:
        /// How long dropping the stream waits for unsent bytes (`SO_LINGER`).
        fn linger() -> Option<Duration>;
        /// Sets [`linger`](Self::linger). Any time above zero makes the drop block its thread.
        fn set_linger(duration: Option<Duration>) -> ();
    }

    /// Makes dropping the stream discard unsent bytes and reset the connection.
    pub fn set_zero_linger(&self) -> io::Result<()> {
        self.set_linger(Some(Duration::ZERO))
    }

    fn std(&self) -> &net::TcpStream {
        self.source.get_ref()
    }

    fn options(&self) -> SockRef<'_> {
        SockRef::from(self.std())
    }

    /// TCP fills a buffer as far as it can, so a short transfer usually means that the next would
    /// block. The reactor knows the exceptions, and otherwise saves that system call.
    ///
    /// It cannot know of kernel TLS, under which a read may also stop at the end of a record. So a
    /// socket on which somebody else could have turned that on is read until it would block.
    fn poll_transfer(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
        capacity: usize,
        transfer: impl FnMut(&net::TcpStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        if self.exposed.load(Relaxed) {
            return self.source.poll_io(cx, direction, label, transfer);
        }
        self.source
            .poll_transfer(cx, direction, label, capacity, transfer)
    }
}
