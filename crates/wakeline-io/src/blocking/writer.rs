//! Writes to something that blocks, each accepted at once and carried out behind the caller.
//!
//! `poll_write` cannot wait for the pool to write its bytes: after `Pending` the caller may come
//! back with other bytes, or never. So it copies them for a job, which a runtime's shutdown waits
//! for. No failure gets lost on the way:
//!
//! 1. A write is accepted only when the one before it has ended, and reports that one's failure.
//! 2. A failure that no call has reported when its [`Writer`] is dropped goes to standard error.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Write};
use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, mem};

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use wakeline_reactor::spawn_mandatory;

use crate::event::{Event, Waiter};

/// A handle to where the bytes go.
pub(crate) trait Sink: Send + 'static {
    /// Blocks until the system has taken all of `bytes`.
    fn deliver(&self, bytes: &[u8]) -> io::Result<()>;

    /// What to call it in a message.
    fn name(&self) -> String;
}

impl Sink for Arc<std::fs::File> {
    fn deliver(&self, bytes: &[u8]) -> io::Result<()> {
        (&**self).write_all(bytes)
    }

    /// It has the path, where the system can tell that.
    fn name(&self) -> String {
        format!("{self:?}")
    }
}

/// Adds to a [`Queue`], and hears of its failures.
#[derive(Debug)]
pub(crate) struct Writer {
    queue: Arc<Queue>,
    /// A failure stays after it has been reported: accepted bytes are missing, and later ones
    /// would land in their place.
    pub(crate) keeps_failure: bool,
}

/// At most one write, and any other changes, which are carried out in order. The pool drains it
/// even after its [`Writer`] is dropped.
pub(crate) struct Queue {
    /// Never held across a system call, so async code may lock it.
    state: Mutex<State>,
    // The queue has become idle: one for tasks, and one for threads that block.
    idle_event: Event,
    idle_condvar: Condvar,
}

#[derive(Default)]
struct State {
    operations: VecDeque<Operation>,
    /// A job has been spawned and has not started.
    scheduled: bool,
    /// A thread is carrying out the operations, and goes on until there are none.
    draining: bool,
    /// The writer has been dropped.
    abandoned: bool,
    failure: Option<Failure>,
}

type Operation = Box<dyn FnOnce() -> Option<Failure> + Send>;

struct Failure {
    error: io::Error,
    sink: String,
    reported: bool,
}

impl Writer {
    /// The `waiter` of each method has to come from `idle`.
    pub(crate) fn new(idle: Event) -> Self {
        let queue = Arc::new(Queue {
            state: Mutex::default(),
            idle_event: idle,
            idle_condvar: Condvar::new(),
        });
        Writer {
            queue,
            keeps_failure: false,
        }
    }

    /// Accepts up to `limit` bytes of `bufs`, as one write, once the last has succeeded.
    pub(crate) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        waiter: &Waiter,
        bufs: &[IoSlice<'_>],
        limit: usize,
        sink: impl Sink,
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_flush(cx, waiter))?;
        let lengths = bufs.iter().map(|buf| buf.len());
        let len = lengths.fold(0, usize::saturating_add).min(limit);
        if len > 0 {
            let mut bytes = Vec::with_capacity(len);
            for buf in bufs {
                bytes.extend_from_slice(&buf[..buf.len().min(len - bytes.len())]);
            }
            self.push(Box::new(move || {
                Some(Failure {
                    error: sink.deliver(&bytes).err()?,
                    sink: sink.name(),
                    reported: false,
                })
            }));
            // With no thread to be had the bytes stay queued, and the next wait tries again.
            let _ = self.schedule();
        }
        Poll::Ready(Ok(len))
    }

    /// Runs `change` after the write accepted last and before any later one, even if this future
    /// is dropped after a poll.
    #[cfg(feature = "fs")]
    pub(crate) async fn apply(
        &self,
        change: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let outcome = Arc::new(std::sync::OnceLock::new());
        let slot = outcome.clone();
        self.push(Box::new(move || {
            slot.get_or_init(change);
            None
        }));
        let waiter = self.waiter();
        let idle = std::future::poll_fn(|cx| self.poll_idle(cx, &waiter)).await;
        // If no thread could be had, storing that error is what calls the change off.
        outcome.get_or_init(|| idle).as_ref().map_err(copy).copied()
    }

    fn push(&self, operation: Operation) {
        lock(&self.state).operations.push_back(operation);
    }

    pub(crate) fn poll_flush(&self, cx: &mut Context<'_>, waiter: &Waiter) -> Poll<io::Result<()>> {
        ready!(self.poll_idle(cx, waiter))?;
        Poll::Ready(self.report())
    }

    /// The failure of an earlier write, which the caller has to pass on.
    pub(crate) fn report(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        let Some(mut failure) = state.failure.take() else {
            return Ok(());
        };
        let error = copy(&failure.error);
        failure.reported = true;
        state.failure = self.keeps_failure.then_some(failure);
        Err(error)
    }

    #[cfg(feature = "fs")]
    pub(crate) fn has_failed(&self) -> bool {
        lock(&self.state).failure.is_some()
    }
}

impl Deref for Writer {
    type Target = Arc<Queue>;

    fn deref(&self) -> &Arc<Queue> {
        &self.queue
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        state.abandoned = true;
        print_failure(state);
    }
}

impl Queue {
    /// Spawns a job to drain the queue, unless one is scheduled or running.
    pub(crate) fn schedule(self: &Arc<Self>) -> io::Result<()> {
        let mut state = lock(&self.state);
        if state.operations.is_empty() || state.draining || mem::replace(&mut state.scheduled, true)
        {
            return Ok(());
        }
        drop(state);
        let queue = self.clone();
        let job = spawn_mandatory(move || {
            lock(&queue.state).scheduled = false;
            queue.drain();
        });
        job.map(drop).inspect_err(|_| {
            lock(&self.state).scheduled = false;
            // Others may be counting on this job.
            self.idle_event.notify_all();
        })
    }

    /// Whether every accepted operation has ended, in success or failure.
    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.state).is_idle()
    }

    /// Waits until [`is_idle`](Self::is_idle). Fails only if the pool can get no thread.
    pub(crate) fn poll_idle(
        self: &Arc<Self>,
        cx: &mut Context<'_>,
        waiter: &Waiter,
    ) -> Poll<io::Result<()>> {
        let mut scheduled = Ok(());
        ready!(waiter.poll_until(cx, Wait::BLOCKING_JOB, || {
            scheduled = self.schedule();
            scheduled.is_err() || self.is_idle()
        }));
        Poll::Ready(scheduled)
    }

    pub(crate) fn waiter(&self) -> Waiter {
        self.idle_event.waiter()
    }

    /// Blocks until the queue is idle, or for `timeout`, and returns whether it is.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        let state = lock(&self.state);
        let busy = |state: &mut State| !state.is_idle();
        let waited = self.idle_condvar.wait_timeout_while(state, timeout, busy);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_idle()
    }

    /// Blocks until the queue is idle. The calling thread does the writing if the pool has not got
    /// to it, so a busy pool is never waited for.
    pub(crate) fn finish(&self) {
        self.drain();
        self.wait(Duration::MAX);
    }

    /// Empties the queue, unless another thread is doing so.
    fn drain(&self) {
        let mut state = lock(&self.state);
        if state.operations.is_empty() || mem::replace(&mut state.draining, true) {
            return;
        }
        while let Some(operation) = state.operations.pop_front() {
            drop(state);
            let failure = operation();
            state = lock(&self.state);
            if failure.is_some() {
                state.failure = failure;
                // Before the queue is idle, since the exit of the process waits no longer.
                print_failure(state);
                state = lock(&self.state);
            }
        }
        state.draining = false;
        drop(state);
        self.idle_condvar.notify_all();
        self.idle_event.notify_all();
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.operations.is_empty() && !self.draining
    }
}

/// Prints the failure, if no call has reported it and none can.
fn print_failure(mut state: MutexGuard<'_, State>) {
    let abandoned = state.abandoned;
    let unheard = state.failure.take_if(|it| abandoned && !it.reported);
    drop(state);
    if let Some(Failure { error, sink, .. }) = unheard {
        let line = format!(
            "wakeline: the last write to {sink} failed: {error}. \
             Call `flush` before the drop to get this error.\n"
        );
        // If standard error fails too, there is nowhere left to say so.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

/// `io::Error` is not `Clone`.
fn copy(error: &io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queued = lock(&self.state).operations.len();
        f.debug_struct("Queue").field("queued", &queued).finish()
    }
}
