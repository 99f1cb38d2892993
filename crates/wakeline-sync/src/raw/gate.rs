//! [`Permits`] that need no lock until somebody has to wait.

use std::pin::Pin;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;

use super::primitives::{AtomicU64, AtomicUsize, const_fn};
use super::{Deferred, Lock, Permits, Turn, poll_leaf};
use crate::{AcquireError, TryAcquireError};

/// In `Gate::fast`: the count is in `Gate::slow`. It is set and cleared only under that lock.
const SLOW: usize = usize::MAX;

/// The semaphore under `Semaphore`, `Mutex`, `RwLock` and `OnceCell`.
pub(crate) struct Gate {
    /// The free permits while the gate is open and nobody waits, and otherwise [`SLOW`].
    fast: AtomicUsize,
    /// A copy of [`Permits::granted`], from which a woken waiter learns without the lock that it
    /// has its permits.
    granted: AtomicU64,
    slow: Lock<Permits>,
}

impl Gate {
    const_fn! {
        #[track_caller]
        pub(crate) fn new(permits: usize) -> Self {
            assert!(
                permits <= Permits::MAX,
                "a semaphore cannot start with more than Semaphore::MAX_PERMITS permits"
            );
            Self {
                fast: AtomicUsize::new(permits),
                granted: AtomicU64::new(0),
                slow: Lock::new(Permits::new(0)),
            }
        }
    }

    pub(crate) fn free(&self) -> usize {
        match self.fast.load(Acquire) {
            SLOW => self.with(|permits, _| permits.free()),
            free => free,
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.fast.load(Acquire) == SLOW && self.slow.peek(|permits| permits.is_closed())
    }

    #[inline]
    pub(crate) fn try_acquire(&self, count: usize) -> Result<(), TryAcquireError> {
        match self.update_fast(|free| free.checked_sub(count)) {
            Ok(_) => Ok(()),
            Err(SLOW) => self.with(|permits, _| permits.try_acquire(count)),
            Err(_) => Err(TryAcquireError::NoPermits),
        }
    }

    #[inline]
    pub(crate) fn acquire(&self, count: usize, label: Wait) -> Acquiring<'_> {
        Acquiring {
            attempt: self.attempt(count),
            label,
        }
    }

    /// A wait for `count` permits, for a caller that sees to the budget and the label itself.
    #[inline]
    pub(crate) fn attempt(&self, count: usize) -> Attempt<'_> {
        Attempt {
            gate: self,
            count,
            turn: None,
        }
    }

    #[inline]
    pub(crate) fn release(&self, count: usize) {
        let add = |free| (count <= Permits::MAX - free).then(|| free + count);
        if self.update_fast(add).is_err() {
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

    #[inline]
    fn update_fast(&self, change: impl Fn(usize) -> Option<usize>) -> Result<usize, usize> {
        let unless_slow = |free| if free == SLOW { None } else { change(free) };
        self.fast.fetch_update(AcqRel, Acquire, unless_slow)
    }

    /// Moves the count under the lock for `step`, and back out if nobody is left waiting.
    #[inline]
    fn with<R>(&self, step: impl FnOnce(&mut Permits, &mut Deferred) -> R) -> R {
        self.slow.with(|permits, deferred| {
            if self.fast.load(Relaxed) != SLOW {
                permits.refill(self.fast.swap(SLOW, Acquire));
            }
            let outcome = step(permits, deferred);
            self.granted.store(permits.granted(), Release);
            if !permits.has_waiters() && !permits.is_closed() {
                self.fast.store(permits.take_up_to(Permits::MAX), Release);
            }
            outcome
        })
    }
}

/// A place in the queue of a [`Gate`]. Dropping it passes on whatever it had been given.
pub(crate) struct Attempt<'a> {
    gate: &'a Gate,
    count: usize,
    turn: Option<Turn>,
}

impl Attempt<'_> {
    #[inline]
    pub(crate) fn poll(&mut self, cx: &Context<'_>) -> Poll<Result<(), AcquireError>> {
        if self.try_without_lock() {
            return Poll::Ready(Ok(()));
        }
        self.poll_with_lock(cx)
    }

    /// The first half of [`poll`](Self::poll). Returns whether that ended the wait.
    #[inline]
    pub(crate) fn try_without_lock(&mut self) -> bool {
        let (gate, count) = (self.gate, self.count);
        let acquired = match self.turn {
            None => gate.update_fast(|free| free.checked_sub(count)).is_ok(),
            Some(turn) => turn.get() <= gate.granted.load(Acquire),
        };
        if acquired {
            self.turn = None;
        }
        acquired
    }

    /// The second half of [`poll`](Self::poll).
    pub(crate) fn poll_with_lock(&mut self, cx: &Context<'_>) -> Poll<Result<(), AcquireError>> {
        self.gate.with(|permits, deferred| {
            permits.poll_acquire(&mut self.turn, self.count, cx.waker(), deferred)
        })
    }

    #[cold]
    fn cancel(&mut self) {
        let (turn, count) = (&mut self.turn, self.count);
        (self.gate).with(|permits, deferred| permits.cancel(turn, count, deferred));
    }

    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        self.turn.is_some()
    }
}

impl Drop for Attempt<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_waiting() {
            self.cancel();
        }
    }
}

/// An [`Attempt`] as a future.
pub(crate) struct Acquiring<'a> {
    attempt: Attempt<'a>,
    label: Wait,
}

impl Future for Acquiring<'_> {
    type Output = Result<(), AcquireError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        poll_leaf(cx, self.label, |cx| self.attempt.poll(cx))
    }
}
