//! When a request that has failed is sent again.

use std::time::Duration;

use http::Version;
use wakeline_timer::TimerFuture;

use crate::Body;
use crate::connect::Protocols;
use crate::error::{Error, Result};
use crate::outgoing::Outgoing;
use crate::pool::Permit;
use crate::timeouts::{Phase, RequestTimer, Timeouts};

/// The most retries after refusals by a server that answered nothing meanwhile. The first is
/// immediate, and the pauses before the others double from `FIRST_PAUSE`.
const MAX_FRUITLESS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// The most retries in all. A server that closes each connection after a few requests refuses the
/// end of a long queue many times.
const MAX_REFUSALS: u32 = 1000;

/// What a failure before the response head means for a retry.
pub(crate) enum Failure {
    Final,
    /// A reused connection closed before any response (RFC 9112 §9.3.1). The server may have acted.
    /// An HTTP/1 connection leaves its permit, for a new one.
    Stale(Option<Permit>),
    /// The request was never written, or the server has not processed it (RFC 9113 §8.7).
    Refused(Refusal),
}

pub(crate) struct Refusal {
    /// The request's body, if it is a stream that was never polled.
    pub(crate) unused_body: Option<Body>,
    /// Whether the connection is closing after it served other requests.
    pub(crate) served_others: bool,
    /// The server said `HTTP_1_1_REQUIRED`.
    pub(crate) requires_http1: bool,
}

/// The attempts at one request, and how the next one finds its connection.
pub(crate) struct Attempts {
    pub(crate) protocols: Protocols,
    /// Set if the next attempt has to open a connection.
    pub(crate) permit: Option<Permit>,
    was_stale: bool,
    refusals: u32,
    fruitless: u32,
}

impl Attempts {
    pub(crate) fn new(protocols: Protocols) -> Self {
        Self {
            protocols,
            permit: None,
            was_stale: false,
            refusals: 0,
            fruitless: 0,
        }
    }

    /// Waits until the request may be sent again, or returns `error` if it may not.
    pub(crate) async fn prepare_retry(
        &mut self,
        failure: Failure,
        error: Error,
        outgoing: &mut Outgoing,
        timeouts: Timeouts,
    ) -> Result<()> {
        let refusal = match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Stale(permit) if !self.was_stale && outgoing.can_retry() => {
                self.was_stale = true;
                self.permit = permit;
                return Ok(());
            }
            _ => return Err(error),
        };
        outgoing.restore(refusal.unused_body);
        self.refusals += 1;
        self.fruitless += u32::from(!refusal.served_others);
        if outgoing.body_spent || self.refusals > MAX_REFUSALS || self.fruitless > MAX_FRUITLESS {
            return Err(error);
        }
        if refusal.requires_http1 {
            if outgoing.request.version == Version::HTTP_2 {
                return Err(error);
            }
            self.protocols = Protocols::Http1;
        }
        if refusal.served_others || self.fruitless == 1 {
            return Ok(());
        }
        let pause = TimerFuture::real_time(FIRST_PAUSE * (1 << (self.fruitless - 2)));
        let pause = async {
            pause.await;
            Ok(())
        };
        RequestTimer::new(timeouts).limit(Phase::Head, pause).await
    }
}
