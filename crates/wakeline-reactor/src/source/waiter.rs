//! One caller's wait on a source: try, clear, store the waker, register, look again.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use wakeline_core::budget;
use wakeline_core::util::lock;
use wakeline_core::wait::{self, Wait};

use super::binding::{Binding, ShutDown};
use super::readiness::{Readiness, Slot};
use super::{Events, Snapshot};
use crate::current;

pub(super) struct Waiter<'a> {
    pub(super) readiness: &'a Arc<Readiness>,
    pub(super) binding: &'a Mutex<Binding>,
    pub(super) interest: Events,
    pub(super) slot: Slot,
    pub(super) label: Wait,
}

impl Waiter<'_> {
    /// Runs `op` until it would not block. `drained` says of a result that the next try would.
    #[inline]
    pub(super) fn poll_op<R>(
        &mut self,
        cx: &mut Context<'_>,
        mut op: impl FnMut() -> io::Result<R>,
        drained: impl Fn(&R) -> bool,
    ) -> Poll<io::Result<R>> {
        let interest = self.interest;
        budget::poll_with(cx, |cx| {
            loop {
                let seen = ready!(self.poll_until(cx, |seen| seen.is_worth_a_try(interest)))?;
                match op() {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        self.readiness.clear(seen, interest);
                    }
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    result => {
                        if result.as_ref().is_ok_and(&drained) && !seen.is_irregular() {
                            self.readiness.clear(seen, interest);
                        }
                        return Poll::Ready(result);
                    }
                }
            }
        })
    }

    pub(super) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Snapshot>> {
        let interest = self.interest;
        budget::poll_with(cx, |cx| {
            let seen = ready!(self.poll_until(cx, |seen| seen.events().intersects(interest)))?;
            // While one event keeps the wait short, the poller still has to look out for the rest.
            if !seen.events().contains(interest - Events::CLOSED) {
                self.watch()?;
            }
            Poll::Ready(Ok(seen))
        })
    }

    #[inline]
    fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        is_ready: impl Fn(Snapshot) -> bool,
    ) -> Poll<io::Result<Snapshot>> {
        let mut seen = self.readiness.snapshot();
        if !is_ready(seen) && !seen.is_shut_down() {
            self.readiness
                .store_waker(&mut self.slot, self.interest, cx.waker());
            self.watch()?;
            // An event that came before the waker was stored woke nobody.
            seen = self.readiness.snapshot();
        }
        if seen.is_shut_down() {
            return Poll::Ready(Err(ShutDown::error()));
        }
        if is_ready(seen) {
            return Poll::Ready(Ok(seen));
        }
        current::on_wait(cx.waker());
        wait::note(self.label);
        Poll::Pending
    }

    fn watch(&self) -> io::Result<()> {
        lock(self.binding).watch(self.readiness, self.slot, self.interest)
    }
}

impl Drop for Waiter<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Slot::Own(Some(key)) = self.slot {
            self.readiness.remove_waker(key);
        }
    }
}
