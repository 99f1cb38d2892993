//! Time limits.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::wait;
use wakeline_timer::{Instant, TimerFuture, sleep_until};

use crate::error::{Error, ErrorKind, Result};

/// What a request is waiting for, as a timeout names it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Phase<'a> {
    Pool(usize),
    Resolve(&'a str),
    Connect(&'a str),
    Tunnel(&'a str),
    #[cfg(feature = "__tls")]
    Handshake(&'a str),
    Upload,
    Head,
    Body,
}

impl fmt::Display for Phase<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(limit) => write!(
                f,
                "waiting for one of the host's {limit} connections: \
                 read or drop earlier responses, or raise `pool_max_per_host`"
            ),
            Self::Resolve(name) => write!(f, "resolving {name}"),
            Self::Connect(peer) => write!(f, "connecting to {peer}"),
            Self::Tunnel(proxy) => write!(f, "waiting for a tunnel from {proxy}"),
            #[cfg(feature = "__tls")]
            Self::Handshake(peer) => write!(f, "in the TLS handshake with {peer}"),
            Self::Upload => f.write_str("sending the request"),
            Self::Head => f.write_str("waiting for the response head"),
            Self::Body => f.write_str("reading the response body"),
        }
    }
}

/// The total deadline of a request, which its redirects and its retry share.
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

    fn error(self, phase: Phase<'_>) -> Error {
        let after = self.after;
        let message = format!("timed out at the total deadline of {after:?}, {phase}");
        Error::new(ErrorKind::Timeout, message)
    }
}

/// Enforces a total deadline and a limit on the time without progress, with one timer.
///
/// The second limit runs from the first wait after progress. So progress costs no clock read, and
/// the time that a caller spends between two reads is not held against the server.
#[derive(Debug)]
pub(crate) struct Watch {
    total: Option<Deadline>,
    patience: Duration,
    timer: Option<TimerFuture>,
    progressed: bool,
}

impl Watch {
    pub(crate) fn new(total: Option<Deadline>, patience: Duration) -> Self {
        Self {
            total,
            patience,
            timer: None,
            progressed: true,
        }
    }

    pub(crate) fn progress(&mut self) {
        self.progressed = true;
    }

    /// For loops that may never have to wait, and so never poll the timer.
    pub(crate) fn check_total(&self, phase: Phase<'_>) -> Result<()> {
        match self.total {
            Some(total) if total.at <= Instant::now() => Err(total.error(phase)),
            _ => Ok(()),
        }
    }

    /// To be called when the request has to wait.
    pub(crate) fn poll_expired(&mut self, cx: &mut Context<'_>, phase: Phase<'_>) -> Poll<Error> {
        if std::mem::take(&mut self.progressed) {
            self.arm();
        }
        let Some(timer) = &mut self.timer else {
            return Poll::Pending;
        };
        // In a dump, the socket says what the task waits for. Its timeout would be noise.
        let labels = wait::mark();
        let fired = Pin::new(timer).poll(cx);
        labels.rewind();
        ready!(fired);
        Poll::Ready(self.check_total(phase).err().unwrap_or_else(|| {
            let message = format!("timed out after {:?} {phase}", self.patience);
            Error::new(ErrorKind::Timeout, message)
        }))
    }

    fn arm(&mut self) {
        let stalled = Instant::now().checked_add(self.patience);
        let total = self.total.map(|total| total.at);
        match (stalled.into_iter().chain(total).min(), &mut self.timer) {
            (Some(at), Some(timer)) => Pin::new(timer).reset(at),
            (at, timer) => *timer = at.map(sleep_until),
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
