//! Telling why a worker has begun no poll for a while.
//!
//! Its thread may sleep, compute, or merely wait for a core. Another thread helps in the first two
//! cases, and would make the third worse.

use std::mem;
use std::time::{Duration, Instant};

use crate::scheduler::crew::roster::{Duty, Errand};
use crate::scheduler::os::Thread;

/// A poll that has used this much between two looks is computing.
const COMPUTING: Duration = Duration::from_micros(100);
/// A worker that is aside already is looked at ever more seldom, from the first to the second.
const RECHECK: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(64)];

/// A poll that has gone on for this long may never end, and must not keep others waiting for that.
const ENDLESS: Duration = Duration::from_millis(250);

/// A worker that has begun a poll in each of this many ticks is unlikely to get stuck in the next.
const STEADY_TICKS: u8 = 64;

/// What the watchdog knows of one worker's latest poll.
pub(super) struct Stall {
    /// The polls that the worker had begun at the last tick.
    polls: u64,
    /// The ticks in a row at which that count had moved.
    moves: u8,
    first_seen: Instant,
    next_look: Instant,
    looks: u8,
    /// What its thread had used at the last look.
    cpu_time: Option<Duration>,
}

impl Stall {
    pub(super) fn new(polls: u64, now: Instant) -> Self {
        Self {
            polls,
            moves: 0,
            first_seen: now,
            next_look: now,
            looks: 0,
            cpu_time: None,
        }
    }

    /// Returns whether the worker has begun no poll since the last call.
    pub(super) fn update(&mut self, polls: u64, now: Instant) -> bool {
        let is_same = self.polls == polls;
        let moves = mem::take(&mut self.moves);
        if !is_same {
            *self = Self::new(polls, now);
            self.moves = moves.saturating_add(1);
        }
        is_same
    }

    pub(super) fn is_steady(&self) -> bool {
        self.moves >= STEADY_TICKS
    }

    pub(super) fn is_due(&self, now: Instant) -> bool {
        now >= self.next_look
    }

    pub(super) fn seems_endless(&self, now: Instant) -> bool {
        now - self.first_seen >= ENDLESS
    }

    /// Whether one more look would tell if the poll computes. After two, its thread is probably
    /// waiting for a core, which further looks would only keep from it.
    pub(super) fn is_undecided(&self) -> bool {
        self.looks < 2
    }

    /// Returns what the worker's poll is doing, if that is news.
    pub(super) fn examine(
        &mut self,
        duty: Duty,
        thread: Option<Thread>,
        now: Instant,
    ) -> Option<Duty> {
        let is_unknown = matches!(
            duty,
            Duty::On | Duty::Overtime | Duty::Running(Errand::Risky)
        );
        self.looks = self.looks.saturating_add(1);
        let age = now - self.first_seen;
        if !is_unknown {
            self.next_look = now + age.clamp(RECHECK[0], RECHECK[1]);
        }
        let known = match duty {
            Duty::Running(Errand::Blocking) => Duty::Blocked,
            Duty::Running(Errand::Long) if age < ENDLESS => Duty::Computing,
            _ => duty,
        };
        let found = match thread {
            Some(thread) => self.ask_system(thread, known)?,
            None => Duty::Computing,
        };
        (found != known).then_some(found)
    }

    fn ask_system(&mut self, thread: Thread, known: Duty) -> Option<Duty> {
        let cpu_time = thread.cpu_time()?;
        let used = self
            .cpu_time
            .replace(cpu_time)
            .map(|before| cpu_time.saturating_sub(before));
        let has_computed = used.is_some_and(|used| used >= COMPUTING);
        // Reading a thread's state costs ten times as much as reading its clock.
        if known == Duty::Blocked && !has_computed {
            return None;
        }
        if thread.is_asleep().unwrap_or(used == Some(Duration::ZERO)) {
            return Some(Duty::Blocked);
        }
        has_computed.then_some(Duty::Computing)
    }
}
