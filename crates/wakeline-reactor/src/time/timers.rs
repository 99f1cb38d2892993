//! A driver's timers, in one shard per worker, and the choice of when to wake up for them.
//!
//! No timer is overslept, because each side writes, fences and then reads what the other writes:
//!
//! ```text
//! lower a shard's `earliest`;  fence;  read `wakes_at`, and unpark if that is later
//! set `wakes_at` to never;     fence;  read each `earliest`, and wait for the first
//! ```

use std::num::NonZeroU64;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::Waker;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use wakeline_core::context;

use super::clock::Clock;
use super::shard::Shard;
use super::{END_OF_TIME, NEVER};
use crate::primitives::{AtomicU64, AtomicUsize, Mutex, fence, lock};

/// Workers beyond this many share shards.
const SHARDS: usize = 256;

/// A wake-up costs some ten microseconds of CPU, so a wake-up for each of many close timers would
/// keep a core busy. After a turn has fired `n` timers, the next wait lasts at least `n - 1` times
/// this. A lone timer is never put off.
const PAUSE_PER_TIMER: u64 = 10_000;
const LONGEST_PAUSE: u64 = 500_000;

/// Names one shard of one driver.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ShardId(NonZeroU64);

impl ShardId {
    #[inline]
    pub(super) fn driver(self) -> u64 {
        self.0.get() / SHARDS as u64
    }
}

pub(crate) struct Timers {
    /// The driver's id, which is not 0.
    pub(crate) driver: u64,
    /// A thread that runs no worker uses the first. Each other is made for its worker's first timer.
    shards: Box<[OnceLock<Box<Shard>>; SHARDS]>,
    /// No shard has this index or a higher one.
    in_use: AtomicUsize,
    /// Held while a shard is made. So the driver's close finds that shard, or its maker sees the close.
    making: Mutex<()>,
    plan: CachePadded<Plan>,
}

#[derive(Default)]
struct Plan {
    /// When the thread in the poller will look at the timers again; 0 if it is about to.
    wakes_at: AtomicU64,
    not_before: AtomicU64,
}

impl Timers {
    pub(crate) fn new(driver: u64) -> Self {
        let timers = Self {
            driver,
            shards: Box::new([const { OnceLock::new() }; SHARDS]),
            in_use: AtomicUsize::new(0),
            making: Mutex::new(()),
            plan: CachePadded::default(),
        };
        timers.make(0);
        timers
    }

    /// The calling thread's shard.
    #[inline]
    pub(super) fn own(&self) -> ShardId {
        let id = self.driver * SHARDS as u64 + (context::worker_index() % SHARDS) as u64;
        ShardId(NonZeroU64::new(id).expect("a driver's id is not 0"))
    }

    /// `id` is one of this driver's.
    #[inline]
    pub(super) fn shard(&self, id: ShardId) -> &Shard {
        let index = id.0.get() as usize % SHARDS;
        (self.shards[index].get()).map_or_else(|| self.make(index), Box::as_ref)
    }

    #[cold]
    fn make(&self, index: usize) -> &Shard {
        let _making = lock(&self.making);
        self.in_use.fetch_max(index + 1, Relaxed);
        self.shards[index].get_or_init(|| Box::new(Shard::new()))
    }

    fn all(&self) -> impl Iterator<Item = &Shard> {
        let in_use = &self.shards[..self.in_use.load(Relaxed)];
        in_use.iter().filter_map(|shard| Some(&**shard.get()?))
    }

    pub(crate) fn len(&self) -> usize {
        self.all().map(|shard| shard.len()).sum()
    }

    pub(crate) fn next_deadline(&self) -> Option<u64> {
        self.all().filter_map(|shard| shard.next_deadline()).min()
    }

    fn earliest(&self) -> Option<u64> {
        let earliest = self.all().map(|shard| shard.earliest()).min();
        earliest.filter(|&earliest| earliest != NEVER)
    }

    /// Whether the thread in the poller would oversleep a shard's new earliest deadline.
    pub(super) fn needs_unpark(&self, deadline: u64) -> bool {
        fence(SeqCst);
        let wakes_at = &self.plan.wakes_at;
        deadline < wakes_at.load(Relaxed) && wakes_at.swap(0, Relaxed) > 0
    }

    /// How long the poller may wait. A timer filed from now on that is due sooner unparks it.
    pub(crate) fn plan_wait(&self, clock: &Clock, timeout: Option<Duration>) -> Option<Duration> {
        self.plan.wakes_at.store(NEVER, Relaxed);
        fence(SeqCst);
        let Some(next) = self.earliest().filter(|_| !clock.is_paused()) else {
            return timeout.map(|timeout| timeout.min(Duration::from_nanos(END_OF_TIME)));
        };
        let wakes_at = next.max(self.plan.not_before.load(Relaxed));
        self.plan.wakes_at.store(wakes_at, Relaxed);
        let left = Duration::from_nanos(wakes_at.saturating_sub(clock.nanos()));
        Some(timeout.map_or(left, |timeout| timeout.min(left)))
    }

    /// Wakes every timer that is due, whichever worker's it is.
    pub(crate) fn fire(&self, clock: &Clock) {
        if self.plan.wakes_at.load(Relaxed) > 0 {
            self.plan.wakes_at.store(0, Relaxed);
        }
        if self.earliest().is_some() {
            let now = clock.nanos();
            if let fired @ 1.. = self.all().map(|shard| shard.fire(now) as u64).sum() {
                let pause = LONGEST_PAUSE.min((fired - 1) * PAUSE_PER_TIMER);
                self.plan.not_before.store(now + pause, Relaxed);
            }
        }
    }

    /// Wakes the calling worker's timers that are due.
    pub(crate) fn fire_own(&self, clock: &Clock) {
        let own = self.shards[context::worker_index() % SHARDS].get();
        if let Some(shard) = own.filter(|shard| shard.earliest() != NEVER) {
            shard.fire(clock.nanos());
        }
    }

    /// Returns the wakers of all the timers.
    pub(crate) fn take_wakers(&self) -> Vec<Waker> {
        let _making = lock(&self.making);
        self.all().flat_map(Shard::take_wakers).collect()
    }
}

#[cfg(all(test, wakeline_loom))]
mod loom_models {
    use wakeline_testkit::models::{model, spawn};

    use super::*;

    #[test]
    fn a_timer_filed_while_the_poller_plans_is_in_the_plan_or_unparks_it() {
        let scenario = || {
            let (timers, clock) = (std::sync::Arc::new(Timers::new(1)), Clock::new());
            let filer = spawn({
                let timers = timers.clone();
                move || {
                    let filed = timers.shard(timers.own()).insert(
                        END_OF_TIME,
                        Waker::noop(),
                        &Clock::new(),
                    );
                    filed.unwrap().is_earliest && timers.needs_unpark(END_OF_TIME)
                }
            });
            let planned = timers.plan_wait(&clock, None).is_some();
            assert!(filer.join().unwrap() || planned);
        };
        // A wheel is built on the stack, and loom's is small.
        let thread = || loom::thread::Builder::new().stack_size(1 << 17);
        model(None, move || {
            thread().spawn(scenario).unwrap().join().unwrap()
        });
    }
}
