//! Named pipes. Unlike sockets, they go on working after their runtime has shut down.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::io::{self, IoSlice, IoSliceMut};
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle, RawHandle,
};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use wakeline_io::net::windows::named_pipe as layer;
use wakeline_io::raw::os_error;

use crate::io::{AsyncRead, AsyncWrite, ReadBuf};
pub use layer::{PipeEnd, PipeInfo, PipeMode};

/// One instance of a named pipe.
#[derive(Debug)]
pub struct NamedPipeServer(layer::NamedPipeServer);

/// A client's end of a named pipe.
#[derive(Debug)]
pub struct NamedPipeClient(layer::NamedPipeClient);

impl NamedPipeServer {
    forward! {
        /// Waits for a client. Cancel safe: one that connects later is found by the next call.
        async fn connect() -> io::Result<()>;
        /// Drops the client, with what it has not read, so that another can connect.
        fn disconnect() -> io::Result<()>;
    }
}

macro_rules! pipe_end {
    ($($end:ident),*) => {$(
        impl $end {
            /// Takes over a pipe that was opened with `FILE_FLAG_OVERLAPPED`.
            ///
            /// # Safety
            ///
            /// `handle` is open, and nothing else owns it.
            pub unsafe fn from_raw_handle(handle: RawHandle) -> io::Result<Self> {
                // SAFETY: the caller makes the same promise.
                layer::$end::from_handle(unsafe { OwnedHandle::from_raw_handle(handle) }).map(Self)
            }

            readiness_methods!(|this| this.0.source(), |kind| kind);

            forward! {
                /// The pipe's mode and limits.
                fn info() -> io::Result<PipeInfo>;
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
                fn try_read_vectored(bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize>;
                /// Writes as much of `buf` as there is room for, and returns how much that was.
                ///
                /// It never waits. After `WouldBlock`, await [`writable`](Self::writable) and try
                /// again.
                fn try_write(buf: &[u8]) -> io::Result<usize>;
                /// Writes as much of the slices as there is room for, or fails with `WouldBlock`.
                fn try_write_vectored(buf: &[IoSlice<'_>]) -> io::Result<usize>;
            }

            /// Reads what has arrived into `buf`, which it advances, or fails with `WouldBlock`.
            #[cfg(feature = "io-util")]
            pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                let mut bytes = vec![0; buf.chunk_mut().len().min(1 << 16)];
                let len = self.try_read(&mut bytes)?;
                buf.put_slice(&bytes[..len]);
                Ok(len)
            }
        }

        impl AsyncRead for $end {
            fn poll_read(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                let pipe = Pin::new(&mut self.0);
                let len = ready!(futures_io::AsyncRead::poll_read(pipe, cx, buf.initialize_unfilled()))?;
                buf.advance(len);
                Poll::Ready(Ok(()))
            }
        }

        impl AsyncWrite for $end {
            fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
                self.poll_write_vectored(cx, &[IoSlice::new(buf)])
            }

            fn poll_write_vectored(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                futures_io::AsyncWrite::poll_write_vectored(Pin::new(&mut self.0), cx, bufs)
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
        }

        impl AsHandle for $end {
            fn as_handle(&self) -> BorrowedHandle<'_> {
                self.0.as_handle()
            }
        }

        impl AsRawHandle for $end {
            fn as_raw_handle(&self) -> RawHandle {
                self.0.as_raw_handle()
            }
        }
    )*};
}

pipe_end!(NamedPipeServer, NamedPipeClient);

/// Defines `$options`, with its two ways to make a `$pipe`, and its setters.
macro_rules! options {
    (
        $(#[$doc:meta])* $options:ident -> $pipe:ident;
        $(#[$make_doc:meta])* $make:ident, $make_raw:ident;
        $($(#[$setter_doc:meta])* $setter:ident($type:ty),)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $options(layer::$options);

        impl $options {
            /// The default options.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$setter_doc])*
                #[track_caller]
                pub fn $setter(&mut self, value: $type) -> &mut Self {
                    self.0.$setter(value);
                    self
                }
            )*

            $(#[$make_doc])*
            pub fn $make(&self, addr: impl AsRef<OsStr>) -> io::Result<$pipe> {
                self.0.$make(addr).map($pipe).map_err(os_error)
            }

            $(#[$make_doc])*
            ///
            /// The handle gets the security attributes `attrs`.
            ///
            /// # Safety
            ///
            /// `attrs` is null, or points to a valid `SECURITY_ATTRIBUTES`.
            pub unsafe fn $make_raw(&self, addr: impl AsRef<OsStr>, attrs: *mut c_void) -> io::Result<$pipe> {
                // SAFETY: the caller makes the same promise.
                unsafe { self.0.$make_raw(addr, attrs) }.map($pipe).map_err(os_error)
            }
        }
    };
}

options! {
    /// How to create a pipe. By default it carries bytes in both directions, for local clients,
    /// with any number of instances and buffers of 64 KiB.
    ServerOptions -> NamedPipeServer;
    /// Creates an instance of the pipe named `addr`, such as `\\.\pipe\name`.
    create, create_with_security_attributes_raw;
    /// Sets whether the pipe carries bytes or messages.
    pipe_mode(PipeMode),
    /// Sets whether clients may write.
    access_inbound(bool),
    /// Sets whether clients may read.
    access_outbound(bool),
    /// Makes creating the pipe fail with `PermissionDenied` if it already exists.
    first_pipe_instance(bool),
    /// Asks for the right to change the pipe's access control list.
    write_dac(bool),
    /// Asks for the right to change the pipe's owner.
    write_owner(bool),
    /// Asks for the right to change the pipe's auditing.
    access_system_security(bool),
    /// Sets whether clients on other machines are refused.
    reject_remote_clients(bool),
    /// Limits the pipe's instances. The first instance decides.
    ///
    /// # Panics
    ///
    /// If `value` is above 254.
    max_instances(usize),
    /// Sets the size of the buffer for outgoing bytes.
    out_buffer_size(u32),
    /// Sets the size of the buffer for incoming bytes.
    in_buffer_size(u32),
}

options! {
    /// How to open a pipe. By default the client reads and writes bytes, and the server may
    /// identify it but not impersonate it.
    ClientOptions -> NamedPipeClient;
    /// Opens the pipe named `addr`. It fails with `ERROR_PIPE_BUSY` while no instance is free.
    open, open_with_security_attributes_raw;
    /// Sets whether the client reads.
    read(bool),
    /// Sets whether the client writes.
    write(bool),
    /// Sets what the server may do with the client's identity: `CreateFile`'s `SECURITY_` flags.
    security_qos_flags(u32),
    /// Sets whether the client reads bytes or messages.
    pipe_mode(PipeMode),
}
