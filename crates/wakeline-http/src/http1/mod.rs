//! HTTP/1.1: a request has a connection to itself.

mod exchange;
mod upload;

use std::net::SocketAddr;

pub(crate) use exchange::Http1Exchange;

use crate::transport::Transport;

/// An open connection that is ready for a request.
pub(crate) struct Http1Connection {
    pub(crate) transport: Box<Transport>,
    pub(crate) peer: Option<SocketAddr>,
    is_reused: bool,
    /// The previous response had no body, but declared chunks. Some servers then send the last one.
    may_send_last_chunk: bool,
}

impl Http1Connection {
    pub(crate) fn new(transport: Transport, peer: Option<SocketAddr>) -> Self {
        Self {
            transport: Box::new(transport),
            peer,
            is_reused: false,
            may_send_last_chunk: false,
        }
    }
}
