//! A connected pair of streams in memory.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures_io::{AsyncRead, AsyncWrite};
use wakeline_core::budget;
use wakeline_core::util::{lock, refresh, wake_all};
use wakeline_core::wait::{self, Wait};
use wakeline_util::Shrink;

use crate::raw::ReadBuf;

/// Two connected streams, like a socket pair with no socket. Each direction holds up to `capacity`
/// bytes, and a writer waits while it is full.
///
/// # Panics
///
/// If `capacity` is zero.
#[track_caller]
pub fn duplex(capacity: usize) -> (DuplexStream, DuplexStream) {
    let forth = Pipe::new(capacity);
    let back = Pipe::new(capacity);
    let a = DuplexStream {
        incoming: back.clone(),
        outgoing: forth.clone(),
    };
    (
        a,
        DuplexStream {
            incoming: forth,
            outgoing: back,
        },
    )
}

/// One end of a [`duplex()`].
///
/// Once it is closed or dropped, the other end reads what is left and then the end of the stream.
/// Once it is dropped, the other end's writes fail with [`BrokenPipe`](io::ErrorKind::BrokenPipe).
pub struct DuplexStream {
    incoming: Arc<Mutex<Pipe>>,
    outgoing: Arc<Mutex<Pipe>>,
}

/// One direction.
struct Pipe {
    bytes: VecDeque<u8>,
    capacity: usize,
    closed: bool,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl Pipe {
    #[track_caller]
    fn new(capacity: usize) -> Arc<Mutex<Self>> {
        assert!(
            capacity > 0,
            "an in-memory stream needs room for at least one byte"
        );
        Arc::new(Mutex::new(Self {
            bytes: VecDeque::new(),
            capacity,
            closed: false,
            reader: None,
            writer: None,
        }))
    }

    fn close(pipe: &Mutex<Self>) {
        let mut pipe = lock(pipe);
        pipe.closed = true;
        let waiters = [pipe.reader.take(), pipe.writer.take()];
        drop(pipe);
        wake_all(waiters.into_iter().flatten());
    }
}

impl DuplexStream {
    /// A stream that is its own other end. It panics as [`duplex`] does.
    #[track_caller]
    pub fn loopback(capacity: usize) -> Self {
        let pipe = Pipe::new(capacity);
        Self {
            incoming: pipe.clone(),
            outgoing: pipe,
        }
    }

    /// Polls a read into memory that need not be initialised, and returns how many bytes came.
    pub fn poll_read_buf(&mut self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<usize> {
        let max = buf.remaining();
        budget::poll_with(cx, |cx| {
            let mut pipe = lock(&self.incoming);
            if pipe.bytes.is_empty() && !pipe.closed && max > 0 {
                let _stale = refresh(&mut pipe.reader, cx.waker());
                drop(pipe);
                wait::note(Wait::CHANNEL_RECEIVE);
                return Poll::Pending;
            }
            let len = max.min(pipe.bytes.len());
            let (front, back) = pipe.bytes.as_slices();
            buf.put_slice(&front[..len.min(front.len())]);
            buf.put_slice(&back[..len.saturating_sub(front.len())]);
            pipe.bytes.drain(..len);
            pipe.bytes.shrink_if_sparse();
            let writer = pipe.writer.take_if(|_| len > 0);
            drop(pipe);
            wake_all(writer);
            Poll::Ready(len)
        })
    }
}

impl AsyncRead for DuplexStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_read_buf(cx, &mut ReadBuf::new(buf)).map(Ok)
    }
}

impl AsyncWrite for DuplexStream {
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
        budget::poll_with(cx, |cx| {
            let mut pipe = lock(&self.outgoing);
            if pipe.closed {
                return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
            }
            let before = pipe.bytes.len();
            if before == pipe.capacity && bufs.iter().any(|slice| !slice.is_empty()) {
                let _stale = refresh(&mut pipe.writer, cx.waker());
                drop(pipe);
                wait::note(Wait::CHANNEL_SEND);
                return Poll::Pending;
            }
            for slice in bufs {
                let len = slice.len().min(pipe.capacity - pipe.bytes.len());
                pipe.bytes.extend(&slice[..len]);
            }
            let written = pipe.bytes.len() - before;
            let reader = pipe.reader.take_if(|_| written > 0);
            drop(pipe);
            wake_all(reader);
            Poll::Ready(Ok(written))
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pipe::close(&self.outgoing);
        Poll::Ready(Ok(()))
    }
}

impl Drop for DuplexStream {
    fn drop(&mut self) {
        // In this order, so that a peer which has seen the end of the stream cannot write either.
        Pipe::close(&self.incoming);
        Pipe::close(&self.outgoing);
    }
}

wakeline_util::opaque_debug!(DuplexStream);
