//! tokio's I/O traits for the wrappers whose inner types implement those of `futures-io`.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each feature uses a part"
)]

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::ReadBuf;

/// Reads at most `limit` bytes. The limit also bounds how much of `buf` is zeroed first.
pub(crate) fn poll_read(
    reader: &mut (impl futures_io::AsyncRead + Unpin),
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    limit: usize,
) -> Poll<io::Result<()>> {
    let room = buf.initialize_unfilled_to(buf.remaining().min(limit));
    let read = Pin::new(reader).poll_read(cx, room);
    read.map_ok(|len| buf.advance(len))
}

/// Implements `AsyncWrite` for a wrapper whose first field is the writer. Each write first calls
/// `$check`, and returns its error.
macro_rules! impl_write {
    ($type:ty $(, $check:path)?) => {
        const _: () = {
            use std::io::{IoSlice, Result};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use futures_io::AsyncWrite as _;

            impl $crate::io::AsyncWrite for $type {
                fn poll_write(
                    mut self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &[u8],
                ) -> Poll<Result<usize>> {
                    $($check()?;)?
                    Pin::new(&mut self.0).poll_write(cx, buf)
                }

                fn poll_write_vectored(
                    mut self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &[IoSlice<'_>],
                ) -> Poll<Result<usize>> {
                    $($check()?;)?
                    Pin::new(&mut self.0).poll_write_vectored(cx, bufs)
                }

                fn is_write_vectored(&self) -> bool {
                    true
                }

                fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
                    Pin::new(&mut self.0).poll_flush(cx)
                }

                fn poll_shutdown(
                    mut self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                ) -> Poll<Result<()>> {
                    Pin::new(&mut self.0).poll_close(cx)
                }
            }
        };
    };
}
pub(crate) use impl_write;

/// Implements the traits that lend the descriptor or handle of `$field`.
macro_rules! impl_as_handle {
    ($type:ty, $field:tt) => {
        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                std::os::fd::AsFd::as_fd(&self.$field)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&self.$field)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsHandle for $type {
            fn as_handle(&self) -> std::os::windows::io::BorrowedHandle<'_> {
                std::os::windows::io::AsHandle::as_handle(&self.$field)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawHandle for $type {
            fn as_raw_handle(&self) -> std::os::windows::io::RawHandle {
                std::os::windows::io::AsRawHandle::as_raw_handle(&self.$field)
            }
        }
    };
}
pub(crate) use impl_as_handle;
