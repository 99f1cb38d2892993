//! The byte stream under a request: TCP or a Unix socket, with any number of layers of TLS.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_io::{AsyncRead, AsyncWrite};
use wakeline_io::net::TcpStream;

use crate::proto::Frame;
use crate::send_queue;

/// The most that one read takes.
const READ_SIZE: usize = 64 * 1024;

thread_local! {
    /// Reads land here and are copied out at their exact size. A connection therefore owns no
    /// buffer, and no read pays for zeroing one.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub(crate) enum Transport {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(wakeline_io::net::UnixStream),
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
            #[cfg(unix)]
            Transport::Unix(stream) => {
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
    #[inline]
    pub(crate) fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        scratch.resize(READ_SIZE, 0);
        let read = Pin::new(self).poll_read(cx, &mut scratch);
        let read = read.map_ok(|length| Bytes::copy_from_slice(&scratch[..length]));
        // A thread that is exiting has no use for the buffer.
        let _ = SCRATCH.try_with(|slot| slot.set(scratch));
        read
    }

    /// Sends all of `frame`, and calls `progress` with the size of each write.
    pub(crate) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        frame: &mut Frame,
        mut progress: impl FnMut(usize),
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
            progress(sent);
        }
        Pin::new(self).poll_flush(cx)
    }

    /// Whether TLS has already read the server's close, or data that nobody has asked for.
    pub(crate) fn has_unread_input(&mut self) -> bool {
        #[cfg(feature = "__tls")]
        if let Self::Tls(stream) = self {
            let (inner, session) = stream.get_mut();
            return !session.wants_read() || inner.has_unread_input();
        }
        false
    }

    /// Whether the read that returned `input` took all that had arrived. TLS may keep some back.
    pub(crate) fn was_emptied_by(&self, input: &Bytes) -> bool {
        matches!(self, Self::Tcp(_)) && input.len() < READ_SIZE
    }

    /// Whether the server has neither closed nor sent anything since its last response.
    ///
    /// This asks the kernel, because no reactor need have run while the connection was idle. It
    /// may consume a byte, but such a connection is never used again.
    pub(crate) fn is_idle(&self) -> bool {
        let read = match self {
            Self::Tcp(stream) => stream.try_read(&mut [0]),
            #[cfg(unix)]
            Self::Unix(stream) => stream.try_read(&mut [0]),
            #[cfg(feature = "__tls")]
            Self::Tls(stream) => return stream.get_ref().0.is_idle(),
        };
        read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    pub(crate) fn send_queue_length(&self) -> u64 {
        match self {
            Self::Tcp(stream) => send_queue::length(stream),
            #[cfg(unix)]
            Self::Unix(stream) => send_queue::length(stream),
            #[cfg(feature = "__tls")]
            Self::Tls(stream) => stream.get_ref().0.send_queue_length(),
        }
    }

    pub(crate) fn peer_addr(&self) -> Option<SocketAddr> {
        match self {
            Self::Tcp(stream) => stream.peer_addr().ok(),
            #[cfg(unix)]
            Self::Unix(_) => None,
            #[cfg(feature = "__tls")]
            Self::Tls(stream) => stream.get_ref().0.peer_addr(),
        }
    }

    /// Whether ALPN chose HTTP/2.
    #[cfg(feature = "http2")]
    pub(crate) fn negotiated_http2(&self) -> bool {
        #[cfg(feature = "__tls")]
        if let Self::Tls(stream) = self {
            return stream.get_ref().1.alpn_protocol() == Some(b"h2");
        }
        false
    }
}

/// RFC 9112 §9.8: a client sends close_notify before it closes. It does not wait for room.
#[cfg(feature = "__tls")]
impl Drop for Transport {
    fn drop(&mut self) {
        if let Self::Tls(stream) = self {
            let (inner, session) = stream.get_mut();
            session.send_close_notify();
            let mut inner = WithoutWaiting(inner);
            while session.wants_write() && matches!(session.write_tls(&mut inner), Ok(1..)) {}
        }
    }
}

#[cfg(feature = "__tls")]
struct WithoutWaiting<'a>(&'a mut Transport);

#[cfg(feature = "__tls")]
impl io::Write for WithoutWaiting<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        match self.0 {
            Transport::Tcp(stream) => stream.try_write(data),
            #[cfg(unix)]
            Transport::Unix(stream) => stream.try_write(data),
            // That layer sends it when it is dropped, which is next.
            Transport::Tls(stream) => stream.get_mut().1.writer().write(data),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
