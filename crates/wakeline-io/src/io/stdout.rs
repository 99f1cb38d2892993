//! Standard output and standard error.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncWrite;

use super::output::Output;

/// A handle to the process's standard output, made by [`stdout`].
///
/// A write is carried out on the blocking pool after it has returned, in one piece. The next write
/// or `flush` waits for it, and reports a failure. If the handle is dropped first, the failure is
/// printed on standard error. `close` only flushes.
///
/// Dropping the handle without a flush waits for its write for as long as the stream takes bytes.
/// If the stream stalls, as a pipe that nobody reads does, the drop returns and the pool goes on:
/// other handles' writes queue behind it, and the runtime's shutdown waits for it. Outside a
/// wakeline runtime, the exit of the process does.
///
/// # Cancel safety
///
/// `write` and `flush` are cancel safe.
#[derive(Debug)]
pub struct Stdout(Output<io::Stdout>);

/// A handle to the process's standard error, made by [`stderr`]. It works as [`Stdout`] does.
#[derive(Debug)]
pub struct Stderr(Output<io::Stderr>);

/// Returns a handle to standard output.
pub fn stdout() -> Stdout {
    Stdout(Output::new())
}

/// Returns a handle to standard error.
pub fn stderr() -> Stderr {
    Stderr(Output::new())
}

impl AsyncWrite for Stdout {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().0.poll_write(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().0.poll_write(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().0.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl AsyncWrite for Stderr {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().0.poll_write(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().0.poll_write(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().0.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
