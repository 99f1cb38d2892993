//! Any number of listeners for one signal, over one record of its arrivals.

use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::wait::Wait;
use wakeline_reactor::epoch;

use super::sys;
use crate::event::Event;
use crate::external::ExternalWaiter;

/// What the process keeps per signal, from the first listener on.
#[derive(Debug, Default)]
pub(super) struct Arrivals {
    /// The epoch that the latest arrival began.
    latest: AtomicU64,
    /// That of the latest one that a listener has reported.
    reported: AtomicU64,
    pub(super) event: Event,
    pub(super) listeners: AtomicUsize,
}

impl Arrivals {
    /// A signal handler may call it. It wakes no listener.
    pub(super) fn record(&self) {
        self.latest.fetch_max(epoch::advance(), SeqCst);
    }
}

#[derive(Debug)]
pub(super) struct Listener {
    arrivals: &'static Arrivals,
    /// Arrivals up to this epoch are not for it, or have been reported by it.
    seen: u64,
    waiter: ExternalWaiter,
    relay: sys::Relay,
}

impl Listener {
    /// It also hears a signal that came since the reactor's last turn, unless a listener has
    /// reported that one. A loop that makes a listener for each round would otherwise miss it.
    pub(super) fn new(arrivals: &'static Arrivals) -> Listener {
        arrivals.listeners.fetch_add(1, SeqCst);
        Listener {
            arrivals,
            seen: epoch::of_last_turn().max(arrivals.reported.load(SeqCst)),
            waiter: ExternalWaiter::new(&arrivals.event),
            relay: sys::Relay::default(),
        }
    }

    /// Ready if the signal has arrived since this was last ready, however many times. Fails
    /// inside a self-contained reactor that has closed.
    pub(super) fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let arrived = || {
            let latest = self.arrivals.latest.load(SeqCst);
            let is_new = latest > self.seen;
            if is_new {
                self.seen = latest;
                self.arrivals.reported.fetch_max(latest, SeqCst);
            }
            is_new
        };
        let watch = |cx: &mut Context<'_>| self.relay.watch(cx);
        let polled = budget::poll_with(cx, |cx| {
            self.waiter.poll_until(cx, Wait::SIGNAL, watch, arrived)
        });
        if polled.is_ready() {
            self.relay = sys::Relay::default();
        }
        polled
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.arrivals.listeners.fetch_sub(1, SeqCst);
    }
}
