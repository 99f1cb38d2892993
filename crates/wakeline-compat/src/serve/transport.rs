//! A connection's bytes: plain or encrypted, and looked at once to choose the protocol.

use std::future::poll_fn;
use std::io::{self, Read};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

/// What every HTTP/2 client sends first (RFC 9113, section 3.4).
const PREFACE: &[u8; 24] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub(super) enum Protocol {
    Http1,
    Http2,
}

/// One type for both kinds, so that hyper's server is compiled once.
pub(super) enum Stream<I> {
    Plain(I),
    #[cfg(feature = "tls")]
    Tls(Box<futures_rustls::server::TlsStream<I>>),
}

pub(super) struct Transport<I> {
    stream: Stream<I>,
    sniffed: [u8; PREFACE.len()],
    /// The part of `sniffed` that hyper has yet to read.
    unread: Range<usize>,
}

macro_rules! on_stream {
    ($transport:expr, $method:ident($($argument:expr),*)) => {
        match &mut $transport.stream {
            Stream::Plain(stream) => Pin::new(stream).$method($($argument),*),
            #[cfg(feature = "tls")]
            Stream::Tls(stream) => Pin::new(stream).$method($($argument),*),
        }
    };
}

impl<I: AsyncRead + AsyncWrite + Unpin> Transport<I> {
    pub(super) fn new(stream: Stream<I>) -> Self {
        Self {
            stream,
            sniffed: [0; PREFACE.len()],
            unread: 0..0,
        }
    }

    /// Reads until the bytes are the HTTP/2 preface or cannot become it.
    pub(super) async fn sniff(&mut self) -> io::Result<Protocol> {
        while self.unread.end < PREFACE.len() {
            let room = &mut self.sniffed[self.unread.end..];
            let count = poll_fn(|cx| on_stream!(self, poll_read(cx, room))).await?;
            self.unread.end += count;
            if count == 0 || !PREFACE.starts_with(&self.sniffed[..self.unread.end]) {
                return Ok(Protocol::Http1);
            }
        }
        Ok(Protocol::Http2)
    }
}

impl<I: AsyncRead + AsyncWrite + Unpin> AsyncRead for Transport<I> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.unread.is_empty() {
            return on_stream!(self, poll_read(cx, buf));
        }
        let count = (&self.sniffed[self.unread.clone()]).read(buf)?;
        self.unread.start += count;
        Poll::Ready(Ok(count))
    }
}

impl<I: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Transport<I> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        on_stream!(self, poll_write(cx, buf))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        on_stream!(self, poll_write_vectored(cx, bufs))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        on_stream!(self, poll_flush(cx))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        on_stream!(self, poll_close(cx))
    }
}
