//! Time limits.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::wait;
use wakeline_timer::{Instant, TimerFuture, sleep, sleep_until};

use crate::error::{Error, ErrorKind, Result};

/// How many times per timeout a request looks for progress that does not wake it.
const SAMPLES: u32 = 8;

/// A duration, and the clock that measures it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeLimit {
    pub(crate) duration: Duration,
    real_time: bool,
}

impl TimeLimit {
    /// For a default. A paused clock would jump to it whenever a request waits for the network.
    pub(crate) const fn real_time(duration: Duration) -> Self {
        Self {
            duration,
            real_time: true,
        }
    }

    /// For a limit that the caller set, which follows a paused clock.
    pub(crate) const fn runtime(duration: Duration) -> Self {
        Self {
            duration,
            real_time: false,
        }
    }

    pub(crate) fn now(self) -> std::time::Instant {
        if self.real_time {
            wakeline_reactor::clock::real_now()
        } else {
            Instant::now().into_std()
        }
    }

    /// Sleeps on this limit's clock.
    pub(crate) fn sleep(self, duration: Duration) -> TimerFuture {
        if self.real_time {
            TimerFuture::real_time(duration)
        } else {
            sleep(duration)
        }
    }
}

/// What a request is waiting for, as a timeout names it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Phase<'a> {
    Pool(usize),
    #[cfg(feature = "http2")]
    StreamLimit(usize),
    Resolve(&'a str),
    Connect(&'a str),
    Tunnel(&'a str),
    #[cfg(feature = "__tls")]
    Handshake(&'a str),
    Upload,
    Head,
    Body,
    Decode,
}

impl fmt::Display for Phase<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(limit) => write!(
                f,
                "waiting for one of the host's {limit} connections: \
                 read or drop earlier responses, or raise `pool_max_per_host`"
            ),
            #[cfg(feature = "http2")]
            Self::StreamLimit(limit) => write!(
                f,
                "waiting for one of the {limit} streams that the server allows: \
                 read or drop earlier responses"
            ),
            Self::Resolve(name) => write!(f, "resolving {name}"),
            Self::Connect(peer) => write!(f, "connecting to {peer}"),
            Self::Tunnel(proxy) => write!(f, "waiting for a tunnel from {proxy}"),
            #[cfg(feature = "__tls")]
            Self::Handshake(peer) => write!(f, "in the TLS handshake with {peer}"),
            Self::Upload => f.write_str("sending the request"),
            Self::Head => f.write_str("waiting for the response head"),
            Self::Body => f.write_str("reading the response body"),
            Self::Decode => f.write_str("decompressing the response body"),
        }
    }
}

/// The total deadline of a request, which its redirects and retries share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    at: Instant,
    after: Duration,
}

impl Deadline {
    /// `None` if it is too far away ever to pass.
    pub(crate) fn after(after: Duration) -> Option<Self> {
        let at = Instant::now().checked_add(after)?;
        Some(Self { at, after })
    }

    pub(crate) fn check(self, phase: Phase<'_>) -> Result<()> {
        if self.at <= Instant::now() {
            return Err(self.error(phase));
        }
        Ok(())
    }

    fn error(self, phase: Phase<'_>) -> Error {
        let after = self.after;
        let message = format!("timed out at the total deadline of {after:?}, {phase}");
        Error::new(ErrorKind::Timeout, message)
    }
}

/// The limits of one request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    pub(crate) total: Option<Deadline>,
    /// The longest wait without progress.
    pub(crate) stall: TimeLimit,
}

/// Enforces [`Timeouts`].
///
/// The stall limit runs from the first wait after progress. So progress costs no clock read, and
/// the time that a caller spends between two reads is not held against the server.
#[derive(Debug)]
pub(crate) struct RequestTimer {
    limits: Timeouts,
    total_timer: Option<TimerFuture>,
    stall_timer: Option<TimerFuture>,
    /// What is left of the stall limit once `stall_timer` has fired.
    left: Duration,
    progressed: bool,
}

impl RequestTimer {
    pub(crate) fn new(limits: Timeouts) -> Self {
        Self {
            limits,
            total_timer: None,
            stall_timer: None,
            left: Duration::ZERO,
            progressed: true,
        }
    }

    pub(crate) fn progress(&mut self) {
        self.progressed = true;
    }

    /// For loops that may never have to wait, and so never poll the timers.
    #[inline]
    pub(crate) fn check_total(&self, phase: Phase<'_>) -> Result<()> {
        self.limits.total.map_or(Ok(()), |total| total.check(phase))
    }

    /// To be called when the request has to wait.
    pub(crate) fn poll_expired(&mut self, cx: &mut Context<'_>, phase: Phase<'_>) -> Poll<Error> {
        self.poll(cx, phase, self.limits.stall.duration, &mut || false)
    }

    /// As [`poll_expired`](Self::poll_expired), where there may be progress that wakes nobody.
    /// `has_progressed` is called at intervals, and says whether there was any since its last call.
    pub(crate) fn poll_expired_sampling(
        &mut self,
        cx: &mut Context<'_>,
        phase: Phase<'_>,
        mut has_progressed: impl FnMut() -> bool,
    ) -> Poll<Error> {
        let interval = (self.limits.stall.duration / SAMPLES).max(Duration::from_millis(1));
        self.poll(cx, phase, interval, &mut has_progressed)
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        phase: Phase<'_>,
        interval: Duration,
        has_progressed: &mut dyn FnMut() -> bool,
    ) -> Poll<Error> {
        if let Some(total) = self.limits.total {
            let timer = self
                .total_timer
                .get_or_insert_with(|| sleep_until(total.at));
            if poll_unlabelled(timer, cx).is_ready() {
                return Poll::Ready(total.error(phase));
            }
        }
        let stall = self.limits.stall;
        if stall.duration == Duration::MAX {
            return Poll::Pending;
        }
        loop {
            if std::mem::take(&mut self.progressed) {
                self.left = stall.duration;
                self.stall_timer = None;
            }
            let timer = self.stall_timer.get_or_insert_with(|| {
                let step = interval.min(self.left);
                self.left -= step;
                stall.sleep(step)
            });
            ready!(poll_unlabelled(timer, cx));
            self.progressed = has_progressed();
            if !self.progressed && self.left.is_zero() {
                let message = format!("timed out after {:?} {phase}", stall.duration);
                return Poll::Ready(Error::new(ErrorKind::Timeout, message));
            }
            self.stall_timer = None;
        }
    }

    /// Runs `step` under the limits. Its end doesn't count as progress, so steps share the time.
    pub(crate) async fn limit<T>(
        &mut self,
        phase: Phase<'_>,
        step: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut step = pin!(step);
        poll_fn(|cx| match step.as_mut().poll(cx) {
            Poll::Pending => self.poll_expired(cx, phase).map(Err),
            ready => ready,
        })
        .await
    }
}

/// Yields once, for a request whose turn in a queue has come.
///
/// Requests that time out together make room for each other one by one, and a caller's `timeout`
/// polls its request before its timer. Without this, each would be sent just before it is dropped.
pub(crate) async fn yield_to_timeouts() {
    wakeline_core::yield_now().await;
}

/// Leaves no label: a task dump should show what the request waits for, and not its timeout.
pub(crate) fn poll_unlabelled(timer: &mut TimerFuture, cx: &mut Context<'_>) -> Poll<()> {
    let labels = wait::mark();
    let fired = Pin::new(timer).poll(cx);
    labels.rewind();
    fired
}
