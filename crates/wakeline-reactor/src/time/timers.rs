//! A driver's timers, in one shard per worker, and the choice of when to wake up for them.
//!
//! No timer is overslept, because each side writes, fences and then reads what the other writes:
//!
//! ```text
//! file in a shard;          fence;  read `wakes_at`, and unpark if that is later
//! set `wakes_at` to never;  fence;  read each shard's `wakes_at`, and wait for the first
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
use super::{NEVER, later, since_epoch};
use crate::primitives::{AtomicU64, AtomicUsize, Mutex, fence, lock};

/// Workers beyond this many share shards.
const SHARDS: usize = 256;

/// Dense timers fire in batches, however short they are: after a turn has fired `n`, the next wait
/// lasts at least `n - 1` times this, which is about what a wake-up costs.
const PAUSE_PER_TIMER: u64 = 10_000;
const LONGEST_PAUSE: u64 = 500_000;

/// Every system's poller takes a timeout of this length.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60 * 365);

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
    /// The time of the last turn that fired a timer, and the end of the pause after it.
    last_fired: AtomicU64,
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
        let made = self.shards[index].get();
        made.map_or_else(|| self.make(index), Box::as_ref)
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

    /// Whether the thread in the poller would oversleep a deadline that changes its plan.
    pub(super) fn needs_unpark(&self, deadline: u64) -> bool {
        fence(SeqCst);
        let wakes_at = &self.plan.wakes_at;
        deadline < wakes_at.load(Relaxed) && wakes_at.swap(0, Relaxed) > 0
    }

    /// When to fire timers next.
    fn next_turn(&self) -> Option<u64> {
        let last_fired = self.plan.last_fired.load(Relaxed);
        let shards = self.all().filter_map(|shard| shard.wakes_at(last_fired));
        Some(shards.min()?.max(self.plan.not_before.load(Relaxed)))
    }

    /// How long the poller may wait. A timer filed from now on that is due sooner unparks it.
    pub(crate) fn plan_wait(&self, clock: &Clock, timeout: Option<Duration>) -> Option<Duration> {
        self.plan.wakes_at.store(NEVER, Relaxed);
        fence(SeqCst);
        let Some(wakes_at) = self.next_turn().filter(|_| !clock.is_paused()) else {
            return timeout.map(|timeout| timeout.min(LONGEST_WAIT));
        };
        self.plan.wakes_at.store(wakes_at, Relaxed);
        let left = since_epoch(wakes_at).saturating_sub(since_epoch(clock.time()));
        Some(
            timeout
                .map_or(left, |timeout| timeout.min(left))
                .min(LONGEST_WAIT),
        )
    }

    /// Wakes every timer that is due, whichever worker's it is.
    pub(crate) fn fire(&self, clock: &Clock) {
        if self.plan.wakes_at.load(Relaxed) > 0 {
            self.plan.wakes_at.store(0, Relaxed);
        }
        if self.all().any(|shard| shard.earliest() != NEVER) {
            let now = clock.time();
            if let fired @ 1.. = self.all().map(|shard| shard.fire(now) as u64).sum() {
                let pause = LONGEST_PAUSE.min((fired - 1) * PAUSE_PER_TIMER);
                let not_before = later(now, Duration::from_nanos(pause));
                self.plan.last_fired.store(now, Relaxed);
                self.plan.not_before.store(not_before, Relaxed);
            }
        }
    }

    /// Wakes the calling worker's timers that are due.
    pub(crate) fn fire_own(&self, clock: &Clock) {
        let own = self.shards[context::worker_index() % SHARDS].get();
        if let Some(shard) = own.filter(|shard| shard.earliest() != NEVER) {
            shard.fire(clock.time());
        }
    }

    /// Returns the wakers of all the timers.
    pub(crate) fn take_wakers(&self) -> Vec<Waker> {
        let _making = lock(&self.making);
        self.all().flat_map(Shard::take_wakers).collect()
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::*;
    use crate::time::slack::Slack;

    const MICRO: u64 = 1_000;

    /// Timers on a clock that the test moves. Times are in microseconds.
    struct Bench(Timers, Clock);

    impl Bench {
        fn new() -> Self {
            let clock = Clock::new();
            clock.stop_at_zero();
            Self(Timers::new(1), clock)
        }

        /// Returns whether the poller has to plan again.
        fn sleep(&self, micros: u64) -> bool {
            let deadline = self.1.time() + micros * MICRO;
            let slack = Slack::for_length(Duration::from_micros(micros));
            let shard = self.0.shard(self.0.own());
            let filed = shard.insert(deadline, slack, Waker::noop(), &self.1);
            filed.unwrap().changes_plan
        }

        fn turn(&self) -> Option<u64> {
            let time = self.0.next_turn()?;
            self.1.jump_to(time);
            self.0.fire(&self.1);
            Some(time / MICRO)
        }

        fn turns(&self) -> Vec<u64> {
            std::iter::from_fn(|| self.turn()).collect()
        }
    }

    #[test]
    fn staggered_long_timers_share_wake_ups_and_a_lone_one_is_exact() {
        let bench = Bench::new();
        (0..30).for_each(|n| _ = bench.sleep(10_000 + n * 100));
        bench.sleep(20_001);
        assert_eq!(bench.turns(), [10_000, 11_250, 12_500, 13_750, 20_001]);
    }

    #[test]
    fn a_short_timer_among_long_ones_is_exact() {
        let bench = Bench::new();
        for micros in [10_000, 10_100, 10_400] {
            bench.sleep(micros);
        }
        assert_eq!(bench.turn(), Some(10_000));
        assert!(bench.sleep(200), "the poller would sleep through it");
        assert_eq!(bench.turns(), [10_100, 10_200, 11_450]);
    }
}

#[cfg(all(test, wakeline_loom))]
mod loom_models {
    use wakeline_testkit::models::{model, spawn};

    use super::*;
    use crate::time::END_OF_TIME;
    use crate::time::slack::Slack;

    #[test]
    fn a_timer_filed_while_the_poller_plans_is_in_the_plan_or_unparks_it() {
        let scenario = || {
            let timers = std::sync::Arc::new(Timers::new(1));
            let clock = Clock::new();
            let filer = spawn({
                let timers = timers.clone();
                move || {
                    let filed = timers.shard(timers.own()).insert(
                        END_OF_TIME,
                        Slack::Full,
                        Waker::noop(),
                        &Clock::new(),
                    );
                    filed.unwrap().changes_plan && timers.needs_unpark(END_OF_TIME)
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
