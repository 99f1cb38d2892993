//! A request's body while it is being sent, in either protocol.

use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::HeaderMap;
use http_body::Frame;
use wakeline_core::budget;

use crate::Body;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::Length;

/// A stream that is always ready yields after this many items, even where there is no budget.
const ITEMS_PER_YIELD: u64 = 64;

/// Holds a body to its declared length.
pub(crate) struct Payload {
    body: Body,
    pub(crate) length: Length,
    taken: u64,
    polls: u64,
}

pub(crate) enum Piece {
    /// May be empty.
    Data(Bytes),
    End(Option<HeaderMap>),
}

impl Payload {
    pub(crate) fn new(body: Body, length: Length) -> Self {
        Self {
            body,
            length,
            taken: 0,
            polls: 0,
        }
    }

    /// Takes all the data at once, if it is in one buffer.
    pub(crate) fn take_bytes(&mut self) -> Option<Bytes> {
        self.body.take_bytes()
    }

    /// Whether only the caller's stream knows where the body ends.
    pub(crate) fn is_open_ended(&self) -> bool {
        self.length == Length::Unknown
    }

    /// The body, if it has not been polled.
    pub(crate) fn into_unused(self) -> Option<Body> {
        (self.polls == 0).then_some(self.body)
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Piece>> {
        self.polls += 1;
        if self.polls.is_multiple_of(ITEMS_PER_YIELD) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let next = ready!(budget::poll_with(cx, |cx| self.body.poll_next(cx))).transpose();
        let next =
            next.map_err(|e| Error::caused(ErrorKind::Body, "read the request's body", e))?;
        let piece = match next.map(Frame::into_data) {
            Some(Ok(data)) => {
                self.taken += data.len() as u64;
                Piece::Data(data)
            }
            Some(Err(trailers)) => Piece::End(trailers.into_trailers().ok()),
            None => Piece::End(None),
        };
        let ended = matches!(piece, Piece::End(_));
        Poll::Ready(match self.length {
            Length::Known(length) if self.taken > length || ended && self.taken < length => {
                Err(wrong_length(length, self.taken))
            }
            _ => Ok(piece),
        })
    }
}

pub(crate) fn wrong_length(declared: u64, actual: u64) -> Error {
    let message =
        format!("Content-Length is {declared}, but the request's body gave {actual} bytes");
    Error::new(ErrorKind::Body, message)
}
