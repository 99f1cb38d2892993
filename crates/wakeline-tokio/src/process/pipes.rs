//! Our ends of a child's standard streams.

use std::io;
use std::pin::Pin;
use std::process::Stdio;
use std::task::{Context, Poll};

use wakeline_io::process as layer;

use crate::io::from_layer::{self, impl_as_handle, impl_write};
use crate::io::{AsyncRead, ReadBuf};

/// What a pipe holds on Linux by default, and so the most that one read is likely to return.
const READ_LIMIT: usize = 64 * 1024;

/// Writes to a child's standard input. `shutdown` or a drop ends that input.
#[derive(Debug)]
pub struct ChildStdin(pub(super) layer::ChildStdin);

/// Reads a child's standard output.
#[derive(Debug)]
pub struct ChildStdout(pub(super) layer::ChildStdout);

/// Reads a child's standard error.
#[derive(Debug)]
pub struct ChildStderr(pub(super) layer::ChildStderr);

impl_write!(ChildStdin);

impl AsyncRead for ChildStdout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        from_layer::poll_read(&mut self.0, cx, buf, READ_LIMIT)
    }
}

impl AsyncRead for ChildStderr {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        from_layer::poll_read(&mut self.0, cx, buf, READ_LIMIT)
    }
}

/// The conversions that the three types share.
macro_rules! conversions {
    ($($type:ident),*) => {$(
        impl $type {
            /// Takes over the pipe of a child that the standard library started.
            pub fn from_std(inner: std::process::$type) -> io::Result<Self> {
                layer::$type::from_std(inner).map(Self)
            }

            /// Returns the descriptor, in blocking mode.
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<std::os::fd::OwnedFd> {
                self.0.into_owned_fd()
            }

            /// Returns the handle.
            #[cfg(windows)]
            pub fn into_owned_handle(self) -> io::Result<std::os::windows::io::OwnedHandle> {
                self.0.into_owned_handle()
            }
        }

        /// Hands the pipe to another command, to make a pipeline.
        impl TryInto<Stdio> for $type {
            type Error = io::Error;

            fn try_into(self) -> io::Result<Stdio> {
                self.0.try_into()
            }
        }

        impl_as_handle!($type, 0);
    )*};
}

conversions!(ChildStdin, ChildStdout, ChildStderr);
