//! Anonymous pipes and FIFOs.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_io::net::unix::pipe as layer;
use wakeline_io::raw::os_error;

use crate::io::from_layer::impl_write;
use crate::io::{AsyncRead, Interest, ReadBuf, Ready};
use crate::net::readiness;

/// Creates an anonymous pipe.
///
/// # Panics
///
/// Outside a runtime, and in one that was built without `enable_io`.
pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (sender, receiver) = layer::pipe()?;
    Ok((Sender::attach(Ok(sender))?, Receiver::attach(Ok(receiver))?))
}

/// Opens the ends of a FIFO. Opening never waits for the other end.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions(layer::OpenOptions);

impl OpenOptions {
    /// Options that open one direction, and check that the file is a FIFO.
    pub fn new() -> OpenOptions {
        OpenOptions::default()
    }

    /// Opens both directions. A sender then needs no receiver yet, and a receiver never sees the
    /// end of the input, so it can serve one sender after another.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn read_write(&mut self, value: bool) -> &mut Self {
        self.0.read_write(value);
        self
    }

    /// Skips the check that the file is a FIFO.
    pub fn unchecked(&mut self, value: bool) -> &mut Self {
        self.0.unchecked(value);
        self
    }

    /// Opens the reading end. Its first read waits for a sender.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub fn open_receiver<P: AsRef<Path>>(&self, path: P) -> io::Result<Receiver> {
        Receiver::attach(self.0.open_receiver(path))
    }

    /// Opens the writing end. With no receiver it fails with `ENXIO`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub fn open_sender<P: AsRef<Path>>(&self, path: P) -> io::Result<Sender> {
        Sender::attach(self.0.open_sender(path))
    }
}

/// The writing end of a pipe. The receiver's input ends when it is shut down or dropped.
pub struct Sender(layer::Sender);

/// The reading end of a pipe. Its input ends when every sender has gone.
pub struct Receiver(layer::Receiver);

macro_rules! pipe_end {
    ($end:ident, $interest:expr) => {
        descriptor!($end, |this| this.0);

        impl $end {
            #[track_caller]
            fn attach(made: io::Result<layer::$end>) -> io::Result<$end> {
                crate::runtime::settings::require_io();
                let inner = made.map_err(os_error)?;
                inner.source().attach($interest.events())?;
                Ok($end(inner))
            }

            /// Takes over a file, which must be this end of a pipe, and makes it non-blocking.
            ///
            /// # Panics
            ///
            /// Outside a runtime, and in one that was built without `enable_io`.
            pub fn from_file(file: File) -> io::Result<$end> {
                Self::attach(layer::$end::from_file(file))
            }

            /// Takes over a descriptor, which must be this end of a pipe, and makes it
            /// non-blocking.
            ///
            /// # Panics
            ///
            /// Outside a runtime, and in one that was built without `enable_io`.
            pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<$end> {
                Self::from_file(owned_fd.into())
            }

            /// Takes over a file as it is. It has to be non-blocking already.
            ///
            /// # Panics
            ///
            /// Outside a runtime, and in one that was built without `enable_io`.
            pub fn from_file_unchecked(file: File) -> io::Result<$end> {
                Self::attach(layer::$end::from_file_unchecked(file))
            }

            /// Takes over a descriptor as it is. It has to be non-blocking already.
            ///
            /// # Panics
            ///
            /// Outside a runtime, and in one that was built without `enable_io`.
            pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<$end> {
                Self::from_file_unchecked(owned_fd.into())
            }

            /// Returns the descriptor, in blocking mode.
            pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
                self.0.into_blocking_fd()
            }

            /// Returns the descriptor, which is still non-blocking.
            pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
                self.0.into_nonblocking_fd()
            }

            /// Calls `f` if the pipe is ready, and otherwise fails with `WouldBlock`.
            pub fn try_io<R>(&self, f: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
                readiness::try_io(self.0.source(), $interest, f)
            }

            forward! {
                /// Waits for one of the states that `interest` asks about, and returns those that
                /// hold. They count as holding until an operation finds otherwise. Cancel safe.
                async fn ready(interest: Interest) -> io::Result<Ready>;
            }
        }
    };
}

pipe_end!(Sender, Interest::WRITABLE);
pipe_end!(Receiver, Interest::READABLE);

impl Sender {
    forward! {
        /// Waits until a write is worth trying, though it may still say `WouldBlock`. Cancel safe.
        async fn writable() -> io::Result<()>;
        /// One poll of [`writable`](Self::writable). Only the latest waker is woken.
        fn poll_write_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
        /// Writes as much of `buf` as there is room for, and returns how much that was.
        ///
        /// It never waits. After `WouldBlock`, await [`writable`](Self::writable) and try again.
        fn try_write(buf: &[u8]) -> io::Result<usize>;
        /// Writes as much of the slices as there is room for, or fails with `WouldBlock`.
        fn try_write_vectored(buf: &[IoSlice<'_>]) -> io::Result<usize>;
    }
}

impl_write!(Sender);

impl Receiver {
    forward! {
        /// Waits until a read is worth trying, though it may still say `WouldBlock`. Cancel safe.
        async fn readable() -> io::Result<()>;
        /// One poll of [`readable`](Self::readable). Only the latest waker is woken.
        fn poll_read_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
        /// Reads what has arrived, and returns how many bytes that was. Zero is the end of the
        /// stream, unless `buf` is empty.
        ///
        /// It never waits. After `WouldBlock`, await [`readable`](Self::readable) and try again.
        fn try_read(buf: &mut [u8]) -> io::Result<usize>;
        /// Reads what has arrived into each of `bufs` in turn, or fails with `WouldBlock`.
        fn try_read_vectored(bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize>;
    }

    /// Reads what has arrived into `buf`, which it advances, or fails with `WouldBlock`.
    #[cfg(feature = "io-util")]
    pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
        crate::net::try_fill(buf, |buf| self.0.try_read_buf(buf))
    }
}

impl AsyncRead for Receiver {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.poll_read_buf(cx, buf).map_ok(drop)
    }
}
