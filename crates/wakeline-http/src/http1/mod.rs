//! HTTP/1.1: a request has a connection to itself.

mod exchange;
mod upload;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use wakeline_reactor::clock::real_now;

pub(crate) use exchange::Http1Exchange;

use crate::transport::Transport;

/// A connection that was emptied this recently is not checked again. What arrives in so short a time
/// could as well arrive just after the check, and a busy client saves a fifth of a request's cost.
const JUST_READ: Duration = Duration::from_micros(10);

/// An open connection that is ready for a request.
pub(crate) struct Http1Connection {
    pub(crate) transport: Box<Transport>,
    pub(crate) peer: Option<SocketAddr>,
    is_reused: bool,
    /// The previous response had no body, but declared chunks. Some servers then send the last one.
    may_send_last_chunk: bool,
    /// When a read last found no more bytes than it took, if the latest did.
    emptied_at: Option<Instant>,
}

impl Http1Connection {
    pub(crate) fn new(transport: Transport, peer: Option<SocketAddr>) -> Self {
        Self {
            transport: Box::new(transport),
            peer,
            is_reused: false,
            may_send_last_chunk: false,
            emptied_at: None,
        }
    }

    /// Whether the server has neither closed nor sent anything since its last response. A request
    /// that `can_retry` may miss a close, which a read of the last bytes does not show.
    pub(crate) fn is_idle(&self, can_retry: bool) -> bool {
        let is_recent = |at| real_now() - at < JUST_READ;
        can_retry && self.emptied_at.is_some_and(is_recent) || self.transport.is_idle()
    }
}
