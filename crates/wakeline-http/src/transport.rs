//! The byte stream under a request: TCP, with any number of layers of TLS.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_io::{AsyncRead, AsyncWrite};
use wakeline_io::net::TcpStream;

use crate::proto::Frame;

/// The most that one read takes.
const READ_SIZE: usize = 64 * 1024;

thread_local! {
    /// Reads land here and are copied out at their exact size. A connection therefore owns no
    /// buffer, and no read pays for zeroing one.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// An open connection that is ready for requests.
pub(crate) struct Connection {
    pub(crate) transport: Box<Transport>,
    pub(crate) peer: Option<SocketAddr>,
}

pub(crate) enum Transport {
    Tcp(TcpStream),
    #[cfg(feature = "__tls")]
    Tls(Box<futures_rustls::client::TlsStream<Transport>>),
}

/// Evaluates `$call` with `$stream` bound to the outermost layer, pinned.
macro_rules! outermost {
    ($transport:expr, $stream:ident => $call:expr) => {
        match $transport {
            Transport::Tcp(stream) => {
                let $stream = Pin::new(stream);
                $call
            }
            #[cfg(feature = "__tls")]
            Transport::Tls(stream) => {
                let $stream = Pin::new(stream);
                $call
            }
        }
    };
}

impl Transport {
    /// Reads once. No bytes means the end.
    pub(crate) fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        scratch.resize(READ_SIZE, 0);
        let read = Pin::new(self).poll_read(cx, &mut scratch);
        let read = read.map_ok(|length| Bytes::copy_from_slice(&scratch[..length]));
        // A thread that is exiting has no use for the buffer.
        let _ = SCRATCH.try_with(|slot| slot.set(scratch));
        read
    }

    /// Sends all of `frame`, and calls `progress` after each write.
    pub(crate) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        frame: &mut Frame,
        mut progress: impl FnMut(),
    ) -> Poll<io::Result<()>> {
        while !frame.is_sent() {
            let sent = ready!(frame.with_unsent(|parts| match parts {
                [only] => Pin::new(&mut *self).poll_write(cx, only),
                _ => Pin::new(&mut *self).poll_write_vectored(cx, parts),
            }))?;
            if sent == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            frame.advance(sent);
            progress();
        }
        Pin::new(self).poll_flush(cx)
    }

    /// Whether TLS has already read the server's close, or data that nobody has asked for.
    pub(crate) fn has_unread_input(&mut self) -> bool {
        match self {
            Self::Tcp(_) => false,
            #[cfg(feature = "__tls")]
            Self::Tls(stream) => {
                let (inner, session) = stream.get_mut();
                !session.wants_read() || inner.has_unread_input()
            }
        }
    }

    /// Whether the server has neither closed nor spoken since its last response.
    ///
    /// This asks the kernel, because no driver need have run while the connection was idle.
    pub(crate) fn is_quiet(&self) -> bool {
        match self {
            Self::Tcp(stream) => {
                // A byte that this takes is not missed: such a connection is never used again.
                stream
                    .try_read(&mut [0])
                    .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            }
            #[cfg(feature = "__tls")]
            Self::Tls(stream) => stream.get_ref().0.is_quiet(),
        }
    }
}

impl AsyncRead for Transport {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        outermost!(self.get_mut(), stream => stream.poll_read(cx, buffer))
    }
}

impl AsyncWrite for Transport {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        outermost!(self.get_mut(), stream => stream.poll_write(cx, data))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        outermost!(self.get_mut(), stream => stream.poll_write_vectored(cx, parts))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        outermost!(self.get_mut(), stream => stream.poll_flush(cx))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        outermost!(self.get_mut(), stream => stream.poll_close(cx))
    }
}
