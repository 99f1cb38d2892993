//! Telling tasks apart.

use core::fmt;
use core::num::NonZeroU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::primitives::AtomicU64;

/// Identifies a task. Ids start at 1, and are never reused in a process. Those that one thread
/// gives out count up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(NonZeroU64);

impl TaskId {
    /// An id that no task has had.
    #[inline]
    pub(crate) fn next() -> Self {
        Self(NonZeroU64::MIN.saturating_add(next_number()))
    }

    /// The id that [`as_u64`](Self::as_u64) gave this number for. No task has 0.
    pub fn from_u64(id: u64) -> Option<Self> {
        NonZeroU64::new(id).map(Self)
    }

    /// The id as a number, for logs and traces.
    #[inline]
    pub fn as_u64(self) -> u64 {
        self.0.get()
    }
}

static ISSUED: AtomicU64 = AtomicU64::new(0);

#[cfg(not(feature = "std"))]
fn next_number() -> u64 {
    ISSUED.fetch_add(1, Relaxed)
}

/// Each thread draws numbers in runs, so that spawns on different cores don't meet at one counter.
/// The runs grow with the count: a small program's ids have no gaps.
#[cfg(feature = "std")]
#[inline]
fn next_number() -> u64 {
    const LONGEST_RUN: u64 = 256;
    const TASKS_BEFORE_RUNS_GROW: u64 = 1024;
    use core::cell::Cell;
    std::thread_local!(static RUN: Cell<(u64, u64)> = const { Cell::new((0, 0)) });

    let (mut next, mut end) = RUN.get();
    if next == end {
        let length = (ISSUED.load(Relaxed) / TASKS_BEFORE_RUNS_GROW).clamp(1, LONGEST_RUN);
        next = ISSUED.fetch_add(length, Relaxed);
        end = next + length;
    }
    RUN.set((next + 1, end));
    next
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
