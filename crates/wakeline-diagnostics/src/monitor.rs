//! What an executor keeps for diagnosis, and the thread that watches it.

use std::collections::HashSet;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use wakeline_core::{JoinHandle, Polling, Step, Task, TaskId, TaskKind, contain_panic, context};
use wakeline_util::threads;

use crate::clock::WaitClock;
use crate::ended::Ended;
use crate::jobs::{Jobs, Parent};
use crate::model::{Cause, Finding};
use crate::records::Recording;
use crate::{Ending, Inspector, JobTicket, TaskInfo, Warning, watch};

/// After this many causes the hook hears of no more, so that the record of them is bounded.
const MAX_CAUSES: usize = 1024;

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

    /// Whether some thread would poll a task that was woken now.
    fn is_driven(&self) -> bool;

    /// The time on the clock of its timers.
    fn now(&self) -> Instant;
}

/// Hears of warnings.
pub type WarningHook = Arc<dyn Fn(&Warning) + Send + Sync>;

/// What a [`Monitor`] looks for, and whom it tells.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Hears of each cause once. With a hook, the monitor watches.
    pub hook: Option<WarningHook>,
    /// Makes the monitor watch with no hook too, for the sake of dumps.
    pub watch: bool,
    /// How long one poll may run. The default is 100 ms.
    pub long_poll: Duration,
    /// How long a cycle of waits that is not certain has to stand. The default is 3 s.
    pub deadlock: Duration,
    /// Adds stacks and await traces. Without one, only the cycles that are certain are found.
    pub inspector: Option<Arc<dyn Inspector>>,
    /// How many [blocking jobs](Monitor::spawn_job) can run at once. The default is no limit.
    pub blocking_threads: usize,
}

impl Settings {
    /// Whether a monitor with these settings watches, and so needs a thread.
    pub fn watches(&self) -> bool {
        self.watch || self.hook.is_some()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hook: None,
            watch: false,
            long_poll: Duration::from_millis(100),
            deadlock: Duration::from_secs(3),
            inspector: None,
            blocking_threads: usize::MAX,
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("long_poll", &self.long_poll)
            .field("deadlock", &self.deadlock)
            .finish_non_exhaustive()
    }
}

/// Times the waits of one executor's tasks. If its [`Settings`] say so it also *watches*: it keeps
/// records of holders, jobs and ended tasks, and looks for mistakes.
///
/// The search runs on a thread of its own, which sleeps while the executor is idle.
pub struct Monitor {
    clock: WaitClock,
    watched: Option<Box<Watched>>,
    activity: AtomicU8,
    is_stopped: AtomicBool,
    thread: OnceLock<Thread>,
    joiner: Mutex<Option<thread::JoinHandle<()>>>,
}

struct Watched {
    settings: Settings,
    told: Mutex<HashSet<Cause>>,
    /// Lost wake-ups, for the thread to list among the warnings that stand.
    stranded: Mutex<Vec<Warning>>,
    /// What the thread found at its last look.
    standing: Mutex<Vec<Warning>>,
    starts: Mutex<Vec<(Polling, Instant)>>,
    /// The task whose long poll the thread is about to tell of.
    accused: Mutex<Option<TaskId>>,
    jobs: Arc<Jobs>,
    ended: Ended,
    _recording: Recording,
}

impl Monitor {
    /// A monitor with no thread. Until it has one, it warns only of lost wake-ups, for which the
    /// thread that dropped the waker calls the hook.
    pub fn new(settings: &Settings) -> Self {
        let watched = || Watched {
            settings: settings.clone(),
            told: Mutex::default(),
            stranded: Mutex::default(),
            standing: Mutex::default(),
            starts: Mutex::default(),
            accused: Mutex::default(),
            jobs: Arc::default(),
            ended: Ended::default(),
            _recording: Recording::start(),
        };
        Self {
            clock: WaitClock::default(),
            watched: settings.watches().then(|| Box::new(watched())),
            activity: AtomicU8::new(ACTIVE),
            is_stopped: AtomicBool::new(false),
            thread: OnceLock::new(),
            joiner: Mutex::default(),
        }
    }

    /// Starts the thread of `executor`'s monitor, if that watches.
    ///
    /// # Errors
    ///
    /// If the system refuses the thread.
    pub fn start(executor: impl Monitored + Clone) -> io::Result<()> {
        let monitor = executor.monitor();
        if let Some(watched) = &monitor.watched {
            let settings = watched.settings.clone();
            let executor = executor.clone();
            let body = move || watch::run(&executor, &settings);
            let thread = threads::helper("wakeline-monitor").start(body)?;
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

    /// Says that the calling thread has woken or begun to run a worker, or has polled a task outside
    /// the workers. Only the stacks of threads that have called this can be read.
    ///
    /// With no thread, only this call advances the clock of wait times. So a worker that stays busy
    /// also makes it about every 10 ms.
    pub fn on_activity(&self) {
        number_this_thread();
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
        if cfg!(debug_assertions) {
            self.await_warning(task);
        }
        match (step, &self.watched) {
            (Step::Pending { .. }, _) => task.set_stamp(self.clock.now()),
            (Step::Finished(outcome), Some(watched)) if task.kind() != TaskKind::BlockOn => {
                watched.ended.add(task, outcome, self.clock.now());
            }
            _ => {}
        }
    }

    /// A debug build can take a second to read its symbols for the first stack. A test that has seen
    /// its long poll end expects the warning by then, so the poll waits for that.
    fn await_warning(&self, task: &Task) {
        let is_accused = |it: &Watched| *lock(&it.accused) == Some(task.id());
        for _ in (0..2_000).take_while(|_| self.watched.as_deref().is_some_and(is_accused)) {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Says that `task` is pending, and has lost its last waker.
    pub fn on_stranded(&self, task: &Task) {
        let Some(watched) = &self.watched else {
            return;
        };
        if task.may_strand() || task.waits().any(|wait| wait == Wait::FOREVER) {
            return;
        }
        let task = TaskInfo::of(task, false, Instant::now());
        let warning = Warning::new(Finding::LostWake, vec![task]);
        // Here and now, so that a test can look for the warning once its `block_on` has returned.
        self.tell(&warning);
        if let Some(thread) = self.thread.get() {
            lock(&watched.stranded).push(warning);
            thread.unpark();
        }
    }

    /// Calls `spawn`, which queues a blocking job that runs inside the ticket.
    pub fn spawn_job<T>(&self, spawn: impl FnOnce(JobTicket) -> JoinHandle<T>) -> JoinHandle<T> {
        let Some(watched) = &self.watched else {
            return spawn(JobTicket::NONE);
        };
        let (spawned, is_nested) = watched.jobs.spawn(spawn);
        if is_nested {
            self.on_activity();
        }
        spawned
    }

    /// Has a shutdown `wait` for the blocking jobs, for up to `timeout`, and warns if that is slow.
    pub fn wait_for_jobs(&self, timeout: Option<Duration>, wait: impl Fn(Option<Duration>)) {
        let is_long = |it: &&Watched| timeout.is_none_or(|timeout| timeout > it.settings.deadlock);
        let Some(watched) = self.watched.as_deref().filter(is_long) else {
            return wait(timeout);
        };
        let start = Instant::now();
        let waited = watched.settings.deadlock;
        wait(Some(waited));
        if start.elapsed() >= waited {
            let jobs = self.jobs(watched.settings.inspector.as_deref());
            if !jobs.is_empty() {
                let warning = Warning::new(Finding::SlowShutdown { waited }, jobs);
                self.tell(&warning);
                self.publish(vec![warning], Vec::new());
            }
            wait(timeout.map(|timeout| timeout.saturating_sub(start.elapsed())));
            self.publish(Vec::new(), Vec::new());
        }
    }

    /// The warnings and suspicions that held at the thread's last look.
    pub fn standing(&self) -> Vec<Warning> {
        let standing = self.watched.as_ref().map(|it| lock(&it.standing).clone());
        standing.unwrap_or_default()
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

/// For dumps and for the thread.
impl Monitor {
    pub(crate) fn jobs(&self, inspector: Option<&dyn Inspector>) -> Vec<TaskInfo> {
        let jobs = self.watched.as_ref().map(|it| it.jobs.list(inspector));
        jobs.unwrap_or_default()
    }

    pub(crate) fn jobs_with_queued_children(&self) -> Option<Vec<Parent>> {
        let watched = self.watched.as_ref()?;
        watched
            .jobs
            .all_with_queued_children(watched.settings.blocking_threads)
    }

    pub(crate) fn endings(&self) -> Vec<Ending> {
        let endings = self.watched.as_ref().map(|it| it.ended.read());
        endings.unwrap_or_default()
    }

    pub(crate) fn age_of(&self, poll: Polling) -> Option<Duration> {
        let starts = lock(&self.watched.as_ref()?.starts);
        starts
            .iter()
            .find(|it| it.0 == poll)
            .map(|it| it.1.elapsed())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Acquire)
    }

    /// Advances the clock, and returns whether a worker has woken since the last call. One that
    /// wakes after this keeps the thread from going dormant.
    pub(crate) fn take_activity(&self) -> bool {
        self.clock.advance();
        self.activity.swap(QUIET, AcqRel) == ACTIVE
    }

    pub(crate) fn try_go_dormant(&self) -> bool {
        let exchange = self
            .activity
            .compare_exchange(QUIET, DORMANT, AcqRel, Acquire);
        exchange.is_ok()
    }

    pub(crate) fn set_accused(&self, task: Option<TaskId>) {
        if let Some(watched) = &self.watched {
            *lock(&watched.accused) = task;
        }
    }

    pub(crate) fn take_stranded(&self) -> Vec<Warning> {
        let stranded = self
            .watched
            .as_ref()
            .map(|it| mem::take(&mut *lock(&it.stranded)));
        stranded.unwrap_or_default()
    }

    pub(crate) fn publish(&self, standing: Vec<Warning>, starts: Vec<(Polling, Instant)>) {
        if let Some(watched) = &self.watched {
            *lock(&watched.standing) = standing;
            *lock(&watched.starts) = starts;
        }
    }

    /// Calls the hook, unless this is a suspicion, or the hook has heard of its cause.
    pub(crate) fn tell(&self, warning: &Warning) {
        let Some(watched) = &self.watched else { return };
        let hook = watched.settings.hook.as_ref();
        let Some(hook) = hook.filter(|_| !warning.kind().is_suspicion()) else {
            return;
        };
        let mut told = lock(&watched.told);
        let is_new = told.len() < MAX_CAUSES && told.insert(warning.cause());
        drop(told);
        if is_new {
            contain_panic(|| hook(warning));
        }
    }
}

/// Gives this thread the number by which an [`Inspector`] finds it, and returns that.
pub(crate) fn number_this_thread() -> u32 {
    if context::thread_number() == 0 {
        context::set_thread_number(threads::system_id());
    }
    context::thread_number()
}

wakeline_util::opaque_debug!(Monitor);
