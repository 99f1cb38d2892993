//! One request and its response: all that the rest of the client knows of either protocol.

use std::net::SocketAddr;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{HeaderMap, Method, Version};

use crate::client::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::http1::Http1Exchange;
#[cfg(feature = "http2")]
use crate::http2::Http2Exchange;
use crate::outgoing::Outgoing;
use crate::pool::Checkout;
use crate::proto::{BodyInfo, Head};
use crate::retry::Failure;
use crate::timeouts::Timeouts;
use crate::upgrade::Upgraded;

/// Sends a request and receives its response, at the same time: a server may answer early, or echo
/// as it reads. Dropping it cancels the request.
///
/// A box costs less than the moves that it saves.
pub(crate) enum Exchange {
    Http1(Box<Http1Exchange>),
    #[cfg(feature = "http2")]
    Http2(Box<Http2Exchange>),
}

/// What may follow a complete response.
#[derive(Default)]
pub(crate) struct Remainder {
    pub(crate) trailers: Option<Box<HeaderMap>>,
    pub(crate) upgraded: Option<Box<Upgraded>>,
}

macro_rules! either {
    ($exchange:expr, $inner:ident => $call:expr) => {
        match $exchange {
            Exchange::Http1($inner) => $call,
            #[cfg(feature = "http2")]
            Exchange::Http2($inner) => $call,
        }
    };
}

impl Exchange {
    pub(crate) fn new(
        checkout: Checkout,
        outgoing: &mut Outgoing,
        settings: &Settings,
        timeouts: Timeouts,
    ) -> Result<Self> {
        match checkout {
            Checkout::Http1(..) if outgoing.request.version == Version::HTTP_2 => {
                let message = "the request requires HTTP/2, but the connection uses HTTP/1.1";
                Err(Error::new(ErrorKind::Connect, message))
            }
            Checkout::Http1(connection, permit) => {
                Http1Exchange::new(connection, permit, outgoing, settings, timeouts)
                    .map(Self::Http1)
            }
            #[cfg(feature = "http2")]
            Checkout::Http2(lease, slot) => {
                Http2Exchange::new(lease, slot, outgoing, settings, timeouts).map(Self::Http2)
            }
        }
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        either!(self, it => it.peer())
    }

    /// Waits for the head of the final response to a `method` request.
    pub(crate) fn poll_head(
        &mut self,
        cx: &mut Context<'_>,
        method: &Method,
    ) -> Poll<Result<(Head, BodyInfo)>> {
        either!(self, it => it.poll_head(cx, method))
    }

    /// Classifies an `error` from [`poll_head`](Self::poll_head).
    pub(crate) fn into_failure(self, error: &Error) -> Failure {
        either!(self, it => it.into_failure(error))
    }

    /// Takes the body data that arrived with the head.
    pub(crate) fn take_buffered(&mut self) -> Bytes {
        either!(self, it => it.take_buffered())
    }

    /// Waits for more of a body that is not complete. The data may be empty.
    pub(crate) fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes>> {
        either!(self, it => it.poll_data(cx))
    }

    /// Whether the whole response has been received.
    pub(crate) fn is_complete(&self) -> bool {
        either!(self, it => it.is_complete())
    }

    /// Whether part of the request is yet to be written to the socket.
    pub(crate) fn is_uploading(&self) -> bool {
        either!(self, it => it.is_uploading())
    }

    /// Whether the upload still takes from a stream of unknown length.
    pub(crate) fn is_open_ended(&self) -> bool {
        either!(self, it => it.is_open_ended())
    }

    /// Whether the server would miss part of the request if the exchange were dropped now.
    pub(crate) fn would_lose_data(&self) -> bool {
        either!(self, it => it.would_lose_data())
    }

    /// Sends the rest of a request whose response is complete.
    pub(crate) fn poll_upload(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        either!(self, it => it.poll_upload(cx))
    }

    /// A number that changes whenever the server takes more of the request.
    pub(crate) fn upload_progress(&self) -> u64 {
        either!(self, it => it.upload_progress())
    }

    pub(crate) fn take_trailers(&mut self) -> Option<Box<HeaderMap>> {
        either!(self, it => it.take_trailers())
    }

    /// Ends an exchange whose response is complete, with any upload, and frees its connection.
    pub(crate) fn finish(mut self) -> Remainder {
        let trailers = self.take_trailers();
        let upgraded = match self {
            Self::Http1(exchange) => exchange.finish(),
            #[cfg(feature = "http2")]
            Self::Http2(_) => None,
        };
        Remainder { trailers, upgraded }
    }
}
