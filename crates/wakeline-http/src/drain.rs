//! Finishing the upload of a request that the server has accepted early.
//!
//! A server may answer with a 2xx before it has read the request, and must still get all of it.

use std::future::poll_fn;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_timer::TimerFuture;

use crate::background::{BackgroundTask, OnWake};
use crate::error::Result;
use crate::exchange::Exchange;
use crate::timeouts::poll_unlabelled;

/// An upload that does not move for this long has stalled.
const STALL: Duration = Duration::from_millis(100);

/// A dropped response that goes on for longer is more than an acknowledgement, and is cancelled.
const MAX_DISCARDED: usize = 64 << 10;

/// Watches an upload for progress: a timer, and the progress at its start.
#[derive(Default)]
pub(crate) struct StallTimer(Option<(TimerFuture, u64)>);

impl StallTimer {
    pub(crate) fn poll_stalled(&mut self, cx: &mut Context<'_>, exchange: &Exchange) -> Poll<()> {
        loop {
            let start = || (TimerFuture::real_time(STALL), exchange.upload_progress());
            let (timer, before) = self.0.get_or_insert_with(start);
            ready!(poll_unlabelled(timer, cx));
            if *before == exchange.upload_progress() {
                return Poll::Ready(());
            }
            self.0 = None;
        }
    }
}

/// Sends the rest of the request under its time limits, and discards the rest of the response.
pub(crate) fn in_background(exchange: Exchange) {
    let mut drain = Drain {
        exchange,
        discarded: 0,
        next_look: TimerFuture::real_time(STALL),
    };
    let drain = async move {
        // Nobody is left to tell of an error. The server sees a request that was cut short.
        if poll_fn(|cx| drain.poll(cx)).await.is_ok() && drain.exchange.is_complete() {
            drain.exchange.finish();
        }
    };
    // The caller's stream may call its waker under a lock.
    BackgroundTask::new(OnWake::Deferred, drain).run();
}

struct Drain {
    exchange: Exchange,
    discarded: usize,
    /// Nothing wakes a task when the kernel's send queue is empty.
    next_look: TimerFuture,
}

impl Drain {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        while !self.exchange.is_complete() {
            let data = self.exchange.poll_data(cx)?;
            if self.discarded > MAX_DISCARDED || !self.exchange.would_lose_data() {
                return Poll::Ready(Ok(()));
            }
            let Poll::Ready(data) = data else {
                while poll_unlabelled(&mut self.next_look, cx).is_ready() {
                    self.next_look = TimerFuture::real_time(STALL);
                }
                return Poll::Pending;
            };
            // Framing with no data counts too, so that this loop ends.
            self.discarded += data.len().max(1);
        }
        self.exchange.poll_upload(cx)
    }
}
