//! Threads for work that can only block.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io, iter, mem, ptr, thread};

use wakeline_core::{
    JoinHandle, Runnable, Schedule, TaskBuilder, TaskKind, ThreadStarter, context,
};

use crate::current::with_entered;
use crate::driver::JobGuard;
use crate::util::lock;

/// Runs `job` on the process-wide [`BlockingPool`], under any executor.
///
/// The pool has no thread until it is used, and nothing waits for it when the process exits.
///
/// # Errors
///
/// If no thread is idle and the system refuses a new one.
#[track_caller]
pub fn spawn_blocking<R: Send + 'static>(
    job: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    BlockingPool::global().spawn(TaskBuilder::new(), job)
}

/// A bounded set of threads that start when there is a job and retire when there is none.
///
/// Clones share one pool.
#[derive(Clone)]
pub struct BlockingPool(Arc<Pool>);

thread_local!(static SERVING: Cell<*const Pool> = const { Cell::new(ptr::null()) });

struct Pool {
    state: Mutex<State>,
    job_queued: Condvar,
    thread_left: Condvar,
    max_threads: usize,
    keep_alive: Duration,
    starter: ThreadStarter,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    /// Includes those that are being started.
    threads: usize,
    idle: usize,
    handles: Vec<thread::JoinHandle<()>>,
    closed: bool,
}

/// Dropping one cancels its task. The guard goes after the task, which has woken its waiter by then.
struct Job {
    task: Runnable<Once>,
    _guard: Option<JobGuard>,
}

/// The scheduler of a task that ends in its first poll, and so is never woken.
struct Once;

impl Schedule for Once {
    fn schedule(_: Runnable<Self>) {}
}

impl BlockingPool {
    /// The limit of the process-wide pool.
    pub const DEFAULT_MAX_THREADS: usize = 512;
    /// How long a thread of the process-wide pool stays idle before it retires.
    pub const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(10);

    /// The process-wide pool.
    pub fn global() -> &'static Self {
        static GLOBAL: LazyLock<BlockingPool> = LazyLock::new(|| {
            let starter = ThreadStarter::named("wakeline-block");
            BlockingPool::new(
                BlockingPool::DEFAULT_MAX_THREADS,
                BlockingPool::DEFAULT_KEEP_ALIVE,
                starter,
            )
        });
        &GLOBAL
    }

    /// A pool with no thread yet. Jobs beyond `max_threads` wait their turn.
    ///
    /// # Panics
    ///
    /// If `max_threads` is 0.
    #[track_caller]
    pub fn new(max_threads: usize, keep_alive: Duration, starter: ThreadStarter) -> Self {
        assert!(max_threads > 0, "a blocking pool needs at least one thread");
        Self(Arc::new(Pool {
            state: Mutex::default(),
            job_queued: Condvar::new(),
            thread_left: Condvar::new(),
            max_threads,
            keep_alive,
            starter,
        }))
    }

    /// Runs `job` as the task that `task` describes. An abort or a shutdown cancels it only until
    /// it starts. The calling thread's paused clock does not jump until it has ended.
    ///
    /// # Errors
    ///
    /// If no thread is idle and the system refuses a new one. Queueing the job instead could hang,
    /// for the busy threads may be waiting for it.
    pub fn spawn<R: Send + 'static>(
        &self,
        task: TaskBuilder,
        job: impl FnOnce() -> R + Send + 'static,
    ) -> io::Result<JoinHandle<R>> {
        let future = async move { context::allow_blocking(job) };
        let (task, handle) = task.kind(TaskKind::Blocking).build(future, Once);
        self.submit(Job {
            task,
            _guard: with_entered(JobGuard::new),
        })?;
        Ok(handle)
    }

    fn submit(&self, job: Job) -> io::Result<()> {
        let mut state = lock(&self.0.state);
        if state.closed {
            drop(state);
        } else if state.queue.len() < state.idle || state.threads == self.0.max_threads {
            state.queue.push_back(job);
            drop(state);
            self.0.job_queued.notify_one();
        } else {
            state.threads += 1;
            drop(state);
            self.start_thread(job)?;
        }
        Ok(())
    }

    fn start_thread(&self, first: Job) -> io::Result<()> {
        let place = Place(Some(self.0.clone()));
        let handle = self.0.starter.start(move || place.serve(first))?;
        let mut state = lock(&self.0.state);
        state.handles.retain(|handle| !handle.is_finished());
        state.handles.push(handle);
        Ok(())
    }

    /// Cancels the jobs that have not started, and waits for the others, up to `timeout`.
    ///
    /// # Panics
    ///
    /// For the [`global`](Self::global) pool, which other code relies on.
    pub fn shutdown(&self, timeout: Option<Duration>) {
        assert!(
            !Arc::ptr_eq(&self.0, &Self::global().0),
            "the process-wide pool can't be shut down"
        );
        let mut state = lock(&self.0.state);
        state.closed = true;
        let cancelled = mem::take(&mut state.queue);
        let mut handles = mem::take(&mut state.handles);
        drop(state);
        self.0.job_queued.notify_all();
        drop(cancelled);

        // A job may shut its own pool down, and must not wait for itself.
        handles.retain(|handle| handle.thread().id() != thread::current().id());
        let own = usize::from(SERVING.get() == Arc::as_ptr(&self.0));
        let busy = |state: &mut State| state.threads > own;
        let timeout = timeout.unwrap_or(Duration::MAX);
        let waited = self
            .0
            .thread_left
            .wait_timeout_while(lock(&self.0.state), timeout, busy);
        let timed_out = waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
        if !timed_out {
            handles.into_iter().for_each(|handle| drop(handle.join()));
        }
    }

    /// The threads that exist.
    pub fn threads(&self) -> usize {
        lock(&self.0.state).threads
    }

    /// The threads that wait for a job.
    pub fn idle_threads(&self) -> usize {
        lock(&self.0.state).idle
    }

    /// The jobs that wait for a thread.
    pub fn queued(&self) -> usize {
        lock(&self.0.state).queue.len()
    }
}

/// One of the pool's `threads`, which is given back even if the thread never starts.
struct Place(Option<Arc<Pool>>);

impl Place {
    fn serve(mut self, first: Job) {
        let Some(pool) = self.0.take() else { return };
        SERVING.set(Arc::as_ptr(&pool));
        for job in iter::once(first).chain(iter::from_fn(|| pool.next_job())) {
            job.task.run();
        }
    }
}

impl Drop for Place {
    /// The thread never started, or its start hook panicked.
    fn drop(&mut self) {
        if let Some(pool) = self.0.take() {
            pool.leave(lock(&pool.state));
        }
    }
}

impl Pool {
    /// Waits for a job. If none comes, leaves the pool under the same lock, so that no job is
    /// queued for a thread that has decided to go.
    fn next_job(&self) -> Option<Job> {
        let mut state = lock(&self.state);
        state.idle += 1;
        let nothing = |state: &mut State| state.queue.is_empty() && !state.closed;
        let waited = self
            .job_queued
            .wait_timeout_while(state, self.keep_alive, nothing);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        let job = state.queue.pop_front();
        if job.is_none() {
            self.leave(state);
        }
        job
    }

    /// Jobs that were queued behind the last thread are cancelled, since nobody would run them.
    fn leave(&self, mut state: MutexGuard<'_, State>) {
        state.threads -= 1;
        let orphans = (state.threads == 0).then(|| mem::take(&mut state.queue));
        drop(state);
        drop(orphans);
        self.thread_left.notify_all();
    }
}

impl fmt::Debug for BlockingPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlockingPool")
            .field("threads", &self.threads())
            .finish_non_exhaustive()
    }
}
