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
    has_started: bool,
    /// h2 has all that it will be given.
    is_queued: bool,
}

impl Upload {
    /// A caller's stream is not polled before the server allows data, so that a request that is
    /// refused until then can be retried.
    pub(super) fn new(stream: SendStream<Bytes>, mut payload: Payload) -> Self {
        let data = payload.take_bytes();
        Self {
            stream,
            must_wait: data.is_none(),
            payload: data.is_none().then_some(payload),
            data: data.unwrap_or_default(),
            has_started: false,
            is_queued: false,
        }
    }

    pub(super) fn take_unused_body(&mut self) -> Option<Body> {
        self.payload.take()?.into_unused()
    }

    pub(super) fn is_open_ended(&self) -> bool {
        !self.is_queued && self.payload.as_ref().is_some_and(Payload::is_open_ended)
    }

    /// Tells the server that no more will come. Once h2 has the end, a drop would not.
    pub(super) fn cancel(&mut self) {
        self.stream.send_reset(h2::Reason::CANCEL);
    }

    /// Ends when h2 has the whole body, or the stream has ended. Its receiving half reports why.
    pub(super) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        timer: &mut RequestTimer,
    ) -> Poll<Result<()>> {
        if !self.is_queued && self.stream.poll_reset(cx).is_pending() {
            ready!(self.poll_queue(cx, timer))?;
        }
        self.is_queued = true;
        Poll::Ready(Ok(()))
    }

    fn poll_queue(&mut self, cx: &mut Context<'_>, timer: &mut RequestTimer) -> Poll<Result<()>> {
        loop {
            timer.check_total(Phase::Upload)?;
            // The end of a body needs no window.
            if self.must_wait && (!self.has_started || !self.data.is_empty()) {
                if !ready!(self.poll_window(cx)) {
                    return Poll::Ready(Ok(()));
                }
                self.must_wait = false;
                timer.progress();
            }
            if let Some(payload) = &mut self.payload
                && self.data.is_empty()
            {
                match ready!(payload.poll_next(cx))? {
                    Piece::Data(data) => self.data = data,
                    Piece::End(None) => self.payload = None,
                    Piece::End(Some(trailers)) => {
                        let trailers = super::request::trailers(trailers);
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
            self.has_started = true;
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
