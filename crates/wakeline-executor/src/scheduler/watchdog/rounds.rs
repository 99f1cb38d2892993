//! What the watchdog does for a pool at each tick.

use std::time::{Duration, Instant};

use super::cpu_budget::CpuBudget;
use super::stall::Stall;
use crate::primitives::now;
use crate::scheduler::SharedRef;
use crate::scheduler::crew::Crew;
use crate::scheduler::crew::roster::{Duty, Errand};

/// The time to the next tick while a worker on duty is awake, or an errand is risky.
const TICK: Duration = Duration::from_millis(1);
/// While each of them sleeps, or has long been making quick polls. A light load would otherwise pay
/// more for ticks than for its tasks, and a heavy one 2% of two cores.
const SLOW_TICK: Duration = Duration::from_millis(3);
/// While a poll is under suspicion, and for [`ALERT`] after one was found to block. Calls that block
/// seldom come alone, and a tick can replace each worker only once.
const QUICK_TICK: Duration = Duration::from_micros(200);
const ALERT: Duration = Duration::from_millis(2);

pub(super) struct Rounds<'a> {
    shared: &'a SharedRef,
    crew: &'a Crew,
    /// One for each worker.
    stalls: Vec<Stall>,
    duties: Vec<Duty>,
    budget: Option<CpuBudget>,
    alert_until: Instant,
}

impl<'a> Rounds<'a> {
    pub(super) fn new(shared: &'a SharedRef, crew: &'a Crew) -> Self {
        Self {
            shared,
            crew,
            stalls: Vec::new(),
            duties: Vec::new(),
            budget: crew.cap.map(|cores| CpuBudget::new(cores, now())),
            alert_until: now(),
        }
    }

    /// Returns the time until the next.
    pub(super) fn make(&mut self) -> Duration {
        let now = now();
        self.keep_roster(now);
        let ticks = (0..self.duties.len()).map(|index| self.check(index, now));
        let tick = ticks.fold(SLOW_TICK, Duration::min);
        self.spread_tasks();
        if now < self.alert_until {
            QUICK_TICK
        } else {
            tick
        }
    }

    /// Withholds spares if they cost too much, and sends home those that are not needed.
    fn keep_roster(&mut self, now: Instant) {
        let (shared, crew) = (self.shared, self.crew);
        let keeps_jobs_waiting = crew.has_spares && crew.source.has_waiting_jobs();
        let computing = || {
            self.duties
                .iter()
                .zip(&self.stalls)
                .filter(|it| it.0.computes())
        };
        let is_jammed =
            computing().next().is_some() && computing().all(|it| it.1.seems_endless(now));
        let surplus = crew.edit(shared, |state| {
            state.roster.set_jammed(is_jammed);
            let budget = self.budget.as_mut().filter(|_| crew.has_spares);
            let is_overspent = budget.is_some_and(|it| it.is_overspent(now, || state.cpu_time()));
            let reach = state.reach();
            let roster = &mut state.roster;
            roster.set_rationed(!crew.has_spares || is_overspent || keeps_jobs_waiting);
            self.duties.clear();
            self.duties.extend(&roster.duties()[..reach]);
            Vec::from_iter(roster.surplus())
        });
        for index in surplus {
            shared.workers[index].recall();
            shared.unpark(index);
        }
        let known = self.stalls.len().max(self.duties.len());
        self.stalls.resize_with(known, || Stall::new(0, now));
    }

    /// Takes the worker's place if it is stuck in a poll. Returns how soon to check it again.
    fn check(&mut self, index: usize, now: Instant) -> Duration {
        let (shared, crew) = (self.shared, self.crew);
        let (remote, duty) = (&shared.workers[index], self.duties[index]);
        let stall = &mut self.stalls[index];
        let is_held_up = stall.update(remote.polling.polls(), now);
        remote.set_held_up(is_held_up);
        let is_on_duty = duty == Duty::On && !remote.is_parked();
        let is_unknown = is_on_duty || duty == Duty::Running(Errand::Risky);
        let is_calm = !is_unknown || is_on_duty && stall.is_steady();
        let tick = if is_calm { SLOW_TICK } else { TICK };

        let may_be_stuck = is_held_up && crew.has_spares && duty != Duty::InPlace;
        let poll = (may_be_stuck && stall.is_due(now)).then(|| remote.polling.read());
        let Some(poll) = poll.flatten() else {
            return tick;
        };
        let thread = crew.lock().thread(index);
        let Some(found) = stall.examine(duty, thread, now) else {
            let is_suspect = is_on_duty && stall.is_undecided();
            return if is_suspect { QUICK_TICK } else { tick };
        };
        crew.edit(shared, |state| {
            // A worker ends its poll before it takes this lock. If the poll ends just after this
            // check, the recall reaches the worker before another, or wakes it.
            if remote.polling.read() == Some(poll) {
                state.roster.step_aside(index, found);
                remote.recall();
            }
        });
        shared.unpark(index);
        if is_unknown {
            crew.sites.blame(poll.location);
        }
        if is_on_duty && found == Duty::Blocked {
            self.alert_until = now + ALERT;
        }
        TICK
    }

    /// Points the busy workers at the one that has most need of help, and wakes a sleeper for tasks
    /// that are waiting.
    fn spread_tasks(&self) {
        let workers = &self.shared.workers;
        // From behind the last victim on, so that each that is held up gets its turn.
        let last = self.crew.victim().min(self.duties.len() - 1);
        let indices = (0..=last).rev().chain((last + 1..self.duties.len()).rev());
        let need = |index: usize| match workers[index].stealable() {
            1.. if workers[index].is_held_up() => usize::MAX,
            tasks => tasks,
        };
        let neediest = indices
            .map(|index| (need(index), index))
            .max_by_key(|it| it.0);
        if let Some((1.., index)) = neediest {
            self.crew.set_victim(index);
            self.shared.notify();
        }
    }
}
