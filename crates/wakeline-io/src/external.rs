//! A wait for something that comes from outside the runtime: a signal, or a child's exit.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::wait::Wait;
use wakeline_reactor::{Alarm, ExternalWait, ShutDown};

use crate::event::{Event, Waiter};

/// How often a task polls the condition while the system refuses the means to wake it.
const FALLBACK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(crate) struct ExternalWaiter {
    waiter: Waiter,
    waiting: Option<ExternalWait>,
    fallback: Option<Alarm>,
}

impl ExternalWaiter {
    pub(crate) fn new(event: &Event) -> Self {
        ExternalWaiter {
            waiter: event.waiter(),
            waiting: None,
            fallback: None,
        }
    }

    /// Ready once `condition` holds. `watch` sees to it that a change will notify the event.
    ///
    /// Fails inside a self-contained reactor that has closed.
    pub(crate) fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        label: Wait,
        mut watch: impl FnMut(&mut Context<'_>) -> io::Result<()>,
        mut condition: impl FnMut() -> bool,
    ) -> Poll<io::Result<()>> {
        while self
            .waiter
            .poll_until(cx, label, &mut condition)
            .is_pending()
        {
            self.waiting = Some(ExternalWait::begin());
            if watch(cx).is_ok() {
                self.fallback = None;
                return Poll::Pending;
            }
            if wakeline_reactor::is_self_contained() {
                ShutDown::check()?;
            }
            let start = || Alarm::after_real_time(FALLBACK_INTERVAL);
            ready!(Pin::new(self.fallback.get_or_insert_with(start)).poll(cx));
            self.fallback = None;
        }
        self.waiting = None;
        self.fallback = None;
        Poll::Ready(Ok(()))
    }
}
