//! What TCP and Unix streams have in common.

/// The methods and traits of the connected stream `$type`.
///
/// It has a field `source`, and a method `poll_transfer` through which plain reads and writes go.
macro_rules! byte_stream {
    ($type:ident) => {
        impl $type {
            $crate::net::socket::readiness_methods!();

            /// Polls [`readable`](Self::readable).
            pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.source
                    .poll_ready(cx, Direction::Read, Wait::SOCKET_READ)
            }

            /// Polls [`writable`](Self::writable).
            pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.source
                    .poll_ready(cx, Direction::Write, Wait::SOCKET_WRITE)
            }

            /// Reads what has arrived, or fails with `WouldBlock`. `Ok(0)` is the end of the stream.
            pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.source
                    .try_io(Direction::Read, |mut socket| socket.read(buf))
            }

            /// Like [`try_read`](Self::try_read), into several buffers.
            pub fn try_read_vectored(&self, bufs: &mut [io::IoSliceMut<'_>]) -> io::Result<usize> {
                self.source
                    .try_io(Direction::Read, |mut socket| socket.read_vectored(bufs))
            }

            /// Writes what there is room for, or fails with `WouldBlock`.
            pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
                self.source
                    .try_io(Direction::Write, |mut socket| socket.write(buf))
            }

            /// Like [`try_write`](Self::try_write), from several buffers.
            pub fn try_write_vectored(&self, bufs: &[io::IoSlice<'_>]) -> io::Result<usize> {
                self.source
                    .try_io(Direction::Write, |mut socket| socket.write_vectored(bufs))
            }
        }

        impl futures_io::AsyncRead for &$type {
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                let (label, len) = (Wait::SOCKET_READ, buf.len());
                self.poll_transfer(cx, Direction::Read, label, len, |mut socket| {
                    socket.read(buf)
                })
            }

            // The system takes a limited number of buffers, so a short vectored transfer says
            // nothing about the socket. Neither of them uses `poll_transfer`.
            fn poll_read_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &mut [io::IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                self.source
                    .poll_io(cx, Direction::Read, Wait::SOCKET_READ, |mut socket| {
                        socket.read_vectored(bufs)
                    })
            }
        }

        /// Closing ends the sending direction only. Flushing has nothing to do.
        impl futures_io::AsyncWrite for &$type {
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                let (label, len) = (Wait::SOCKET_WRITE, buf.len());
                self.poll_transfer(cx, Direction::Write, label, len, |mut socket| {
                    socket.write(buf)
                })
            }

            fn poll_write_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[io::IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                self.source
                    .poll_io(cx, Direction::Write, Wait::SOCKET_WRITE, |mut socket| {
                        socket.write_vectored(bufs)
                    })
            }

            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                _: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_close(
                self: std::pin::Pin<&mut Self>,
                _: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                Poll::Ready(self.close_write())
            }
        }

        impl $type {
            pub(super) fn close_write(&self) -> io::Result<()> {
                $crate::net::socket::close_write(&self.source)
            }
        }

        impl AsRef<$type> for $type {
            fn as_ref(&self) -> &$type {
                self
            }
        }

        $crate::net::stream::read_through!($type);
        $crate::net::stream::write_through!($type);
    };
}

/// Implements `AsyncRead` for `$type` through the stream that its `as_ref` returns.
macro_rules! read_through {
    ($type:ty) => {
        impl futures_io::AsyncRead for $type {
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_read(cx, buf)
            }

            fn poll_read_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &mut [io::IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_read_vectored(cx, bufs)
            }
        }
    };
}

/// Implements `AsyncWrite` for `$type` through the stream that its `as_ref` returns.
macro_rules! write_through {
    ($type:ty) => {
        /// Closing ends the sending direction only. Flushing has nothing to do.
        impl futures_io::AsyncWrite for $type {
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_write(cx, buf)
            }

            fn poll_write_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[io::IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_write_vectored(cx, bufs)
            }

            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_flush(cx)
            }

            fn poll_close(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                std::pin::Pin::new(&mut (*self).as_ref()).poll_close(cx)
            }
        }
    };
}

pub(super) use {byte_stream, read_through, write_through};
