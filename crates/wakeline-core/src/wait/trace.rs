//! The seam for await traces, which wakeline-inspect takes.
//!
//! A *traced poll* is one more poll of a suspended task, with a waker that no stored waker equals.
//! Every leaf future therefore clones it, and the stack at that moment is the chain of awaits.

use alloc::boxed::Box;
use core::fmt::Display;

use once_cell::race::OnceBox;

use super::Wait;
use crate::raw::frame;
use crate::{Task, contain_panic};

/// A step of a traced poll.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations)]
pub enum Event<'a> {
    /// A leaf stores the waker.
    WakerCloned,
    /// A leaf has labelled its wait.
    Wait(Wait),
    /// What that leaf waits for.
    Resource {
        /// The same for all who wait for it, such as `mutex 3`.
        name: &'a dyn Display,
        /// What this leaf wants of it, such as `to write`.
        request: &'a dyn Display,
        /// The number under which its holders are recorded.
        record: Option<u64>,
    },
    /// A label of the user's begins to apply.
    EnterLabel(&'a dyn Display),
    /// That label ends.
    LeaveLabel {
        /// Whether the future inside it is pending.
        pending: bool,
    },
}

/// Collects what happens in traced polls.
pub trait Tracer: Sync {
    /// Has to call `poll`, which polls `task`.
    fn poll(&self, task: &Task, poll: &mut dyn FnMut());

    /// Called inside that `poll`, perhaps under a leaf's lock.
    fn record(&self, event: Event<'_>);
}

static TRACER: OnceBox<&'static dyn Tracer> = OnceBox::new();

/// Queues `task` for a traced poll, if it is suspended. The first `tracer` serves the process.
pub fn request(task: &Task, tracer: &'static dyn Tracer) -> bool {
    TRACER.get_or_init(|| Box::new(tracer));
    task.request_trace()
}

pub(crate) fn tracer() -> &'static dyn Tracer {
    *TRACER.get().expect("a request has set the tracer")
}

/// Whether this thread is in a traced poll.
#[inline]
pub fn is_active() -> bool {
    frame::is_traced()
}

/// Hands `event` to the tracer, if this is a traced poll.
#[inline]
pub fn record(event: Event<'_>) {
    #[cold]
    fn deliver(event: Event<'_>) {
        contain_panic(|| tracer().record(event));
    }
    if is_active() {
        deliver(event);
    }
}

/// As [`record`], but the event is not even built unless it is needed: every wait comes here.
#[inline]
pub(super) fn record_wait(wait: Wait) {
    #[cold]
    fn deliver(wait: Wait) {
        record(Event::Wait(wait));
    }
    if is_active() {
        deliver(wait);
    }
}
