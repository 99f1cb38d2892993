//! Which of a pool's workers may take tasks. These are the rules alone, with no lock and no thread.
//!
//! A pool has one *place* for each worker that it was told to have, and only a worker with a place
//! is on duty. One whose poll is long gives its place up, and a *spare* worker takes it.
//!
//! ```text
//!             a long poll                  it ends, and no place is free
//!  on duty ───────────────> aside ──┬──> a regular worker waits in reserve
//!     ^                             ├──> a spare worker leaves
//!     └───── it ends, and one is ───┘
//! ```

use std::collections::VecDeque;

/// Why a worker has no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Its task is known to compute for long.
    Long,
    /// Its poll was found to compute.
    Computes,
    Blocks,
    /// It is in `block_in_place`.
    InPlace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    On,
    Aside(Reason),
    /// A regular worker that waits for a place.
    Reserve,
    /// A worker that is not needed, and still has its thread.
    Leaving,
    /// A worker with no thread.
    Away,
}

/// What a worker does after a poll for which it had no place.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Assignment<T> {
    Duty,
    /// It stays aside, for another long poll.
    Long(T),
    Reserve,
    Leave,
}

/// Whom to fetch for a free place.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// This worker, which has been given the place.
    Reserve(usize),
    /// A new spare, which has to [`arrive`](Roster::arrive).
    Spare,
}

pub(crate) struct Roster<T> {
    /// The regular workers', and then the spares'.
    duties: Vec<Duty>,
    regulars: usize,
    /// The most workers that may be on duty or computing.
    ceiling: usize,
    /// Only `block_in_place` frees a place.
    is_rationed: bool,
    /// Spares that have been called, and have not arrived.
    called: usize,
    /// The last call for a spare found no thread.
    was_refused: bool,
    is_closed: bool,
    /// Tasks that compute for long, and wait for another such poll to end. More of those at once
    /// than there are regular workers would only crowd the cores.
    long_tasks: VecDeque<T>,
    hand_overs: u64,
}

impl<T> Roster<T> {
    pub(crate) fn new(regulars: usize, ceiling: usize) -> Self {
        Self {
            duties: vec![Duty::On; regulars],
            regulars,
            ceiling,
            is_rationed: false,
            called: 0,
            was_refused: false,
            is_closed: false,
            long_tasks: VecDeque::new(),
            hand_overs: 0,
        }
    }

    pub(crate) fn duties(&self) -> &[Duty] {
        &self.duties
    }

    pub(crate) fn count(&self, duty: Duty) -> usize {
        self.duties.iter().filter(|&&other| other == duty).count()
    }

    fn aside(&self, reason: Reason) -> usize {
        self.count(Duty::Aside(reason))
    }

    /// How many more workers may compute, on duty or aside, than are aside.
    fn headroom(&self) -> usize {
        let computing = self.aside(Reason::Long) + self.aside(Reason::Computes);
        if self.is_rationed {
            let stuck = computing + self.aside(Reason::Blocks);
            self.regulars.saturating_sub(stuck)
        } else {
            self.ceiling.saturating_sub(computing)
        }
    }

    fn places(&self) -> usize {
        self.regulars.min(self.headroom())
    }

    fn has_free_place(&self) -> bool {
        self.count(Duty::On) < self.places()
    }

    /// One long poll always may, so that none starves. Further ones leave a place for other tasks.
    fn may_begin_long_poll(&self) -> bool {
        let long = self.aside(Reason::Long);
        long == 0 || long < self.regulars && self.headroom() > 1
    }

    /// Whether the workers that are aside have all been replaced, or are about to be.
    pub(crate) fn is_fully_staffed(&self) -> bool {
        !self.was_refused && self.places() == self.regulars
    }

    pub(crate) fn set_rationed(&mut self, is_rationed: bool) {
        self.is_rationed = is_rationed;
    }

    /// Takes the worker's place, or changes the reason why it has none.
    pub(crate) fn step_aside(&mut self, worker: usize, reason: Reason) {
        self.hand_overs += u64::from(self.duties[worker] == Duty::On);
        self.duties[worker] = Duty::Aside(reason);
    }

    /// Queues a task that computes for long. Returns the oldest such task if the worker may poll
    /// it, and has stepped aside.
    pub(crate) fn admit(&mut self, worker: usize, task: T) -> Option<T> {
        self.long_tasks.push_back(task);
        self.next_long_task(worker)
    }

    fn next_long_task(&mut self, worker: usize) -> Option<T> {
        let task = self
            .may_begin_long_poll()
            .then(|| self.long_tasks.pop_front())??;
        self.step_aside(worker, Reason::Long);
        Some(task)
    }

    /// A long task that has to go round the lanes again, because it could run and no worker is
    /// coming for it. It is the newest, so that [`admit`](Self::admit) keeps their order.
    pub(crate) fn release(&mut self) -> Option<T> {
        let may_run = !self.long_tasks.is_empty() && self.may_begin_long_poll();
        may_run.then(|| self.long_tasks.pop_back())?
    }

    pub(crate) fn take_long_tasks(&mut self) -> VecDeque<T> {
        std::mem::take(&mut self.long_tasks)
    }

    pub(crate) fn long_tasks(&self) -> usize {
        self.long_tasks.len()
    }

    /// For a worker that is between polls, and was aside or was [recalled](Self::surplus).
    pub(crate) fn check_in(&mut self, worker: usize) -> Assignment<T> {
        self.duties[worker] = Duty::Leaving;
        let is_spare = worker >= self.regulars;
        // A spare holds a thread that blocking jobs could use.
        if is_spare && self.count(Duty::Reserve) > 0 {
            Assignment::Leave
        } else if self.has_free_place() {
            self.duties[worker] = Duty::On;
            Assignment::Duty
        } else if let Some(task) = self.next_long_task(worker) {
            Assignment::Long(task)
        } else if is_spare {
            Assignment::Leave
        } else {
            self.duties[worker] = Duty::Reserve;
            Assignment::Reserve
        }
    }

    /// For a worker that goes on with its poll after `block_in_place`. It may have to end that poll
    /// with no place.
    pub(crate) fn come_back(&mut self, worker: usize) {
        if self.has_free_place() {
            self.duties[worker] = Duty::On;
        }
    }

    /// Whom to fetch next, if a place is free.
    pub(crate) fn call(&mut self) -> Option<Call> {
        let free = self.places().saturating_sub(self.count(Duty::On));
        if free == 0 || self.is_closed {
            return None;
        }
        if let Some(worker) = self.duties.iter().position(|&duty| duty == Duty::Reserve) {
            self.duties[worker] = Duty::On;
            self.was_refused = false;
            return Some(Call::Reserve(worker));
        }
        (self.called < free).then(|| {
            self.called += 1;
            Call::Spare
        })
    }

    /// Says that a call for a spare found no thread.
    pub(crate) fn refuse(&mut self) {
        self.called -= 1;
        self.was_refused = true;
    }

    /// Returns which worker a spare's thread is to run, unless the place has been taken meanwhile.
    pub(crate) fn arrive(&mut self) -> Option<usize> {
        self.called -= 1;
        self.was_refused = false;
        if self.is_closed || !self.has_free_place() {
            return None;
        }
        let is_away = |&worker: &usize| self.duties[worker] == Duty::Away;
        let worker = (self.regulars..self.duties.len()).find(is_away);
        let worker = worker.unwrap_or(self.duties.len());
        self.duties
            .resize(self.duties.len().max(worker + 1), Duty::Away);
        self.duties[worker] = Duty::On;
        Some(worker)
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
        let is_at_rest =
            |duty| matches!(duty, Duty::On | Duty::Away | Duty::Aside(Reason::InPlace));
        self.duties.iter().copied().all(is_at_rest) && self.count(Duty::On) == self.regulars
    }

    /// Says that the worker has no thread any more.
    pub(crate) fn vacate(&mut self, worker: usize) {
        self.duties[worker] = Duty::Away;
    }

    /// Says that the pool is shutting down, and that the worker has cancelled the tasks that it
    /// could. Spares are of no more use then.
    pub(crate) fn close(&mut self, worker: usize) {
        self.duties[worker] = Duty::Leaving;
        self.is_closed = true;
    }

    /// Whether every worker has got that far, but for those in `block_in_place`.
    pub(crate) fn is_drained(&self) -> bool {
        let is_done = |duty| {
            matches!(
                duty,
                Duty::Leaving | Duty::Away | Duty::Aside(Reason::InPlace)
            )
        };
        self.is_closed && self.duties.iter().copied().all(is_done)
    }

    /// One more than the last regular worker, or the last spare that has a thread.
    pub(crate) fn reach(&self) -> usize {
        let last = self.duties.iter().rposition(|&duty| duty != Duty::Away);
        last.map_or(0, |last| last + 1).max(self.regulars)
    }

    /// The spares that have a thread.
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
