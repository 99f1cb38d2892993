//! How long a worker's polls take.
//!
//! A reading of the clock costs as much as three quick polls. So the worker times *stretches* of
//! polls, and single ones only for a while after a stretch was slow.

use std::time::{Duration, Instant};

use super::standing::COSTLY;
use crate::primitives::now;

/// A longer wait is worth the few microseconds that it costs to wake a thread.
const SLOW: Duration = Duration::from_micros(50);
/// A wait this long for a poll is congestion.
const CONGESTED: Duration = Duration::from_millis(2);
/// A stretch should take this long, so that one of ordinary polls is not taken for a slow one.
const STRETCH: Duration = Duration::from_micros(80);
pub(crate) const LONGEST_STRETCH: u64 = 128;
/// How many polls are timed singly after a slow stretch, to find out whose fault it was.
const TIMED: u64 = 64;

pub(super) struct Pace {
    /// When the stretch began, and the count of polls then.
    started: Instant,
    first_poll: u64,
    /// It starts at one poll after a break, and doubles.
    length: u64,
    /// Up to this count, each poll is a stretch.
    timed_until: u64,
    /// The mean time of recent polls.
    per_poll: Duration,
}

impl Pace {
    /// A new worker assumes the worst.
    pub(super) fn new() -> Self {
        Self {
            started: now(),
            first_poll: 0,
            length: 1,
            timed_until: TIMED,
            per_poll: 2 * SLOW,
        }
    }

    /// Forgets the stretch under way, and begins another.
    pub(super) fn restart(&mut self, polls: u64, now: Instant) {
        self.started = now;
        self.first_poll = polls;
        self.length = 1;
    }

    /// The polls that are left of the stretch, once `polls` have begun.
    pub(super) fn polls_left(&self, polls: u64) -> u64 {
        (self.first_poll + self.length).saturating_sub(polls)
    }

    /// Ends the stretch, unless it has no poll. Returns how long it took, and the time.
    pub(super) fn end_stretch(&mut self, polls: u64) -> Option<(Duration, Instant)> {
        let count = u32::try_from(polls - self.first_poll).ok()?;
        let now = (count > 0).then(now)?;
        let elapsed = now - self.started;
        self.per_poll = (3 * self.per_poll + elapsed / count) / 4;
        if elapsed >= COSTLY {
            self.time_each_poll(polls);
        }
        self.length = if self.is_timing(polls) {
            1
        } else {
            let fitting = STRETCH.as_nanos() as u64 / (self.per_poll.as_nanos() as u64).max(1);
            fitting.clamp(1, LONGEST_STRETCH.min(2 * self.length))
        };
        self.started = now;
        self.first_poll = polls;
        Some((elapsed, now))
    }

    pub(super) fn time_each_poll(&mut self, polls: u64) {
        self.timed_until = polls + TIMED;
    }

    pub(super) fn is_timing(&self, polls: u64) -> bool {
        polls < self.timed_until
    }

    pub(super) fn is_slow(&self) -> bool {
        self.per_poll >= SLOW
    }

    /// How long this many polls are likely to take.
    pub(super) fn time_of(&self, polls: usize) -> Duration {
        self.per_poll
            .saturating_mul(u32::try_from(polls).unwrap_or(u32::MAX))
    }

    /// Whether the last of this many tasks waits for long. Behind costly polls, even the first does.
    pub(super) fn is_congested(&self, waiting: usize) -> bool {
        self.time_of(waiting) >= CONGESTED || waiting > 0 && self.per_poll >= COSTLY
    }
}
