//! Setting a runtime up.

use std::any::Any;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, thread};

use wakeline_diagnostics::Settings;
use wakeline_executor::{Config, Executor, Pool};
#[cfg(all(unix, feature = "signal"))]
use wakeline_io::signal::unix::SignalKind;
use wakeline_reactor::{BlockingPool, Reactor, clock};
use wakeline_util::env::switch;

#[cfg(all(unix, feature = "signal"))]
use crate::dump_signal::DumpOnSignal;
use crate::handle::Parts;
#[cfg(feature = "inspect")]
use crate::inspection::Inspection;
use crate::recording::Recording;
use crate::runtime::Scheduler;
use crate::threads::{Owner, ThreadSettings};
use crate::{
    ContextHook, Handle, Observer, Runtime, RuntimeFlavor, RuntimeId, Warning, environment,
};

/// Builds a [`Runtime`]. Timers and I/O are always there, so nothing has to be enabled.
#[derive(Clone)]
pub struct Builder {
    flavor: RuntimeFlavor,
    workers: Option<NonZeroUsize>,
    spare_threads: Option<bool>,
    threads: ThreadSettings,
    max_blocking_threads: usize,
    keep_alive: Duration,
    start_paused: bool,
    is_self_contained: bool,
    prints_only_deadlocks: bool,
    config: Config,
    name: Option<String>,
    extension: Option<Arc<dyn Any + Send + Sync>>,
    hook: Option<Arc<dyn ContextHook>>,
    #[cfg(all(unix, feature = "signal"))]
    dump_signal: Option<SignalKind>,
}

impl Builder {
    /// A runtime that runs its tasks, timers and I/O on the thread that calls `block_on`.
    pub fn new_current_thread() -> Self {
        Self::new(RuntimeFlavor::CurrentThread)
    }

    /// A runtime with a pool of worker threads.
    pub fn new_multi_thread() -> Self {
        Self::new(RuntimeFlavor::MultiThread)
    }

    fn new(flavor: RuntimeFlavor) -> Self {
        Self {
            flavor,
            workers: None,
            spare_threads: None,
            threads: ThreadSettings::default(),
            max_blocking_threads: BlockingPool::DEFAULT_MAX_THREADS,
            keep_alive: BlockingPool::DEFAULT_KEEP_ALIVE,
            start_paused: false,
            is_self_contained: false,
            prints_only_deadlocks: false,
            config: Config::new(),
            name: None,
            extension: None,
            hook: None,
            #[cfg(all(unix, feature = "signal"))]
            dump_signal: None,
        }
    }

    /// Sets the workers of a multi-thread runtime. The default is `WAKELINE_WORKER_THREADS`, or
    /// else one per core.
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    #[track_caller]
    pub fn worker_threads(&mut self, count: usize) -> &mut Self {
        self.workers = Some(NonZeroUsize::new(count).expect("`worker_threads` must not be 0"));
        self
    }

    /// Says whether a spare thread takes over from a worker that blocks or computes for long. The
    /// default is `WAKELINE_SPARE_THREADS`, or else yes.
    ///
    /// A runtime that was told to have one worker never does that. `block_in_place` gets a spare
    /// thread either way.
    pub fn spare_threads(&mut self, enabled: bool) -> &mut Self {
        self.spare_threads = Some(enabled);
        self
    }

    /// Limits the threads that `spawn_blocking`, files, name lookups and the standard streams share.
    /// Further jobs wait their turn. The default is 512.
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, count: usize) -> &mut Self {
        assert!(count > 0, "`max_blocking_threads` must not be 0");
        self.max_blocking_threads = count;
        self
    }

    /// Sets how long a blocking thread stays idle before it retires. The default is 10 s.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.keep_alive = duration;
        self
    }

    /// Names the runtime, for [`Handle::name`].
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// Names the worker and blocking threads.
    pub fn thread_name(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        self.thread_name_fn(move || name.clone())
    }

    /// Asks `name` for the name of each worker and blocking thread.
    pub fn thread_name_fn(
        &mut self,
        name: impl Fn() -> String + Send + Sync + 'static,
    ) -> &mut Self {
        self.threads.name = Some(Arc::new(name));
        self
    }

    /// Sets the stack of the worker and blocking threads, in bytes. The default is std's.
    pub fn thread_stack_size(&mut self, bytes: usize) -> &mut Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Calls `hook` on each worker and blocking thread, before its first task.
    pub fn on_thread_start(&mut self, hook: impl Fn() + Send + Sync + 'static) -> &mut Self {
        self.threads.on_start = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on each worker and blocking thread, after its last task.
    pub fn on_thread_stop(&mut self, hook: impl Fn() + Send + Sync + 'static) -> &mut Self {
        self.threads.on_stop = Some(Arc::new(hook));
        self
    }

    /// Starts a current-thread runtime with its clock [paused](clock::pause).
    pub fn start_paused(&mut self, paused: bool) -> &mut Self {
        self.start_paused = paused;
        self
    }

    /// Makes `seed` decide the order of a current-thread runtime's ready tasks, of timers that are
    /// due together, and of `select!` branches. With a paused clock, a seed replays a run.
    ///
    /// Such a runtime assumes that no other thread wakes its tasks. So when no task is ready and no
    /// timer, socket or blocking job is outstanding, it panics with a dump in place of hanging.
    pub fn seed(&mut self, seed: u64) -> &mut Self {
        self.config.seed(seed);
        self
    }

    /// Adds an observer of each spawn, poll, wake and completion.
    pub fn observer(&mut self, observer: impl Observer) -> &mut Self {
        self.config.observer(observer);
        self
    }

    /// Tells `hook` of blocked workers, lost wake-ups and deadlocks, once for each cause.
    ///
    /// With no hook they go to stderr in a debug build, and in a release build if
    /// `WAKELINE_WARN=1`. Any thread may call the hook, which should return soon.
    pub fn on_warning(&mut self, hook: impl Fn(&Warning) + Send + Sync + 'static) -> &mut Self {
        self.config.on_warning(hook);
        self
    }

    /// Has a debug build print no warning but a deadlock's, unless `WAKELINE_WARN` says otherwise.
    pub fn print_only_deadlocks(&mut self) -> &mut Self {
        self.prints_only_deadlocks = true;
        self
    }

    /// Sets how long one poll may run before it is warned of. The default is 100 ms.
    pub fn long_poll_threshold(&mut self, threshold: Duration) -> &mut Self {
        self.config.long_poll_threshold(threshold);
        self
    }

    /// Sets how long a cycle of waits has to stand before it is warned of as a probable deadlock.
    /// The default is 3 s.
    #[cfg(feature = "inspect")]
    pub fn deadlock_threshold(&mut self, threshold: Duration) -> &mut Self {
        self.config.diagnosis().deadlock = threshold;
        self
    }

    /// Prints a dump to stderr whenever the process gets this signal, or the one that
    /// `WAKELINE_DUMP_SIGNAL` names. With the `inspect` feature it has await traces.
    #[cfg(all(unix, feature = "signal"))]
    pub fn dump_on_signal(&mut self, kind: SignalKind) -> &mut Self {
        self.dump_signal = Some(kind);
        self
    }

    /// Has the runtime do without helper threads where it can, at the price of their rescues.
    ///
    /// A current-thread runtime then has no watchdog, and prints warnings only if `WAKELINE_WARN`
    /// asks. Once either flavour has shut down, a wait for a timer or a descriptor fails inside it,
    /// where it would have moved to the background driver.
    pub fn self_contained(&mut self) -> &mut Self {
        self.is_self_contained = true;
        self
    }

    /// Sets the most polls between a busy worker's looks for timers and I/O. The default is 64.
    pub fn event_interval(&mut self, polls: u32) -> &mut Self {
        self.config.event_interval(polls);
        self
    }

    /// Sets the most polls between a busy worker's looks for tasks from other threads. The default
    /// is 16.
    pub fn global_queue_interval(&mut self, polls: u32) -> &mut Self {
        self.config.channel_interval(polls);
        self
    }

    /// Keeps a value with the runtime, for [`Handle::with_current_extension`].
    pub fn extension(&mut self, value: Arc<dyn Any + Send + Sync>) -> &mut Self {
        self.extension = Some(value);
        self
    }

    /// Sets what each thread enters together with the runtime.
    pub fn context_hook(&mut self, hook: Option<Arc<dyn ContextHook>>) -> &mut Self {
        self.hook = hook;
        self
    }

    /// Builds the runtime.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, if a `WAKELINE_` variable is malformed, or
    /// if a multi-thread runtime was given a seed or a paused clock.
    pub fn build(&mut self) -> io::Result<Runtime> {
        let owner = Owner::default();
        let reactor = self.reactor(&owner)?;
        let mut config = self.config.clone();
        self.read_diagnosis_switches(config.diagnosis())?;
        if let Some(recording) = Recording::from_environment()? {
            recording.install(&mut config);
        }
        let mut runtime = self.assemble(owner, reactor, config, Self::scheduler)?;
        #[cfg(all(unix, feature = "signal"))]
        {
            runtime.dump_signal = DumpOnSignal::start(self.dump_signal, runtime.handle.as_ref())?;
        }
        #[cfg(feature = "console")]
        {
            runtime.console = crate::console::show(&runtime.handle);
        }
        if let Some(Scheduler::MultiThread(pool)) = &mut runtime.scheduler {
            pool.start()?;
        }
        Ok(runtime)
    }

    /// Builds a current-thread runtime on `reactor`, for a caller that turns the reactor itself and
    /// runs the tasks with [`Runtime::run_ready`], as a simulation does. It starts no thread, and
    /// reads no environment variable.
    pub fn build_on(&mut self, reactor: Reactor) -> io::Result<Runtime> {
        let config = self.config.clone();
        self.assemble(Owner::default(), reactor, config, |_, config, _| {
            Ok(Scheduler::CurrentThread(Executor::unwatched(config)))
        })
    }

    fn assemble(
        &self,
        owner: Owner,
        reactor: Reactor,
        mut config: Config,
        scheduler: impl FnOnce(&Self, &Config, &Owner) -> io::Result<Scheduler>,
    ) -> io::Result<Runtime> {
        config.park(reactor.clone());
        config.spare_threads_from(reactor.blocking_pool().as_source());
        config.diagnosis().blocking_threads = self.max_blocking_threads;
        #[cfg(feature = "inspect")]
        let inspection = Inspection::install(&mut config, &reactor);
        let scheduler = scheduler(self, &config, &owner)?;
        let parts = Arc::new_cyclic(|this| Parts {
            this: this.clone(),
            id: RuntimeId::next(),
            name: self.name.clone(),
            flavor: self.flavor,
            extension: self.extension.clone(),
            executor: scheduler.handle().clone(),
            reactor,
            hook: self.hook.clone(),
        });
        owner.get_or_init(|| Arc::downgrade(&parts));
        Ok(Runtime {
            #[cfg(all(unix, feature = "signal"))]
            dump_signal: None,
            #[cfg(feature = "console")]
            console: None,
            #[cfg(feature = "inspect")]
            inspection,
            handle: Handle(parts),
            scheduler: Some(scheduler),
        })
    }

    fn reactor(&self, owner: &Owner) -> io::Result<Reactor> {
        let starter = self.threads.starter("wakeline-block", owner);
        let pool = BlockingPool::new(self.max_blocking_threads, self.keep_alive, starter);
        let reactor = Reactor::with_blocking_pool(pool)?;
        if self.is_self_contained {
            reactor.make_self_contained();
        }
        if self.threads.on_start.is_some() {
            reactor.require_pool();
        }
        if self.flavor == RuntimeFlavor::CurrentThread {
            reactor.allow_pausing();
        } else if self.start_paused {
            let reason = "`start_paused` needs a current-thread runtime";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        if self.start_paused {
            let _reactor = reactor.enter();
            clock::pause();
        }
        Ok(reactor)
    }

    fn is_threadless(&self) -> bool {
        self.is_self_contained && self.flavor == RuntimeFlavor::CurrentThread
    }

    /// Decides who hears of warnings, and whether to watch for the sake of dumps.
    fn read_diagnosis_switches(&self, settings: &mut Settings) -> io::Result<()> {
        #[cfg(all(unix, feature = "signal"))]
        {
            settings.watch |= DumpOnSignal::is_wanted(self.dump_signal)?;
        }
        #[cfg(feature = "console")]
        {
            settings.watch |= crate::console::path().is_some();
        }
        if settings.hook.is_some() {
            return Ok(());
        }
        let asked = switch("WAKELINE_WARN")?;
        if !asked.unwrap_or(cfg!(debug_assertions) && !self.is_threadless()) {
            return Ok(());
        }
        if asked.is_none() && self.prints_only_deadlocks {
            settings.hook = Some(Arc::new(environment::print_deadlock));
            if !settings.watch {
                // Nobody would hear of a long poll, so no thread is interrupted for its stack.
                settings.long_poll = Duration::MAX;
            }
        } else {
            settings.hook = Some(Arc::new(environment::print_warning));
        }
        Ok(())
    }

    fn scheduler(&self, config: &Config, owner: &Owner) -> io::Result<Scheduler> {
        if self.is_threadless() && !config.clone().diagnosis().watches() {
            return Ok(Scheduler::CurrentThread(Executor::unwatched(config)));
        }
        if self.flavor == RuntimeFlavor::CurrentThread {
            return Executor::with_config(config).map(Scheduler::CurrentThread);
        }
        let workers = match self.workers {
            None => environment::parse("WAKELINE_WORKER_THREADS")?,
            chosen => chosen,
        };
        // Code that asks for one worker may rely on its tasks never running at once.
        let may_have_spares = workers != Some(NonZeroUsize::MIN);
        let wants_spares = match self.spare_threads {
            None => switch("WAKELINE_SPARE_THREADS")?,
            chosen => chosen,
        };
        let mut config = config.clone();
        config.spare_threads(may_have_spares && wants_spares != Some(false));
        let workers = workers.or_else(|| thread::available_parallelism().ok());
        let starter = self.threads.starter("wakeline-worker", owner);
        Pool::unstarted(workers.unwrap_or(NonZeroUsize::MIN), starter, &config)
            .map(Scheduler::MultiThread)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("flavor", &self.flavor)
            .field("workers", &self.workers)
            .finish_non_exhaustive()
    }
}
