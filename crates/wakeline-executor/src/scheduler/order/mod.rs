//! In which order a worker polls its ready tasks, and when it looks for others.
//!
//! The run loop talks to an [`Order`], and knows no policy. A [`Policy`] files each ready task in
//! one of the [`Lanes`], and chooses the next. When it has nothing to decide, it declares some polls
//! *routine*: those are first in, first out, and cost one comparison and no call.
//!
//! A new policy is one file here, and one constructor in this one.

mod backlog;
pub(crate) mod deque;
mod fair;
mod lanes;
mod pace;
mod shares;
mod shuffled;
mod standing;

use std::mem;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use wakeline_core::{Priority, Runnable};

pub(crate) use backlog::Backlog;
use fair::Fair;
pub(crate) use lanes::Stealers;
use lanes::{Lane, Lanes};
pub(crate) use pace::LONGEST_STRETCH;
use shuffled::Shuffled;
pub(crate) use standing::{Cost, Standing, StandingCell};

/// What decides the order of one worker's tasks.
trait Policy<S>: Send {
    /// Files a task that has become ready.
    fn push(&mut self, lanes: &mut Lanes<S>, task: Runnable<S>);

    /// Takes the task that should run next.
    fn pop(&mut self, lanes: &mut Lanes<S>) -> Option<Runnable<S>>;

    /// Whether tasks now run in the order in which they became ready, as far as their priorities
    /// allow. Programs can rely on that order, so the worker then keeps its finer points too.
    fn keeps_arrival_order(&self) -> bool {
        false
    }

    /// Hears that the worker is about to poll a task, having begun `polls` polls before it.
    fn begin_poll(&mut self, _: &Lanes<S>, _: StandingCell<'_>, _polls: u64) -> Plan {
        Plan::default()
    }

    /// Hears that a poll which its plan had timed has returned `Pending`.
    fn end_poll(&mut self, _: StandingCell<'_>) {}

    /// Is called between polls that are not routine. Returns whether the worker should look for
    /// events and for tasks from other threads now, sooner than its [`Intervals`] say.
    fn review(&mut self, _: &Lanes<S>, _polls: u64, _is_interrupted: bool) -> bool {
        false
    }

    /// Hears what the worker is doing instead of polling.
    fn on_break(&mut self, _: &Lanes<S>, _: Break, _polls: u64) {}

    /// For how long tasks have been ready and not polled, added up.
    fn wait_time(&self) -> Duration {
        Duration::ZERO
    }
}

/// What a policy wants of a poll.
#[derive(Default)]
struct Plan {
    /// How many polls may follow it without the policy.
    routine_polls: u64,
    /// The policy wants to hear of its end.
    is_timed: bool,
    /// It and its routine polls may well take longer than waking a thread does.
    is_slow: bool,
}

/// What a worker does between polls.
#[derive(Clone, Copy)]
pub(crate) enum Break {
    /// It has no task, and goes to sleep.
    Sleep,
    /// The tasks that it is given next are those that sockets and timers wake.
    BeginEvents,
    EndEvents,
    /// It goes on at this time, having had no task, or no thread.
    Resume(Instant),
    /// It goes on after a long poll that held no task up, since another worker stood in.
    Relieved,
}

/// How often a busy worker looks beyond its own tasks, in polls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Intervals {
    /// A look into the poller can cost a system call.
    pub(crate) poller: u64,
    /// Taking tasks from the channel costs a lock.
    pub(crate) channel: u64,
}

impl Intervals {
    pub(crate) const DEFAULT: Self = Self {
        poller: 64,
        channel: 16,
    };
}

/// A look into the poller that is due.
pub(crate) struct Look {
    /// It is due by the clock, and not merely by the count of polls.
    pub(crate) is_urgent: bool,
    /// To be woken after it.
    pub(crate) deferred: Vec<Waker>,
}

/// One worker's ready tasks.
pub(crate) struct Order<S> {
    lanes: Lanes<S>,
    policy: Box<dyn Policy<S>>,
    intervals: Intervals,
    /// The polls begun so far. The next three fields are values of this count.
    polls: u64,
    routine_until: u64,
    poller_due: u64,
    channel_due: u64,
    is_slow: bool,
}

impl<S> Order<S> {
    /// For an executor's only worker.
    pub(crate) fn private(backlog: Arc<Backlog>, intervals: Intervals) -> Self {
        Self::new(Lanes::private(), Fair::new(backlog, false), intervals)
    }

    /// For a seeded executor's only worker.
    pub(crate) fn shuffled(intervals: Intervals) -> Self {
        Self::new(Lanes::private(), Shuffled, intervals)
    }

    /// For a worker of a pool.
    pub(crate) fn stealable(backlog: Arc<Backlog>, has_spares: bool, intervals: Intervals) -> Self {
        Self::new(
            Lanes::stealable(),
            Fair::new(backlog, has_spares),
            intervals,
        )
    }

    fn new(lanes: Lanes<S>, policy: impl Policy<S> + 'static, intervals: Intervals) -> Self {
        Self {
            lanes,
            policy: Box::new(policy),
            intervals,
            polls: 0,
            routine_until: 0,
            poller_due: 0,
            channel_due: 0,
            is_slow: true,
        }
    }

    /// Whether the next poll needs nothing but [`rotate`](Self::rotate).
    #[inline]
    pub(crate) fn is_routine(&self) -> bool {
        self.polls < self.routine_until
    }

    /// Queues the last poll's task if that was `woken`, and takes the next for a routine poll.
    #[inline(always)]
    pub(crate) fn rotate(&mut self, woken: Option<Runnable<S>>) -> Option<Runnable<S>> {
        let next = self.lanes.rotate(woken)?;
        self.polls += 1;
        Some(next)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, task: Runnable<S>) {
        if self.is_routine() && StandingCell::of(&task).is_plain() {
            self.lanes.push_plain(task);
        } else {
            self.file(task);
        }
    }

    #[inline(never)]
    fn file(&mut self, task: Runnable<S>) {
        self.routine_until = 0;
        self.policy.push(&mut self.lanes, task);
    }

    pub(crate) fn pop(&mut self) -> Option<Runnable<S>> {
        self.policy.pop(&mut self.lanes)
    }

    /// Queues tasks from other threads, and takes the next task.
    ///
    /// The oldest of them may go ahead of the worker's own, which may be many. That bounds the
    /// latency of a single wake from another thread.
    pub(crate) fn pop_after(
        &mut self,
        mut received: impl Iterator<Item = Runnable<S>>,
    ) -> Option<Runnable<S>> {
        self.channel_due = self.polls + self.intervals.channel;
        let mut first = received.next();
        let may_go_ahead = |task: &mut Runnable<S>| {
            self.policy.keeps_arrival_order()
                && task.task().priority() == Priority::Normal
                && self.lanes.occupied() == Lane::Normal.alone()
        };
        let ahead = first.take_if(may_go_ahead);
        for task in first.into_iter().chain(received) {
            self.push(task);
        }
        ahead.or_else(|| self.pop())
    }

    /// Begins a poll that is not routine. Returns whether to tell [`end_poll`](Self::end_poll) of it.
    pub(crate) fn begin_poll(&mut self, task: &Runnable<S>) -> bool {
        let standing = StandingCell::of(task);
        let plan = self.policy.begin_poll(&self.lanes, standing, self.polls);
        self.polls += 1;
        self.routine_until = self.poller_due.min(self.polls + plan.routine_polls);
        self.is_slow = plan.is_slow;
        plan.is_timed
    }

    pub(crate) fn end_poll(&mut self, task: &Runnable<S>) {
        self.policy.end_poll(StandingCell::of(task));
    }

    /// Whether another thread could get to a task that has just been queued sooner than this one.
    ///
    /// A task that is alone is usually best left here: whoever woke it is about to wait for its
    /// answer, and two such tasks are quickest on one thread.
    #[inline]
    pub(crate) fn has_surplus(&self) -> bool {
        self.lanes.len() > usize::from(!self.is_slow)
    }

    /// Whether the poll under way is expected to be slow.
    #[inline]
    pub(crate) fn is_slow(&self) -> bool {
        self.is_slow
    }

    /// Takes stock between polls, and says whether to look into the poller.
    pub(crate) fn review(&mut self, is_interrupted: bool) -> Option<Look> {
        self.routine_until = 0;
        let is_urgent =
            self.policy.review(&self.lanes, self.polls, is_interrupted) || is_interrupted;
        let is_due = self.polls >= self.poller_due;
        if !is_due && !is_urgent {
            return None;
        }
        self.lanes.shrink_if_sparse();
        // An interruption comes at no particular poll, so it must not change the order of tasks.
        let mut deferred = Vec::new();
        if is_due || !self.policy.keeps_arrival_order() {
            self.poller_due = self.polls + self.intervals.poller;
            self.channel_due = 0;
            deferred = self.take_deferred();
        }
        Some(Look {
            is_urgent,
            deferred,
        })
    }

    /// Whether the worker's own tasks have had their turn since it last took any from the channel.
    #[inline]
    pub(crate) fn is_channel_due(&self) -> bool {
        self.polls >= self.channel_due
    }

    /// Brings the next look nearer, for a poll of a task that the worker's own task hosts.
    pub(crate) fn count_nested_poll(&mut self) {
        self.routine_until = 0;
        self.poller_due = self.poller_due.saturating_sub(1);
    }

    /// Makes a look into the poller and the channel due.
    pub(crate) fn look_now(&mut self) {
        self.routine_until = 0;
        self.poller_due = 0;
        self.channel_due = 0;
    }

    pub(crate) fn on_break(&mut self, what: Break) {
        self.routine_until = 0;
        match what {
            Break::Sleep => {
                // A wait in the poller collects its events, as a look would.
                self.poller_due = self.polls + self.intervals.poller;
                self.lanes.shrink_if_sparse();
            }
            // What is left of a poll after `block_in_place` may block too, with no watchdog awake.
            Break::Resume(_) => self.is_slow = true,
            Break::BeginEvents | Break::EndEvents | Break::Relieved => {}
        }
        self.policy.on_break(&self.lanes, what, self.polls);
    }

    /// Whether waiting for the other tasks means anything here. It doesn't if they may be stolen,
    /// or don't run in the order of their arrival.
    pub(crate) fn can_defer(&self) -> bool {
        self.lanes.is_private() && self.policy.keeps_arrival_order()
    }

    /// Keeps `waker` until no task is ready, or a whole interval has passed.
    pub(crate) fn defer(&mut self, waker: Waker) {
        if !self.has_deferred() {
            self.poller_due = self.polls + self.intervals.poller;
        }
        self.lanes.deferred.push(waker);
    }

    pub(crate) fn has_deferred(&self) -> bool {
        !self.lanes.deferred.is_empty()
    }

    pub(crate) fn take_deferred(&mut self) -> Vec<Waker> {
        mem::take(&mut self.lanes.deferred)
    }

    pub(crate) fn len(&self) -> usize {
        self.lanes.len()
    }

    pub(crate) fn stealers(&self) -> Option<Stealers<S>> {
        self.lanes.stealers()
    }

    pub(crate) fn wait_time(&self) -> Duration {
        self.policy.wait_time()
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../../tests/unit/credit.rs"]
mod tests;
