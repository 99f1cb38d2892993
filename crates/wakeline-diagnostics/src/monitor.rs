//! What an executor keeps for diagnosis, and the thread that watches it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use wakeline_core::{Polling, Step, Task, context};
use wakeline_util::threads;

use crate::clock::WaitClock;
use crate::cycles::CycleSearch;
use crate::long_polls::LongPolls;
use crate::warning::Warnings;
use crate::{Search, TaskInfo, Warning, WarningKind};

/// How often the thread looks at a busy executor, unless a quarter of a long poll is less.
const TICK: Duration = Duration::from_millis(10);
const SHORTEST_TICK: Duration = Duration::from_millis(1);

/// No worker has woken since the last tick.
const QUIET: u8 = 0;
const ACTIVE: u8 = 1;
/// The thread is parked with no timeout, or about to be.
const DORMANT: u8 = 2;

/// An executor, as diagnosis sees it. No method waits for a worker.
pub trait Monitored: Send + Sync + 'static {
    /// The monitor that it keeps, and tells of its work.
    fn monitor(&self) -> &Monitor;

    /// Visits the live tasks, other than unnamed ones that have never been pending.
    fn for_each_task(&self, visit: &mut dyn FnMut(Task));

    /// The poll that each of its threads is in, for those that are in one.
    fn polls_in_progress(&self) -> Vec<Polling>;

    /// The tasks that have been spawned and have not ended.
    fn live_tasks(&self) -> usize;

    /// Whether no worker will poll a task before the next [`Monitor::on_activity`].
    fn is_idle(&self) -> bool;

    /// The time on the clock of its timers.
    fn now(&self) -> Instant;
}

/// Hears of warnings.
pub type WarningHook = Arc<dyn Fn(&Warning) + Send + Sync>;

/// What a [`Monitor`] looks for, and whom it tells.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// With none, nothing is looked for.
    pub hook: Option<WarningHook>,
    /// How long one poll may run. The default is 100 ms.
    pub long_poll: Duration,
    /// A further search for deadlocks.
    pub search: Option<Arc<dyn Search>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hook: None,
            long_poll: Duration::from_millis(100),
            search: None,
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("long_poll", &self.long_poll)
            .finish_non_exhaustive()
    }
}

/// Times the waits of one executor's tasks, and raises its warnings.
///
/// Searches and the hook run on a thread of its own, which exists only if the [`Settings`] ask for
/// something, and has no timeout running while the executor is idle.
pub struct Monitor {
    clock: WaitClock,
    warnings: Option<Warnings>,
    activity: AtomicU8,
    is_stopped: AtomicBool,
    /// Tasks that have lost their last waker, for the thread to tell of.
    stranded: Mutex<Vec<TaskInfo>>,
    thread: OnceLock<Thread>,
    joiner: Mutex<Option<JoinHandle<()>>>,
}

impl Monitor {
    /// A monitor with no thread. Until it has one, it warns only of lost wake-ups, and calls the
    /// hook on the thread that dropped the waker.
    pub fn new(settings: &Settings) -> Self {
        let warnings = |hook| Warnings::new(hook, settings.long_poll, settings.search.clone());
        Self {
            clock: WaitClock::default(),
            warnings: settings.hook.clone().map(warnings),
            activity: AtomicU8::new(ACTIVE),
            is_stopped: AtomicBool::new(false),
            stranded: Mutex::default(),
            thread: OnceLock::new(),
            joiner: Mutex::default(),
        }
    }

    /// Starts the thread of `executor`'s monitor, if its settings ask for one.
    ///
    /// # Errors
    ///
    /// If the system refuses the thread.
    pub fn start(executor: impl Monitored + Clone) -> io::Result<()> {
        let monitor = executor.monitor();
        if monitor.warnings.is_some() {
            let watched = executor.clone();
            let thread = threads::helper("wakeline-monitor").start(move || watch(&watched))?;
            monitor.thread.get_or_init(|| thread.thread().clone());
            *lock(&monitor.joiner) = Some(thread);
            monitor.on_activity();
        }
        Ok(())
    }

    /// Whether the monitor has a thread.
    #[inline]
    pub fn is_started(&self) -> bool {
        self.thread.get().is_some()
    }

    /// Says that a worker has woken, or that a task was polled outside the workers.
    ///
    /// With no thread, only this call advances the clock of wait times. So a worker that stays busy
    /// also makes it about every 10 ms.
    pub fn on_activity(&self) {
        self.clock.advance();
        if let Some(thread) = self.thread.get()
            && self.activity.swap(ACTIVE, AcqRel) == DORMANT
        {
            thread.unpark();
        }
    }

    /// Says how a poll of `task` has ended. It is for `Runnable::run_with`'s `on_step`.
    #[inline]
    pub fn on_step(&self, task: &Task, step: Step) {
        if step == Step::Pending {
            self.clock.stamp(task);
        }
    }

    /// Says that `task` is pending, and has lost its last waker.
    pub fn on_stranded(&self, task: &Task) {
        let Some(warnings) = &self.warnings else {
            return;
        };
        if task.may_strand() || task.waits().any(|wait| wait == Wait::FOREVER) {
            return;
        }
        let task = TaskInfo::of(task, false, Instant::now());
        if let Some(thread) = self.thread.get() {
            lock(&self.stranded).push(task);
            thread.unpark();
        } else {
            warnings.tell(WarningKind::LostWake, vec![task]);
        }
    }

    /// Ends the thread, once it has told of what is known. With `wait` this waits for that, unless
    /// the caller is async code or the hook.
    pub fn stop(&self, wait: bool) {
        self.is_stopped.store(true, Release);
        let joiner = lock(&self.joiner).take();
        if let Some(joiner) = joiner {
            joiner.thread().unpark();
            if wait && context::may_block() && joiner.thread().id() != thread::current().id() {
                let _panic_was_reported = joiner.join();
            }
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

/// The thread's body.
fn watch(executor: &dyn Monitored) {
    let monitor = executor.monitor();
    let Some(warnings) = &monitor.warnings else {
        return;
    };
    let interval = (warnings.long_poll / 4).clamp(SHORTEST_TICK, TICK);
    let (mut long_polls, mut cycles) = (LongPolls::default(), CycleSearch::default());
    let (mut last_tick, mut was_busy) = (Instant::now(), true);
    loop {
        let is_stopped = monitor.is_stopped.load(Acquire);
        let stranded = mem::take(&mut *lock(&monitor.stranded));
        for task in stranded {
            warnings.tell(WarningKind::LostWake, vec![task]);
        }
        if is_stopped {
            return;
        }
        monitor.clock.advance();
        // In this order: a worker that wakes after the swap keeps the thread from going dormant.
        let is_busy = monitor.activity.swap(QUIET, AcqRel) == ACTIVE || !executor.is_idle();
        let may_have_polled = mem::replace(&mut was_busy, is_busy) || is_busy;

        // If this thread was held up, the whole process may have been. That is not a task's fault.
        let passed = last_tick.elapsed().min(2 * interval);
        last_tick = Instant::now();
        for poll in long_polls.update(executor.polls_in_progress(), passed, warnings.long_poll) {
            let mut info = TaskInfo::in_first_poll(poll);
            executor.for_each_task(&mut |task| {
                if task.id() == poll.id {
                    info = TaskInfo::of(&task, true, executor.now());
                }
            });
            warnings.tell(WarningKind::LongPoll, vec![info]);
        }
        let tasks = |visit: &mut dyn FnMut(Task)| executor.for_each_task(visit);
        let is_owed = cycles.run(may_have_polled, tasks, executor.now(), warnings);

        let activity = &monitor.activity;
        let go_dormant = || activity.compare_exchange(QUIET, DORMANT, AcqRel, Acquire);
        if !is_busy && !is_owed && go_dormant().is_ok() {
            thread::park();
        } else {
            thread::park_timeout(interval);
        }
    }
}
