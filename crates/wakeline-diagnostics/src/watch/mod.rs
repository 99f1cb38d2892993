//! The monitor's thread, and the detectors that it runs.
//!
//! A detector is a struct that is shown each [`Look`], tells it of what it finds, and lists what
//! still stands.

mod busy;
mod lost_wakes;
mod polls;
mod pool;
mod thread_state;

use std::thread;
use std::time::{Duration, Instant};

use wakeline_core::{Polling, Task};

use crate::deadlock::Deadlocks;
use crate::{Inspector, Monitored, Settings, TaskInfo, Warning};

/// How often the thread looks at a busy executor, unless a quarter of a long poll is less.
const TICK: Duration = Duration::from_millis(10);
const SHORTEST_TICK: Duration = Duration::from_millis(1);
/// The pause after a search of all tasks is this many times its length, to bound its share of a
/// core. A search that had to look up symbols is not held against the next.
const PAUSE_FACTOR: u32 = 50;
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One look at an executor.
pub(crate) struct Look<'a> {
    pub(crate) executor: &'a dyn Monitored,
    pub(crate) settings: &'a Settings,
    pub(crate) inspector: Option<&'a dyn Inspector>,
    /// The polls that are under way.
    polls: Vec<Polling>,
    /// The time since the last look.
    passed: Duration,
}

impl Look<'_> {
    pub(crate) fn tell(&self, warning: &Warning) {
        self.executor.monitor().tell(warning);
    }

    /// The task of `poll`.
    fn describe(&self, poll: Polling) -> TaskInfo {
        let mut info = TaskInfo::in_first_poll(poll);
        self.executor.for_each_task(&mut |task: Task| {
            if task.id() == poll.id {
                info = TaskInfo::of(&task, true, self.executor.now());
            }
        });
        info
    }
}

#[derive(Default)]
struct Detectors {
    polls: polls::Polls,
    busy: busy::BusyTasks,
    lost_wakes: lost_wakes::LostWakes,
    deadlocks: Deadlocks,
    pool: pool::StuckPool,
}

impl Detectors {
    /// What is cheap enough for every tick.
    fn tick(&mut self, look: &Look<'_>, is_busy: bool) {
        self.polls.update(look);
        self.busy.update(look, is_busy);
    }

    /// What visits every task. Returns whether to be called again even if no task is polled.
    fn search(&mut self, look: &Look<'_>) -> bool {
        self.lost_wakes.forget_the_rescued(look);
        self.deadlocks.search(look);
        self.pool.update(look) | self.deadlocks.is_waiting()
    }

    /// The gravest first.
    fn standing(&self) -> Vec<Warning> {
        let all = self.pool.standing().chain(self.deadlocks.standing());
        let all = all.chain(self.polls.standing()).chain(self.busy.standing());
        let mut all = Vec::from_iter(all.chain(self.lost_wakes.standing()).cloned());
        all.sort_by_key(|warning| (warning.kind().is_suspicion(), warning.tasks()[0].id));
        all
    }
}

/// The thread's body.
pub(crate) fn run(executor: &dyn Monitored, settings: &Settings) {
    let monitor = executor.monitor();
    let interval = (settings.long_poll / 4).clamp(SHORTEST_TICK, TICK);
    let mut detectors = Detectors::default();
    let mut last_tick = Instant::now();
    let mut next_search = Instant::now();
    let mut was_busy = true;
    let mut is_owed = false;
    loop {
        let is_stopped = monitor.is_stopped();
        let is_busy = monitor.take_activity() || !executor.is_idle();
        let look = Look {
            executor,
            settings,
            inspector: settings.inspector.as_deref(),
            polls: executor.polls_in_progress(),
            // If this thread was held up, the whole process may have been. That is no task's fault.
            passed: last_tick.elapsed().min(2 * interval),
        };
        last_tick = Instant::now();
        detectors.lost_wakes.add(monitor.take_stranded());
        if is_stopped {
            return monitor.publish(Vec::new(), Vec::new());
        }
        detectors.tick(&look, is_busy);

        is_owed |= std::mem::replace(&mut was_busy, is_busy) || is_busy;
        let start = Instant::now();
        if is_owed && start >= next_search {
            is_owed = detectors.search(&look);
            let pause = start.elapsed() * PAUSE_FACTOR;
            next_search = Instant::now() + pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        monitor.publish(detectors.standing(), detectors.polls.starts());

        if !is_busy && !is_owed && !detectors.polls.is_waiting() && monitor.try_go_dormant() {
            thread::park();
        } else {
            thread::park_timeout(interval);
        }
    }
}
