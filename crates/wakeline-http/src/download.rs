//! The body of a response, as it arrives.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body as _, Frame};
use wakeline_core::budget;
use wakeline_timer::TimerFuture;

use crate::Body;
use crate::background::{BackgroundTask, OnWake};
use crate::error::{Error, Result};
use crate::exchange::{Exchange, Remainder};
use crate::proto::Decoder;
use crate::timeouts::poll_unlabelled;

/// How long a complete response waits for an upload that does not move.
const UPLOAD_STALL: Duration = Duration::from_millis(100);

/// Pulls a body from its exchange through the decoder.
pub(crate) struct Download {
    source: Source,
    decoder: Decoder,
    /// The size of the decoded body, if the head tells it.
    pub(crate) length: Option<u64>,
    pub(crate) remainder: Remainder,
}

enum Source {
    Open(Open),
    /// The body of a response that the caller made.
    Body(Body),
    Ended,
    /// Reported on every later call.
    Failed(Error),
}

struct Open {
    exchange: Exchange,
    /// Set while a complete response waits for the upload: a timer, and the progress at its start.
    stall: Option<(TimerFuture, u64)>,
}

impl Download {
    /// Takes what arrived with the head. If that is the whole body, the connection is free at
    /// once, whether or not the caller ever reads it.
    pub(crate) fn new(mut exchange: Exchange, mut decoder: Decoder, length: Option<u64>) -> Self {
        decoder.feed(exchange.take_buffered());
        let (source, remainder) = if exchange.is_complete() && !exchange.is_uploading() {
            (Source::Ended, exchange.finish())
        } else {
            let stall = None;
            (Source::Open(Open { exchange, stall }), Remainder::default())
        };
        Self {
            source,
            length: length.filter(|_| decoder.is_identity()),
            decoder,
            remainder,
        }
    }

    pub(crate) fn from_body(body: Body) -> Self {
        Self {
            length: body.length(),
            source: Source::Body(body),
            decoder: Decoder::default(),
            remainder: Remainder::default(),
        }
    }

    /// If the response is complete, sends the rest of the request and frees the connection.
    ///
    /// A server may accept a request before it has read all of it, and must still get all of it.
    /// The caller waits while the upload moves, so that a program does not exit in the middle of
    /// it. An upload that stalls goes on in the background.
    pub(crate) fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let is_sent = match &mut self.source {
            Source::Open(open) if open.exchange.is_complete() => ready!(open.poll_upload(cx))?,
            _ => return Poll::Ready(Ok(())),
        };
        if let Source::Open(mut open) = mem::replace(&mut self.source, Source::Ended) {
            if is_sent {
                self.remainder = open.exchange.finish();
            } else {
                self.remainder.trailers = open.exchange.take_trailers();
                finish_in_background(open.exchange);
            }
        }
        Poll::Ready(Ok(()))
    }

    pub(crate) fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        let next = ready!(self.poll_decoded(cx));
        if let Err(error) = &next {
            self.source = Source::Failed(error.clone());
            self.decoder = Decoder::default();
        }
        Poll::Ready(next)
    }

    fn poll_decoded(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        loop {
            ready!(self.poll_finish(cx))?;
            // Decompressing is work without I/O, of which a little input can ask for a great deal.
            if self.decoder.has_work() {
                ready!(budget::poll_proceed(cx));
                budget::spend();
            }
            match (self.decoder.step()?, &mut self.source) {
                (Some(data), _) if data.is_empty() => {}
                (Some(data), _) => return Poll::Ready(Ok(Some(data))),
                (None, Source::Open(open)) => {
                    self.decoder.feed(ready!(open.exchange.poll_data(cx))?);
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
}

impl Open {
    /// Resolves to `true` when the upload has ended, and to `false` when it has stalled.
    fn poll_upload(&mut self, cx: &mut Context<'_>) -> Poll<Result<bool>> {
        if self.exchange.poll_upload(cx)?.is_ready() {
            return Poll::Ready(Ok(true));
        }
        loop {
            let (timer, before) = self.stall.get_or_insert_with(|| {
                let timer = TimerFuture::real_time(UPLOAD_STALL);
                (timer, self.exchange.upload_progress())
            });
            ready!(poll_unlabelled(timer, cx));
            if *before == self.exchange.upload_progress() {
                return Poll::Ready(Ok(false));
            }
            self.stall = None;
        }
    }
}

fn finish_in_background(mut exchange: Exchange) {
    let upload = async move {
        // Nobody is left to tell of an error. The server sees a request that was cut short.
        if poll_fn(|cx| exchange.poll_upload(cx)).await.is_ok() {
            exchange.finish();
        }
    };
    // The caller's stream may call its waker under a lock.
    BackgroundTask::new(OnWake::Deferred, upload).run();
}
