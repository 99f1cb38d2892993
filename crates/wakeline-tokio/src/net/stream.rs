//! What TCP and Unix streams, and their halves, have in common.

/// The methods and traits of `$stream`, and its four halves.
macro_rules! stream {
    ($stream:ident, $address:ty) => {
        impl $stream {
            readiness_methods!();

            forward! {
                /// One poll of [`readable`](Self::readable). Only the latest waker is woken.
                fn poll_read_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                /// One poll of [`writable`](Self::writable). Only the latest waker is woken.
                fn poll_write_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                /// Reads what has arrived, and returns how many bytes that was. Zero is the end of
                /// the stream, unless `buf` is empty.
                ///
                /// It never waits. After `WouldBlock`, await [`readable`](Self::readable) and try
                /// again.
                fn try_read(buf: &mut [u8]) -> io::Result<usize>;
                /// Reads what has arrived into each of `bufs` in turn, or fails with `WouldBlock`.
                fn try_read_vectored(bufs: &mut [io::IoSliceMut<'_>]) -> io::Result<usize>;
                /// Writes as much of `buf` as there is room for, and returns how much that was.
                ///
                /// It never waits. After `WouldBlock`, await [`writable`](Self::writable) and try
                /// again.
                fn try_write(buf: &[u8]) -> io::Result<usize>;
                /// Writes as much of the slices as there is room for, or fails with `WouldBlock`.
                fn try_write_vectored(bufs: &[io::IoSlice<'_>]) -> io::Result<usize>;
            }

            /// Reads what has arrived into `buf`, which it advances, or fails with `WouldBlock`.
            #[cfg(feature = "io-util")]
            pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                crate::net::try_fill(buf, |buf| self.0.socket().try_read(buf))
            }

            /// The address of this end.
            pub fn local_addr(&self) -> io::Result<$address> {
                self.0.local_addr().map(Into::into)
            }

            /// The address of the other end.
            pub fn peer_addr(&self) -> io::Result<$address> {
                self.0.peer_addr().map(Into::into)
            }

            /// Splits the stream into halves that borrow it, so that one task can read and write at
            /// once. It allocates nothing and takes no lock.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf(self), WriteHalf(self))
            }

            /// Splits the stream into halves that can move to different tasks. Dropping the writing
            /// half ends the sending direction, and dropping both closes the socket.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                // There is nobody to tell of a failure, and the reading half will see it.
                let close = |stream: &Self| _ = stream.0.socket().close_write();
                let (reader, writer) = wakeline_io::raw::OwnedWriter::split(self, close);
                (OwnedReadHalf(reader), OwnedWriteHalf(writer))
            }

            pub(super) fn accepted(inner: layer::$stream) -> io::Result<Self> {
                crate::net::readiness::assume_ready(inner.socket().source());
                Self::attach(Ok(inner))
            }
        }

        impl AsRef<Self> for $stream {
            fn as_ref(&self) -> &Self {
                self
            }
        }

        /// The reading half of a borrowed stream.
        #[derive(Debug)]
        pub struct ReadHalf<'a>(&'a $stream);

        /// The writing half of a borrowed stream.
        #[derive(Debug)]
        pub struct WriteHalf<'a>(&'a $stream);

        /// The reading half of a stream, which can move to a task of its own.
        #[derive(Debug)]
        pub struct OwnedReadHalf(std::sync::Arc<$stream>);

        /// The writing half of a stream. Dropping it ends the sending direction.
        #[derive(Debug)]
        pub struct OwnedWriteHalf(wakeline_io::raw::OwnedWriter<$stream>);

        /// The halves given to `reunite` came from different streams.
        #[derive(Debug)]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl std::fmt::Display for ReuniteError {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("tried to reunite halves that are not from the same socket")
            }
        }

        impl std::error::Error for ReuniteError {}

        impl OwnedReadHalf {
            /// Puts the stream together again, if both halves came from it.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$stream, ReuniteError> {
                other.0.reunite(self.0).map_err(|(reader, writer)| {
                    ReuniteError(OwnedReadHalf(reader), OwnedWriteHalf(writer))
                })
            }
        }

        impl OwnedWriteHalf {
            /// Puts the stream together again, if both halves came from it.
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half and leaves the sending direction open until the other is dropped.
            pub fn forget(self) {
                self.0.forget();
            }
        }

        stream!(@async_read $stream);
        stream!(@async_write $stream);
        stream!(@read_half ReadHalf<'_>, $stream, $address);
        stream!(@read_half OwnedReadHalf, $stream, $address);
        stream!(@write_half WriteHalf<'_>, $stream, $address);
        stream!(@write_half OwnedWriteHalf, $stream, $address);
    };

    (@read_half $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            forward! {
                /// Waits until a read is worth trying, though it may still say `WouldBlock`. Cancel
                /// safe.
                async fn readable() -> io::Result<()>;
                /// Reads what has arrived, and returns how many bytes that was. Zero is the end of
                /// the stream, unless `buf` is empty.
                ///
                /// It never waits. After `WouldBlock`, await [`readable`](Self::readable) and try
                /// again.
                fn try_read(buf: &mut [u8]) -> io::Result<usize>;
                /// Reads what has arrived into each of `bufs` in turn, or fails with `WouldBlock`.
                fn try_read_vectored(bufs: &mut [io::IoSliceMut<'_>]) -> io::Result<usize>;
            }

            /// Reads what has arrived into `buf`, which it advances, or fails with `WouldBlock`.
            #[cfg(feature = "io-util")]
            pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                self.0.try_read_buf(buf)
            }
        }

        stream!(@async_read $half);
        stream!(@half $half, $stream, $address);
    };

    (@write_half $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            forward! {
                /// Waits until a write is worth trying, though it may still say `WouldBlock`.
                /// Cancel safe.
                async fn writable() -> io::Result<()>;
                /// Writes as much of `buf` as there is room for, and returns how much that was.
                ///
                /// It never waits. After `WouldBlock`, await [`writable`](Self::writable) and try
                /// again.
                fn try_write(buf: &[u8]) -> io::Result<usize>;
                /// Writes as much of the slices as there is room for, or fails with `WouldBlock`.
                fn try_write_vectored(bufs: &[io::IoSlice<'_>]) -> io::Result<usize>;
            }
        }

        stream!(@async_write $half);
        stream!(@half $half, $stream, $address);
    };

    (@half $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            forward! {
                /// Waits for one of the states that `interest` asks about, and returns those that
                /// hold. They count as holding until an operation finds otherwise. Cancel safe.
                async fn ready(interest: crate::io::Interest) -> io::Result<crate::io::Ready>;
                /// The address of this end.
                fn local_addr() -> io::Result<$address>;
                /// The address of the other end.
                fn peer_addr() -> io::Result<$address>;
            }
        }

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                &self.0
            }
        }
    };

    (@async_read $type:ty) => {
        impl crate::io::AsyncRead for $type {
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut crate::io::ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                (*self).as_ref().0.socket().poll_read(cx, buf).map_ok(drop)
            }
        }
    };

    (@async_write $type:ty) => {
        impl crate::io::AsyncWrite for $type {
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.socket().poll_write(cx, buf)
            }

            fn poll_write_vectored(
                self: std::pin::Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[io::IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.socket().poll_write_vectored(cx, bufs)
            }

            fn is_write_vectored(&self) -> bool {
                true
            }

            fn poll_flush(self: std::pin::Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_shutdown(self: std::pin::Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready((*self).as_ref().0.socket().close_write())
            }
        }
    };
}
