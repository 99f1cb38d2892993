//! Who sleeps, who searches, and who has the park.
//!
//! A worker with nothing to do first *searches* the other queues, and then *sleeps*: in the park if
//! nobody else has it, and otherwise on a condition variable of its own. Whoever queues a job wakes
//! a sleeper only if nobody is searching. No wake-up is lost, because each side writes, fences and
//! then reads what the other writes:
//!
//! ```text
//! queue a job;  fence;  read `searching` and `sleeping`
//! become a sleeper, stop searching;  fence;  read the queues
//! ```

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::time::{Duration, Instant};

use wakeline_core::Park;

use crate::primitives::{AtomicUsize, Condvar, Mutex, MutexGuard, fence, lock, wait};

pub(crate) struct Idle {
    /// The length of `State::sleepers`, for a look without the lock.
    sleeping: AtomicUsize,
    searching: AtomicUsize,
    state: Mutex<State>,
    beds: Box<[Condvar]>,
    watchdog_bed: Condvar,
    park: Option<Arc<dyn Park>>,
}

struct State {
    sleepers: Vec<usize>,
    in_park: Option<InPark>,
    /// False while no thread is running an `Executor`.
    attended: bool,
    watchdog: Watch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum InPark {
    Sleeper(usize),
    /// A busy worker, which does not wait there.
    Looker,
    /// The watchdog, for workers that are stuck or absent.
    StandIn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Watch {
    Ticking,
    /// Nothing is running, so the watchdog waits with no timeout.
    Dormant,
    Stopped,
}

/// Where a worker is willing to sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bed {
    Park,
    ParkUnlessStalled,
    Condvar,
}

impl Idle {
    pub(super) fn new(workers: usize, park: Option<Arc<dyn Park>>) -> Self {
        let state = State {
            sleepers: Vec::with_capacity(workers),
            in_park: None,
            attended: false,
            watchdog: Watch::Ticking,
        };
        Self {
            sleeping: AtomicUsize::new(0),
            searching: AtomicUsize::new(0),
            state: Mutex::new(state),
            beds: (0..workers).map(|_| Condvar::new()).collect(),
            watchdog_bed: Condvar::new(),
            park,
        }
    }

    /// The time on the clock that the tasks' timers follow.
    pub(crate) fn now(&self) -> Instant {
        self.park
            .as_ref()
            .map_or_else(Instant::now, |park| park.now())
    }

    /// A hint, for jobs that their own worker will get to anyway.
    #[inline]
    pub(super) fn has_sleepers(&self) -> bool {
        self.sleeping.load(Relaxed) > 0
    }

    /// Sees to it that some worker will find the job that the caller has just queued.
    #[inline]
    pub(super) fn notify(&self) {
        fence(SeqCst);
        // In this order, because a worker becomes a sleeper before it stops searching.
        if self.searching.load(Acquire) == 0 && self.has_sleepers() {
            self.wake_one();
        }
    }

    /// Wakes a sleeper, as a searcher. The one in the park is of use there, and is the last choice.
    fn wake_one(&self) {
        let mut state = lock(&self.state);
        if self.searching.load(Relaxed) > 0 {
            return;
        }
        let elsewhere = |&index: &usize| state.in_park != Some(InPark::Sleeper(index));
        let choice = state.sleepers.iter().copied().rfind(elsewhere);
        let Some(index) = choice.or(state.sleepers.first().copied()) else {
            return;
        };
        self.get_up(&mut state, index);
        let in_park = state.in_park == Some(InPark::Sleeper(index));
        drop(state);
        if in_park {
            self.unpark()
        } else {
            self.beds[index].notify_one()
        }
    }

    pub(crate) fn wake_all(&self) {
        let mut state = lock(&self.state);
        while let Some(&index) = state.sleepers.last() {
            self.get_up(&mut state, index);
            self.beds[index].notify_one();
        }
        let in_park = matches!(state.in_park, Some(InPark::Sleeper(_)));
        drop(state);
        if in_park {
            self.unpark();
        }
    }

    /// Turns a sleeper into a searcher, unless somebody else has.
    fn get_up(&self, state: &mut State, index: usize) {
        if let Some(position) = state.sleepers.iter().rposition(|&sleeper| sleeper == index) {
            state.sleepers.remove(position);
            self.searching.fetch_add(1, AcqRel);
            self.sleeping.store(state.sleepers.len(), Relaxed);
        }
    }

    fn unpark(&self) {
        if let Some(park) = &self.park {
            park.unpark();
        }
    }

    pub(super) fn begin_search(&self) {
        self.searching.fetch_add(1, AcqRel);
    }

    /// Returns whether that was the last searcher. The caller then has to look at the queues.
    pub(super) fn end_search(&self) -> bool {
        let was_last = self.searching.fetch_sub(1, AcqRel) == 1;
        fence(SeqCst);
        was_last
    }

    /// Puts a searcher to sleep unless `wanted`, and returns with it searching again. Returns true
    /// if it did not sleep because nothing could ever wake it.
    pub(super) fn sleep(&self, index: usize, bed: Bed, wanted: impl Fn() -> bool) -> bool {
        let mut state = lock(&self.state);
        state.sleepers.push(index);
        self.sleeping.store(state.sleepers.len(), Relaxed);
        let park = self
            .park
            .as_ref()
            .filter(|_| bed != Bed::Condvar && state.in_park.is_none());
        if park.is_some() {
            state.in_park = Some(InPark::Sleeper(index));
        }
        let relieve_stand_in = state.in_park == Some(InPark::StandIn);
        drop(state);
        self.end_search();
        if relieve_stand_in {
            self.unpark();
        }

        let wanted = wanted();
        let stalled = !wanted && park.is_some_and(|park| sleep_in(&**park, bed));
        let mut state = lock(&self.state);
        if park.is_some() {
            state.in_park = None;
        }
        while !wanted && park.is_none() && state.sleepers.contains(&index) {
            state = wait(&self.beds[index], state, None);
        }
        self.get_up(&mut state, index);
        self.rouse_watchdog_with(state);
        stalled
    }

    /// Lets a busy worker collect the park's events, unless another thread is doing that.
    pub(super) fn look_into_park(&self) {
        let Some(park) = &self.park else { return };
        let mut state = lock(&self.state);
        if state.in_park.is_none() {
            state.in_park = Some(InPark::Looker);
            drop(state);
            park.park(Some(Duration::ZERO));
            lock(&self.state).in_park = None;
        }
    }

    pub(super) fn set_attended(&self, attended: bool) {
        let mut state = lock(&self.state);
        state.attended = attended;
        self.rouse_watchdog_with(state);
    }
}

/// Returns true if it did not sleep because nothing could ever wake it.
fn sleep_in(park: &dyn Park, bed: Bed) -> bool {
    match park.on_idle() {
        wakeline_core::Idle::Progress => {}
        wakeline_core::Idle::Stalled if bed == Bed::ParkUnlessStalled => return true,
        _ => park.park(None),
    }
    false
}

/// The watchdog's side.
impl Idle {
    pub(crate) fn rouse_watchdog(&self) {
        self.rouse_watchdog_with(lock(&self.state));
    }

    fn rouse_watchdog_with(&self, mut state: MutexGuard<'_, State>) {
        if state.watchdog == Watch::Dormant {
            state.watchdog = Watch::Ticking;
            self.signal_watchdog(state);
        }
    }

    pub(crate) fn stop_watchdog(&self) {
        let mut state = lock(&self.state);
        state.watchdog = Watch::Stopped;
        self.signal_watchdog(state);
    }

    fn signal_watchdog(&self, state: MutexGuard<'_, State>) {
        let in_park = state.in_park == Some(InPark::StandIn);
        drop(state);
        if in_park {
            self.unpark()
        } else {
            self.watchdog_bed.notify_one()
        }
    }

    /// Lets the watchdog rest for one tick, or until it is roused if no worker is awake and
    /// `may_doze` agrees. Returns false once the watchdog is to stop.
    ///
    /// If the workers have `neglected` the park, a sleeper is woken to take it. If there is none,
    /// the watchdog rests in the park itself.
    pub(super) fn rest(
        &self,
        tick: Duration,
        neglected: bool,
        may_doze: impl Fn() -> bool,
    ) -> bool {
        let until = Instant::now() + tick;
        let mut state = lock(&self.state);
        let nobody_awake = !state.attended || state.sleepers.len() == self.beds.len();
        let dozing = state.watchdog == Watch::Ticking && nobody_awake && may_doze();
        if dozing {
            state.watchdog = Watch::Dormant;
        }
        let mut park = self.park.as_ref().filter(|_| neglected || !state.attended);
        loop {
            let left = match state.watchdog {
                Watch::Stopped => return false,
                Watch::Dormant => None,
                Watch::Ticking if dozing => return true,
                Watch::Ticking => match until.checked_duration_since(Instant::now()) {
                    None => return true,
                    left => left,
                },
            };
            if let Some(park) =
                park.filter(|_| state.in_park.is_none() && state.sleepers.is_empty())
            {
                state.in_park = Some(InPark::StandIn);
                drop(state);
                park.park(left);
                state = lock(&self.state);
                state.in_park = None;
            } else if park.is_none() {
                state = wait(&self.watchdog_bed, state, left);
            }
            if park.is_some() && (state.in_park.is_some() || !state.sleepers.is_empty()) {
                self.offer_park(&mut state);
                park = None;
            }
        }
    }

    /// Wakes a sleeper if the park is free. It finds no job, and goes back to sleep in the park.
    fn offer_park(&self, state: &mut State) {
        if let (None, Some(&index)) = (state.in_park, state.sleepers.last()) {
            self.get_up(state, index);
            self.beds[index].notify_one();
        }
    }
}
