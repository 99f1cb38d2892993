//! [`BufStream`].

use std::pin::Pin;

use pin_project_lite::pin_project;

use super::{BufReader, BufWriter};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, forward};

pin_project! {
    /// Buffers both directions of one stream, as a [`BufReader`] and a [`BufWriter`] do.
    ///
    /// Reading does not flush, so flush a request before waiting for its reply.
    #[derive(Debug)]
    pub struct BufStream<RW> {
        #[pin]
        both: BufReader<BufWriter<RW>>,
    }
}

impl<RW: AsyncRead + AsyncWrite> BufStream<RW> {
    /// Wraps `stream` with two buffers of 8 KiB.
    pub fn new(stream: RW) -> BufStream<RW> {
        BufReader::new(BufWriter::new(stream)).into()
    }

    /// Wraps `stream` with buffers of these sizes.
    ///
    /// # Panics
    ///
    /// If `reader_capacity` is zero.
    #[track_caller]
    pub fn with_capacity(
        reader_capacity: usize,
        writer_capacity: usize,
        stream: RW,
    ) -> BufStream<RW> {
        let writer = BufWriter::with_capacity(writer_capacity, stream);
        BufReader::with_capacity(reader_capacity, writer).into()
    }

    /// The stream inside.
    pub fn get_ref(&self) -> &RW {
        &self.both.inner.inner
    }

    /// The stream inside. Using it directly bypasses the buffers.
    pub fn get_mut(&mut self) -> &mut RW {
        &mut self.both.inner.inner
    }

    /// [`get_mut`](Self::get_mut), for a stream that is pinned.
    pub fn get_pin_mut(self: Pin<&mut Self>) -> Pin<&mut RW> {
        self.project().both.get_pin_mut().get_pin_mut()
    }

    /// Unwraps the stream, and drops the bytes in both buffers.
    pub fn into_inner(self) -> RW {
        self.both.inner.inner
    }
}

impl<RW> From<BufReader<BufWriter<RW>>> for BufStream<RW> {
    fn from(both: BufReader<BufWriter<RW>>) -> Self {
        Self { both }
    }
}

impl<RW> From<BufWriter<BufReader<RW>>> for BufStream<RW> {
    fn from(writer: BufWriter<BufReader<RW>>) -> Self {
        let reader = writer.inner;
        let inner = BufWriter {
            inner: reader.inner,
            state: writer.state,
        };
        BufReader {
            inner,
            state: reader.state,
        }
        .into()
    }
}

impl<RW: AsyncRead + AsyncWrite> AsyncRead for BufStream<RW> {
    forward!(AsyncRead, |this| this.project().both);
}

impl<RW: AsyncRead + AsyncWrite> AsyncBufRead for BufStream<RW> {
    forward!(AsyncBufRead, |this| this.project().both);
}

impl<RW: AsyncRead + AsyncWrite> AsyncWrite for BufStream<RW> {
    forward!(
        AsyncWrite,
        |this| this.project().both,
        this.both.is_write_vectored()
    );
}

impl<RW: AsyncRead + AsyncWrite + AsyncSeek> AsyncSeek for BufStream<RW> {
    forward!(AsyncSeek, |this| this.project().both);
}
