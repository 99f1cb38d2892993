//! Pings that detect a dead connection (RFC 9113 §6.7).
//!
//! One is sent after the keep-alive interval, if that is set, and after a request has timed out in
//! silence. With keep-alive off, an unanswered ping only turns new requests to another connection.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use h2::{Ping, PingPong};
use wakeline_timer::TimerFuture;

use super::connection::{ConnectionState, Http2Options};
use crate::error::{Error, ErrorKind};

const MIN_WAIT: Duration = Duration::from_millis(1);

/// Uses real time, since a connection belongs to no one runtime.
pub(super) struct KeepAlive {
    pings: PingPong,
    interval: Option<Duration>,
    timeout: Duration,
    while_idle: bool,
    timer: Option<TimerFuture>,
    awaits_pong: bool,
    /// The connection's count of reads when the timer was set.
    reads: usize,
}

impl KeepAlive {
    pub(super) fn new(options: &Http2Options, pings: PingPong) -> Self {
        let interval = (options.keep_alive_interval).map(|it| it.max(MIN_WAIT));
        Self {
            pings,
            interval,
            timeout: options.keep_alive_timeout,
            while_idle: options.keep_alive_while_idle,
            timer: interval.map(TimerFuture::real_time),
            awaits_pong: false,
            reads: 0,
        }
    }

    /// To be called after each poll of the connection. `flag` is the waker for h2.
    pub(super) fn poll_failed(
        &mut self,
        cx: &mut Context<'_>,
        flag: &Waker,
        state: &ConnectionState,
    ) -> Poll<Error> {
        let reads = state.reads.load(Relaxed);
        if self.awaits_pong && (self.pings.poll_pong(&mut Context::from_waker(flag))).is_ready() {
            self.awaits_pong = false;
            self.restart(reads);
        }
        if state.needs_probe.load(Relaxed)
            && state.needs_probe.swap(false, Relaxed)
            && !self.awaits_pong
        {
            self.ping();
            self.restart(reads);
        }
        while let Some(timer) = &mut self.timer {
            ready!(Pin::new(timer).poll(cx));
            match (self.reads == reads, self.awaits_pong) {
                (true, true) if self.interval.is_none() => {
                    state.retire();
                    self.awaits_pong = false;
                }
                (true, true) => {
                    let timeout = self.timeout;
                    let message = format!(
                        "timed out after {timeout:?} waiting for a keep-alive ping's answer"
                    );
                    return Poll::Ready(Error::new(ErrorKind::Timeout, message));
                }
                (true, false) if self.while_idle || state.users.load(Relaxed) > 0 => self.ping(),
                _ => {}
            }
            self.restart(reads);
        }
        Poll::Pending
    }

    fn ping(&mut self) {
        self.awaits_pong = self.pings.send_ping(Ping::opaque()).is_ok();
    }

    fn restart(&mut self, reads: usize) {
        let wait = if self.awaits_pong {
            Some(self.timeout.max(MIN_WAIT))
        } else {
            self.interval
        };
        (self.timer, self.reads) = (wait.map(TimerFuture::real_time), reads);
    }
}
