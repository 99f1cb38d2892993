//! One request and its response, on one connection.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};
use crate::pool::Slot;
use crate::proto::{Fault, Head, HeadReader};
use crate::transport::Connection;
use crate::upload::{Stopped, Upload};
use crate::watch::{Phase, Watch};

/// Owns a connection while a request uses it.
///
/// Only [`finish`](Self::finish) gives the connection back. Every other way out, be it an error,
/// a panic or a dropped future, closes it, so the pool never holds one in an unknown state.
pub(crate) struct Exchange {
    // Declared before `slot`, so that the socket is closed before another may be opened.
    connection: Connection,
    slot: Slot,
    sending: Sending,
    watch: Watch,
}

enum Sending {
    Busy(Upload),
    Done,
    /// The server has part of a request, so the connection cannot carry another.
    Abandoned,
}

/// What a read gave.
pub(crate) enum Received {
    Data(Bytes),
    /// The end is not `clean` if TLS had no close_notify.
    End {
        clean: bool,
    },
}

impl Exchange {
    pub(crate) fn new(connection: Connection, slot: Slot, upload: Upload, watch: Watch) -> Self {
        Self {
            connection,
            slot,
            sending: Sending::Busy(upload),
            watch,
        }
    }

    pub(crate) fn is_uploading(&self) -> bool {
        matches!(self.sending, Sending::Busy(_))
    }

    /// Sends until the final head is here, and returns it with the bytes that followed it.
    pub(crate) fn poll_head(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut HeadReader,
    ) -> Poll<Result<(Head, Bytes)>> {
        loop {
            let Received::Data(mut input) = ready!(self.poll_receive(cx, Phase::Head))? else {
                return Poll::Ready(Err(if reader.has_started() {
                    Fault::TruncatedHead.into()
                } else {
                    let message = "the connection closed before any response";
                    Error::new(ErrorKind::Network, message)
                }));
            };
            if let Some(head) = reader.read(&mut input)? {
                // RFC 9112 §9.5: a server that has refused a request doesn't want the rest of it.
                if self.is_uploading() && !head.status.is_success() {
                    self.sending = Sending::Abandoned;
                }
                return Poll::Ready(Ok((head, input)));
            }
        }
    }

    /// Reads, and keeps sending meanwhile: a server may answer early, or echo as it reads.
    pub(crate) fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        phase: Phase<'static>,
    ) -> Poll<Result<Received>> {
        self.watch.check_total(phase)?;
        let phase = match self.poll_send(cx)? {
            Poll::Ready(()) => phase,
            Poll::Pending => Phase::Upload,
        };
        let Poll::Ready(read) = self.connection.transport.poll_receive(cx) else {
            return self.watch.poll_expired(cx, phase).map(Err);
        };
        self.watch.progress();
        self.slot.progress();
        Poll::Ready(match read {
            Ok(input) if input.is_empty() => Ok(Received::End { clean: true }),
            Ok(input) => Ok(Received::Data(input)),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Received::End { clean: false })
            }
            Err(cause) if matches!(phase, Phase::Body) => {
                Err(Error::transport("the body is truncated", cause))
            }
            Err(cause) => Err(Error::transport("wait for the response", cause)),
        })
    }

    /// Sends what is left of the request, under the time limits.
    pub(crate) fn poll_uploaded(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        match self.poll_send(cx) {
            Poll::Pending => self.watch.poll_expired(cx, Phase::Upload).map(Err),
            sent => sent,
        }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Sending::Busy(upload) = &mut self.sending {
            let transport = &mut self.connection.transport;
            self.slot.progress();
            self.sending = match ready!(upload.poll_send(cx, transport, &mut self.watch)) {
                Ok(()) => Sending::Done,
                Err(Stopped::Connection) => Sending::Abandoned,
                Err(Stopped::Body(error)) => return Poll::Ready(Err(error)),
            };
        }
        Poll::Ready(Ok(()))
    }

    /// Ends an exchange whose response was read to its end.
    pub(crate) fn finish(self, keep_alive: bool) {
        if keep_alive && matches!(self.sending, Sending::Done) {
            self.slot.release(self.connection);
        }
    }

    /// Closes the connection, and keeps its place in the pool for another.
    pub(crate) fn into_slot(self) -> Slot {
        self.slot
    }
}
