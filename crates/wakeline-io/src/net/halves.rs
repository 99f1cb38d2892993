//! The halves of a stream, and the I/O traits of the stream and its halves.
//!
//! TCP and Unix streams each have four public halves, which only forward. A macro writes them.

/// Defines the four halves of `$stream`, the methods that split it, and the I/O traits of all.
macro_rules! stream_and_halves {
    ($stream:ident, $address:ty) => {
        use std::pin::Pin;
        use std::sync::Arc;

        use $crate::net::halves::stream_and_halves;

        impl AsRef<$stream> for $stream {
            fn as_ref(&self) -> &$stream {
                self
            }
        }

        stream_and_halves!(@async_read $stream);
        stream_and_halves!(@async_read &$stream);
        stream_and_halves!(@async_write $stream);
        stream_and_halves!(@async_write &$stream);

        /// The reading half of a borrowed stream.
        #[derive(Debug)]
        pub struct ReadHalf<'a>(&'a $stream);

        /// The writing half of a borrowed stream.
        #[derive(Debug)]
        pub struct WriteHalf<'a>(&'a $stream);

        /// The reading half of a stream, which can move to a task of its own.
        #[derive(Debug)]
        pub struct OwnedReadHalf(Arc<$stream>);

        /// The writing half of a stream, which can move to a task of its own.
        ///
        /// Dropping it closes the sending direction.
        #[derive(Debug)]
        pub struct OwnedWriteHalf($crate::raw::OwnedWriter<$stream>);

        /// The halves given to `reunite` came from different streams. Here they are, unharmed.
        #[derive(Debug, thiserror::Error)]
        #[error("the halves come from different streams")]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $stream {
            /// Splits the stream into halves that read and write at the same time, at no cost.
            ///
            /// Where `AsyncReadExt` is in scope, `stream.split()` on an owned stream finds that
            /// trait's method, which consumes the stream and takes a lock. For this one, write
            #[doc = concat!("`", stringify!($stream), "::split(&mut stream)`.")]
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf(self), WriteHalf(self))
            }

            /// Splits the stream into halves that own it together, at the cost of one allocation.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                // There is nobody to tell of a failure, and the reading half will see it.
                let close = |stream: &Self| _ = stream.0.close_write();
                let (reader, writer) = $crate::raw::OwnedWriter::split(self, close);
                (OwnedReadHalf(reader), OwnedWriteHalf(writer))
            }
        }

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

        stream_and_halves!(@read ReadHalf<'_>, $stream, $address);
        stream_and_halves!(@read OwnedReadHalf, $stream, $address);
        stream_and_halves!(@write WriteHalf<'_>, $stream, $address);
        stream_and_halves!(@write OwnedWriteHalf, $stream, $address);
    };

    (@read $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            /// Waits until a read is worth trying. Cancel safe.
            pub async fn readable(&self) -> io::Result<()> {
                self.0.readable().await
            }

            /// Reads what has arrived, or fails with `WouldBlock`.
            pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.try_read(buf)
            }

            /// Like [`try_read`](Self::try_read), into several buffers.
            pub fn try_read_vectored(&self, bufs: &mut [io::IoSliceMut<'_>]) -> io::Result<usize> {
                self.0.try_read_vectored(bufs)
            }
        }

        stream_and_halves!(@async_read $half);
        stream_and_halves!(@either $half, $stream, $address);
    };

    (@write $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            /// Waits until a write is worth trying. Cancel safe.
            pub async fn writable(&self) -> io::Result<()> {
                self.0.writable().await
            }

            /// Writes what there is room for, or fails with `WouldBlock`.
            pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
                self.0.try_write(buf)
            }

            /// Like [`try_write`](Self::try_write), from several buffers.
            pub fn try_write_vectored(&self, bufs: &[io::IoSlice<'_>]) -> io::Result<usize> {
                self.0.try_write_vectored(bufs)
            }
        }

        stream_and_halves!(@async_write $half);
        stream_and_halves!(@either $half, $stream, $address);
    };

    (@either $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            /// Waits until one of the directions of `interest` is worth trying. Cancel safe.
            pub async fn ready(&self, interest: $crate::io::Interest) -> io::Result<$crate::io::Ready> {
                self.0.ready(interest).await
            }

            /// The address of this end.
            pub fn local_addr(&self) -> io::Result<$address> {
                self.0.local_addr()
            }

            /// The address of the other end.
            pub fn peer_addr(&self) -> io::Result<$address> {
                self.0.peer_addr()
            }
        }

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                &self.0
            }
        }
    };

    (@async_read $type:ty) => {
        impl futures_io::AsyncRead for $type {
            #[inline]
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.poll_read(cx, &mut $crate::raw::ReadBuf::new(buf))
            }

            fn poll_read_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &mut [io::IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.poll_read_vectored(cx, bufs)
            }
        }
    };

    (@async_write $type:ty) => {
        /// Closing ends the sending direction only. Flushing has nothing to do.
        impl futures_io::AsyncWrite for $type {
            #[inline]
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.poll_write(cx, buf)
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[io::IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                (*self).as_ref().0.poll_write_vectored(cx, bufs)
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready((*self).as_ref().0.close_write())
            }
        }
    };
}

pub(super) use stream_and_halves;
