//! Our ends of a child's standard streams.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};
use std::pin::Pin;
use std::process::{self, Stdio};
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use super::sys::{NULL_DEVICE, Pipe};

/// Writes to a child's standard input. Closing or dropping it ends the child's input.
///
/// After `close`, writes fail with `BrokenPipe`, and the descriptor that it lends is the null
/// device's.
#[derive(Debug)]
pub struct ChildStdin(End);

/// Reads a child's standard output.
#[derive(Debug)]
pub struct ChildStdout(End);

/// Reads a child's standard error.
#[derive(Debug)]
pub struct ChildStderr(End);

/// `None` once it is closed.
#[derive(Debug)]
struct End(Option<Pipe>);

impl End {
    fn pipe(&self) -> io::Result<&Pipe> {
        self.0.as_ref().ok_or_else(closed)
    }

    fn into_file(self) -> io::Result<File> {
        self.0.ok_or_else(closed)?.into_file()
    }

    fn file(&self) -> &File {
        static NULL: LazyLock<File> =
            LazyLock::new(|| File::open(NULL_DEVICE).expect("the null device can be opened"));
        self.0.as_ref().map_or_else(|| &*NULL, Pipe::file)
    }
}

fn closed() -> io::Error {
    io::Error::new(
        io::ErrorKind::BrokenPipe,
        "the child's input has been closed",
    )
}

impl AsyncWrite for ChildStdin {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.pipe()?.poll_write(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0
            .pipe()
            .map_or(Poll::Ready(Ok(())), |pipe| pipe.poll_flush(cx))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(self.as_mut().poll_flush(cx));
        self.0 = End(None);
        Poll::Ready(flushed)
    }
}

impl AsyncRead for ChildStdout {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_read_vectored(cx, &mut [IoSliceMut::new(buf)])
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.pipe()?.poll_read(cx, bufs)
    }
}

impl AsyncRead for ChildStderr {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_read_vectored(cx, &mut [IoSliceMut::new(buf)])
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.pipe()?.poll_read(cx, bufs)
    }
}

/// The conversions that the three types share.
macro_rules! conversions {
    ($($type:ident),*) => {$(
        impl $type {
            /// Takes over the pipe of a child that the standard library started.
            pub fn from_std(inner: process::$type) -> io::Result<Self> {
                Ok(Self(End(Some(Pipe::new(inner.into())?))))
            }

            /// Returns the descriptor, in blocking mode.
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<OwnedFd> {
                self.0.into_file().map(OwnedFd::from)
            }

            /// Returns the handle.
            #[cfg(windows)]
            pub fn into_owned_handle(self) -> io::Result<OwnedHandle> {
                self.0.into_file().map(OwnedHandle::from)
            }
        }

        /// Hands the pipe to another command, to make a pipeline.
        impl TryFrom<$type> for Stdio {
            type Error = io::Error;

            fn try_from(pipe: $type) -> io::Result<Stdio> {
                pipe.0.into_file().map(Stdio::from)
            }
        }

        #[cfg(unix)]
        impl AsFd for $type {
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.file().as_fd()
            }
        }

        #[cfg(unix)]
        impl AsRawFd for $type {
            fn as_raw_fd(&self) -> RawFd {
                self.0.file().as_raw_fd()
            }
        }

        #[cfg(windows)]
        impl AsHandle for $type {
            fn as_handle(&self) -> BorrowedHandle<'_> {
                self.0.file().as_handle()
            }
        }

        #[cfg(windows)]
        impl AsRawHandle for $type {
            fn as_raw_handle(&self) -> RawHandle {
                self.0.file().as_raw_handle()
            }
        }
    )*};
}

conversions!(ChildStdin, ChildStdout, ChildStderr);
