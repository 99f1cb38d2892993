//! One request and its response, on one connection.

use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use bytes::Bytes;
use futures_io::AsyncWrite;
use http::{HeaderMap, Method};

use super::Http1Connection;
use super::upload::{Stopped, Upload};
use crate::client::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::outgoing::Outgoing;
use crate::pool::Permit;
use crate::proto::{BodyInfo, Deframer, Framing, Head, HeadReader, ParseError, Persistence};
use crate::retry::{Failure, Refusal};
use crate::timeouts::{Phase, RequestTimer, Timeouts};
use crate::upgrade::Upgraded;

/// Owns a connection while a request uses it. [`Exchange`](crate::exchange::Exchange) documents
/// the methods.
///
/// Only [`finish`](Self::finish) gives the connection back. Every other way out, be it an error,
/// a panic or a dropped future, closes it, so the pool never holds one in an unknown state.
pub(crate) struct Http1Exchange {
    // Declared before `permit`, so that the socket is closed before another may be opened.
    connection: Http1Connection,
    permit: Permit,
    timer: RequestTimer,
    upload: Upload,
    sending: Sending,
    /// The length of the kernel's send queue when it was last sampled.
    queued: u64,
    head: HeadReader,
    deframer: Deframer,
    persistence: Persistence,
    /// Received, and not yet deframed.
    input: Bytes,
    /// To be reported after the data that came before it.
    malformed: Option<Error>,
}

enum Sending {
    Busy,
    Done,
    /// The upload has been given up, and the server is yet to be told.
    Closing,
    /// The server has part of a request, so the connection cannot carry another.
    Abandoned,
    /// A write failed. The kernel reports a reset only once, and reads then see an ordinary end.
    Failed(io::Error),
}

enum Received {
    Data(Bytes),
    /// The connection has ended, with this error unless the end was orderly.
    End(Option<io::Error>),
}

impl Http1Exchange {
    pub(crate) fn new(
        connection: Http1Connection,
        permit: Permit,
        outgoing: &mut Outgoing,
        settings: &Settings,
        timeouts: Timeouts,
    ) -> Result<Box<Self>> {
        let mut head = HeadReader::new(settings.max_head_size);
        head.skips_last_chunk = connection.may_send_last_chunk;
        Ok(Box::new(Self {
            upload: Upload::new(outgoing, settings)?,
            connection,
            permit,
            timer: RequestTimer::new(timeouts),
            sending: Sending::Busy,
            queued: 0,
            head,
            deframer: Deframer::UntilClose,
            persistence: if outgoing.closes(&settings.headers) {
                Persistence::Discard
            } else {
                Persistence::Reuse
            },
            input: Bytes::new(),
            malformed: None,
        }))
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        self.connection.peer
    }

    pub(crate) fn poll_head(
        &mut self,
        cx: &mut Context<'_>,
        method: &Method,
    ) -> Poll<Result<(Head, BodyInfo)>> {
        let mut head = loop {
            self.input = match ready!(self.poll_receive(cx, Phase::Head))? {
                Received::Data(input) => input,
                Received::End(cause) => return Poll::Ready(Err(self.closed_in_head(cause))),
            };
            if let Some(head) = self.head.read(&mut self.input)? {
                break head;
            }
        };
        let framing = Framing::new(method, &mut head, &self.head)?;
        self.deframer = framing.deframer;
        self.persistence = self.persistence.max(framing.persistence);
        // RFC 9112 §9.5: a server that refuses a request and is closing doesn't want the rest.
        if self.is_uploading() && !head.status.is_success() && self.is_closing() {
            self.sending = Sending::Closing;
        }
        Poll::Ready(Ok((head, framing.body)))
    }

    fn closed_in_head(&self, cause: Option<io::Error>) -> Error {
        let message = "the connection closed before any response";
        match cause.filter(|cause| cause.kind() != io::ErrorKind::UnexpectedEof) {
            _ if self.head.has_started() => ParseError::TruncatedHead.into(),
            Some(cause) => Error::transport(message, cause),
            None => Error::new(ErrorKind::Network, message),
        }
    }

    pub(crate) fn into_failure(self, error: &Error) -> Failure {
        let is_closed = error.kind() == ErrorKind::Network && !self.head.has_started();
        if !is_closed || !self.connection.is_reused {
            return Failure::Final;
        }
        if self.upload.written > 0 {
            return Failure::Stale(Some(self.permit));
        }
        Failure::Refused(Refusal {
            unused_body: self.upload.into_unused_body(),
            served_others: true,
            requires_http1: false,
        })
    }

    pub(crate) fn take_buffered(&mut self) -> Bytes {
        let (data, outcome) = self.deframer.take(&mut self.input);
        self.malformed = outcome.err().map(Error::from);
        // A server that is closing may read on for as long as it is sent to.
        if self.is_complete() && self.is_closing() && self.is_open_ended() {
            self.sending = Sending::Abandoned;
        }
        data
    }

    pub(crate) fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes>> {
        if let Some(error) = self.malformed.take() {
            return Poll::Ready(Err(error));
        }
        match ready!(self.poll_receive(cx, Phase::Body))? {
            Received::Data(input) => self.input = input,
            Received::End(cause) => {
                match (self.deframer.end(cause.is_none()), cause) {
                    (Err(_), Some(cause)) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                        Err(Error::transport("the body is truncated", cause))?;
                    }
                    (outcome, _) => outcome?,
                }
                self.persistence = Persistence::Close;
            }
        }
        Poll::Ready(Ok(self.take_buffered()))
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.deframer.is_done()
    }

    pub(crate) fn is_uploading(&self) -> bool {
        matches!(self.sending, Sending::Busy)
    }

    pub(crate) fn is_open_ended(&self) -> bool {
        self.upload.is_open_ended()
    }

    /// A close with input unread resets the connection, which discards the kernel's send queue.
    pub(crate) fn would_lose_data(&self) -> bool {
        let is_queued = || self.connection.transport.send_queue_length() > 0;
        self.is_uploading() || (self.upload.has_body && is_queued())
    }

    pub(crate) fn poll_upload(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        match self.poll_send(cx) {
            Poll::Pending => self.poll_timeout(cx, Phase::Upload).map(Err),
            sent => sent,
        }
    }

    pub(crate) fn upload_progress(&self) -> u64 {
        let queued = self.connection.transport.send_queue_length();
        self.upload.written.wrapping_sub(queued)
    }

    pub(crate) fn take_trailers(&mut self) -> Option<Box<HeaderMap>> {
        self.deframer.take_trailers().map(Box::new)
    }

    /// Returns the connection to the pool, or to the caller if it has left HTTP.
    pub(crate) fn finish(mut self: Box<Self>) -> Option<Box<Upgraded>> {
        match self.persistence {
            Persistence::Upgrade => {
                let mut transport = self.connection.transport;
                transport.put_back(self.input);
                return Some(Box::new(Upgraded { transport }));
            }
            // RFC 9112 §6.3: bytes after the body must never be taken for the next response.
            Persistence::Reuse | Persistence::ReuseSkippingLastChunk
                if matches!(self.sending, Sending::Done) && self.input.is_empty() =>
            {
                self.connection.is_reused = true;
                self.connection.may_send_last_chunk = self.persistence != Persistence::Reuse;
                self.permit.release(self.connection);
            }
            _ => {}
        }
        None
    }

    fn is_closing(&self) -> bool {
        self.persistence == Persistence::Close
    }

    /// Reads, and keeps sending meanwhile.
    fn poll_receive(&mut self, cx: &mut Context<'_>, phase: Phase<'_>) -> Poll<Result<Received>> {
        self.timer.check_total(phase)?;
        let waiting = match self.poll_send(cx)? {
            Poll::Ready(()) => phase,
            Poll::Pending => Phase::Upload,
        };
        let Poll::Ready(read) = self.connection.transport.poll_receive(cx) else {
            return self.poll_timeout(cx, waiting).map(Err);
        };
        self.timer.progress();
        self.permit.progress();
        Poll::Ready(match read {
            Ok(input) if input.is_empty() => Ok(Received::End(self.take_reset())),
            Ok(input) => Ok(Received::Data(input)),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Received::End(self.take_reset().or(Some(cause))))
            }
            Err(cause) if matches!(phase, Phase::Body) => {
                Err(Error::transport("the body is truncated", cause))
            }
            Err(cause) => Err(Error::transport("wait for the response", cause)),
        })
    }

    /// The error of a write, if it means that the end of the input is not the server's.
    fn take_reset(&mut self) -> Option<io::Error> {
        match mem::replace(&mut self.sending, Sending::Abandoned) {
            // This kind is for a reset that came after the server's FIN, and so after all its data.
            Sending::Failed(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Some(cause),
            _ => None,
        }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if self.is_uploading() {
            let transport = &mut self.connection.transport;
            self.permit.progress();
            self.sending = match ready!(self.upload.poll_send(cx, transport, &mut self.timer)) {
                Ok(()) => Sending::Done,
                Err(Stopped::Connection(cause)) => Sending::Failed(cause),
                Err(Stopped::Body(error)) => return Poll::Ready(Err(error)),
            };
        } else if matches!(self.sending, Sending::Closing) {
            // If this fails, so does the next read.
            let _ = ready!(Pin::new(&mut self.connection.transport).poll_close(cx));
            self.sending = Sending::Abandoned;
        }
        Poll::Ready(Ok(()))
    }

    /// Bytes that leave the kernel's send queue are progress, although they wake nobody.
    fn poll_timeout(&mut self, cx: &mut Context<'_>, phase: Phase<'_>) -> Poll<Error> {
        if !self.upload.has_body {
            return self.timer.poll_expired(cx, phase);
        }
        self.timer.poll_expired_sampling(cx, phase, || {
            let queued = self.connection.transport.send_queue_length();
            let has_moved = mem::replace(&mut self.queued, queued) != queued;
            if has_moved {
                self.permit.progress();
            }
            has_moved
        })
    }
}
