//! Pings that detect a dead connection (RFC 9113 §6.7).
//!
//! One is sent after the keep-alive interval, if that is set. If it has no answer, the connection
//! fails with its requests. One is also sent as a probe, after a request has given up in silence.
//! If that has no prompt answer, new requests go to another connection.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use h2::{Ping, PingPong};
use wakeline_reactor::clock::real_now;
use wakeline_timer::TimerFuture;

use super::connection::{ConnectionState, Http2Options};
use crate::error::{Error, ErrorKind};

const MIN_WAIT: Duration = Duration::from_millis(1);

/// A probe waits for this long, and a few round trips more. A mistake costs only a new connection,
/// whereas every request that is sent meanwhile may be lost.
const PROBE_WAIT: Duration = Duration::from_millis(500);
const PROBE_ROUND_TRIPS: u32 = 4;

/// Uses real time, since a connection belongs to no one runtime.
pub(super) struct KeepAlive {
    pings: PingPong,
    interval: Option<Duration>,
    timeout: Duration,
    while_idle: bool,
    awaits_pong: bool,
    /// Until the next ping, or the end of the wait for its answer.
    next: Option<Watch>,
    /// Whether `next` is the wait for an answer.
    has_pinged: bool,
    probe: Option<Watch>,
    started: Instant,
    /// How long the server took to send its first frame.
    round_trip: Option<Duration>,
}

/// A timer, and the connection's count of reads when it was set.
struct Watch(TimerFuture, usize);

impl Watch {
    fn new(wait: Duration, reads: usize) -> Self {
        Self(TimerFuture::real_time(wait.max(MIN_WAIT)), reads)
    }

    /// Resolves to whether nothing has arrived.
    fn poll_silent(&mut self, cx: &mut Context<'_>, reads: usize) -> Poll<bool> {
        Pin::new(&mut self.0).poll(cx).map(|()| self.1 == reads)
    }
}

impl KeepAlive {
    pub(super) fn new(options: &Http2Options, pings: PingPong) -> Self {
        let interval = options.keep_alive_interval;
        Self {
            pings,
            interval,
            timeout: options.keep_alive_timeout,
            while_idle: options.keep_alive_while_idle,
            awaits_pong: false,
            next: interval.map(|interval| Watch::new(interval, 0)),
            has_pinged: false,
            probe: None,
            started: real_now(),
            round_trip: None,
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
        if reads > 0 && self.round_trip.is_none() {
            self.round_trip = Some(real_now().saturating_duration_since(self.started));
        }
        if self.awaits_pong
            && self
                .pings
                .poll_pong(&mut Context::from_waker(flag))
                .is_ready()
        {
            self.awaits_pong = false;
            self.has_pinged = false;
            self.next = self.interval.map(|interval| Watch::new(interval, reads));
        }
        self.poll_probe(cx, state, reads);
        while let Some(next) = &mut self.next {
            let is_silent = ready!(next.poll_silent(cx, reads));
            if is_silent && self.has_pinged {
                let timeout = self.timeout;
                let message =
                    format!("timed out after {timeout:?} waiting for a keep-alive ping's answer");
                return Poll::Ready(Error::new(ErrorKind::Timeout, message));
            }
            self.has_pinged = is_silent && (self.while_idle || state.users.load(Relaxed) > 0);
            let mut wait = self.interval;
            if self.has_pinged {
                self.ping();
                wait = Some(self.timeout);
            }
            self.next = wait.map(|wait| Watch::new(wait, reads));
        }
        Poll::Pending
    }

    fn poll_probe(&mut self, cx: &mut Context<'_>, state: &ConnectionState, reads: usize) {
        self.probe.take_if(|probe| probe.1 != reads);
        if state.needs_probe.swap(false, Relaxed) && self.probe.is_none() {
            self.ping();
            let wait = PROBE_WAIT + self.round_trip.unwrap_or(PROBE_WAIT) * PROBE_ROUND_TRIPS;
            self.probe = Some(Watch::new(wait.min(self.timeout), reads));
        }
        let is_overdue = |probe: &mut Watch| probe.poll_silent(cx, reads).is_ready();
        if self.probe.take_if(is_overdue).is_some() {
            state.retire();
        }
    }

    /// h2 allows one ping at a time.
    fn ping(&mut self) {
        self.awaits_pong = self.awaits_pong || self.pings.send_ping(Ping::opaque()).is_ok();
    }
}
