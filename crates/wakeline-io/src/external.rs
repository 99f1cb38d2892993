//! A wait for something that a thread outside the runtime reports: a signal, or a child's exit.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::wait::Wait;
use wakeline_reactor::{Alarm, ExternalWait};

use crate::event::{Event, Waiter};

/// How often a task polls the condition while the thread that would wake it can't be created.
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

    /// Ready once `condition` holds. `start_thread` says whether the reporting thread runs.
    pub(crate) fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        label: Wait,
        start_thread: impl Fn() -> bool,
        mut condition: impl FnMut() -> bool,
    ) -> Poll<()> {
        while self
            .waiter
            .poll_until(cx, label, &mut condition)
            .is_pending()
        {
            self.waiting = Some(ExternalWait::begin());
            if start_thread() {
                self.fallback = None;
                return Poll::Pending;
            }
            let alarm =
                (self.fallback).get_or_insert_with(|| Alarm::after_real_time(FALLBACK_INTERVAL));
            ready!(Pin::new(alarm).poll(cx));
            self.fallback = None;
        }
        (self.waiting, self.fallback) = (None, None);
        Poll::Ready(())
    }
}
