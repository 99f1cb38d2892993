//! The one atomic word that says who may do what with a task.
//!
//! ```text
//!                 ┌─────────── 3 ───────────┐
//!                 v                         │
//! spawn ──> CLAIMED, queued ── 1 ──> CLAIMED, polled ── 4 ──> DONE ── 5 ──> freed
//!                 ^                         │
//!                 └── 6 ── suspended <── 2 ─┘
//! ```
//!
//! 1. [`State::begin_poll`] clears `WOKEN`. It is a plain load if nobody touched the queued task.
//! 2. [`State::finish_poll`] gives up the claim,
//! 3. unless `WOKEN` was set meanwhile: that is why a wake during a poll is never lost.
//! 4. [`State::complete`].
//! 5. The last holder to leave frees the task.
//! 6. [`State::wake`] takes the claim.
//!
//! Queued and polled are one state, because the same `Runnable` has the task in both. So a wake
//! and its poll cost two atomic updates, and a task that wakes itself costs none.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::primitives::StateWord;
use crate::{Priority, TaskKind};

/// A `Runnable` exists. It alone may touch the future.
const CLAIMED: u64 = 1 << 0;
/// A wake came while the task was claimed.
const WOKEN: u64 = 1 << 1;
/// The future is gone, and the result is stored.
const DONE: u64 = 1 << 2;
/// The next run drops the future in place of polling it.
const ABORTED: u64 = 1 << 3;
/// The `JoinHandle` exists.
const HANDLE: u64 = 1 << 4;
/// The handle has left a waker for whoever sets `DONE`.
const JOIN_WAKER: u64 = 1 << 5;
/// The future belongs to another thread than the one that ended the task. It is never touched or
/// freed.
const LEAKED: u64 = 1 << 6;
/// The `TaskKind`. It never changes, and is here because the header has no other spare bits.
const BLOCK_ON: u64 = 1 << 7;
const BLOCKING: u64 = 1 << 8;
/// Being left with no waker is no mistake in this task.
const MAY_STRAND: u64 = 1 << 9;

/// The next poll is traced. The task was suspended, and this request is what queued it.
const TRACE: u64 = 1 << 10;
/// The `Priority`, which never changes either.
const HIGH: u64 = 1 << 11;
const LOW: u64 = 1 << 12;

/// Bits 13 to 36 count `Task` values: the executor's, and those inside `AbortHandle`s.
const REF: u64 = 1 << 13;
const REFS: u64 = WAKER - REF;
/// Bits 37 to 63 count wakers. They are counted apart, so that a task with none can be noticed.
const WAKER: u64 = 1 << 37;
const WAKERS: u64 = !(WAKER - 1);
/// A count that reaches its top bit ends the process, long before it could wrap.
const OVERFLOW: u64 = (WAKER >> 1) | (1 << 63);

/// Everything that keeps the allocation alive.
const HOLDERS: u64 = CLAIMED | HANDLE | LEAKED | REFS | WAKERS;

pub(crate) struct State(StateWord);

/// What the caller has to do after a transition.
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    Nothing,
    /// The caller now has the claim: make a `Runnable` and schedule it.
    Schedule,
    /// No waker is left. The caller now has a reference: report the task, and release that.
    ReportStranded,
    /// The caller was the last holder.
    Free,
}

#[must_use]
pub(crate) enum BeforePoll {
    Poll,
    /// `woken` says that the task would have been polled anyway.
    Trace {
        woken: bool,
    },
    Cancel,
}

/// What the task's finisher has to do. It keeps the claim for the last two.
#[must_use]
pub(crate) enum AfterComplete {
    Nothing,
    WakeHandle,
    DropResult,
}

/// A transition of the `JoinHandle` lost the race with [`State::complete`].
pub(crate) struct Done;

/// The state at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot(u64);

impl State {
    /// A task with a `Runnable` and a `JoinHandle`.
    #[inline]
    pub(crate) fn new(kind: TaskKind, priority: Priority, may_strand: bool) -> Self {
        let priority = match priority {
            Priority::Normal => 0,
            Priority::High => HIGH,
            Priority::Low => LOW,
        };
        let kind = match kind {
            TaskKind::Spawned => 0,
            TaskKind::BlockOn => BLOCK_ON,
            TaskKind::Blocking => BLOCKING,
        };
        let may_strand = if may_strand { MAY_STRAND } else { 0 };
        Self(StateWord::new(
            CLAIMED | HANDLE | kind | priority | may_strand,
        ))
    }

    #[inline]
    pub(crate) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Applies a transition. It writes even an unchanged word, so that what a waker did before its
    /// wake is visible to the poll that follows.
    #[inline]
    fn update<R>(&self, transition: impl Fn(u64) -> (u64, R)) -> R {
        let mut old = self.0.load(Relaxed);
        loop {
            let (new, next) = transition(old);
            match self.0.compare_exchange_weak(old, new, AcqRel, Relaxed) {
                Ok(_) => return next,
                Err(changed) => old = changed,
            }
        }
    }

    #[inline]
    pub(crate) fn begin_poll(&self) -> BeforePoll {
        // A wake that this load misses stays set, for `finish_poll` to find.
        if self.0.load(Acquire) & (WOKEN | TRACE | ABORTED) == 0 {
            return BeforePoll::Poll;
        }
        let state = self.0.fetch_and(!(WOKEN | TRACE), AcqRel);
        match state & (ABORTED | TRACE) {
            0 => BeforePoll::Poll,
            TRACE => BeforePoll::Trace {
                woken: state & WOKEN != 0,
            },
            _ => BeforePoll::Cancel,
        }
    }

    /// After `Pending`. `Schedule` means that the caller keeps its claim.
    #[inline]
    pub(crate) fn finish_poll(&self) -> Next {
        self.update(|state| match state & WOKEN {
            0 => check_stranded(state - CLAIMED),
            _ => (state - WOKEN, Next::Schedule),
        })
    }

    #[inline]
    pub(crate) fn complete(&self) -> AfterComplete {
        self.update(|state| {
            let state = state | DONE;
            if state & HANDLE == 0 {
                (state, AfterComplete::DropResult)
            } else if state & JOIN_WAKER != 0 {
                (state, AfterComplete::WakeHandle)
            } else {
                (state - CLAIMED, AfterComplete::Nothing)
            }
        })
    }

    /// Gives up the claim on a finished task.
    #[inline]
    pub(crate) fn release_claim(&self) -> Next {
        released(self.0.fetch_sub(CLAIMED, AcqRel) - CLAIMED).1
    }

    #[cfg(feature = "std")]
    pub(crate) fn leak(&self) {
        self.0.fetch_or(LEAKED, Relaxed);
    }

    pub(crate) fn allow_stranding(&self) {
        self.0.fetch_or(MAY_STRAND, Relaxed);
    }

    #[inline]
    pub(crate) fn wake_by_ref(&self) -> Next {
        self.update(woken)
    }

    /// Wakes, and gives up the waker.
    #[inline]
    pub(crate) fn wake(&self) -> Next {
        self.update(|state| woken(state - WAKER))
    }

    /// `None` if the task is not suspended.
    pub(crate) fn request_trace(&self) -> Option<Next> {
        self.update(|state| match state & (CLAIMED | DONE) {
            0 => (state | CLAIMED | TRACE, Some(Next::Schedule)),
            _ => (
                state,
                Snapshot(state).is_suspended().then_some(Next::Nothing),
            ),
        })
    }

    pub(crate) fn abort(&self) -> Next {
        self.update(|state| woken(state | ABORTED))
    }

    #[inline]
    pub(crate) fn add_waker(&self) {
        self.add(WAKER);
    }

    #[inline]
    pub(crate) fn add_ref(&self) {
        self.add(REF);
    }

    #[inline]
    fn add(&self, unit: u64) {
        if self.0.fetch_add(unit, Relaxed) & OVERFLOW != 0 {
            crate::unwind::abort("too many wakers or handles for one task");
        }
    }

    #[inline]
    pub(crate) fn drop_waker(&self) -> Next {
        self.update(|state| check_stranded(state - WAKER))
    }

    #[inline]
    pub(crate) fn drop_ref(&self) -> Next {
        self.update(|state| released(state - REF))
    }

    /// Gives up the handle, unless there is a result that it has to drop first.
    #[inline]
    pub(crate) fn drop_pending_handle(&self) -> Result<Next, Done> {
        self.update(|state| match state & DONE {
            0 => {
                let (state, next) = released(state - HANDLE);
                (state, Ok(next))
            }
            _ => (state, Err(Done)),
        })
    }

    #[inline]
    pub(crate) fn drop_finished_handle(&self) -> Next {
        // A sole holder races with nobody, and most handles are that.
        match released(self.0.load(Acquire) - HANDLE).1 {
            Next::Free => Next::Free,
            _ => released(self.0.fetch_sub(HANDLE, AcqRel) - HANDLE).1,
        }
    }

    /// Hands the join waker's slot to the finisher.
    #[inline]
    pub(crate) fn offer_join_waker(&self) -> Result<(), Done> {
        self.unless_done(|state| state | JOIN_WAKER)
    }

    /// Takes the join waker's slot back.
    #[inline]
    pub(crate) fn reclaim_join_waker(&self) -> Result<(), Done> {
        self.unless_done(|state| state & !JOIN_WAKER)
    }

    #[inline]
    fn unless_done(&self, change: impl Fn(u64) -> u64) -> Result<(), Done> {
        self.update(|state| match state & DONE {
            0 => (change(state), Ok(())),
            _ => (state, Err(Done)),
        })
    }
}

#[inline]
fn woken(state: u64) -> (u64, Next) {
    if state & DONE != 0 {
        released(state)
    } else if state & CLAIMED != 0 {
        (state | WOKEN, Next::Nothing)
    } else {
        (state | CLAIMED, Next::Schedule)
    }
}

#[inline]
fn check_stranded(state: u64) -> (u64, Next) {
    match state & (WAKERS | CLAIMED | DONE) {
        0 => (state + REF, Next::ReportStranded),
        _ => released(state),
    }
}

/// After a holder has left.
#[inline]
fn released(state: u64) -> (u64, Next) {
    if state & HOLDERS != 0 {
        (state, Next::Nothing)
    } else if state & DONE != 0 {
        (state, Next::Free)
    } else {
        // Nobody can reach the future any more. Its executor drops it, on the right thread.
        (state | CLAIMED | ABORTED, Next::Schedule)
    }
}

impl Snapshot {
    #[inline]
    pub(crate) fn priority(self) -> Priority {
        match self.0 & (HIGH | LOW) {
            HIGH => Priority::High,
            LOW => Priority::Low,
            _ => Priority::Normal,
        }
    }

    #[inline]
    pub(crate) fn is_done(self) -> bool {
        self.0 & DONE != 0
    }

    pub(crate) fn may_strand(self) -> bool {
        self.0 & MAY_STRAND != 0
    }

    pub(crate) fn is_woken(self) -> bool {
        self.0 & WOKEN != 0
    }

    /// A task that is queued only to be traced still waits for its wake.
    pub(crate) fn is_suspended(self) -> bool {
        self.0 & (CLAIMED | DONE) == 0 || self.0 & (TRACE | WOKEN | DONE) == TRACE
    }

    #[inline]
    pub(crate) fn is_leaked(self) -> bool {
        self.0 & LEAKED != 0
    }

    #[inline]
    pub(crate) fn has_join_waker(self) -> bool {
        self.0 & JOIN_WAKER != 0
    }

    pub(crate) fn wakers(self) -> usize {
        (self.0 / WAKER) as usize
    }

    #[inline]
    pub(crate) fn kind(self) -> TaskKind {
        match self.0 & (BLOCK_ON | BLOCKING) {
            0 => TaskKind::Spawned,
            BLOCK_ON => TaskKind::BlockOn,
            _ => TaskKind::Blocking,
        }
    }
}
