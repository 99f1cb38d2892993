//! What the scheduler remembers of a task.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use wakeline_core::{Priority, Runnable};

use crate::scheduler::os::Usage;

/// A poll this long takes as long as a quick request does from end to end.
pub(super) const COSTLY: Duration = Duration::from_micros(200);
/// Beside a poll this long, handing it to another thread costs 1 or 2%.
const LONG: Duration = Duration::from_millis(1);
/// A slow poll is remembered for this many quick ones, or for one per `REMEMBERED` of its time. To
/// hand those to other threads in vain costs a tenth of what the slow one has.
const MEMORY: u8 = 8;
const REMEMBERED: Duration = Duration::from_micros(500);
/// The polls for which a new task stays risky. A connection's first may find no request yet.
const PROBATION: u8 = 3;

/// What a task's next poll is expected to cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cost {
    #[default]
    Cheap,
    /// Its last poll was slow. That alone means little: the system may have preempted it.
    Suspect,
    /// Two polls in a row were slow, and the last one computed for [`COSTLY`] or more.
    Costly,
    /// The same, for [`LONG`] or more.
    Long,
    /// A recent poll put its thread to sleep.
    Blocking,
    /// A recent poll computed for [`LONG`], or one of another task from the same place did.
    Risky,
}

/// A task whose standing is the default is *plain*. Most are, and no policy has to look at them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    pub(super) priority: Priority,
    pub(crate) cost: Cost,
    /// For how many more polls to ask the system what each has used.
    pub(super) watched: u8,
    /// For how many more polls it counts as answering an outside event.
    pub(super) credit: u8,
}

impl Standing {
    /// After a poll that took `elapsed`. The `usage` is known if the task is watched.
    ///
    /// ```text
    /// Cheap ─ slow ─> Suspect ─ slow ─> Costly or Long ─ quick ─> Cheap, or from Long, Risky
    /// Cheap ─ long, while an earlier slow poll is remembered ─> Risky
    /// any ─ blocks ─> Blocking;  Blocking and Risky stay until that poll is forgotten
    /// ```
    pub(super) fn after_poll(mut self, elapsed: Duration, usage: Option<Usage>) -> Self {
        let computed = usage.map_or(elapsed, |usage| usage.cpu_time);
        let has_slept = usage.is_some_and(|usage| usage.sleeps > 0);
        let has_blocked = has_slept && elapsed >= COSTLY.max(2 * computed);
        let slow_time = if has_blocked { elapsed } else { computed };
        let is_quick = slow_time < COSTLY;
        let memory =
            u8::try_from(slow_time.as_micros() / REMEMBERED.as_micros()).unwrap_or(u8::MAX);
        let was_watched = self.watched > 0;
        self.watched = self.watched.saturating_sub(1);
        if !is_quick {
            self.credit = 0;
            self.watched = self.watched.max(memory).max(MEMORY);
        }
        let is_long = computed >= LONG;
        self.cost = match self.cost {
            _ if has_blocked => Cost::Blocking,
            _ if self.watched == 0 => Cost::Cheap,
            Cost::Blocking | Cost::Risky if is_quick => self.cost,
            Cost::Long if is_quick => Cost::Risky,
            _ if is_quick => Cost::Cheap,
            Cost::Cheap if is_long && was_watched => Cost::Risky,
            Cost::Cheap => Cost::Suspect,
            _ if is_long => Cost::Long,
            _ => Cost::Costly,
        };
        self
    }
}

/// Holds a [`Standing`] in the task. Only the thread that has the task's `Runnable` touches it.
#[derive(Clone, Copy)]
pub(crate) struct StandingCell<'a>(&'a AtomicU32);

impl<'a> StandingCell<'a> {
    const PRIORITIES: [Priority; 3] = [Priority::Normal, Priority::High, Priority::Low];
    const COSTS: [Cost; 6] = [
        Cost::Cheap,
        Cost::Suspect,
        Cost::Costly,
        Cost::Long,
        Cost::Blocking,
        Cost::Risky,
    ];

    #[inline]
    pub(crate) fn of<S>(task: &'a Runnable<S>) -> Self {
        Self(task.memo())
    }

    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.0.load(Relaxed) == 0
    }

    #[inline]
    pub(crate) fn get(self) -> Standing {
        let [priority, cost, watched, credit] = self.0.load(Relaxed).to_le_bytes();
        Standing {
            priority: Self::PRIORITIES[usize::from(priority)],
            cost: Self::COSTS[usize::from(cost)],
            watched,
            credit,
        }
    }

    #[inline]
    pub(super) fn set(self, new: Standing) {
        let bytes = [new.priority as u8, new.cost as u8, new.watched, new.credit];
        self.0.store(u32::from_le_bytes(bytes), Relaxed);
    }

    /// For a new task.
    #[inline]
    pub(crate) fn start_with(self, priority: Priority, is_risky: bool) {
        let (cost, watched) = if is_risky {
            (Cost::Risky, PROBATION)
        } else {
            (Cost::Cheap, 0)
        };
        self.set(Standing {
            priority,
            cost,
            watched,
            credit: 0,
        });
    }

    /// Gives the task this much credit, unless it has more.
    pub(super) fn grant(self, credit: u8) {
        let mut standing = self.get();
        standing.credit = standing.credit.max(credit);
        self.set(standing);
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../../tests/unit/standing.rs"]
mod tests;
