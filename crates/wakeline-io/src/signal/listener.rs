//! Any number of listeners for one signal, over one count of its arrivals.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::wait::Wait;

use super::sys;
use crate::event::Event;
use crate::external::ExternalWaiter;

/// What the process keeps per signal, from the first listener on.
#[derive(Debug, Default)]
pub(super) struct Arrivals {
    pub(super) count: AtomicUsize,
    pub(super) event: Event,
    pub(super) listeners: AtomicUsize,
}

#[derive(Debug)]
pub(super) struct Listener {
    arrivals: &'static Arrivals,
    seen: usize,
    waiter: ExternalWaiter,
    relay: sys::Relay,
}

impl Listener {
    pub(super) fn new(arrivals: &'static Arrivals) -> Listener {
        arrivals.listeners.fetch_add(1, SeqCst);
        Listener {
            arrivals,
            seen: arrivals.count.load(SeqCst),
            waiter: ExternalWaiter::new(&arrivals.event),
            relay: sys::Relay::default(),
        }
    }

    /// Ready if the signal has arrived since this was last ready, however many times. Fails
    /// inside a self-contained reactor that has closed.
    pub(super) fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let arrived = || {
            let count = self.arrivals.count.load(SeqCst);
            std::mem::replace(&mut self.seen, count) != count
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
