//! A runtime's settings.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use wakeline_runtime::RuntimeFlavor;
use wakeline_util::env;

use super::park_hooks::ParkHooks;
use super::settings::Settings;
use super::{LocalOptions, LocalRuntime, Runtime};

/// Builds a [`Runtime`] or a [`LocalRuntime`].
///
/// I/O and timers are off until [`enable_all`](Self::enable_all) or the like turns them on.
///
/// ```
/// let runtime = tokio::runtime::Builder::new_multi_thread()
///     .worker_threads(2)
///     .thread_name("ingest")
///     .enable_all()
///     .build()?;
/// assert_eq!(runtime.metrics().num_workers(), 2);
/// # std::io::Result::Ok(())
/// ```
pub struct Builder {
    inner: wakeline_runtime::Builder,
    pub(super) flavor: RuntimeFlavor,
    has_worker_count: bool,
    has_io: bool,
    has_time: bool,
    is_test: bool,
    park_hooks: ParkHooks,
    #[cfg(tokio_unstable)]
    pub(super) unstable: super::unstable::Options,
}

impl Builder {
    /// For a runtime whose tasks run on the thread that calls `block_on`.
    pub fn new_current_thread() -> Self {
        let inner = wakeline_runtime::Builder::new_current_thread();
        Self::new(inner, RuntimeFlavor::CurrentThread)
    }

    /// For a runtime with a pool of workers.
    #[cfg(feature = "rt-multi-thread")]
    pub fn new_multi_thread() -> Self {
        let inner = wakeline_runtime::Builder::new_multi_thread();
        Self::new(inner, RuntimeFlavor::MultiThread)
    }

    fn new(inner: wakeline_runtime::Builder, flavor: RuntimeFlavor) -> Self {
        Self {
            inner,
            flavor,
            has_worker_count: false,
            has_io: false,
            has_time: false,
            is_test: false,
            park_hooks: ParkHooks::default(),
            #[cfg(tokio_unstable)]
            unstable: Default::default(),
        }
    }

    /// Allows both I/O and timers.
    pub fn enable_all(&mut self) -> &mut Self {
        self.has_io = true;
        self.has_time = true;
        self
    }

    /// Allows sockets, pipes and signals. Without this, making one panics.
    pub fn enable_io(&mut self) -> &mut Self {
        self.has_io = true;
        self
    }

    /// Allows timers. Without this, making one panics.
    #[cfg(feature = "time")]
    pub fn enable_time(&mut self) -> &mut Self {
        self.has_time = true;
        self
    }

    /// Sets the size of the pool. Without this it is `WAKELINE_WORKER_THREADS`, or else
    /// `TOKIO_WORKER_THREADS`, or else the number of cores. Panics for 0.
    #[track_caller]
    pub fn worker_threads(&mut self, val: usize) -> &mut Self {
        self.inner.worker_threads(val);
        self.has_worker_count = true;
        self
    }

    /// Limits the threads that `spawn_blocking`, files, name lookups and the standard streams share,
    /// to 512 by default. Panics for 0.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, val: usize) -> &mut Self {
        self.inner.max_blocking_threads(val);
        self
    }

    /// Sets what [`Handle::name`](super::Handle::name) returns. Panics for a blank name.
    #[track_caller]
    pub fn name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        assert!(!name.trim().is_empty(), "`name` must not be blank");
        self.inner.name(name);
        self
    }

    /// Gives the worker and blocking threads this name.
    pub fn thread_name(&mut self, val: impl Into<String>) -> &mut Self {
        self.inner.thread_name(val);
        self
    }

    /// Asks `f` for the name of each worker and blocking thread.
    pub fn thread_name_fn<F: Fn() -> String + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.inner.thread_name_fn(f);
        self
    }

    /// Sets the stack of the worker and blocking threads, in bytes.
    pub fn thread_stack_size(&mut self, val: usize) -> &mut Self {
        self.inner.thread_stack_size(val);
        self
    }

    /// Sets how long a blocking thread stays idle before it exits, 10 s by default.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.inner.thread_keep_alive(duration);
        self
    }

    /// Calls `f` first on each worker and blocking thread, inside the runtime.
    pub fn on_thread_start<F: Fn() + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.inner.on_thread_start(f);
        self
    }

    /// Calls `f` last on each worker and blocking thread, inside the runtime.
    pub fn on_thread_stop<F: Fn() + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.inner.on_thread_stop(f);
        self
    }

    /// Calls `f` when a worker has run out of tasks. If it spawns one, the worker doesn't park.
    pub fn on_thread_park<F: Fn() + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.park_hooks.before = Some(Arc::new(f));
        self
    }

    /// Calls `f` when a worker that had run out of tasks looks for more.
    pub fn on_thread_unpark<F: Fn() + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.park_hooks.after = Some(Arc::new(f));
        self
    }

    /// Has a busy worker look for tasks from other threads at least once in `val` polls. Panics
    /// for 0.
    #[track_caller]
    pub fn global_queue_interval(&mut self, val: u32) -> &mut Self {
        assert!(val > 0, "`global_queue_interval` must not be 0");
        self.inner.global_queue_interval(val);
        self
    }

    /// Has a busy worker collect timer and I/O events once in `val` polls. Panics for 0.
    #[track_caller]
    pub fn event_interval(&mut self, val: u32) -> &mut Self {
        assert!(val > 0, "`event_interval` must not be 0");
        self.inner.event_interval(val);
        self
    }

    /// Does nothing: the reactor takes up to 1,024 events at a time.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn max_io_events_per_tick(&mut self, capacity: usize) -> &mut Self {
        assert!(capacity > 0, "max_io_events_per_tick must be non-zero");
        self
    }

    /// Does nothing, like [`max_io_events_per_tick`](Self::max_io_events_per_tick).
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, capacity: usize) -> &mut Self {
        assert!(capacity > 0, "max_io_events_per_busy_tick must be non-zero");
        self
    }

    /// Starts a current-thread runtime with its clock paused.
    #[cfg(feature = "test-util")]
    pub fn start_paused(&mut self, start_paused: bool) -> &mut Self {
        self.inner.start_paused(start_paused);
        self
    }

    /// For `#[tokio::test]`: lets `WAKELINE_SEED` seed a current-thread runtime.
    #[doc(hidden)]
    pub fn __test(&mut self) -> &mut Self {
        self.is_test = true;
        self
    }

    /// Builds the runtime.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, an environment variable is malformed, or a
    /// multi-thread runtime was to start paused.
    pub fn build(&mut self) -> io::Result<Runtime> {
        self.start(false)
    }

    /// Builds a runtime that stays on this thread, and takes tasks that are not `Send`.
    ///
    /// # Errors
    ///
    /// If the system refuses a descriptor, or an environment variable is malformed.
    ///
    /// # Panics
    ///
    /// If this builder is for a multi-thread runtime.
    #[track_caller]
    pub fn build_local(&mut self, _options: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(
            self.flavor == RuntimeFlavor::CurrentThread,
            "`build_local` needs `Builder::new_current_thread`"
        );
        self.start(true).map(LocalRuntime::wrap)
    }

    fn start(&self, is_local: bool) -> io::Result<Runtime> {
        let (mut builder, mut hooks) = (self.translate()?, self.park_hooks.clone());
        if hooks.before.is_some() || hooks.after.is_some() {
            hooks.panic = (self.flavor == RuntimeFlavor::CurrentThread).then(Arc::default);
            builder.observer(hooks.clone());
        }
        #[cfg(tokio_unstable)]
        let recorder = {
            if self.unstable.stops_on_panic {
                hooks.panic.get_or_insert_default();
            }
            let recorder = Arc::new(super::unstable::Recorder::new(
                &self.unstable,
                hooks.panic.clone(),
            ));
            builder.observer(recorder.clone());
            recorder
        };
        #[cfg(all(tokio_unstable, feature = "tracing"))]
        builder.observer(super::unstable::spans::Spans::default());
        let settings = Arc::new(Settings {
            has_io: self.has_io,
            has_time: self.has_time,
            is_local,
            #[cfg(tokio_unstable)]
            recorder,
        });
        let runtime = builder.self_contained().extension(settings).build()?;
        Ok(Runtime::wrap(runtime, hooks.panic))
    }

    fn translate(&self) -> io::Result<wakeline_runtime::Builder> {
        let mut builder = self.inner.clone();
        builder.print_only_deadlocks();
        if self.flavor == RuntimeFlavor::MultiThread {
            if !self.has_worker_count
                && env::parse::<NonZeroUsize>("WAKELINE_WORKER_THREADS")?.is_none()
                && let Some(count) = env::parse::<NonZeroUsize>("TOKIO_WORKER_THREADS")?
            {
                builder.worker_threads(count.get());
            }
        } else if self.is_test
            && let Some(seed) = env::parse("WAKELINE_SEED")?
        {
            builder.seed(seed);
        }
        Ok(builder)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
