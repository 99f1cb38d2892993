//! The default policy: first in, first out, until there is a backlog. Then cheap work goes first.
//!
//! Under a backlog, two things move a task out of the normal lane:
//!
//! - **Cost.** A task whose polls keep taking long goes to the background.
//! - **Credit.** Any other task that a socket, a timer or another thread wakes goes express, and so
//!   do those that it wakes or spawns. The credit runs out after a few hops, so it speeds up the
//!   answer to a request, and not a lasting job. FQ-CoDel favours a network's sparse flows alike.
//!
//! A priority moves a task with or without a backlog.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wakeline_core::{Priority, Runnable};

use super::lanes::{Lane, Lanes, Occupied};
use super::pace::Pace;
use super::shares::Shares;
use super::standing::COSTLY;
use super::{Backlog, Break, Cost, Plan, Policy, Standing, StandingCell};
use crate::primitives::now;
use crate::scheduler::os::Usage;

/// The polls in a row that one event pays for. A request through a client's pool takes about ten.
pub(super) const FULL_CREDIT: u8 = 24;
/// How many tasks one poll can give credit to. The rest of a large fan-out waits its turn.
const HEIRS: u8 = 16;
/// How many tasks one look for events can give credit to. A larger crowd has no queue to jump but
/// its own. Sockets are served before timers.
const EVENTS: u8 = 64;
/// What a poll counts as without a backlog, when real time must have no say in the order.
const NOMINAL_POLL: Duration = Duration::from_micros(10);
/// Under a backlog, the time between looks for events.
const LOOK_INTERVAL: Duration = COSTLY;

pub(super) struct Fair {
    backlog: Arc<Backlog>,
    /// The verdict, as of the last reading of the clock.
    has_backlog: bool,
    congested_for: Duration,
    /// Another thread takes over from a poll that blocks, which therefore holds no task up.
    has_spares: bool,
    pace: Pace,
    shares: Shares,
    /// The lane that the stretch under way is charged to, and that of the task last popped.
    running: Lane,
    popped: Lane,
    gift: Gift,
    /// When the timed poll under way began, and what its thread had used if its task is watched.
    timed_poll: Option<(Instant, Option<Usage>)>,
    last_look: Instant,
    wait_time: Duration,
}

/// The credit for tasks that become ready now.
enum Gift {
    Nothing,
    Event {
        left: u8,
    },
    /// The first heir gets it all, and the others half, so that a tree of tasks soon runs out.
    Inherited {
        credit: u8,
        heirs: u8,
    },
}

impl Gift {
    fn give(&mut self, task: StandingCell<'_>) {
        match self {
            Self::Event { left: left @ 1.. } => {
                task.grant(FULL_CREDIT);
                *left -= 1;
            }
            Self::Inherited { credit, heirs } if *heirs < HEIRS => {
                task.grant(if *heirs == 0 { *credit } else { *credit / 2 });
                *heirs += 1;
            }
            _ => {}
        }
    }
}

impl Fair {
    pub(super) fn new(backlog: Arc<Backlog>, has_spares: bool) -> Self {
        Self {
            backlog,
            has_backlog: false,
            congested_for: Duration::ZERO,
            has_spares,
            pace: Pace::new(),
            shares: Shares::default(),
            running: Lane::Normal,
            popped: Lane::Normal,
            gift: Gift::Nothing,
            timed_poll: None,
            last_look: now(),
            wait_time: Duration::ZERO,
        }
    }

    fn lane_of(&self, task: Standing) -> Lane {
        match (task.priority, task.cost) {
            (Priority::High, _) => Lane::Express,
            (Priority::Low, _) => Lane::Background,
            _ if !self.has_backlog => Lane::Normal,
            (_, Cost::Costly | Cost::Long) => Lane::Background,
            (_, Cost::Blocking) if !self.has_spares => Lane::Background,
            _ if task.credit > 0 => Lane::Express,
            _ => Lane::Normal,
        }
    }

    /// Reads the clock and settles all accounts, if there has been a poll since that was last done.
    fn end_stretch(&mut self, polls: u64, waiting: usize, occupied: Occupied) -> Option<Instant> {
        let (elapsed, now) = self.pace.end_stretch(polls)?;
        self.wait_time += elapsed * u32::try_from(waiting).unwrap_or(u32::MAX);
        self.congested_for = if self.pace.is_congested(waiting) {
            self.backlog.report(self.congested_for, elapsed, now)
        } else {
            Duration::ZERO
        };
        if self.has_backlog {
            self.shares.charge(self.running, elapsed, occupied);
        }
        self.has_backlog = self.backlog.is_on(now);
        Some(now)
    }

    fn resume(&mut self, polls: u64, now: Instant) {
        self.timed_poll = None;
        self.pace.restart(polls, now);
        self.has_backlog = self.backlog.is_on(now);
    }

    /// Charges the poll that begins to the lane that its task came from.
    fn enter_lane<S>(&mut self, lanes: &Lanes<S>, polls: u64) {
        let lane = mem::take(&mut self.popped);
        let occupied = lanes.occupied();
        if self.has_backlog {
            if lane != self.running {
                self.end_stretch(polls, lanes.waiting() + 1, occupied);
            }
        } else if lane == Lane::Normal && matches!(occupied, [false, _, false]) {
            self.shares = Shares::default();
        } else {
            self.shares.charge(lane, NOMINAL_POLL, occupied);
        }
        self.running = lane;
    }

    /// Spends one poll's credit, and offers the rest to the tasks that the poll wakes.
    fn spend_credit(&mut self, task: StandingCell<'_>) {
        let mut standing = task.get();
        let is_express = self.has_backlog && self.running == Lane::Express;
        let credit = if is_express {
            standing.credit.saturating_sub(1)
        } else {
            0
        };
        standing.credit = credit;
        task.set(standing);
        self.gift = Gift::Inherited { credit, heirs: 0 };
    }
}

impl<S> Policy<S> for Fair {
    fn push(&mut self, lanes: &mut Lanes<S>, task: Runnable<S>) {
        let standing = StandingCell::of(&task);
        self.gift.give(standing);
        lanes.push(self.lane_of(standing.get()), task);
    }

    fn pop(&mut self, lanes: &mut Lanes<S>) -> Option<Runnable<S>> {
        loop {
            let lane = self.shares.choose(lanes.occupied())?;
            // A thief may have been quicker.
            let Some(task) = lanes.pop(lane) else {
                continue;
            };
            // A backlog may have begun since the task was filed.
            let due = self.lane_of(StandingCell::of(&task).get());
            if lane == Lane::Normal && due == Lane::Background {
                lanes.push(due, task);
                continue;
            }
            self.popped = lane;
            return Some(task);
        }
    }

    fn keeps_arrival_order(&self) -> bool {
        !self.has_backlog
    }

    fn begin_poll(&mut self, lanes: &Lanes<S>, task: StandingCell<'_>, polls: u64) -> Plan {
        self.enter_lane(lanes, polls);
        let is_plain = task.is_plain();
        if !is_plain {
            self.spend_credit(task);
        }
        let is_watched = task.get().watched > 0;
        let is_timed = is_watched || self.pace.is_timing(polls);
        self.timed_poll = is_timed.then(|| (now(), is_watched.then(Usage::so_far).flatten()));
        let is_routine = is_plain && !is_timed && self.running == Lane::Normal && lanes.are_plain();
        Plan {
            routine_polls: u64::from(is_routine) * self.pace.polls_left(polls + 1),
            is_timed,
            is_slow: is_watched || self.pace.is_slow(),
        }
    }

    fn end_poll(&mut self, task: StandingCell<'_>) {
        let (elapsed, usage) = match self.timed_poll.take() {
            Some((started, before)) => (now() - started, before.and_then(Usage::since)),
            // It blocked in place, which held no task up.
            None => (Duration::ZERO, None),
        };
        task.set(task.get().after_poll(elapsed, usage));
    }

    fn review(&mut self, lanes: &Lanes<S>, polls: u64, is_interrupted: bool) -> bool {
        self.gift = Gift::Nothing;
        // Routine polls end at a look for events too, which need not cost a reading.
        let is_due = self.pace.polls_left(polls) == 0 || self.running == Lane::Background;
        if !is_due && !is_interrupted {
            return false;
        }
        let now = self.end_stretch(polls, lanes.waiting(), lanes.occupied());
        let look = now.filter(|&now| self.has_backlog && now - self.last_look >= LOOK_INTERVAL);
        self.last_look = look.unwrap_or(self.last_look);
        look.is_some()
    }

    fn on_break(&mut self, lanes: &Lanes<S>, what: Break, polls: u64) {
        self.gift = Gift::Nothing;
        match what {
            Break::Sleep => _ = self.end_stretch(polls, 0, Occupied::default()),
            // Credit makes polls dearer, so it is given only if there is a queue worth jumping.
            Break::BeginEvents
                if self.has_backlog && self.pace.time_of(lanes.waiting()) >= COSTLY =>
            {
                self.gift = Gift::Event { left: EVENTS };
            }
            Break::BeginEvents | Break::EndEvents => {}
            Break::Resume(now) => self.resume(polls, now),
            Break::Relieved => {
                self.pace.time_each_poll(polls);
                self.resume(polls, now());
            }
        }
    }

    fn wait_time(&self) -> Duration {
        self.wait_time
    }
}
