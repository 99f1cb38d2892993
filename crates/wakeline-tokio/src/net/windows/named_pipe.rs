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
    forward! { layer::NamedPipeServer;
        async fn connect() -> io::Result<()>;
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

            readiness_methods!(layer::$end, |this| this.0.source(), |kind| kind);

            forward! { layer::$end;
                fn info() -> io::Result<PipeInfo>;
                fn poll_read_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                fn poll_write_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                fn try_read(buf: &mut [u8]) -> io::Result<usize>;
                fn try_read_vectored(bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize>;
                fn try_write(buf: &[u8]) -> io::Result<usize>;
                fn try_write_vectored(buf: &[IoSlice<'_>]) -> io::Result<usize>;
            }

            /// Like [`try_read`](Self::try_read), and advances `buf`.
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

/// Defines `$options`, with its setters and its two ways to make a `$pipe`.
macro_rules! options {
    ($options:ident -> $pipe:ident: $make:ident, $make_raw:ident; $($setter:ident($type:ty)),*) => {
        #[doc = concat!("See [`layer::", stringify!($options), "`].")]
        #[derive(Clone, Debug, Default)]
        pub struct $options(layer::$options);

        impl $options {
            /// The default options.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                #[doc = concat!("See [`layer::", stringify!($options), "::", stringify!($setter), "`].")]
                #[track_caller]
                pub fn $setter(&mut self, value: $type) -> &mut Self {
                    self.0.$setter(value);
                    self
                }
            )*

            #[doc = concat!("See [`layer::", stringify!($options), "::", stringify!($make), "`].")]
            pub fn $make(&self, addr: impl AsRef<OsStr>) -> io::Result<$pipe> {
                self.0.$make(addr).map($pipe).map_err(os_error)
            }

            /// The same, with security attributes.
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
    ServerOptions -> NamedPipeServer: create, create_with_security_attributes_raw;
    pipe_mode(PipeMode), access_inbound(bool), access_outbound(bool), first_pipe_instance(bool),
    write_dac(bool), write_owner(bool), access_system_security(bool), reject_remote_clients(bool),
    max_instances(usize), out_buffer_size(u32), in_buffer_size(u32)
}

options! {
    ClientOptions -> NamedPipeClient: open, open_with_security_attributes_raw;
    read(bool), write(bool), security_qos_flags(u32), pipe_mode(PipeMode)
}
