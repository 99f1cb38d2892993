//! tokio's rules for readiness, where they are not the layer's.
//!
//! A caller's operation runs only after an event, and its `WouldBlock` leaves a closed direction
//! ready. Libraries return `WouldBlock` just to clear readiness, and still expect to see the end.

use std::io;

use wakeline_core::wait::Wait;
use wakeline_reactor::{Events, Snapshot, Source};

use crate::io::Interest;

/// What a dump calls a wait, for reading and for writing.
pub(crate) type Labels = [Wait; 2];
pub(super) const SOCKET: Labels = [Wait::SOCKET_READ, Wait::SOCKET_WRITE];

const BOTH: Events = Events::READABLE.union(Events::WRITABLE);

/// Ties `source` to this thread's runtime.
pub(super) fn attach<T>(source: &Source<T>) -> io::Result<()> {
    source.attach(BOTH)
}

/// Keeps the first operation from being tried before the poller has reported anything.
pub(super) fn wait_for_first_event<T>(source: &Source<T>) {
    source.clear(source.snapshot(), BOTH);
}

/// A connection that was just accepted often has its request waiting.
pub(super) fn assume_ready<T>(source: &Source<T>) {
    source.notify(BOTH);
}

/// A new pair has empty buffers.
#[cfg(unix)]
pub(super) fn assume_writable<T>(source: &Source<T>) {
    source.notify(Events::WRITABLE);
}

/// Awaiting readiness spends no budget in tokio, so a socket that is ready never looks otherwise.
pub(super) async fn without_budget<F: Future>(wait: F) -> F::Output {
    let mut wait = std::pin::pin!(wait);
    std::future::poll_fn(|cx| wakeline_core::budget::unconstrained(|| wait.as_mut().poll(cx))).await
}

pub(crate) fn clear<T>(source: &Source<T>, seen: Snapshot, events: Events) {
    source.clear(seen, events - Events::CLOSED);
}

pub(crate) fn try_io<T, R>(
    source: &Source<T>,
    interest: Interest,
    operation: impl FnOnce() -> io::Result<R>,
) -> io::Result<R> {
    if !source.snapshot().events().intersects(interest.events()) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    source.try_io(interest.events() - Events::CLOSED, |_| operation())
}

pub(crate) async fn async_io<T, R>(
    source: &Source<T>,
    interest: Interest,
    labels: Labels,
    mut operation: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    let label = labels[interest.direction() as usize];
    loop {
        let seen = source.event(interest.events(), label).await?;
        match operation() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                clear(source, seen, interest.events());
            }
            result => return result,
        }
    }
}
