//! Writes to something that blocks, accepted at once and carried out behind the caller.
//!
//! `poll_write` cannot wait for the pool to write its bytes: after `Pending` the caller may come
//! back with other bytes, or never. So the bytes are copied into a queue, and a job drains it. A
//! runtime's shutdown waits for that job.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, mem};

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, spawn_mandatory};

use super::retry::retry;
use super::{Descriptor, MAX_TRANSFER};
use crate::event::{Event, Waiter};

/// What a queued write costs beyond its bytes, so that many tiny ones also fill the queue.
const WRITE_OVERHEAD: usize = 64;

/// A handle to where the bytes go.
pub(crate) trait Sink: Send + 'static {
    /// Gives access for the length of one write.
    fn acquire(self) -> impl Write + Descriptor;
}

impl Sink for Arc<std::fs::File> {
    fn acquire(self) -> impl Write + Descriptor {
        self
    }
}

/// A queue of writes and other changes, which are carried out in order. Clones share it, and the
/// pool drains it even after the last is dropped.
#[derive(Clone)]
pub(crate) struct Writer(Arc<Shared>);

struct Shared {
    /// Never held across a system call, so async code may lock it.
    queue: Mutex<Queue>,
    // The queue has become idle: one for tasks, and one for threads that block.
    idle_event: Event,
    idle_condvar: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Writes are kept apart, because a device or a file in append mode sees where each one ends.
    operations: VecDeque<Operation>,
    cost: usize,
    /// A job has been spawned and has not started.
    scheduled: bool,
    /// A thread is carrying out the operations, and goes on until there are none.
    draining: bool,
    /// Reporting it does not clear it: accepted bytes are missing, and later ones would land in
    /// their place.
    failure: Option<io::Error>,
}

struct Operation {
    /// Zero for anything but a write.
    cost: usize,
    run: Box<dyn FnOnce() -> io::Result<()> + Send>,
}

impl Writer {
    /// The `waiter` of each method has to come from `idle`.
    pub(crate) fn new(idle: Event) -> Self {
        Writer(Arc::new(Shared {
            queue: Mutex::default(),
            idle_event: idle,
            idle_condvar: Condvar::new(),
        }))
    }

    /// Accepts up to `limit` bytes of `bufs`, as one write, as soon as the queue has room.
    pub(crate) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        waiter: &Waiter,
        bufs: &[IoSlice<'_>],
        limit: usize,
        sink: impl Sink,
    ) -> Poll<io::Result<usize>> {
        let lengths = bufs.iter().map(|buf| buf.len());
        let len = lengths.fold(0, usize::saturating_add).min(limit);
        if lock(&self.0.queue).cost + len > MAX_TRANSFER {
            ready!(self.poll_idle(cx, waiter))?;
        }
        self.check()?;
        if len > 0 {
            let mut bytes = Vec::with_capacity(len);
            for buf in bufs {
                bytes.extend_from_slice(&buf[..buf.len().min(len - bytes.len())]);
            }
            self.push(len + WRITE_OVERHEAD, move || write_all(sink, &bytes));
            // With no thread to be had the bytes stay queued, and the next wait tries again.
            let _ = self.schedule();
        }
        Poll::Ready(Ok(len))
    }

    /// Runs `change` after the writes accepted so far and before any later one, even if this
    /// future is dropped after a poll.
    #[cfg(feature = "fs")]
    pub(crate) async fn apply(
        &self,
        change: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let outcome = Arc::new(std::sync::OnceLock::new());
        let slot = outcome.clone();
        self.push(0, move || {
            slot.get_or_init(change);
            Ok(())
        });
        let waiter = self.0.idle_event.waiter();
        let idle = std::future::poll_fn(|cx| self.poll_idle(cx, &waiter)).await;
        // If no thread could be had, storing that error is what calls the change off.
        outcome.get_or_init(|| idle).as_ref().map_err(copy).copied()
    }

    fn push(&self, cost: usize, run: impl FnOnce() -> io::Result<()> + Send + 'static) {
        let run = Box::new(run);
        let mut queue = lock(&self.0.queue);
        queue.cost += cost;
        queue.operations.push_back(Operation { cost, run });
    }

    /// Spawns a job to drain the queue, unless one is scheduled or running.
    pub(crate) fn schedule(&self) -> io::Result<()> {
        let mut queue = lock(&self.0.queue);
        if queue.operations.is_empty() || queue.draining || mem::replace(&mut queue.scheduled, true)
        {
            return Ok(());
        }
        drop(queue);
        let shared = self.0.clone();
        let job = spawn_mandatory(move || {
            lock(&shared.queue).scheduled = false;
            shared.drain();
        });
        job.map(drop).inspect_err(|_| {
            lock(&self.0.queue).scheduled = false;
            // Others may be counting on this job.
            self.0.idle_event.notify_all();
        })
    }

    /// Whether every accepted operation has ended, in success or failure.
    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.0.queue).is_idle()
    }

    /// Waits until [`is_idle`](Self::is_idle). Fails only if the pool can get no thread.
    pub(crate) fn poll_idle(&self, cx: &mut Context<'_>, waiter: &Waiter) -> Poll<io::Result<()>> {
        let mut scheduled = Ok(());
        ready!(waiter.poll_until(cx, Wait::BLOCKING_JOB, || {
            scheduled = self.schedule();
            scheduled.is_err() || self.is_idle()
        }));
        Poll::Ready(scheduled)
    }

    pub(crate) fn poll_flush(&self, cx: &mut Context<'_>, waiter: &Waiter) -> Poll<io::Result<()>> {
        ready!(self.poll_idle(cx, waiter))?;
        Poll::Ready(self.check())
    }

    /// Reports the failure of an earlier write.
    pub(crate) fn check(&self) -> io::Result<()> {
        let queue = lock(&self.0.queue);
        queue.failure.as_ref().map(copy).map_or(Ok(()), Err)
    }

    /// Forgets a failure, and the writes that were queued behind it.
    #[cfg(feature = "fs")]
    pub(crate) fn clear_failure(&self) {
        let mut queue = lock(&self.0.queue);
        if queue.failure.take().is_some() {
            queue.operations.retain(|operation| operation.cost == 0);
            queue.cost = 0;
            drop(queue);
            // That may have emptied a queue which no thread is draining.
            self.0.idle_condvar.notify_all();
            self.0.idle_event.notify_all();
        }
    }

    pub(crate) fn waiter(&self) -> Waiter {
        self.0.idle_event.waiter()
    }

    /// Blocks until the queue is idle, or for `timeout`, and returns whether it is.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        let (queue, busy) = (lock(&self.0.queue), |queue: &mut Queue| !queue.is_idle());
        let waited = self.0.idle_condvar.wait_timeout_while(queue, timeout, busy);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_idle()
    }

    /// Blocks until the queue is idle. The calling thread does the writing if the pool has not got
    /// to it, so a busy pool is never waited for.
    pub(crate) fn finish(&self) {
        self.0.drain();
        self.wait(Duration::MAX);
    }
}

impl Shared {
    /// Empties the queue, unless another thread is doing so.
    fn drain(&self) {
        let mut queue = lock(&self.queue);
        if queue.operations.is_empty() || mem::replace(&mut queue.draining, true) {
            return;
        }
        while let Some(Operation { cost, run }) = queue.operations.pop_front() {
            queue.cost -= cost;
            let skip = cost > 0 && queue.failure.is_some();
            drop(queue);
            let failure = Some(run).filter(|_| !skip).and_then(|run| run().err());
            queue = lock(&self.queue);
            queue.failure = queue.failure.take().or(failure);
        }
        queue.operations.shrink_to_fit();
        queue.draining = false;
        drop(queue);
        self.idle_condvar.notify_all();
        self.idle_event.notify_all();
    }
}

impl Queue {
    fn is_idle(&self) -> bool {
        self.operations.is_empty() && !self.draining
    }
}

fn write_all(sink: impl Sink, mut bytes: &[u8]) -> io::Result<()> {
    let mut sink = sink.acquire();
    while !bytes.is_empty() {
        match retry(&mut sink, Direction::Write, |sink| sink.write(bytes))? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => bytes = &bytes[len..],
        }
    }
    retry(&mut sink, Direction::Write, Write::flush)
}

/// `io::Error` is not `Clone`.
fn copy(error: &io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queued = lock(&self.0.queue).operations.len();
        f.debug_struct("Writer").field("queued", &queued).finish()
    }
}
