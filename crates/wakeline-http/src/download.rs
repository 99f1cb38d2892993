//! The body of a response, as it arrives.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::StatusCode;
use http_body::{Body as _, Frame};
use wakeline_core::budget;

use crate::Body;
use crate::drain::{self, StallTimer};
use crate::error::{Error, Result};
use crate::exchange::{Exchange, Remainder};
use crate::proto::Decoder;
use crate::timeouts::{Deadline, Phase, Timeouts};

/// Decompression yields after this many steps, even where there is no budget.
const STEPS_PER_YIELD: u64 = 16;

/// The steps that a small body takes. Once it has arrived it can be read after the deadline, as one
/// that is not compressed can.
const FREE_STEPS: u64 = 4;

/// Pulls a body from its exchange through the decoder.
pub(crate) struct Download {
    source: Source,
    decoder: Decoder,
    steps: u64,
    deadline: Option<Deadline>,
    /// Whether the status is a 2xx. If not, the upload ends when the response does.
    is_accepted: bool,
    /// The size of the decoded body, if the head tells it.
    pub(crate) length: Option<u64>,
    /// How much of the decoded body has been returned.
    pub(crate) taken: u64,
    pub(crate) remainder: Remainder,
}

enum Source {
    Open(Exchange, StallTimer),
    /// The body of a response that the caller made.
    Body(Body),
    Ended,
    /// Reported on every later call.
    Failed(Error),
}

impl Download {
    /// Takes what arrived with the head.
    pub(crate) fn new(
        mut exchange: Exchange,
        status: StatusCode,
        mut decoder: Decoder,
        length: Option<u64>,
        timeouts: &Timeouts,
    ) -> Self {
        decoder.feed(exchange.take_buffered());
        Self {
            source: Source::Open(exchange, StallTimer::default()),
            length: length.filter(|_| decoder.is_identity()),
            decoder,
            steps: 0,
            deadline: timeouts.total,
            is_accepted: status.is_success(),
            taken: 0,
            remainder: Remainder::default(),
        }
    }

    pub(crate) fn from_body(body: Body) -> Self {
        Self {
            length: body.length(),
            source: Source::Body(body),
            decoder: Decoder::default(),
            steps: 0,
            deadline: None,
            is_accepted: false,
            taken: 0,
            remainder: Remainder::default(),
        }
    }

    /// If the response is complete, frees the connection, whether or not the caller reads the body.
    ///
    /// The caller first waits for the rest of an accepted upload while that moves, so that a program
    /// does not exit in the middle of it. An upload that stalls goes on in the background.
    pub(crate) fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let Source::Open(exchange, stall) = &mut self.source else {
            return Poll::Ready(Ok(()));
        };
        if !exchange.is_complete() {
            return Poll::Ready(Ok(()));
        }
        if self.is_accepted && exchange.is_uploading() {
            match exchange.poll_upload(cx) {
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(error)) => return Poll::Ready(Err(self.fail(error))),
                Poll::Pending => {
                    ready!(stall.poll_stalled(cx, exchange));
                    self.remainder.trailers = exchange.take_trailers();
                    drain::in_background(self.take_exchange());
                    return Poll::Ready(Ok(()));
                }
            }
        }
        self.remainder = self.take_exchange().finish();
        Poll::Ready(Ok(()))
    }

    pub(crate) fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        let next = ready!(self.poll_decoded(cx)).map_err(|error| self.fail(error))?;
        self.taken += next.as_ref().map_or(0, |data| data.len() as u64);
        Poll::Ready(Ok(next))
    }

    fn poll_decoded(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        loop {
            ready!(self.poll_finish(cx))?;
            if self.decoder.has_work() {
                ready!(self.poll_may_decode(cx))?;
            }
            match (self.decoder.step()?, &mut self.source) {
                (Some(data), _) if data.is_empty() => {}
                (Some(data), _) => return Poll::Ready(Ok(Some(data))),
                (None, Source::Open(exchange, _)) => {
                    self.decoder.feed(ready!(exchange.poll_data(cx))?);
                }
                (None, Source::Body(body)) => {
                    match ready!(Pin::new(body).poll_frame(cx)?).map(Frame::into_data) {
                        Some(Ok(data)) => self.decoder.feed(data),
                        Some(Err(end)) => {
                            self.remainder.trailers = end.into_trailers().ok().map(Box::new);
                        }
                        None => self.source = Source::Ended,
                    }
                }
                (None, Source::Ended) => {
                    return Poll::Ready(Ok(self.decoder.end().map(|()| None)?));
                }
                (None, Source::Failed(error)) => return Poll::Ready(Err(error.clone())),
            }
        }
    }

    /// Decompressing is work without I/O, of which a little input can ask for a great deal.
    fn poll_may_decode(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        ready!(budget::poll_proceed(cx));
        budget::spend();
        self.steps += 1;
        if let Some(deadline) = self.deadline.filter(|_| self.steps > FREE_STEPS) {
            deadline.check(Phase::Decode)?;
        }
        if self.steps.is_multiple_of(STEPS_PER_YIELD) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Ok(()))
    }

    fn take_exchange(&mut self) -> Exchange {
        match mem::replace(&mut self.source, Source::Ended) {
            Source::Open(exchange, _) => exchange,
            _ => unreachable!("the source is open"),
        }
    }

    fn fail(&mut self, error: Error) -> Error {
        self.source = Source::Failed(error.clone());
        self.decoder = Decoder::default();
        error
    }

    /// For a response that its caller has dropped. An accepted upload goes on, unless it is a
    /// stream of unknown length, which the caller has no other way to stop.
    pub(crate) fn discard(&mut self) {
        if let Source::Open(exchange, _) = &self.source
            && self.is_accepted
            && !exchange.is_open_ended()
            && exchange.would_lose_data()
            && !std::thread::panicking()
        {
            drain::in_background(self.take_exchange());
        }
    }

    /// For a redirect, whose connection is reused if its body has arrived.
    pub(crate) fn skip(&mut self) {
        if matches!(&self.source, Source::Open(exchange, _) if exchange.is_complete()) {
            self.take_exchange().finish();
        }
    }
}
