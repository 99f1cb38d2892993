//! The runtime's builder, with the one setting that needs a layer above the runtime.

use std::time::Duration;
use std::{fmt, io};

use super::{Observer, Runtime, Warning};

/// Builds a [`Runtime`]. Timers and I/O are always there, so nothing has to be enabled.
///
/// [`wakeline_runtime::Builder`] describes each setting in full.
pub struct Builder {
    inner: wakeline_runtime::Builder,
    #[cfg(feature = "tokio")]
    tokio_context: bool,
}

macro_rules! settings {
    ($($(#[$attribute:meta])* $name:ident($value:ident: $type:ty);)*) => {$(
        $(#[$attribute])*
        #[doc = concat!("[More](wakeline_runtime::Builder::", stringify!($name), ")")]
        #[track_caller]
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            self.inner.$name($value);
            self
        }
    )*};
}

impl Builder {
    /// A runtime that runs its tasks, timers and I/O on the thread that calls `block_on`.
    pub fn new_current_thread() -> Self {
        Self::new(wakeline_runtime::Builder::new_current_thread())
    }

    /// A runtime with a pool of worker threads.
    pub fn new_multi_thread() -> Self {
        Self::new(wakeline_runtime::Builder::new_multi_thread())
    }

    fn new(inner: wakeline_runtime::Builder) -> Self {
        Self {
            inner,
            #[cfg(feature = "tokio")]
            tokio_context: false,
        }
    }

    settings! {
        /// Sets the workers of a multi-thread runtime.
        worker_threads(count: usize);
        /// Says whether a spare thread takes over from a worker that blocks or computes for long.
        spare_threads(enabled: bool);
        /// Limits the threads for `spawn_blocking`.
        max_blocking_threads(count: usize);
        /// Sets how long a blocking thread stays idle before it exits.
        thread_keep_alive(duration: Duration);
        /// Names the runtime.
        name(name: impl Into<String>);
        /// Names the worker and blocking threads.
        thread_name(name: impl Into<String>);
        /// Asks `name` for the name of each worker and blocking thread.
        thread_name_fn(name: impl Fn() -> String + Send + Sync + 'static);
        /// Sets the stack of the worker and blocking threads.
        thread_stack_size(bytes: usize);
        /// Calls `hook` on each worker and blocking thread, before its first task.
        on_thread_start(hook: impl Fn() + Send + Sync + 'static);
        /// Calls `hook` on each worker and blocking thread, after its last task.
        on_thread_stop(hook: impl Fn() + Send + Sync + 'static);
        /// Starts a current-thread runtime with its clock paused.
        start_paused(paused: bool);
        /// Makes `seed` decide the order of a current-thread runtime's tasks.
        seed(seed: u64);
        /// Adds an observer of each spawn, poll, wake and completion.
        observer(observer: impl Observer);
        /// Tells `hook` of blocked workers, lost wake-ups and deadlocks.
        on_warning(hook: impl Fn(&Warning) + Send + Sync + 'static);
        /// Sets how long one poll may run before it is warned of.
        long_poll_threshold(threshold: Duration);
        /// Sets how long a cycle of waits has to stand before it is warned of.
        #[cfg(feature = "inspect")]
        deadlock_threshold(threshold: Duration);
        /// Prints a dump to stderr whenever the process gets this signal.
        #[cfg(all(unix, feature = "signal"))]
        dump_on_signal(kind: crate::signal::unix::SignalKind);
    }

    /// Gives the workers, `block_on` and blocking jobs a tokio context, so that libraries that call
    /// tokio's runtime, such as reqwest, work unchanged.
    ///
    /// It costs one more thread, which runs tokio's timers and sockets and whatever is given to
    /// `tokio::spawn`. Each of their events reaches our tasks as a wake from another thread. They
    /// keep real time under a paused clock, are absent from dumps, and do not go with a
    /// [`seed`](Self::seed). Shutdown cancels them, and does not wait.
    ///
    /// Where tokio is patched with wakeline's drop-in, libraries need none of this, and the call
    /// does nothing.
    #[cfg(feature = "tokio")]
    pub fn tokio_context(&mut self) -> &mut Self {
        self.tokio_context = true;
        self
    }

    /// Builds the runtime.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, if a `WAKELINE_` variable is malformed, or
    /// if a multi-thread runtime was given a seed or a paused clock.
    pub fn build(&mut self) -> io::Result<Runtime> {
        #[cfg(feature = "tokio")]
        if self.tokio_context {
            return super::tokio::build(&mut self.inner);
        }
        self.inner.build()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
