//! HTTP/2 (RFC 9113), on the h2 crate: requests share a connection.
//!
//! No request owns the connection, and no executor runs it. It is a
//! [`BackgroundTask`](crate::background::BackgroundTask), which is polled in two cases:
//!
//! - Its socket or its keep-alive timer wakes it. The reactor's thread then reads the frames, and
//!   h2 wakes the requests that they belong to.
//! - A request has queued frames, and flushes them. h2 signals that under its own lock, so its
//!   waker only sets a flag, and the request polls the connection after the call has returned.
//!
//! So a request depends on no other request being polled, and by `affinity` on no other runtime.

mod affinity;
mod connection;
mod driver;
mod error;
mod exchange;
mod flood;
mod frames;
mod keep_alive;
mod request;
mod socket;
mod streams;
mod upload;
mod windows;

pub(crate) use affinity::Affinity;
pub(crate) use connection::{Http2Connection, Http2Options};
pub(crate) use exchange::Http2Exchange;
pub(crate) use streams::Slot;
pub(crate) use windows::MAX_WINDOW;
