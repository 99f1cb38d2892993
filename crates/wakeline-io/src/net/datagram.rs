//! What UDP and Unix datagram sockets have in common.

/// Methods for sending and receiving on the datagram socket in `self.source`.
macro_rules! datagram_methods {
    ($address:ty) => {
        $crate::net::socket::readiness_methods!();

        /// The address that this socket is connected to.
        pub fn peer_addr(&self) -> io::Result<$address> {
            self.source.get_ref().peer_addr()
        }

        /// Polls [`readable`](Self::readable).
        pub fn poll_recv_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.source.poll_ready(cx, Direction::Read, Wait::SOCKET_READ)
        }

        /// Polls [`writable`](Self::writable).
        pub fn poll_send_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.source.poll_ready(cx, Direction::Write, Wait::SOCKET_WRITE)
        }

        /// Sends one datagram to the connected peer.
        ///
        /// Cancel safe: if the future is dropped, nothing was sent.
        pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
            self.source.io(Direction::Write, Wait::SOCKET_WRITE, |socket| socket.send(buf)).await
        }

        /// Polls [`send`](Self::send).
        pub fn poll_send(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
            self.source.poll_io(cx, Direction::Write, Wait::SOCKET_WRITE, |socket| socket.send(buf))
        }

        /// Like [`send`](Self::send), but fails with `WouldBlock` and does not wait.
        pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
            self.source.try_io(Direction::Write, |socket| socket.send(buf))
        }

        $crate::net::datagram::datagram_methods! {
            /// Receives one datagram from the connected peer. What does not fit in `buf` is lost.
            @receive recv, poll_recv, try_recv -> usize
        }

        $crate::net::datagram::datagram_methods! {
            /// Receives one datagram, and says who sent it. What does not fit in `buf` is lost.
            @receive recv_from, poll_recv_from, try_recv_from -> (usize, $address)
        }
    };

    ($(#[$doc:meta])* @receive $name:ident, $poll:ident, $try:ident -> $output:ty) => {
        $(#[$doc])*
        ///
        /// Cancel safe: if the future is dropped, no datagram was taken.
        pub async fn $name(&self, buf: &mut [u8]) -> io::Result<$output> {
            self.source.io(Direction::Read, Wait::SOCKET_READ, |socket| socket.$name(buf)).await
        }

        #[doc = concat!("Polls [`", stringify!($name), "`](Self::", stringify!($name), ").")]
        pub fn $poll(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<$output>> {
            self.source.poll_io(cx, Direction::Read, Wait::SOCKET_READ, |socket| socket.$name(buf))
        }

        #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
        /// but fails with `WouldBlock` and does not wait.
        pub fn $try(&self, buf: &mut [u8]) -> io::Result<$output> {
            self.source.try_io(Direction::Read, |socket| socket.$name(buf))
        }
    };
}

pub(super) use datagram_methods;
