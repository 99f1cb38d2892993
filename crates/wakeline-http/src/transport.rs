//! The byte stream under a request: TCP or a Unix socket, with any number of layers of TLS.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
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

pub(crate) struct Transport {
    stream: Stream,
    /// Input that was read ahead, and is the next to be returned.
    unread: Bytes,
    /// Whether reads ask the kernel without waiting for a reactor's word, until it has no more.
    asks_kernel: bool,
}

pub(crate) enum Stream {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(wakeline_io::net::UnixStream),
    #[cfg(feature = "__tls")]
    Tls(Box<futures_rustls::client::TlsStream<Transport>>),
}

/// Evaluates `$call` with `$stream` bound to the outermost layer, pinned.
macro_rules! outermost {
    ($transport:expr, $stream:ident => $call:expr) => {
        match &mut $transport.stream {
            Stream::Tcp(stream) => {
                let $stream = Pin::new(stream);
                $call
            }
            #[cfg(unix)]
            Stream::Unix(stream) => {
                let $stream = Pin::new(stream);
                $call
            }
            #[cfg(feature = "__tls")]
            Stream::Tls(stream) => {
                let $stream = Pin::new(stream);
                $call
            }
        }
    };
}

impl From<Stream> for Transport {
    fn from(stream: Stream) -> Self {
        Self {
            stream,
            unread: Bytes::new(),
            asks_kernel: false,
        }
    }
}

impl Transport {
    /// Gives back the end of the latest read, which belongs to the next protocol.
    pub(crate) fn put_back(&mut self, input: Bytes) {
        self.unread = [input, std::mem::take(&mut self.unread)].concat().into();
    }

    /// Makes the next reads see all that has arrived, even if no reactor has run since.
    #[cfg(feature = "http2")]
    pub(crate) fn refresh(&mut self) {
        match &mut self.stream {
            #[cfg(feature = "__tls")]
            Stream::Tls(stream) => stream.get_mut().0.refresh(),
            _ => self.asks_kernel = true,
        }
    }

    /// Reads from the socket, under any TLS.
    fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.stream {
            Stream::Tcp(stream) => stream.try_read(buffer),
            #[cfg(unix)]
            Stream::Unix(stream) => stream.try_read(buffer),
            #[cfg(feature = "__tls")]
            Stream::Tls(stream) => stream.get_ref().0.try_read(buffer),
        }
    }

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
        if let Stream::Tls(stream) = &mut self.stream {
            let (inner, session) = stream.get_mut();
            return !session.wants_read() || inner.has_unread_input();
        }
        !self.unread.is_empty()
    }

    /// Whether the server has neither closed nor sent anything since its last response.
    ///
    /// This asks the kernel, because no reactor need have run while the connection was idle. It
    /// may consume a byte, but such a connection is never used again.
    pub(crate) fn is_idle(&self) -> bool {
        would_block(&self.try_read(&mut [0]))
    }

    pub(crate) fn send_queue_length(&self) -> u64 {
        match &self.stream {
            Stream::Tcp(stream) => send_queue::length(stream),
            #[cfg(unix)]
            Stream::Unix(stream) => send_queue::length(stream),
            #[cfg(feature = "__tls")]
            Stream::Tls(stream) => stream.get_ref().0.send_queue_length(),
        }
    }

    pub(crate) fn peer_addr(&self) -> Option<SocketAddr> {
        match &self.stream {
            Stream::Tcp(stream) => stream.peer_addr().ok(),
            #[cfg(unix)]
            Stream::Unix(_) => None,
            #[cfg(feature = "__tls")]
            Stream::Tls(stream) => stream.get_ref().0.peer_addr(),
        }
    }

    /// Whether ALPN chose HTTP/2.
    #[cfg(feature = "http2")]
    pub(crate) fn negotiated_http2(&self) -> bool {
        #[cfg(feature = "__tls")]
        if let Stream::Tls(stream) = &self.stream {
            return stream.get_ref().1.alpn_protocol() == Some(b"h2");
        }
        false
    }
}

/// RFC 9112 §9.8: a client sends close_notify before it closes. It does not wait for room.
#[cfg(feature = "__tls")]
impl Drop for Transport {
    fn drop(&mut self) {
        if let Stream::Tls(stream) = &mut self.stream {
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
        match &mut self.0.stream {
            Stream::Tcp(stream) => stream.try_write(data),
            #[cfg(unix)]
            Stream::Unix(stream) => stream.try_write(data),
            // That layer sends it when it is dropped, which is next.
            Stream::Tls(stream) => stream.get_mut().1.writer().write(data),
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
        let this = self.get_mut();
        if !this.unread.is_empty() {
            let count = this.unread.len().min(buffer.len());
            this.unread.copy_to_slice(&mut buffer[..count]);
            return Poll::Ready(Ok(count));
        }
        if this.asks_kernel {
            let read = this.try_read(buffer);
            if !would_block(&read) {
                return Poll::Ready(read);
            }
            this.asks_kernel = false;
        }
        outermost!(this, stream => stream.poll_read(cx, buffer))
    }
}

fn would_block(read: &io::Result<usize>) -> bool {
    matches!(read, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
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
