//! Named pipes.
//!
//! A server has one instance of the pipe per client. Create the next instance before handing on
//! the one that has connected, or a client that comes in between finds no pipe.
//!
//! A pipe's events come through the background driver, on any executor. A write is accepted whole
//! and finishes in the background, so its failure is reported by the next write.

mod options;
mod sys;

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};
use std::pin::Pin;
use std::task::{Context, Poll};

use mio::windows::NamedPipe;
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use crate::io::{Interest, Ready};
pub use options::{ClientOptions, ServerOptions};

/// Whether a pipe keeps the bounds of what is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PipeMode {
    /// It carries a stream of bytes.
    Byte,
    /// Each write is a message.
    Message,
}

/// An end of a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PipeEnd {
    /// The end that opened it.
    Client,
    /// The end that created it.
    Server,
}

/// What `GetNamedPipeInfo` says of a pipe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipeInfo {
    /// Bytes or messages.
    pub mode: PipeMode,
    /// The end that was asked.
    pub end: PipeEnd,
    /// How many instances there may be. 255 means any number.
    pub max_instances: u32,
    /// The size of the buffer for outgoing bytes.
    pub out_buffer_size: u32,
    /// The size of the buffer for incoming bytes.
    pub in_buffer_size: u32,
}

/// One instance of a named pipe, from [`ServerOptions::create`].
#[derive(Debug)]
pub struct NamedPipeServer(Source<NamedPipe>);

/// A client's end of a named pipe, from [`ClientOptions::open`].
#[derive(Debug)]
pub struct NamedPipeClient(Source<NamedPipe>);

impl NamedPipeServer {
    /// Waits for a client. Cancel safe: one that connects later is found by the next call.
    pub async fn connect(&self) -> io::Result<()> {
        let connect = |pipe: &NamedPipe| pipe.take_error()?.map_or_else(|| pipe.connect(), Err);
        // The first try does not depend on readiness, which an earlier client may have used up.
        match self.0.try_io(Direction::Write, connect) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.0.io(Direction::Write, Wait::ACCEPT, connect).await
            }
            result => result,
        }
    }

    /// Drops the client, with what it has not read, so that another can connect.
    pub fn disconnect(&self) -> io::Result<()> {
        self.0.get_ref().disconnect()
    }
}

fn label(direction: Direction) -> Wait {
    match direction {
        Direction::Read => Wait::DESCRIPTOR_READ,
        Direction::Write => Wait::DESCRIPTOR_WRITE,
    }
}

/// What the two ends have in common.
macro_rules! pipe_end {
    ($($end:ident),*) => {$(
        impl $end {
            /// Takes over a pipe that was opened with `FILE_FLAG_OVERLAPPED`.
            pub fn from_handle(handle: OwnedHandle) -> io::Result<Self> {
                Source::named_pipe(sys::wrap(handle)).map(Self)
            }

            /// The pipe's mode and limits.
            pub fn info(&self) -> io::Result<PipeInfo> {
                sys::info(self.as_handle())
            }

            /// Waits until the pipe is in one of the states that `interest` asks about. Cancel safe.
            pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
                let seen = self.0.event(interest.events(), label(interest.direction())).await?;
                Ok(Ready::of(seen, interest))
            }

            /// Waits until a read is worth trying. Cancel safe.
            pub async fn readable(&self) -> io::Result<()> {
                self.ready(Interest::READABLE).await.map(drop)
            }

            /// Waits until a write is worth trying. Cancel safe.
            pub async fn writable(&self) -> io::Result<()> {
                self.ready(Interest::WRITABLE).await.map(drop)
            }

            /// Polls [`readable`](Self::readable).
            pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.0.poll_ready(cx, Direction::Read, Wait::DESCRIPTOR_READ)
            }

            /// Polls [`writable`](Self::writable).
            pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.0.poll_ready(cx, Direction::Write, Wait::DESCRIPTOR_WRITE)
            }

            /// Reads what has arrived, or fails with `WouldBlock`. `Ok(0)` is the end of the input.
            pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.try_io(Direction::Read, |mut pipe| pipe.read(buf))
            }

            /// Like [`try_read`](Self::try_read), into several buffers.
            pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                self.0.try_io(Direction::Read, |mut pipe| pipe.read_vectored(bufs))
            }

            /// Starts a write, or fails with `WouldBlock` while the last is under way.
            pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
                self.0.try_io(Direction::Write, |mut pipe| pipe.write(buf))
            }

            /// Like [`try_write`](Self::try_write), from several buffers.
            pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                self.0.try_io(Direction::Write, |mut pipe| pipe.write_vectored(bufs))
            }

            /// The pipe's readiness, and its place in a reactor.
            pub fn source(&self) -> &Source<NamedPipe> {
                &self.0
            }
        }

        impl futures_io::AsyncRead for $end {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                self.0.poll_io(cx, Direction::Read, Wait::DESCRIPTOR_READ, |mut pipe| pipe.read(buf))
            }
        }

        /// A named pipe has no half-close: the other end sees the end when this one is dropped.
        impl futures_io::AsyncWrite for $end {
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
                let write = |mut pipe: &NamedPipe| pipe.write_vectored(bufs);
                self.0.poll_io(cx, Direction::Write, Wait::DESCRIPTOR_WRITE, write)
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }

        impl AsHandle for $end {
            fn as_handle(&self) -> BorrowedHandle<'_> {
                sys::borrow(self.0.get_ref())
            }
        }

        impl AsRawHandle for $end {
            fn as_raw_handle(&self) -> RawHandle {
                self.0.get_ref().as_raw_handle()
            }
        }
    )*};
}

pipe_end!(NamedPipeServer, NamedPipeClient);
