//! HTTP/1.1: a request has a connection to itself.

mod exchange;
mod upload;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

pub(crate) use exchange::Http1Exchange;

use crate::transport::Transport;

/// A connection that was emptied this recently is not checked again. What arrives in so short a time
/// could as well arrive just after the check, and a busy client makes two system calls for a request, not three.
const JUST_READ: Duration = Duration::from_micros(10);

/// An open connection that is ready for a request.
pub(crate) struct Http1Connection {
    pub(crate) transport: Box<Transport>,
    pub(crate) peer: Option<SocketAddr>,
    is_reused: bool,
    /// The previous response had no body, but declared chunks. Some servers then send the last one.
    may_send_last_chunk: bool,
    /// When the last response ended, if that was with a read which took all that had arrived.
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
    pub(crate) fn is_idle(&self, can_retry: bool, now: Instant) -> bool {
        let is_recent = |at| now - at < JUST_READ;
        can_retry && self.emptied_at.is_some_and(is_recent) || self.transport.is_idle()
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn only_a_request_that_can_be_retried_trusts_a_read_that_has_just_ended() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        drop(listener.accept().unwrap());
        assert_eq!(stream.peek(&mut [0]).unwrap(), 0);
        stream.set_nonblocking(true).unwrap();
        let stream = wakeline_io::net::TcpStream::from_std(stream).unwrap();
        let mut closed = Http1Connection::new(Transport::Tcp(stream), None);
        let now = Instant::now();
        let mut is_idle = |emptied_at, can_retry| {
            closed.emptied_at = emptied_at;
            closed.is_idle(can_retry, now)
        };
        assert!(is_idle(Some(now), true));
        assert!(!is_idle(Some(now), false));
        assert!(!is_idle(Some(now - JUST_READ), true));
        assert!(!is_idle(None, true));
    }
}
