//! Our ends of a child's standard streams.

use std::io;
use std::pin::Pin;
use std::process::{self, Stdio};
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use super::sys::{self, Pipe};

macro_rules! pipe {
    ($(#[$doc:meta])* $type:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $type(Pipe);

        impl $type {
            /// Takes over the pipe of a child that the standard library started.
            pub fn from_std(inner: process::$type) -> io::Result<Self> {
                sys::pipe(inner).map(Self)
            }

            /// Returns the descriptor, in blocking mode.
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<std::os::fd::OwnedFd> {
                sys::into_owned_fd(self.0)
            }
        }

        /// Hands the pipe to another command, to make a pipeline.
        impl TryFrom<$type> for Stdio {
            type Error = io::Error;

            fn try_from(pipe: $type) -> io::Result<Stdio> {
                sys::into_stdio(pipe.0)
            }
        }

        #[cfg(unix)]
        crate::descriptor::lend_descriptor!($type, |this| this.0);

        #[cfg(windows)]
        crate::descriptor::lend_handle!($type, |this| this.0);
    };

    ($(#[$doc:meta])* $type:ident: AsyncRead) => {
        pipe!($(#[$doc])* $type);

        impl AsyncRead for $type {
            fn poll_read(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                Pin::new(&mut self.0).poll_read(cx, buf)
            }
        }
    };
}

pipe! {
    /// Writes to a child's standard input. Drop it to end the child's input: `close` only flushes.
    ChildStdin
}

pipe! {
    /// Reads a child's standard output.
    ChildStdout: AsyncRead
}

pipe! {
    /// Reads a child's standard error.
    ChildStderr: AsyncRead
}

impl AsyncWrite for ChildStdin {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
