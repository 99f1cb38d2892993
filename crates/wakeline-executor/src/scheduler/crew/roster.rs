//! What each of a pool's workers is doing. These are the rules alone, with no lock and no thread.
//!
//! A pool has one *place* for each worker that it was told to have, and only a worker with a place
//! is on duty and takes tasks from the lanes. *Spare* workers do two things. They take the place of
//! a worker that is stuck in a poll. And they run *errands*: polls that are expected to be long.
//!
//! ```text
//!             a long poll                it ends, and no place is free
//!  on duty ───────────────> aside ──┬──> it runs an errand, if one is waiting
//!     ^                             ├──> a regular worker waits in reserve
//!     └───── it ends, and one is ───┴──> a spare leaves
//! ```

use std::collections::VecDeque;
use std::mem;

/// A kind of poll that is best made by a worker with no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errand {
    Blocking,
    /// It may compute, block or do neither.
    Risky,
    /// It computes for long.
    Long,
}

impl Errand {
    const ALL: [Self; 3] = [Self::Blocking, Self::Risky, Self::Long];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    On,
    /// A spare whose thread is on its way, for an errand or else for a place.
    Called(Option<Errand>),
    Running(Errand),
    /// What the watchdog has found its poll to do.
    Computing,
    Blocked,
    InPlace,
    /// It is back from `block_in_place`, found no place, and ends its poll without one.
    Overtime,
    /// A regular worker that waits for a place.
    Reserve,
    /// A worker that is not needed, and still has its thread.
    Leaving,
    /// A worker with no thread.
    Away,
}

impl Duty {
    /// Whether it has no place and uses a core, or may.
    pub(crate) fn computes(self) -> bool {
        use Errand::{Long, Risky};
        matches!(
            self,
            Self::Called(Some(Long | Risky)) | Self::Running(Long | Risky) | Self::Computing
        )
    }

    fn is_stuck(self) -> bool {
        matches!(self, Self::Running(_) | Self::Computing | Self::Blocked)
    }
}

/// What a worker is to do next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Assignment<T> {
    Duty,
    Errand(T),
    Reserve,
    Leave,
}

/// What becomes of a task that is fit for an errand.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Admission<T> {
    /// This spare has to be fetched for it.
    Call(usize),
    /// It waits for another errand to end.
    Wait,
    /// The worker has to poll this one itself.
    Poll(T),
}

/// Whom to fetch for a free place.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Reserve(usize),
    Spare(usize),
}

pub(crate) struct Roster<T> {
    /// The regular workers', and then the spares'.
    duties: Vec<Duty>,
    regulars: usize,
    /// The most workers that may be on duty or computing.
    ceiling: usize,
    /// Only `block_in_place` gets a spare.
    is_rationed: bool,
    /// The polls that compute have gone on for so long that they may never end.
    is_jammed: bool,
    /// The last call for a spare found no thread.
    was_refused: bool,
    is_closed: bool,
    /// The tasks that wait, for each kind of errand.
    errands: [VecDeque<T>; 3],
    hand_overs: u64,
}

impl<T> Roster<T> {
    pub(crate) fn new(regulars: usize, ceiling: usize) -> Self {
        Self {
            duties: vec![Duty::On; regulars],
            regulars,
            ceiling,
            is_rationed: false,
            is_jammed: false,
            was_refused: false,
            is_closed: false,
            errands: Default::default(),
            hand_overs: 0,
        }
    }

    /// Those of the regular workers, and of the spares up to the last that is not away.
    pub(crate) fn duties(&self) -> &[Duty] {
        &self.duties
    }

    pub(crate) fn count(&self, duty: Duty) -> usize {
        self.duties.iter().filter(|&&other| other == duty).count()
    }

    fn computing(&self) -> usize {
        self.duties.iter().filter(|duty| duty.computes()).count()
    }

    /// How many workers may be on duty, or begin to compute.
    fn headroom(&self) -> usize {
        if !self.is_rationed {
            return self.ceiling.saturating_sub(self.computing());
        }
        // No stuck worker is replaced. Others make way for spares that compute, but not the last.
        let (regulars, spares) = self.duties.split_at(self.regulars);
        let unstuck = regulars.iter().filter(|duty| !duty.is_stuck()).count();
        let computing = spares.iter().filter(|duty| duty.computes()).count();
        unstuck.saturating_sub(computing).max(unstuck.min(1))
    }

    /// The fewest workers to keep on duty. While long polls fill the cores, more would only take
    /// turns with them.
    fn skeleton(&self) -> usize {
        self.regulars.div_ceil(4)
    }

    fn places(&self) -> usize {
        self.regulars.min(self.headroom())
    }

    fn free_places(&self) -> usize {
        self.places().saturating_sub(self.count(Duty::On))
    }

    /// Errands that compute leave a place for the other tasks. More long ones at once than there
    /// are regular workers would only crowd the cores. But one always may, so that none starves.
    fn may_begin(&self, errand: Errand) -> bool {
        match errand {
            Errand::Blocking => true,
            Errand::Risky => self.headroom() > 1 || self.is_rationed || self.is_jammed,
            Errand::Long => {
                let long =
                    self.count(Duty::Running(errand)) + self.count(Duty::Called(Some(errand)));
                long == 0 || long < self.regulars && self.headroom() > 1
            }
        }
    }

    /// Whether the workers that are stuck have all been replaced, or are about to be.
    pub(crate) fn is_fully_staffed(&self) -> bool {
        !self.was_refused && self.places() == self.regulars
    }

    pub(crate) fn set_rationed(&mut self, is_rationed: bool) {
        self.is_rationed = is_rationed;
    }

    pub(crate) fn set_jammed(&mut self, is_jammed: bool) {
        self.is_jammed = is_jammed;
    }

    /// Takes the worker's place, or changes the reason why it has none. Returns what it was doing.
    pub(crate) fn step_aside(&mut self, worker: usize, duty: Duty) -> Duty {
        self.hand_overs += u64::from(self.duties[worker] == Duty::On);
        mem::replace(&mut self.duties[worker], duty)
    }

    /// For a worker that goes on after `block_in_place`, with what it was doing `before`.
    pub(crate) fn come_back(&mut self, worker: usize, before: Duty) {
        self.duties[worker] = match before {
            Duty::Leaving => before,
            _ if self.free_places() > 0 => Duty::On,
            _ => Duty::Overtime,
        };
    }

    /// Takes a task that `worker` was about to poll. If that `is_free` of other tasks and can be done
    /// without, it is the best thread to compute on.
    pub(crate) fn admit(
        &mut self,
        worker: usize,
        is_free: bool,
        errand: Errand,
        task: T,
    ) -> Admission<T> {
        self.errands[errand as usize].push_back(task);
        let is_best =
            is_free && errand != Errand::Blocking && self.count(Duty::On) > self.skeleton();
        let is_at_ceiling = errand != Errand::Blocking && self.headroom() <= 1;
        if !self.may_begin(errand) {
            Admission::Wait
        } else if is_best || is_at_ceiling || self.is_rationed || self.is_closed {
            self.begin(worker, errand)
                .map_or(Admission::Wait, Admission::Poll)
        } else {
            self.hand_overs += 1;
            Admission::Call(self.call_spare(Some(errand)))
        }
    }

    /// Has the worker run the oldest errand of this kind, if there is one and it may.
    pub(crate) fn begin(&mut self, worker: usize, errand: Errand) -> Option<T> {
        if self.errands[errand as usize].is_empty() || !self.may_begin(errand) {
            return None;
        }
        self.step_aside(worker, Duty::Running(errand));
        self.errands[errand as usize].pop_front()
    }

    /// A task that has to go round the lanes again, because it could run and no worker is coming
    /// for it. It is the newest, so that [`admit`](Self::admit) keeps the others' order.
    pub(crate) fn release(&mut self) -> Option<T> {
        let is_unattended = |&errand: &Errand| {
            let waiting = self.errands[errand as usize].len();
            waiting > 0
                && waiting > self.count(Duty::Called(Some(errand)))
                && self.may_begin(errand)
        };
        let errand = Errand::ALL.into_iter().find(is_unattended)?;
        self.errands[errand as usize].pop_back()
    }

    pub(crate) fn take_errands(&mut self) -> impl Iterator<Item = T> + use<T> {
        mem::take(&mut self.errands).into_iter().flatten()
    }

    pub(crate) fn waiting_errands(&self) -> usize {
        self.errands.iter().map(VecDeque::len).sum()
    }

    /// For a worker that has arrived, has ended a poll with no place, or is [surplus](Self::surplus).
    pub(crate) fn check_in(&mut self, worker: usize) -> Assignment<T> {
        let before = mem::replace(&mut self.duties[worker], Duty::Leaving);
        if let Duty::Called(errand) = before {
            self.was_refused = false;
            if let Some(task) = errand.and_then(|errand| self.begin(worker, errand)) {
                return Assignment::Errand(task);
            }
        }
        let is_spare = worker >= self.regulars;
        // Regular workers come first, since a spare holds a thread that blocking jobs could use.
        let makes_room = is_spare && self.count(Duty::Reserve) > 0;
        if self.free_places() > 0 && !makes_room {
            self.duties[worker] = Duty::On;
            Assignment::Duty
        } else if !is_spare {
            self.duties[worker] = Duty::Reserve;
            Assignment::Reserve
        } else if self.is_rationed {
            Assignment::Leave
        } else {
            let task = Errand::ALL
                .into_iter()
                .find_map(|errand| self.begin(worker, errand));
            task.map_or(Assignment::Leave, Assignment::Errand)
        }
    }

    /// Whom to fetch next, if a place is free.
    pub(crate) fn call(&mut self) -> Option<Call> {
        if self.free_places() == 0 || self.is_closed {
            return None;
        }
        if let Some(worker) = self.duties.iter().position(|&duty| duty == Duty::Reserve) {
            self.duties[worker] = Duty::On;
            return Some(Call::Reserve(worker));
        }
        let unused_cores = self.regulars.saturating_sub(self.computing());
        let wanted = unused_cores.max(self.skeleton()).min(self.places());
        let is_short = self.count(Duty::On) + self.count(Duty::Called(None)) < wanted;
        is_short.then(|| Call::Spare(self.call_spare(None)))
    }

    fn call_spare(&mut self, errand: Option<Errand>) -> usize {
        let is_away = |&worker: &usize| self.duties[worker] == Duty::Away;
        let away = (self.regulars..self.duties.len()).find(is_away);
        let worker = away.unwrap_or_else(|| {
            self.duties.push(Duty::Away);
            self.duties.len() - 1
        });
        self.duties[worker] = Duty::Called(errand);
        worker
    }

    /// Says that there is no thread for a spare that was called.
    pub(crate) fn refuse(&mut self, worker: usize) {
        self.hand_overs -= u64::from(self.duties[worker] != Duty::Called(None));
        self.was_refused = true;
        self.vacate(worker);
    }

    /// Says that the worker has no thread any more.
    pub(crate) fn vacate(&mut self, worker: usize) {
        self.duties[worker] = Duty::Away;
        let last = self.duties.iter().rposition(|&duty| duty != Duty::Away);
        self.duties
            .truncate(last.map_or(0, |last| last + 1).max(self.regulars));
    }

    /// The workers on duty that should check in: there are too many, or a spare has the place of a
    /// regular worker.
    pub(crate) fn surplus(&self) -> impl Iterator<Item = usize> {
        let on_duty = (0..self.duties.len()).filter(|&worker| self.duties[worker] == Duty::On);
        let excess = self.count(Duty::On).saturating_sub(self.places());
        let reserves = self.count(Duty::Reserve);
        let is_surplus = move |&(rank, worker): &(usize, usize)| {
            rank < excess || rank < reserves && worker >= self.regulars
        };
        on_duty.rev().enumerate().filter(is_surplus).map(|it| it.1)
    }

    /// Whether nothing will change unless a worker acts.
    pub(crate) fn is_settled(&self) -> bool {
        let is_at_rest = |duty: &Duty| matches!(duty, Duty::On | Duty::Away | Duty::InPlace);
        self.duties.iter().all(is_at_rest) && self.count(Duty::On) == self.regulars
    }

    /// Says that the pool is shutting down, and that the worker has cancelled the tasks that it
    /// could. Spares are of no more use then.
    pub(crate) fn close(&mut self, worker: usize) {
        self.duties[worker] = Duty::Leaving;
        self.is_closed = true;
    }

    /// Whether every worker has got that far, but for those in `block_in_place`.
    pub(crate) fn is_drained(&self) -> bool {
        let is_done = |duty: &Duty| {
            matches!(
                duty,
                Duty::Called(_) | Duty::Leaving | Duty::Away | Duty::InPlace
            )
        };
        self.is_closed && self.duties.iter().all(is_done)
    }

    /// The spares that have a thread, or are about to.
    pub(crate) fn spares(&self) -> usize {
        let spares = self.duties[self.regulars..].iter();
        spares.filter(|&&duty| duty != Duty::Away).count()
    }

    pub(crate) fn hand_overs(&self) -> u64 {
        self.hand_overs
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../../tests/unit/roster.rs"]
mod tests;
