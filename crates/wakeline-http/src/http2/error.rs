//! h2's errors as ours.

use h2::Reason;

use super::connection::ConnectionState;
use crate::error::{Error, ErrorKind};

/// The error of a request whose connection has ended.
pub(super) fn closed(state: &ConnectionState, doing: &str) -> Error {
    let plain = || {
        Error::new(
            ErrorKind::Network,
            format!("{doing}: the connection closed"),
        )
    };
    state.failure.get().cloned().unwrap_or_else(plain)
}

pub(super) fn convert(cause: h2::Error, state: &ConnectionState, doing: &str) -> Error {
    if cause.is_io() {
        return closed(state, doing);
    }
    let (kind, what) = match cause.reason() {
        Some(Reason::ENHANCE_YOUR_CALM) if cause.is_library() => (
            ErrorKind::Limit,
            "the server passed a limit on HTTP/2 frames",
        ),
        _ if cause.is_library() => (
            ErrorKind::Protocol,
            "the response is malformed or truncated, or its head is far over the limit",
        ),
        _ if cause.is_go_away() => (ErrorKind::Network, "the server sent GOAWAY"),
        _ if cause.is_reset() => (ErrorKind::Protocol, "the server reset the stream"),
        _ => (ErrorKind::Protocol, "HTTP/2"),
    };
    Error::caused(kind, format_args!("{doing}: {what}"), cause)
}

/// Whether the server guarantees that it has not acted on the stream (RFC 9113 §8.7). h2 gives a
/// GOAWAY only to the streams above the last one that it names.
pub(super) fn is_refusal(cause: &h2::Error) -> bool {
    let is_refused = cause.is_go_away() || cause.reason() == Some(Reason::REFUSED_STREAM);
    (cause.is_remote() && is_refused) || requires_http1(cause)
}

pub(super) fn requires_http1(cause: &h2::Error) -> bool {
    cause.is_remote() && cause.reason() == Some(Reason::HTTP_1_1_REQUIRED)
}

/// Whether the stream or its connection stopped, with no word that anything was wrong.
pub(super) fn is_plain_end(cause: &h2::Error) -> bool {
    cause.is_io() || (cause.is_remote() && cause.reason() == Some(Reason::NO_ERROR))
}
