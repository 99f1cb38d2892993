//! The transport of an HTTP/2 connection, which is lent to hyper and closed after it has finished.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use wakeline_io::io::{AsyncWriteExt, copy, sink};
use wakeline_sync::oneshot;

use super::in_flight::InFlight;

/// Records whether its writes are blocked, and so whether h2 holds unsent bytes. When it is dropped,
/// it gives the transport back.
pub(super) struct Lent<I> {
    loan: Option<(I, oneshot::Sender<I>)>,
    in_flight: Arc<InFlight>,
}

impl<I: Unpin> Lent<I> {
    pub(super) fn new(io: I, in_flight: Arc<InFlight>) -> (Self, oneshot::Receiver<I>) {
        let (owner, returned) = oneshot::channel();
        let loan = Some((io, owner));
        (Self { loan, in_flight }, returned)
    }

    fn io(&mut self) -> Pin<&mut I> {
        Pin::new(&mut self.loan.as_mut().expect("it is not being dropped").0)
    }

    fn output<T>(&mut self, write: impl FnOnce(Pin<&mut I>) -> Poll<T>) -> Poll<T> {
        let outcome = write(self.io());
        self.in_flight.set_write_blocked(outcome.is_pending());
        outcome
    }
}

impl<I> Drop for Lent<I> {
    fn drop(&mut self) {
        if let Some((io, owner)) = self.loan.take() {
            drop(owner.send(io));
        }
    }
}

/// Ends the output, and discards the input until the client closes (RFC 9112 §9.6).
///
/// A client sends window updates while it reads. A closed socket would answer one with a reset, and
/// the kernel would drop the rest of the response.
pub(super) async fn linger(returned: oneshot::Receiver<impl AsyncRead + AsyncWrite + Unpin>) {
    if let Ok(mut io) = returned.await {
        let _ = io.close().await;
        let _ = copy(io, &mut sink()).await;
    }
}

impl<I: AsyncRead + Unpin> AsyncRead for Lent<I> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.io().poll_read(cx, buf)
    }
}

impl<I: AsyncWrite + Unpin> AsyncWrite for Lent<I> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.output(|io| io.poll_write(cx, buf))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.output(|io| io.poll_write_vectored(cx, bufs))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.output(|io| io.poll_flush(cx))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.output(|io| io.poll_close(cx))
    }
}
