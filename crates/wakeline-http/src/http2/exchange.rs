//! One request and its response, on one stream.

use std::mem;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use h2::RecvStream;
use h2::client::ResponseFuture;
use http::{HeaderMap, Method, Version};
use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use super::refusal::Refusal;
use super::upload::Upload;
use super::{error, request};
use crate::Body;
use crate::client::Settings;
use crate::error::{Error, Result};
use crate::exchange::Failure;
use crate::outgoing::Outgoing;
use crate::pool::Lease;
use crate::proto::{BodyInfo, Head, Length, ParseError};
use crate::timeouts::{Phase, RequestTimer, Timeouts};

/// The most of a body that is taken with its head.
const MAX_BUFFERED: usize = 64 << 10;

/// [`Exchange`](crate::exchange::Exchange) documents the methods.
///
/// Whatever it queues in h2, it flushes before it waits or is dropped.
pub(crate) struct Http2Exchange {
    lease: Lease,
    timer: RequestTimer,
    receiving: Receiving,
    upload: Option<Box<Upload>>,
    has_body: bool,
    /// A caller's stream that the upload ended without polling.
    unused_body: Option<Body>,
    /// The stream's identifier, or zero if the connection would not take it.
    id: u32,
    is_refused: bool,
    max_head_size: usize,
    /// Whether the stream may be waiting for the server's limit on streams.
    is_queued: bool,
    /// The connection's counts of progress when last sampled, and of reads at the start.
    progress_seen: usize,
    reads_at_start: usize,
    /// The shortest that the kernel's send queue has been since this stream's last progress.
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

impl Http2Exchange {
    pub(crate) fn new(
        lease: Lease,
        outgoing: &mut Outgoing,
        settings: &Settings,
        timeouts: Timeouts,
    ) -> Result<Box<Self>> {
        let payload = outgoing.payload()?;
        let head = request::head(outgoing, settings, payload.length)?;
        let has_body =
            outgoing.body_spent || !matches!(payload.length, Length::NoBody | Length::Known(0));
        let state = &lease.state;
        let mut sender = lease.sender();
        let is_queued = state.users.load(Relaxed) > sender.current_max_send_streams();
        let (mut id, mut upload, mut unused_body) = (0, None, None);
        let receiving = match sender.send_request(head, !has_body) {
            Ok((response, stream)) => {
                id = response.stream_id().as_u32();
                upload = has_body.then(|| Box::new(Upload::new(stream, payload, is_queued)));
                Receiving::Head(response)
            }
            // The connection has failed, or has run out of stream identifiers.
            Err(cause) => {
                state.retire();
                unused_body = payload.into_unused();
                Receiving::Failed(error::convert(cause, state, "send the request"))
            }
        };
        Ok(Box::new(Self {
            timer: RequestTimer::new(timeouts),
            receiving,
            upload,
            has_body,
            unused_body,
            id,
            is_refused: id == 0 && state.failure.get().is_none_or(Error::is_network),
            max_head_size: settings.max_head_size,
            is_queued,
            progress_seen: state.progress.load(Relaxed),
            reads_at_start: state.reads.load(Relaxed),
            shortest_send_queue: None,
            has_yielded: false,
            released: 0,
            lease,
        }))
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        self.lease.peer
    }

    pub(crate) fn poll_head(
        &mut self,
        cx: &mut Context<'_>,
        method: &Method,
    ) -> Poll<Result<(Head, BodyInfo)>> {
        self.timer
            .check_total(self.queue_phase().unwrap_or(Phase::Head))?;
        let phase = self.poll_send(cx)?.map(|()| Phase::Head);
        let response = match &mut self.receiving {
            Receiving::Head(response) => Pin::new(response).poll(cx),
            Receiving::Failed(error) => return Poll::Ready(Err(error.clone())),
            _ => unreachable!("the head is received once"),
        };
        let Poll::Ready(response) = response else {
            return self.poll_timeout(cx, phase).map(Err);
        };
        let (parts, body) = response
            .map_err(|cause| {
                self.is_refused = error::is_refusal(&cause);
                error::convert(cause, &self.lease.state, "wait for the response")
            })?
            .into_parts();
        self.receiving = Receiving::Body(body);
        self.lease.state.last_answered.fetch_max(self.id, Relaxed);
        self.is_queued = false;
        self.progress();
        self.check_size(&parts.headers)?;
        if self.has_body {
            // As in HTTP/1.1, a server that has refused a request doesn't want the rest of it.
            self.upload.take_if(|_| !parts.status.is_success());
            self.lease.flush();
        }
        let head = Head {
            version: Version::HTTP_2,
            status: parts.status,
            headers: parts.headers,
        };
        let body = BodyInfo::for_http2(method == Method::HEAD, &head)?;
        Poll::Ready(Ok((head, body)))
    }

    pub(crate) fn into_failure(mut self, error: &Error) -> Failure {
        let has_responded = self.lease.state.has_responded.load(Relaxed);
        if self.is_refused {
            self.end_upload();
            return Failure::Refused(Refusal {
                unused_body: self.unused_body.take(),
                served_others: has_responded && !self.lease.accepts_streams(),
            });
        }
        // Nothing at all has arrived, so the connection may be dead.
        if error.is_timeout() && self.lease.state.reads.load(Relaxed) == self.reads_at_start {
            self.lease.probe();
        }
        match error.is_network() && has_responded {
            true => Failure::Stale(None),
            false => Failure::Final,
        }
    }

    pub(crate) fn take_buffered(&mut self) -> Bytes {
        let cx = &mut Context::from_waker(Waker::noop());
        let mut pieces = (Bytes::new(), Vec::new());
        while pieces.0.len() + pieces.1.len() < MAX_BUFFERED && !self.is_complete() {
            match self.poll_frame(cx) {
                Poll::Ready(Ok(data)) if pieces.0.is_empty() => pieces.0 = data,
                Poll::Ready(Ok(data)) => pieces.1.extend_from_slice(&data),
                Poll::Ready(Err(error)) => {
                    self.receiving = Receiving::Failed(error);
                    break;
                }
                Poll::Pending => break,
            }
        }
        match pieces {
            (only, rest) if rest.is_empty() => only,
            (first, rest) => [&first[..], &rest].concat().into(),
        }
    }

    pub(crate) fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes>> {
        self.timer.check_total(Phase::Body)?;
        let was_uploading = self.is_uploading();
        let phase = self.poll_send(cx)?.map(|()| Phase::Body);
        if was_uploading {
            self.lease.flush();
        }
        match budget::poll_with(cx, |cx| self.poll_frame(cx)) {
            Poll::Pending => self.poll_timeout(cx, phase).map(Err),
            data => data,
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        matches!(self.receiving, Receiving::Complete(_))
    }

    pub(crate) fn is_uploading(&self) -> bool {
        self.upload.is_some()
    }

    pub(crate) fn poll_upload(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        match self.poll_send(cx) {
            Poll::Pending => self.poll_timeout(cx, Poll::Pending).map(Err),
            sent => sent,
        }
    }

    pub(crate) fn upload_progress(&self) -> u64 {
        self.upload.as_ref().map_or(0, |upload| upload.sent)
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
        let truncated = |cause| error::convert(cause, &self.lease.state, "the body is truncated");
        let Some(data) = ready!(stream.poll_data(cx)) else {
            let trailers = ready!(stream.poll_trailers(cx)).map_err(truncated)?;
            trailers.iter().try_for_each(|it| self.check_size(it))?;
            self.receiving = Receiving::Complete(trailers.map(Box::new));
            return Poll::Ready(Ok(Bytes::new()));
        };
        let data = data.map_err(truncated)?;
        let released = stream.flow_control().release_capacity(data.len());
        released.map_err(truncated)?;
        if stream.is_end_stream() {
            self.receiving = Receiving::Complete(None);
        }
        // The server should not have to stop before it hears of more window.
        self.released += data.len();
        if self.released >= self.lease.stream_window / 8 {
            self.released = 0;
            self.lease.flush();
        }
        if !data.is_empty() {
            self.progress();
        }
        Poll::Ready(Ok(data))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(upload) = &mut self.upload {
            let before = upload.sent;
            let outcome = upload.poll_send(cx, &mut self.timer);
            if upload.sent != before {
                self.is_queued = false;
                self.progress();
            }
            ready!(outcome)?;
            self.end_upload();
        }
        Poll::Ready(Ok(()))
    }

    fn end_upload(&mut self) {
        if let Some(upload) = self.upload.take() {
            self.unused_body = upload.into_unused_body();
        }
    }

    /// Flushes, and waits. `phase` is pending while the upload is.
    fn poll_timeout(&mut self, cx: &mut Context<'_>, phase: Poll<Phase<'_>>) -> Poll<Error> {
        self.lease.prepare_to_wait();
        let state = &self.lease.state;
        let users = || state.users.load(Relaxed);
        // One write then carries the frames of all the requests that were ready to run.
        if !mem::take(&mut self.has_yielded) && self.lease.needs_flush() && users() > 1 {
            self.has_yielded = true;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.lease.flush();
        wait::note(Wait::SOCKET_READ);
        let phase = match phase {
            Poll::Ready(phase) => phase,
            Poll::Pending => Phase::Upload,
        };
        if !self.is_queued && !self.has_body {
            return self.timer.poll_expired(cx, phase);
        }
        if !self.is_queued {
            // Bytes that leave the kernel are progress. Only a new low counts, so that the uploads
            // of other streams can't put the timeout off for good.
            return self.timer.poll_expired_sampling(cx, phase, || {
                let length = self.lease.send_queue_length();
                let before = self.shortest_send_queue.unwrap_or(u64::MAX);
                self.shortest_send_queue = Some(length.min(before));
                length < before && (length > 0 || before < u64::MAX)
            });
        }
        // As in the pool, a queue that moves is no timeout.
        let phase = self.queue_phase().unwrap_or(phase);
        self.timer.poll_expired_sampling(cx, phase, || {
            let progress = state.progress.load(Relaxed);
            let has_moved = mem::replace(&mut self.progress_seen, progress) != progress;
            mem::replace(&mut self.is_queued, state.may_be_queued(self.id)) && has_moved
        })
    }

    fn queue_phase(&self) -> Option<Phase<'static>> {
        let state = &self.lease.state;
        let is_queued = self.is_queued && state.may_be_queued(self.id);
        is_queued.then(|| Phase::StreamLimit(state.max_streams.load(Relaxed)))
    }

    fn progress(&mut self) {
        self.timer.progress();
        self.shortest_send_queue = None;
        self.lease.state.progress.fetch_add(1, Relaxed);
    }

    /// Counts the fields as HTTP/1.1 would write them.
    fn check_size(&self, fields: &HeaderMap) -> Result<()> {
        let sizes = (fields.iter()).map(|(name, value)| name.as_str().len() + value.len() + 4);
        if sizes.sum::<usize>() > self.max_head_size {
            return Err(ParseError::HeadTooLarge(self.max_head_size).into());
        }
        Ok(())
    }
}

impl Drop for Http2Exchange {
    fn drop(&mut self) {
        // A plain download leaves nothing urgent, and a flush would split the next batch of requests.
        let must_flush = !self.is_complete() || self.has_body || self.lease.has_small_window;
        // h2 resets an unfinished stream when its handles are dropped.
        (self.receiving, self.upload) = (Receiving::Complete(None), None);
        if must_flush {
            self.lease.flush();
        }
    }
}
