//! The four I/O traits, and their implementations for pointers and for std's in-memory types.

use std::io::{self, BufRead, Cursor, IoSlice, Seek, SeekFrom, Write};
use std::ops::DerefMut;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::ReadBuf;

/// A source of bytes that does not block its thread. `AsyncReadExt` has the methods to await.
pub trait AsyncRead {
    /// Appends the bytes that are available to `buf`, or arranges a wake for when some are.
    ///
    /// A read that succeeds and appends nothing to a buffer with room is the end of the stream.
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>>;
}

/// A source of bytes with a buffer of its own, which callers can read in place.
pub trait AsyncBufRead: AsyncRead {
    /// The buffered bytes, after reading more if there were none. Empty at the end of the stream.
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>>;

    /// Discards the first `amt` of the bytes that [`poll_fill_buf`](Self::poll_fill_buf) showed.
    fn consume(self: Pin<&mut Self>, amt: usize);
}

/// A destination for bytes that does not block its thread. `AsyncWriteExt` has the methods to
/// await.
pub trait AsyncWrite {
    /// Takes a prefix of `buf` and returns its length, or arranges a wake for when there is room.
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>>;

    /// Is ready once every byte taken so far has been passed on.
    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Flushes, and then tells the other end that no more bytes will come.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// [`poll_write`](Self::poll_write) of the concatenation of `bufs`. By default it offers only
    /// the first slice that has any bytes.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let first = bufs.iter().find(|slice| !slice.is_empty());
        self.poll_write(cx, first.map_or(&[], |slice| slice))
    }

    /// Whether [`poll_write_vectored`](Self::poll_write_vectored) takes several slices at once.
    fn is_write_vectored(&self) -> bool {
        false
    }
}

/// A stream with a position that can be moved, in two steps.
pub trait AsyncSeek {
    /// Begins a seek. It may fail if an earlier operation has not been polled to its end.
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()>;

    /// Waits for the seek in progress, if there is one, and returns the position.
    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>>;
}

/// The methods of a trait, for a type that passes each call on. `$pin` leads from the pinned type
/// to the pinned stream inside it, and `$vectored` is the answer of `is_write_vectored`.
macro_rules! forward {
    (AsyncRead, |$this:ident| $pin:expr) => {
        $crate::io::forward!(@ $this $pin;
            poll_read(cx: &mut std::task::Context<'_>, buf: &mut $crate::io::ReadBuf<'_>)
                -> std::task::Poll<std::io::Result<()>>;
        );
    };
    (AsyncBufRead, |$this:ident| $pin:expr) => {
        $crate::io::forward!(@ $this $pin;
            poll_fill_buf(cx: &mut std::task::Context<'_>)
                -> std::task::Poll<std::io::Result<&[u8]>>;
            consume(amt: usize) -> ();
        );
    };
    (AsyncWrite, |$this:ident| $pin:expr, $vectored:expr) => {
        $crate::io::forward!(@ $this $pin;
            poll_write(cx: &mut std::task::Context<'_>, buf: &[u8])
                -> std::task::Poll<std::io::Result<usize>>;
            poll_write_vectored(cx: &mut std::task::Context<'_>, bufs: &[std::io::IoSlice<'_>])
                -> std::task::Poll<std::io::Result<usize>>;
            poll_flush(cx: &mut std::task::Context<'_>) -> std::task::Poll<std::io::Result<()>>;
            poll_shutdown(cx: &mut std::task::Context<'_>) -> std::task::Poll<std::io::Result<()>>;
        );

        #[inline]
        fn is_write_vectored(&self) -> bool {
            let $this = self;
            $vectored
        }
    };
    (AsyncSeek, |$this:ident| $pin:expr) => {
        $crate::io::forward!(@ $this $pin;
            start_seek(position: std::io::SeekFrom) -> std::io::Result<()>;
            poll_complete(cx: &mut std::task::Context<'_>) -> std::task::Poll<std::io::Result<u64>>;
        );
    };
    (@ $this:ident $pin:expr; $($method:ident($($name:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[inline]
        fn $method(self: std::pin::Pin<&mut Self>, $($name: $type),*) -> $output {
            let $this = self;
            $pin.$method($($name),*)
        }
    )*};
}
pub(crate) use forward;

/// Implements each trait for `Box`, `&mut` and `Pin`.
macro_rules! forward_through_pointers {
    ($this:ident: $($trait:ident $(($vectored:expr))?),*) => {$(
        impl<T: ?Sized + $trait + Unpin> $trait for Box<T> {
            forward!($trait, |$this| Pin::new(&mut **$this.get_mut()) $(, $vectored)?);
        }

        impl<T: ?Sized + $trait + Unpin> $trait for &mut T {
            forward!($trait, |$this| Pin::new(&mut **$this.get_mut()) $(, $vectored)?);
        }

        impl<P: DerefMut<Target: $trait>> $trait for Pin<P> {
            forward!($trait, |$this| $this.as_deref_mut() $(, $vectored)?);
        }
    )*};
}

forward_through_pointers!(this: AsyncRead, AsyncBufRead, AsyncWrite((**this).is_write_vectored()), AsyncSeek);

/// Appends as much of `source` to `buf` as fits, and returns how much that was.
#[inline]
pub(super) fn put_prefix(buf: &mut ReadBuf<'_>, source: &[u8]) -> usize {
    let len = source.len().min(buf.remaining());
    buf.put_slice(&source[..len]);
    len
}

/// Implements both reading traits for a type whose [`BufRead`] never blocks.
macro_rules! read_from_memory {
    ([$($generics:tt)*] $reader:ty) => {
        impl<$($generics)*> AsyncRead for $reader {
            fn poll_read(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                let this = self.get_mut();
                let len = put_prefix(buf, BufRead::fill_buf(this)?);
                BufRead::consume(this, len);
                Poll::Ready(Ok(()))
            }
        }

        impl<$($generics)*> AsyncBufRead for $reader {
            fn poll_fill_buf(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
                Poll::Ready(BufRead::fill_buf(self.get_mut()))
            }

            fn consume(self: Pin<&mut Self>, amt: usize) {
                BufRead::consume(self.get_mut(), amt);
            }
        }
    };
}

read_from_memory!([] & [u8]);
read_from_memory!([T: AsRef<[u8]> + Unpin] Cursor<T>);

/// Implements [`AsyncWrite`] for types whose [`Write`] never blocks or buffers.
macro_rules! write_to_memory {
    ($($writer:ty),*) => {$(
        impl AsyncWrite for $writer {
            fn poll_write(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                Poll::Ready(self.get_mut().write(buf))
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                Poll::Ready(self.get_mut().write_vectored(bufs))
            }

            fn is_write_vectored(&self) -> bool {
                true
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
        }
    )*};
}

write_to_memory!(
    Vec<u8>,
    Cursor<&mut [u8]>,
    Cursor<&mut Vec<u8>>,
    Cursor<Vec<u8>>,
    Cursor<Box<[u8]>>
);

impl<T: AsRef<[u8]> + Unpin> AsyncSeek for Cursor<T> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        self.get_mut().seek(position).map(drop)
    }

    fn poll_complete(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<u64>> {
        Poll::Ready(Ok(self.position()))
    }
}
