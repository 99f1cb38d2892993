//! Flow-control windows that bound the memory of unread responses, yet let none stop the others.
//!
//! A stream has a wide window while responses are read as they arrive. Once too much is unread, the
//! streams share a budget instead (RFC 9113 §6.9.2). The connection's window slides: it is always
//! wider than what is unread, and limits how much arrives before the server hears of a change.

use bytes::Bytes;
use h2::client::Connection;

use super::connection::Http2Options;
use super::socket::Adapter;
use super::streams::Streams;

/// The largest window (§6.9.1).
pub(crate) const MAX_WINDOW: u32 = (1 << 31) - 1;

const WIDE: u32 = 2 << 20;
pub(super) const NARROW: u32 = 32 << 10;
/// With more than this unread, the streams' windows shrink. At a quarter of it they are wide again.
const BUDGET: u64 = 4 << 20;
/// The connection's window slides in steps of this size.
const STEP: u64 = 1 << 20;

pub(super) struct Windows {
    pub(super) stream: u32,
    pub(super) connection: u32,
    is_stream_fixed: bool,
    /// The connection's window beyond what is unread. `None` if the caller has fixed the window.
    headroom: Option<u32>,
}

impl Windows {
    pub(super) fn new(options: &Http2Options) -> Self {
        let stream = options.stream_window.unwrap_or(WIDE);
        let headroom = stream.max(WIDE).saturating_mul(3).min(MAX_WINDOW);
        Self {
            stream,
            connection: options.connection_window.unwrap_or(headroom),
            is_stream_fixed: options.stream_window.is_some(),
            headroom: options.connection_window.is_none().then_some(headroom),
        }
    }

    /// Returns whether h2 has to be polled again, to tell the server.
    pub(super) fn adjust(
        &mut self,
        h2: &mut Connection<Adapter, Bytes>,
        streams: &Streams,
    ) -> bool {
        let before = (self.stream, self.connection);
        let unread = streams.unread();
        let is_tight = unread > BUDGET || (self.stream < WIDE && unread > BUDGET / 4);
        let stream = if self.is_stream_fixed {
            self.stream
        } else if is_tight {
            let share = BUDGET / streams.len().max(1).next_power_of_two() as u64;
            (share as u32).clamp(NARROW, WIDE)
        } else {
            WIDE
        };
        // This fails until the server has acknowledged the previous settings.
        if stream != self.stream && h2.set_initial_window_size(stream).is_err() {
            return false;
        }
        self.stream = stream;
        if let Some(headroom) = self.headroom {
            let wanted = unread / STEP * STEP + u64::from(headroom);
            self.connection = wanted.min(MAX_WINDOW.into()) as u32;
        }
        if self.connection != before.1 {
            h2.set_target_window_size(self.connection);
        }
        (self.stream, self.connection) != before
    }
}
