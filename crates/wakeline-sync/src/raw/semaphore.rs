//! [`Permits`] that need no lock until somebody has to wait, or they are [recorded](records).

use std::pin::Pin;
use std::sync::atomic::Ordering::{self, AcqRel, Relaxed, Release};
use std::task::{Context, Poll, ready};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};
use wakeline_diagnostics::records::{self, Kind, Name, Record, Slot};

use super::primitives::{AtomicU64, AtomicUsize, const_fn};
use super::{BriefLock, Deferred, Permits, Ticket};
use crate::{AcquireError, TryAcquireError};

// The values of `RawSemaphore::state` above `Permits::MAX`. With each, the count is under the lock,
// and only the lock's holder changes the state.

/// The lock's holder is about to store another state.
const UPDATING: usize = usize::MAX;
/// Somebody waits, so no permit is free.
const CONTENDED: usize = usize::MAX - 1;
const CLOSED: usize = usize::MAX - 2;

/// The semaphore under `Semaphore`, `Mutex`, `RwLock` and `OnceCell`.
pub(crate) struct RawSemaphore {
    /// The number of free permits, or [`UPDATING`], [`CONTENDED`] or [`CLOSED`].
    state: AtomicUsize,
    /// A copy of [`Permits::granted`], from which a woken waiter learns without the lock that it
    /// has its permits.
    granted: AtomicU64,
    permits: BriefLock<Permits>,
    pub(crate) record: Slot,
}

impl RawSemaphore {
    const_fn! {
        #[track_caller]
        pub(crate) fn new(permits: usize) -> Self {
            assert!(
                permits <= Permits::MAX,
                "a semaphore may not have more than MAX_PERMITS permits"
            );
            Self {
                state: AtomicUsize::new(permits),
                granted: AtomicU64::new(Ticket::SERVED.number()),
                permits: BriefLock::new(Permits::new(0)),
                record: Slot::new(),
            }
        }
    }

    pub(crate) fn free(&self) -> usize {
        match self.state.load(Ordering::Acquire) {
            CONTENDED => 0,
            UPDATING | CLOSED => self.with(|permits, _| permits.free()),
            free => free,
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state.load(Ordering::Acquire) == CLOSED
    }

    #[inline]
    fn record(&self, kind: Kind) -> Option<&Record> {
        self.record.get_or_start(|| Name::of(kind))
    }

    /// Records that the permits just acquired are in an owned guard.
    #[inline]
    pub(crate) fn mark_movable(&self) {
        self.record.get().inspect(|record| record.mark_movable());
    }

    #[inline]
    pub(crate) fn try_acquire(&self, count: usize, kind: Kind) -> Result<(), TryAcquireError> {
        self.try_take(count)?;
        if let Some(record) = self.record(kind) {
            record.acquired(count, None);
        }
        Ok(())
    }

    #[inline]
    fn try_take(&self, count: usize) -> Result<(), TryAcquireError> {
        match self.update_count(|free| free.checked_sub(count)) {
            Ok(_) => Ok(()),
            Err(UPDATING) => self.with(|permits, _| permits.try_acquire(count)),
            Err(CLOSED) => Err(TryAcquireError::Closed),
            Err(_) if count == 0 => Ok(()),
            Err(_) => Err(TryAcquireError::NoPermits),
        }
    }

    /// Waits for `count` permits of anything but a mutex, which labels its waits itself.
    #[inline]
    pub(crate) fn acquire(&self, count: usize, kind: Kind) -> AcquireFuture<'_> {
        AcquireFuture {
            acquire: Acquire::new(self, count),
            kind,
        }
    }

    /// Adds permits. They count as those that the caller had acquired.
    #[inline]
    pub(crate) fn release(&self, count: usize) {
        self.record.get().inspect(|record| record.released(count));
        self.add(count);
    }

    #[inline]
    fn add(&self, count: usize) {
        let add = |free| (count <= Permits::MAX - free).then(|| free + count);
        if self.update_count(add).is_err() {
            self.release_slow(count);
        }
    }

    fn release_slow(&self, count: usize) {
        self.with(|permits, deferred| permits.release(count, deferred));
    }

    /// Removes up to `count` free permits, and returns how many that was.
    pub(crate) fn forget(&self, count: usize) -> usize {
        self.with(|permits, _| permits.take_up_to(count))
    }

    pub(crate) fn close(&self) {
        self.with(Permits::close);
    }

    /// Changes the count if it is in `state`, and otherwise returns that.
    #[inline]
    fn update_count(&self, change: impl Fn(usize) -> Option<usize>) -> Result<usize, usize> {
        let if_count = |state| {
            if state <= Permits::MAX {
                change(state)
            } else {
                None
            }
        };
        self.state.fetch_update(AcqRel, Ordering::Acquire, if_count)
    }

    /// Moves the count under the lock for `step`, and back out if nobody is left waiting.
    #[inline]
    fn with<R>(&self, step: impl FnOnce(&mut Permits, &mut Deferred) -> R) -> R {
        self.permits.with(|permits, deferred| {
            if self.state.load(Relaxed) <= Permits::MAX {
                permits.refill(self.state.swap(UPDATING, Ordering::Acquire));
            }
            let outcome = step(permits, deferred);
            let state = match (permits.is_closed(), permits.has_waiters()) {
                (true, _) => CLOSED,
                (false, true) => CONTENDED,
                (false, false) => permits.take_up_to(Permits::MAX),
            };
            // In this order, so that a waiter which sees its grant sees the permits left over too.
            self.state.store(state, Release);
            self.granted.store(permits.granted(), Release);
            if let Some(record) = self.record.get() {
                record.set_served(permits.granted());
            }
            outcome
        })
    }
}

/// A wait for permits of a [`RawSemaphore`]. Dropping it passes on those that it had been given.
pub(crate) struct Acquire<'a> {
    semaphore: &'a RawSemaphore,
    count: usize,
    ticket: Option<Ticket>,
}

impl<'a> Acquire<'a> {
    #[inline]
    pub(crate) fn new(semaphore: &'a RawSemaphore, count: usize) -> Self {
        Self {
            semaphore,
            count,
            ticket: None,
        }
    }

    /// Polls within the task's budget. `label` is called if the task has to wait for permits.
    #[inline]
    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        kind: Kind,
        label: impl FnOnce() -> Wait,
    ) -> Poll<Result<(), AcquireError>> {
        let is_plain = budget::has_remaining() && !self.semaphore.record.is_recorded();
        let outcome = if is_plain && self.try_without_lock() {
            Ok(())
        } else {
            ready!(self.poll_with_lock(cx, kind, label))
        };
        budget::spend();
        Poll::Ready(outcome)
    }

    #[inline]
    fn try_without_lock(&mut self) -> bool {
        let (semaphore, count) = (self.semaphore, self.count);
        let acquired = match self.ticket {
            None => (semaphore.update_count(|free| free.checked_sub(count))).is_ok(),
            Some(ticket) => ticket.number() <= semaphore.granted.load(Ordering::Acquire),
        };
        if acquired {
            self.ticket = None;
        }
        acquired
    }

    /// Apart from `poll`, so that the rest of that is small enough to inline.
    #[inline(never)]
    fn poll_with_lock(
        &mut self,
        cx: &mut Context<'_>,
        kind: Kind,
        label: impl FnOnce() -> Wait,
    ) -> Poll<Result<(), AcquireError>> {
        if budget::poll_proceed(cx).is_pending() {
            self.enqueue(cx);
            return Poll::Pending;
        }
        let (record, ticket, count) = (self.semaphore.record(kind), self.ticket, self.count);
        let outcome = self.semaphore.with(|permits, deferred| {
            permits.poll_acquire(&mut self.ticket, count, cx.waker(), deferred)
        });
        match (&outcome, record) {
            (_, None) => {}
            (Poll::Pending, Some(record)) => {
                record.waiting(self.ticket.map(Ticket::number), count, cx.waker())
            }
            (Poll::Ready(acquired), Some(record)) => {
                record.stopped_waiting(ticket.map(Ticket::number));
                if acquired.is_ok() {
                    record.acquired(count, Some(cx.waker()));
                }
            }
        }
        if outcome.is_pending() {
            wait::note(label());
            let slot = &self.semaphore.record;
            records::describe(move || (slot.name(Name::of(kind)), request(kind, count)));
        }
        outcome
    }

    #[cold]
    fn enqueue(&mut self, cx: &Context<'_>) {
        let before = self.ticket;
        self.semaphore.with(|permits, deferred| {
            permits.enqueue(&mut self.ticket, self.count, cx.waker(), deferred);
        });
        if self.ticket != before {
            self.stopped_waiting(before);
        }
    }

    #[cold]
    fn cancel(&mut self) {
        self.stopped_waiting(self.ticket);
        self.semaphore.with(|permits, deferred| {
            permits.cancel(&mut self.ticket, self.count, deferred);
        });
    }

    fn stopped_waiting(&self, ticket: Option<Ticket>) {
        if let Some(record) = self.semaphore.record.get() {
            record.stopped_waiting(ticket.map(Ticket::number));
        }
    }

    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        self.ticket.is_some()
    }
}

/// What a wait for `count` permits asks for, in a dump's words.
fn request(kind: Kind, count: usize) -> String {
    match (kind, count) {
        (Kind::RwLock, 1) => "to read".into(),
        (Kind::RwLock, _) => "to write".into(),
        (Kind::Semaphore, 1) => "for 1 permit".into(),
        (Kind::Semaphore, _) => format!("for {count} permits"),
        _ => String::new(),
    }
}

impl Drop for Acquire<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_waiting() {
            self.cancel();
        }
    }
}

/// The future of [`RawSemaphore::acquire`].
pub(crate) struct AcquireFuture<'a> {
    acquire: Acquire<'a>,
    kind: Kind,
}

impl Future for AcquireFuture<'_> {
    type Output = Result<(), AcquireError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let kind = self.kind;
        let slot = &self.acquire.semaphore.record;
        let label = || {
            slot.label(match kind {
                Kind::RwLock => Wait::RWLOCK,
                Kind::OnceCell => Wait::ONCE_CELL,
                _ => Wait::SEMAPHORE,
            })
        };
        self.acquire.poll(cx, kind, label)
    }
}
