//! Threads that start on demand and retire when idle. Blocking jobs and workers both run on them.

use std::collections::HashMap;
use std::collections::VecDeque;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::{Duration, Instant};
use std::{fmt, iter, mem};

use wakeline_core::util::lock;
use wakeline_core::{ThreadSource, ThreadStarter, contain_panic};

use crate::{Linger, Shrink, fork, threads};

/// What a [shutdown](ThreadPool::shutdown) does about a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtShutdown {
    /// Drops the job if it has not started, and otherwise waits for it.
    Cancel,
    /// Lets the job run, and waits for it.
    Wait,
    /// Lets the job run, and does not wait.
    Detach,
}

/// A closure for a [`ThreadPool`].
pub struct Job {
    run: Box<dyn FnOnce() + Send>,
    at_shutdown: AtShutdown,
}

impl Job {
    /// A job that calls `run`.
    pub fn new(at_shutdown: AtShutdown, run: impl FnOnce() + Send + 'static) -> Self {
        let run = Box::new(run);
        Self { run, at_shutdown }
    }
}

/// A job that no thread could be found for, and the system's reason.
#[derive(Debug)]
pub struct Refused(pub Job, pub io::Error);

/// A bounded set of threads.
pub struct ThreadPool {
    state: Mutex<State>,
    job_queued: Condvar,
    /// Tells the thread that lingers to look at the queue. It is only a hint.
    nudge: AtomicBool,
    /// Signalled when a shutdown has one thing less to wait for.
    progress: Condvar,
    max_threads: usize,
    keep_alive: Duration,
    starter: ThreadStarter,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    /// The threads that have begun to run, and the latest job of each.
    ///
    /// Random keys would shift those of the thread's later maps, in whichever simulation happens to
    /// make the process-wide pool.
    running: HashMap<ThreadId, AtShutdown, BuildHasherDefault<DefaultHasher>>,
    starting: usize,
    idle: usize,
    /// When a thread last went to sleep, unless a job has been queued since.
    asleep_since: Option<Instant>,
    linger: Linger,
    /// One of the idle threads is awake, and will look at the queue before it sleeps.
    is_lingering: bool,
    handles: Vec<JoinHandle<()>>,
    closed: bool,
    /// Which of a line of forked processes the threads are in.
    generation: usize,
}

impl State {
    fn threads(&self) -> usize {
        self.running.len() + self.starting
    }
}

impl ThreadPool {
    /// A pool with no thread yet.
    pub fn new(max_threads: usize, keep_alive: Duration, starter: ThreadStarter) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            job_queued: Condvar::new(),
            nudge: AtomicBool::new(false),
            progress: Condvar::new(),
            max_threads,
            keep_alive,
            starter,
        })
    }

    /// In a forked child the parent's threads are gone, and its jobs are not to be run twice.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let generation = fork::generation();
        if state.generation != generation {
            let fresh = State {
                closed: state.closed,
                generation,
                ..State::default()
            };
            mem::forget(mem::replace(&mut *state, fresh));
        }
        state
    }

    /// Runs `job` on an idle thread or a new one. At the pool's limit, or the system's, the job
    /// waits for a busy thread.
    pub fn submit(self: &Arc<Self>, job: Job) -> Result<(), Refused> {
        let state = self.state();
        let cancelled = state.closed && job.at_shutdown == AtShutdown::Cancel;
        if cancelled || state.queue.len() < state.idle || state.threads() >= self.max_threads {
            self.enqueue(state, job);
            return Ok(());
        }
        self.start_with(state, job)
            .or_else(|refused| self.adopt(refused))
    }

    /// Queues a job that got no new thread, if the pool has a thread that will come back for it.
    /// The caller's own does not count, since it may go on to wait for the job.
    fn adopt(&self, refused: Refused) -> Result<(), Refused> {
        let caller = thread::current().id();
        let state = self.state();
        if state.threads() == usize::from(state.running.contains_key(&caller)) {
            return Err(refused);
        }
        self.enqueue(state, refused.0);
        Ok(())
    }

    /// Runs `job` on a new thread, or not at all.
    pub fn start(self: &Arc<Self>, job: Job) -> Result<(), Refused> {
        self.start_with(self.state(), job)
    }

    fn enqueue(&self, mut state: MutexGuard<'_, State>, job: Job) {
        if state.closed && job.at_shutdown == AtShutdown::Cancel {
            // The job's destructor is user code, so the lock goes first.
            return drop(state);
        }
        state.queue.push_back(job);
        if let Some(since) = state.asleep_since.take() {
            state.linger.on_sleep(Some(since.elapsed()));
        }
        let is_for_lingerer = state.is_lingering && state.queue.len() == 1;
        drop(state);
        if is_for_lingerer {
            self.nudge.store(true, Relaxed);
        } else {
            self.job_queued.notify_one();
        }
    }

    fn start_with(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        job: Job,
    ) -> Result<(), Refused> {
        state.starting += 1;
        drop(state);
        // Shared with the new thread, so that the job can be taken back if there is none.
        let first = Arc::new(Mutex::new(Some(job)));
        let (starting, handed) = (Starting(Some(self.clone())), first.clone());
        match threads::as_program(|| self.starter.start(move || starting.serve(&handed))) {
            Ok(handle) => {
                let mut state = self.state();
                state.handles.retain(|handle| !handle.is_finished());
                state.handles.push(handle);
                Ok(())
            }
            Err(error) => lock(&first)
                .take()
                .map_or(Ok(()), |job| Err(Refused(job, error))),
        }
    }

    /// Waits for a job. If none comes, the thread leaves under the same lock, so that no job is
    /// queued for a thread that has decided to go.
    fn next_job(&self, thread: ThreadId) -> Option<Job> {
        let mut state = self.state();
        state.idle += 1;
        state.running.insert(thread, AtShutdown::Wait);
        let nothing = |state: &mut State| state.queue.is_empty() && !state.closed;
        if nothing(&mut state) && !state.is_lingering {
            state = self.linger(state);
            state.asleep_since = nothing(&mut state).then(Instant::now);
        }
        let waited = self
            .job_queued
            .wait_timeout_while(state, self.keep_alive, nothing);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        let job = state.queue.pop_front();
        state.queue.shrink_if_sparse();
        match &job {
            Some(job) => state.running.insert(thread, job.at_shutdown),
            None => state.running.remove(&thread),
        };
        if state.closed {
            self.progress.notify_all();
        }
        job
    }

    /// Stays awake for a moment, if jobs have been coming in quick succession.
    fn linger<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let mut linger = state.linger;
        if !linger.is_promising() {
            return state;
        }
        state.is_lingering = true;
        self.nudge.store(false, Relaxed);
        drop(state);
        linger.until(|| self.nudge.load(Relaxed));
        let mut state = self.state();
        state.is_lingering = false;
        state.linger = linger;
        state
    }

    /// Treats each job as its [`AtShutdown`] says, waits up to `timeout`, and retires the threads.
    /// Returns whether it has nothing left to wait for. It never waits for the calling thread.
    pub fn shutdown(&self, timeout: Option<Duration>) -> bool {
        let mut state = self.state();
        state.closed = true;
        let cancelled: VecDeque<_>;
        (cancelled, state.queue) = mem::take(&mut state.queue)
            .into_iter()
            .partition(|job| job.at_shutdown == AtShutdown::Cancel);
        drop(state);
        self.job_queued.notify_all();
        drop(cancelled);

        let caller = thread::current().id();
        let busy = |state: &mut State| {
            let others = state.running.iter().filter(|(id, _)| **id != caller);
            let queued = state.queue.iter().map(|job| &job.at_shutdown);
            let mut jobs = others.map(|(_, job)| job).chain(queued);
            state.starting > 0 || jobs.any(|job| *job != AtShutdown::Detach)
        };
        let timeout = timeout.unwrap_or(Duration::MAX);
        let waited = self
            .progress
            .wait_timeout_while(self.state(), timeout, busy);
        let (mut state, outcome) = waited.unwrap_or_else(PoisonError::into_inner);
        if outcome.timed_out() {
            return false;
        }
        let mut exited = mem::take(&mut state.handles);
        exited.retain(|handle| {
            let id = handle.thread().id();
            id != caller && !state.running.contains_key(&id)
        });
        drop(state);
        exited.into_iter().for_each(|handle| drop(handle.join()));
        true
    }

    /// Whether the calling thread is one of the pool's.
    pub fn is_current(&self) -> bool {
        let caller = thread::current().id();
        self.state().running.contains_key(&caller)
    }

    /// The threads that exist.
    pub fn threads(&self) -> usize {
        self.state().threads()
    }

    /// The threads that wait for a job.
    pub fn idle_threads(&self) -> usize {
        self.state().idle
    }

    /// The jobs that wait for a thread.
    pub fn queued(&self) -> usize {
        self.state().queue.len()
    }
}

impl ThreadSource for ThreadPool {
    fn try_run(self: Arc<Self>, job: Box<dyn FnOnce() + Send>) -> bool {
        let job = Job {
            run: job,
            at_shutdown: AtShutdown::Wait,
        };
        let state = self.state();
        if state.queue.len() < state.idle {
            self.enqueue(state, job);
            return true;
        }
        state.threads() < self.max_threads && self.start_with(state, job).is_ok()
    }

    fn has_waiting_jobs(&self) -> bool {
        let state = self.state();
        state.queue.len() > state.idle
    }
}

/// Counts a thread as starting, until it runs or turns out never to.
struct Starting(Option<Arc<ThreadPool>>);

impl Starting {
    fn serve(mut self, first: &Mutex<Option<Job>>) {
        let Some(first) = lock(first).take() else {
            return;
        };
        let Some(pool) = self.0.take() else { return };
        let thread = thread::current().id();
        let mut state = pool.state();
        state.starting -= 1;
        state.running.insert(thread, first.at_shutdown);
        drop(state);
        pool.progress.notify_all();
        for job in iter::once(first).chain(iter::from_fn(|| pool.next_job(thread))) {
            contain_panic(job.run);
        }
    }
}

impl Drop for Starting {
    /// Jobs that were queued for this thread alone are dropped, since nobody would run them.
    fn drop(&mut self) {
        let Some(pool) = self.0.take() else { return };
        let mut state = pool.state();
        state.starting -= 1;
        let orphans = (state.threads() == 0).then(|| mem::take(&mut state.queue));
        drop(state);
        drop(orphans);
        pool.progress.notify_all();
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.at_shutdown).finish()
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool")
            .field("threads", &self.threads())
            .finish_non_exhaustive()
    }
}
