//! Writes to something that blocks, accepted at once and carried out behind the caller.
//!
//! `poll_write` cannot wait for the pool to write its bytes: after `Pending` the caller may come
//! back with other bytes, or never. So the bytes are copied into a queue, and a job drains it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use wakeline_core::budget;

use super::{Job, MAX_TRANSFER};

/// What a queued write costs beyond its bytes, so that many tiny ones also fill the queue.
const WRITE_OVERHEAD: usize = 64;

/// The accepting end. Dropping it leaves the queue to the pool; [`Writer::finish`] does not.
#[derive(Debug)]
pub(crate) struct Writer<W> {
    shared: Arc<Shared<W>>,
    /// The newest job. When it ends, everything accepted so far has been written.
    job: Option<Job<()>>,
}

#[derive(Debug)]
struct Shared<W> {
    /// Never held across a system call, so async code may lock it.
    queue: Mutex<Queue>,
    /// Held by whoever drains the queue, which keeps the writes in order. `None` once finished.
    sink: Mutex<Option<W>>,
}

#[derive(Debug, Default)]
struct Queue {
    /// Kept apart, because a device or a file opened for appending sees where each one ends.
    writes: VecDeque<Vec<u8>>,
    cost: usize,
    /// A job is going to look at `writes` again.
    draining: bool,
    /// Never cleared: accepted bytes are missing, and later ones would land in their place.
    failure: Option<Arc<io::Error>>,
}

impl<W: Write + Send + 'static> Writer<W> {
    pub(crate) fn new(sink: W) -> Self {
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            sink: Mutex::new(Some(sink)),
        });
        Writer { shared, job: None }
    }

    /// Accepts `buf`, up to [`MAX_TRANSFER`] bytes of it, as soon as the queue has room.
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let buf = &buf[..buf.len().min(MAX_TRANSFER)];
        if lock(&self.shared.queue).cost + buf.len() > MAX_TRANSFER {
            ready!(self.poll_written(cx));
        }
        budget::poll_with(cx, |_| Poll::Ready(self.accept(buf).map(|()| buf.len())))
    }

    fn accept(&mut self, buf: &[u8]) -> io::Result<()> {
        let bytes = buf.to_vec();
        let mut queue = lock(&self.shared.queue);
        queue.check()?;
        if bytes.is_empty() {
            return Ok(());
        }
        queue.cost += bytes.len() + WRITE_OVERHEAD;
        queue.writes.push_back(bytes);
        if std::mem::replace(&mut queue.draining, true) {
            return Ok(());
        }
        drop(queue);

        let shared = self.shared.clone();
        let job = Job::start(move || drop(shared.drain()));
        // Nothing was draining, so the refused write is the only one in the queue.
        self.job = Some(job.inspect_err(|_| lock(&self.shared.queue).clear())?);
        Ok(())
    }

    /// Waits until no accepted write is outstanding, whether or not they succeeded.
    pub(crate) fn poll_written(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(job) = &mut self.job {
            ready!(job.poll_unpin(cx));
            self.job = None;
        }
        Poll::Ready(())
    }

    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_written(cx).map(|()| self.check())
    }

    /// Reports the failure of an earlier write.
    pub(crate) fn check(&self) -> io::Result<()> {
        lock(&self.shared.queue).check()
    }

    /// Whether there are writes that nobody has waited for.
    pub(crate) fn is_unflushed(&self) -> bool {
        self.job.is_some()
    }

    /// Blocks until every accepted write is done, and drops the sink. The calling thread does the
    /// writing if the pool has not got to it, so a busy pool is never waited for.
    pub(crate) fn finish(&mut self) {
        let sink = self.shared.drain().take();
        drop(sink);
    }

    /// Runs `call` on the pool, after every write accepted so far and before any later one.
    #[cfg(feature = "fs")]
    pub(crate) async fn after_writes<T: Send + 'static>(
        &self,
        call: impl FnOnce(&W) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        // Later writes exist only if this future was dropped. The job would then drain them first,
        // and a `set_len` would cut them off, so a job that nobody waits for gives up.
        let waiting = Arc::new(());
        let (caller, shared) = (Arc::downgrade(&waiting), self.shared.clone());
        super::unblock(move || match &*shared.drain() {
            Some(sink) if caller.strong_count() > 0 => call(sink),
            _ => Err(io::ErrorKind::Interrupted.into()),
        })
        .await
    }

    /// Whether no job refers to the sink.
    #[cfg(feature = "fs")]
    pub(crate) fn is_sole_owner(&self) -> bool {
        Arc::strong_count(&self.shared) == 1
    }
}

impl<W: Write> Shared<W> {
    /// Writes until the queue is empty, and returns still holding the sink.
    fn drain(&self) -> MutexGuard<'_, Option<W>> {
        let mut guard = lock(&self.sink);
        while let Some(sink) = &mut *guard
            && let Some(bytes) = self.next_write()
        {
            if let Err(error) = sink.write_all(&bytes).and_then(|()| sink.flush()) {
                let mut queue = lock(&self.queue);
                queue.clear();
                queue.failure = Some(Arc::new(error));
            }
        }
        guard
    }

    fn next_write(&self) -> Option<Vec<u8>> {
        let mut queue = lock(&self.queue);
        let next = queue.writes.pop_front();
        match &next {
            Some(bytes) => queue.cost -= bytes.len() + WRITE_OVERHEAD,
            None => queue.draining = false,
        }
        next
    }
}

impl Queue {
    fn clear(&mut self) {
        self.writes.clear();
        self.cost = 0;
        self.draining = false;
    }

    fn check(&self) -> io::Result<()> {
        let Some(failure) = &self.failure else {
            return Ok(());
        };
        Err(match failure.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(failure.kind(), failure.clone()),
        })
    }
}

/// No user code runs under these locks, so a poisoned one still guards a consistent value.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
