//! One request and its response, on one stream.

use std::mem;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use h2::RecvStream;
use h2::client::ResponseFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Version};
use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use super::upload::Upload;
use super::{Slot, error, request};
use crate::Body;
use crate::client::Settings;
use crate::error::{Error, Result};
use crate::outgoing::Outgoing;
use crate::pool::Lease;
use crate::proto::{BodyInfo, Head, Length, ParseError};
use crate::retry::{Failure, Refusal};
use crate::timeouts::{Phase, RequestTimer, Timeouts};

/// The most of a body that is taken with its head.
const MAX_BUFFERED: usize = 16 << 10;

/// The least that HTTP/1.1 would write for a head with no fields.
const EMPTY_HEAD: usize = "HTTP/1.1 200\r\n\r\n".len();

/// [`Exchange`](crate::exchange::Exchange) documents the methods.
///
/// Whatever it queues in h2, it flushes before it waits or is dropped.
pub(crate) struct Http2Exchange {
    slot: Slot,
    lease: Lease,
    timer: RequestTimer,
    receiving: Receiving,
    upload: Option<Box<Upload>>,
    /// The caller's stream, if the connection would not take the request.
    unused_body: Option<Body>,
    /// Why there is no response.
    cause: Cause,
    max_head_size: usize,
    /// The size of the interim responses so far.
    interim_size: usize,
    /// How much of the body is still to come, if the head tells.
    left: Option<u64>,
    /// Whether the status or the method rules a body out.
    is_bodiless: bool,
    /// The connection's count of reads at the request's latest progress.
    reads: usize,
    /// Whether it has waited since then.
    has_waited: bool,
    /// The shortest that the kernel's send queue has been since then.
    shortest_send_queue: Option<u64>,
    /// Whether it has yielded, so that other requests' frames can leave in the same write.
    has_yielded: bool,
    /// Window that has been given back since the last flush.
    released: usize,
}

enum Receiving {
    Head(ResponseFuture),
    Body(RecvStream),
    /// With the trailers.
    Complete(Option<Box<HeaderMap>>),
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Other,
    /// The connection ended, or took no more streams.
    Closed,
    Refused,
    RequiresHttp1,
}

impl Cause {
    fn of(error: &h2::Error) -> Self {
        if error::requires_http1(error) {
            Self::RequiresHttp1
        } else if error::is_refusal(error) {
            Self::Refused
        } else if error.is_io() {
            Self::Closed
        } else {
            Self::Other
        }
    }
}

impl Http2Exchange {
    pub(crate) fn new(
        lease: Lease,
        slot: Slot,
        outgoing: &mut Outgoing,
        settings: &Settings,
        timeouts: Timeouts,
    ) -> Result<Box<Self>> {
        let timer = RequestTimer::new(timeouts);
        timer.check_total(Phase::Head)?;
        let payload = outgoing.payload()?;
        let head = request::head(outgoing, settings, payload.length)?;
        let has_body =
            outgoing.body_spent || !matches!(payload.length, Length::NoBody | Length::Known(0));
        if !outgoing.can_retry() && lease.state.users.load(Relaxed) == 1 {
            lease.refresh();
        }
        let mut this = Box::new(Self {
            slot,
            timer,
            receiving: Receiving::Complete(None),
            upload: None,
            unused_body: None,
            cause: Cause::Other,
            max_head_size: settings.max_head_size,
            interim_size: 0,
            left: None,
            is_bodiless: false,
            reads: lease.state.reads.load(Relaxed),
            has_waited: false,
            shortest_send_queue: None,
            has_yielded: false,
            released: 0,
            lease,
        });
        let mut sender = this.lease.sender();
        let opened = this.slot.open(|| {
            let (response, stream) = sender.send_request(head, !has_body)?;
            Ok((response.stream_id().as_u32(), (response, stream)))
        });
        match opened {
            Some(Ok((response, stream))) => {
                this.receiving = Receiving::Head(response);
                this.upload = has_body.then(|| Box::new(Upload::new(stream, payload)));
            }
            // The connection has failed, is going away, or has run out of stream identifiers.
            failed => {
                let cx = &mut Context::from_waker(Waker::noop());
                let cause = match (failed, sender.poll_ready(cx)) {
                    (Some(Err(cause)), _) | (_, Poll::Ready(Err(cause))) => Some(cause),
                    _ => None,
                };
                this.unused_body = payload.into_unused();
                this.fail_to_open(cause);
            }
        }
        Ok(this)
    }

    fn fail_to_open(&mut self, cause: Option<h2::Error>) {
        let state = &self.lease.state;
        state.retire();
        self.cause = match cause.as_ref().map(Cause::of) {
            None | Some(Cause::Other) => Cause::Closed,
            Some(known) => known,
        };
        self.receiving = Receiving::Failed(match cause {
            Some(cause) => error::convert(cause, state, "send the request"),
            None => error::closed(state, "send the request"),
        });
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        self.lease.peer
    }

    pub(crate) fn poll_head(
        &mut self,
        cx: &mut Context<'_>,
        method: &Method,
    ) -> Poll<Result<(Head, BodyInfo)>> {
        self.timer.check_total(Phase::Head)?;
        self.send(cx)?;
        let Poll::Ready(response) = self.poll_response(cx)? else {
            return self.poll_timeout(cx, Phase::Head).map(Err);
        };
        let (parts, stream) = response.into_parts();
        self.receiving = Receiving::Body(stream);
        self.progress();
        self.check_size(self.interim_size + size_of_fields(&parts.headers))?;
        if self.upload.is_some() {
            self.lease.flush();
        }
        if is_event_stream(&parts.headers) {
            self.slot.mark_endless();
        }
        let head = Head {
            version: Version::HTTP_2,
            status: parts.status,
            headers: parts.headers,
        };
        let body = BodyInfo::for_http2(method == Method::HEAD, &head)?;
        self.left = body.length;
        self.is_bodiless = !body.exists;
        Poll::Ready(Ok((head, body)))
    }

    /// Interim responses are progress, and count toward the limit on the head.
    fn poll_response(&mut self, cx: &mut Context<'_>) -> Poll<Result<http::Response<RecvStream>>> {
        loop {
            let response = match &mut self.receiving {
                Receiving::Head(response) => response,
                Receiving::Failed(error) => return Poll::Ready(Err(error.clone())),
                _ => unreachable!("the head is received once"),
            };
            let Some(Ok(interim)) = ready!(response.poll_informational(cx)) else {
                return Pin::new(response).poll(cx).map_err(|cause| {
                    self.cause = Cause::of(&cause);
                    error::convert(cause, &self.lease.state, "wait for the response")
                });
            };
            self.interim_size += EMPTY_HEAD + size_of_fields(interim.headers());
            self.check_size(self.interim_size)?;
            self.progress();
        }
    }

    pub(crate) fn into_failure(mut self, error: &Error) -> Failure {
        let state = &self.lease.state;
        let has_responded = state.has_responded.load(Relaxed);
        let is_written = |id| id <= state.last_written.load(SeqCst);
        let is_refused = match self.cause {
            Cause::Refused | Cause::RequiresHttp1 => true,
            // A connection that has never worked, and says why, would fail the same way again.
            Cause::Closed if !has_responded && !error.is_network() => false,
            Cause::Closed => !self.slot.id().is_some_and(is_written),
            Cause::Other => false,
        };
        if is_refused {
            let unsent = self.upload.as_mut().and_then(|it| it.take_unused_body());
            Failure::Refused(Refusal {
                unused_body: unsent.or(self.unused_body.take()),
                served_others: has_responded && state.is_retired(),
                requires_http1: self.cause == Cause::RequiresHttp1,
            })
        } else if error.is_network() && has_responded && self.interim_size == 0 {
            Failure::Stale(None)
        } else {
            Failure::Final
        }
    }

    pub(crate) fn take_buffered(&mut self) -> Bytes {
        let cx = &mut Context::from_waker(Waker::noop());
        let mut first = Bytes::new();
        let mut rest = Vec::new();
        while first.len() + rest.len() < MAX_BUFFERED && !self.is_complete() {
            match self.poll_frame(cx) {
                Poll::Ready(Ok(data)) if first.is_empty() => first = data,
                Poll::Ready(Ok(data)) => rest.extend_from_slice(&data),
                Poll::Ready(Err(error)) => {
                    self.receiving = Receiving::Failed(error);
                    break;
                }
                Poll::Pending => break,
            }
        }
        if rest.is_empty() {
            return first;
        }
        [&first[..], &rest].concat().into()
    }

    pub(crate) fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes>> {
        self.timer.check_total(Phase::Body)?;
        if self.upload.is_some() {
            self.send(cx)?;
            self.lease.flush();
        }
        match budget::poll_with(cx, |cx| self.poll_frame(cx)) {
            Poll::Pending => self.poll_timeout(cx, Phase::Body).map(Err),
            data => data,
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        matches!(self.receiving, Receiving::Complete(_))
    }

    pub(crate) fn is_uploading(&self) -> bool {
        self.upload.is_some() && !self.slot.is_sent()
    }

    pub(crate) fn is_open_ended(&self) -> bool {
        self.upload.as_deref().is_some_and(Upload::is_open_ended)
    }

    /// What the kernel has taken is safe: the connection lingers for it.
    pub(crate) fn would_lose_data(&self) -> bool {
        self.is_uploading()
    }

    pub(crate) fn poll_upload(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.send(cx)?;
        if self.slot.poll_sent(cx).is_ready() {
            return Poll::Ready(Ok(()));
        }
        self.poll_timeout(cx, Phase::Upload).map(Err)
    }

    pub(crate) fn upload_progress(&self) -> u64 {
        let is_alone = self.lease.state.users.load(Relaxed) == 1;
        let queued = if is_alone {
            self.lease.send_queue_length()
        } else {
            0
        };
        self.slot.written().wrapping_sub(queued)
    }

    pub(crate) fn take_trailers(&mut self) -> Option<Box<HeaderMap>> {
        match &mut self.receiving {
            Receiving::Complete(trailers) => trailers.take(),
            _ => None,
        }
    }

    /// Takes the next DATA frame and gives its window back, or takes the end of the stream.
    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes>> {
        let stream = match &mut self.receiving {
            Receiving::Body(stream) => stream,
            Receiving::Failed(error) => return Poll::Ready(Err(error.clone())),
            _ => unreachable!("the body is read between its head and its end"),
        };
        let data = match stream.poll_data(cx) {
            Poll::Ready(Some(Ok(data))) => data,
            Poll::Ready(Some(Err(cause))) => return Poll::Ready(self.end(Err(cause))),
            Poll::Ready(None) => {
                let trailers = ready!(stream.poll_trailers(cx));
                return Poll::Ready(self.end(trailers));
            }
            // With an upload, the reset that a drop would send could cost the server its end.
            Poll::Pending if self.is_bodiless && self.upload.is_none() => {
                return Poll::Ready(self.end(Ok(None)));
            }
            Poll::Pending => return Poll::Pending,
        };
        if let Err(cause) = stream.flow_control().release_capacity(data.len()) {
            return Poll::Ready(self.end(Err(cause)));
        }
        if stream.is_end_stream() {
            self.receiving = Receiving::Complete(None);
        }
        self.slot.consume(data.len());
        self.left = self.left.map(|left| left.saturating_sub(data.len() as u64));
        self.released += data.len();
        if self.released >= self.lease.window_step {
            self.released = 0;
            self.lease.flush();
        }
        if self.is_bodiless {
            return Poll::Ready(self.end(Ok(None)));
        }
        if !data.is_empty() {
            self.progress();
        }
        Poll::Ready(Ok(data))
    }

    /// As in HTTP/1.1, a body is whole once it has its declared length, or if there can be none.
    fn end(&mut self, outcome: Result<Option<HeaderMap>, h2::Error>) -> Result<Bytes> {
        let trailers = match outcome {
            Ok(trailers) => trailers,
            Err(_) if self.is_bodiless => None,
            Err(cause) if self.left == Some(0) && error::is_plain_end(&cause) => None,
            Err(cause) => Err(error::convert(
                cause,
                &self.lease.state,
                "the body is truncated",
            ))?,
        };
        self.check_size(trailers.as_ref().map_or(0, size_of_fields))?;
        self.receiving = Receiving::Complete(trailers.map(Box::new));
        Ok(Bytes::new())
    }

    /// Gives h2 as much of the request's body as it has room for.
    fn send(&mut self, cx: &mut Context<'_>) -> Result<()> {
        // A stream that has not been polled can still go to another connection.
        if self.lease.state.is_lost.load(SeqCst) {
            return Ok(());
        }
        let timer = &mut self.timer;
        match self.upload.as_mut().map(|it| it.poll_send(cx, timer)) {
            Some(Poll::Ready(outcome)) => outcome,
            _ => Ok(()),
        }
    }

    /// Flushes, and waits.
    fn poll_timeout(&mut self, cx: &mut Context<'_>, phase: Phase<'_>) -> Poll<Error> {
        self.lease.prepare_to_wait();
        let users = || self.lease.state.users.load(Relaxed);
        // One write then carries the frames of all the requests that were ready to run.
        if !mem::take(&mut self.has_yielded) && self.lease.needs_flush() && users() > 1 {
            self.has_yielded = true;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.lease.flush();
        self.has_waited = true;
        wait::note(Wait::SOCKET_READ);
        let phase = if self.is_uploading() {
            Phase::Upload
        } else {
            phase
        };
        self.timer.poll_expired_sampling(cx, phase, || {
            if self.slot.has_moved() {
                self.reads = self.lease.state.reads.load(Relaxed);
                self.shortest_send_queue = None;
                return true;
            }
            if self.upload.is_none() {
                return false;
            }
            // Bytes that leave the kernel are progress. Only a new low counts, so that the uploads
            // of later streams can't put the timeout off for good.
            let length = self.lease.send_queue_length();
            let before = self.shortest_send_queue.unwrap_or(u64::MAX);
            self.shortest_send_queue = Some(length.min(before));
            length < before && (length > 0 || before < u64::MAX)
        })
    }

    fn progress(&mut self) {
        self.timer.progress();
        self.has_waited = false;
        self.shortest_send_queue = None;
        self.reads = self.lease.state.reads.load(Relaxed);
    }

    fn check_size(&self, size: usize) -> Result<()> {
        if size > self.max_head_size {
            return Err(ParseError::HeadTooLarge(self.max_head_size).into());
        }
        Ok(())
    }
}

impl Drop for Http2Exchange {
    fn drop(&mut self) {
        let was_waiting =
            self.has_waited && matches!(self.receiving, Receiving::Head(_) | Receiving::Body(_));
        // A plain download leaves nothing urgent, and a flush would split the next batch of requests.
        let must_flush = !self.is_complete()
            || self.is_bodiless
            || self.upload.is_some()
            || self.lease.has_small_window;
        if let Some(mut upload) = self.upload.take()
            && !self.slot.is_sent()
        {
            upload.cancel();
        }
        // h2 resets an unfinished stream when its handles are dropped.
        self.receiving = Receiving::Complete(None);
        if was_waiting {
            self.lease.probe_if_silent(self.reads);
        }
        if must_flush {
            self.lease.flush();
        }
    }
}

/// Counts the fields as HTTP/1.1 would write them.
fn size_of_fields(fields: &HeaderMap) -> usize {
    let sizes = fields
        .iter()
        .map(|(name, value)| name.as_str().len() + value.len() + 4);
    sizes.sum()
}

fn is_event_stream(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE);
    media_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"))
}
