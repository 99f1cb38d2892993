//! Retrying a request that the server has not processed.

use std::time::Duration;

use wakeline_timer::TimerFuture;

use crate::Body;
use crate::error::{Error, Result};
use crate::outgoing::Outgoing;
use crate::timeouts::{Phase, RequestTimer, Timeouts};

/// The most retries after refusals by a server that answered nothing meanwhile. The first is
/// immediate, and the pauses before the others double from `FIRST_PAUSE`.
const MAX_FRUITLESS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// The most retries in all. A server that closes each connection after a few requests refuses the
/// end of a long queue many times.
const MAX_RETRIES: u32 = 1000;

pub(crate) struct Refusal {
    /// The request's body, if it is a stream that was never polled.
    pub(super) unused_body: Option<Body>,
    /// Whether the connection is closing after it served other requests.
    pub(super) served_others: bool,
}

/// The refusals of one request.
#[derive(Default)]
pub(crate) struct Refusals {
    total: u32,
    fruitless: u32,
}

impl Refusals {
    /// Waits until the request may be sent again, or returns `error` if it may not.
    pub(crate) async fn prepare_retry(
        &mut self,
        refusal: Refusal,
        error: Error,
        outgoing: &mut Outgoing,
        timeouts: Timeouts,
    ) -> Result<()> {
        outgoing.restore(refusal.unused_body);
        self.total += 1;
        self.fruitless += u32::from(!refusal.served_others);
        if outgoing.body_spent || self.total > MAX_RETRIES || self.fruitless > MAX_FRUITLESS {
            return Err(error);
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
