//! Sending a request's body under flow control.

use std::task::{Context, Poll, ready};

use bytes::Bytes;
use h2::SendStream;

use crate::Body;
use crate::error::Result;
use crate::payload::{Payload, Piece};
use crate::timeouts::{Phase, RequestTimer};

/// The most that is handed to h2 beyond the server's window.
const PIECE: usize = 32 << 10;

/// Hands h2 a piece whenever the previous one has been given window.
///
/// Only one byte of window is ever reserved. What an unpolled request had reserved would be lost
/// to the others, whereas h2 sends the pieces that it holds by itself.
pub(super) struct Upload {
    stream: SendStream<Bytes>,
    /// `None` once `data` holds all that is left.
    payload: Option<Payload>,
    data: Bytes,
    /// Whether to wait for window before the next piece.
    must_wait: bool,
    pub(super) sent: u64,
}

impl Upload {
    /// A caller's stream is not polled before the server allows data, so that a request that is
    /// refused while it is queued can be retried. Nor is data given to a stream that `is_queued`.
    pub(super) fn new(stream: SendStream<Bytes>, mut payload: Payload, is_queued: bool) -> Self {
        let data = payload.take_bytes();
        Self {
            stream,
            must_wait: data.is_none() || is_queued,
            payload: data.is_none().then_some(payload),
            data: data.unwrap_or_default(),
            sent: 0,
        }
    }

    pub(super) fn into_unused_body(self) -> Option<Body> {
        self.payload?.into_unused()
    }

    /// Also ends if the stream does. Its receiving half reports why.
    pub(super) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        timer: &mut RequestTimer,
    ) -> Poll<Result<()>> {
        if self.stream.poll_reset(cx).is_ready() {
            return Poll::Ready(Ok(()));
        }
        loop {
            timer.check_total(Phase::Upload)?;
            // The end of a body needs no window.
            if self.must_wait && (self.sent == 0 || !self.data.is_empty()) {
                if !ready!(self.poll_window(cx)) {
                    return Poll::Ready(Ok(()));
                }
                self.must_wait = false;
                timer.progress();
            }
            if let (Some(payload), true) = (&mut self.payload, self.data.is_empty()) {
                match ready!(payload.poll_next(cx))? {
                    Piece::Data(data) => self.data = data,
                    Piece::End(None) => self.payload = None,
                    Piece::End(Some(trailers)) => {
                        if self.stream.send_trailers(trailers).is_err() {
                            self.stream.send_reset(h2::Reason::INTERNAL_ERROR);
                        }
                        return Poll::Ready(Ok(()));
                    }
                }
                continue;
            }
            let piece = self.data.split_to(self.data.len().min(PIECE));
            let is_last = self.data.is_empty() && self.payload.is_none();
            self.sent += piece.len() as u64;
            self.must_wait = true;
            if self.stream.send_data(piece, is_last).is_err() || is_last {
                return Poll::Ready(Ok(()));
            }
        }
    }

    /// Resolves to `false` if the stream has ended.
    fn poll_window(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        self.stream.reserve_capacity(1);
        let is_open = self.stream.capacity() > 0
            || matches!(ready!(self.stream.poll_capacity(cx)), Some(Ok(_)));
        self.stream.reserve_capacity(0);
        Poll::Ready(is_open)
    }
}
