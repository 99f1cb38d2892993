//! What the handles to standard output and standard error share, and what becomes of the writes of
//! a handle that is dropped while its stream is stalled.

use std::io::{self, IoSlice, Write};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, Once};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use wakeline_core::budget;
use wakeline_core::util::lock;
use wakeline_reactor::Direction;
use wakeline_util::PerProcess;

use crate::blocking::{Descriptor, MAX_TRANSFER, Patient, Queue, Sink, Writer, is_ready};
use crate::event::{Event, Waiter};

/// How often a drop that waits for its writes asks whether the stream has stalled.
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// The longest that a drop waits. Only a stall that the system does not report reaches it, such as
/// a lock on the stream or a full pipe on Windows.
const LONGEST_DROP: Duration = Duration::from_millis(if cfg!(unix) { 1000 } else { 100 });

/// `std::io::Stdout` or `std::io::Stderr`.
pub(super) trait Stream: Sink + Descriptor {
    fn get() -> Self;

    /// The queues that dropped handles have left unfinished.
    fn backlog() -> &'static Mutex<Vec<Arc<Queue>>>;
}

impl Stream for io::Stdout {
    fn get() -> Self {
        io::stdout()
    }

    fn backlog() -> &'static Mutex<Vec<Arc<Queue>>> {
        static BACKLOG: PerProcess<Mutex<Vec<Arc<Queue>>>> = PerProcess::new(Mutex::default);
        &BACKLOG
    }
}

impl Stream for io::Stderr {
    fn get() -> Self {
        io::stderr()
    }

    fn backlog() -> &'static Mutex<Vec<Arc<Queue>>> {
        static BACKLOG: PerProcess<Mutex<Vec<Arc<Queue>>>> = PerProcess::new(Mutex::default);
        &BACKLOG
    }
}

impl Sink for io::Stdout {
    fn deliver(&self, bytes: &[u8]) -> io::Result<()> {
        write_and_flush(self.lock(), bytes)
    }

    fn name(&self) -> String {
        "standard output".to_owned()
    }
}

impl Sink for io::Stderr {
    fn deliver(&self, bytes: &[u8]) -> io::Result<()> {
        write_and_flush(self.lock(), bytes)
    }

    fn name(&self) -> String {
        "standard error".to_owned()
    }
}

fn write_and_flush(stream: impl Write + Descriptor, bytes: &[u8]) -> io::Result<()> {
    let mut stream = Patient(stream);
    stream.write_all(bytes)?;
    stream.flush()
}

#[derive(Debug)]
pub(super) struct Output<S: Stream> {
    writer: Writer,
    waiter: Waiter,
    /// The part of the backlog that this handle is waiting for.
    behind: Option<(Arc<Queue>, Waiter)>,
    stream: PhantomData<S>,
}

impl<S: Stream> Output<S> {
    pub(super) fn new() -> Self {
        let writer = Writer::new(Event::default());
        Output {
            waiter: writer.waiter(),
            writer,
            behind: None,
            stream: PhantomData,
        }
    }

    pub(super) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        budget::poll_with(cx, |cx| {
            ready!(self.poll_backlog(cx))?;
            let Self { writer, waiter, .. } = self;
            writer.poll_write(cx, waiter, bufs, MAX_TRANSFER, S::get())
        })
    }

    pub(super) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        budget::poll_with(cx, |cx| {
            ready!(self.poll_backlog(cx))?;
            self.writer.poll_flush(cx, &self.waiter)
        })
    }

    /// Waits for the writes of dropped handles. That keeps output in order, and bounds its memory,
    /// for a program that makes a handle per write.
    fn poll_backlog(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            if let Some((queue, waiter)) = &self.behind {
                ready!(queue.poll_idle(cx, waiter))?;
            }
            let oldest = {
                let mut backlog = lock(S::backlog());
                backlog.retain(|queue| !queue.is_idle());
                backlog.first().cloned()
            };
            self.behind = oldest.map(|queue| (queue.clone(), queue.waiter()));
            if self.behind.is_none() {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl<S: Stream> Drop for Output<S> {
    fn drop(&mut self) {
        if self.writer.is_idle() {
            return;
        }
        if !wakeline_reactor::backend::jobs_have_threads() || self.writer.schedule().is_err() {
            return self.writer.finish();
        }
        let start = Instant::now();
        while is_ready(&S::get(), Direction::Write) != Some(false) && start.elapsed() < LONGEST_DROP
        {
            if self.writer.wait(STALL_CHECK_INTERVAL) {
                return;
            }
        }
        lock(S::backlog()).push(Arc::clone(&self.writer));
        if !wakeline_reactor::is_entered() {
            finish_at_exit(Arc::clone(&self.writer));
        }
    }
}

/// Has the exit of the process wait for `queue`, since no runtime's shutdown will.
#[allow(unsafe_code)]
fn finish_at_exit(queue: Arc<Queue>) {
    static UNFINISHED: PerProcess<Mutex<Vec<Arc<Queue>>>> = PerProcess::new(Mutex::default);
    static HOOK: Once = Once::new();

    extern "C" fn finish() {
        let unfinished = std::mem::take(&mut *lock(&UNFINISHED));
        unfinished.iter().for_each(|queue| queue.finish());
    }

    let mut unfinished = lock(&UNFINISHED);
    unfinished.retain(|queue| !queue.is_idle());
    unfinished.push(queue);
    // SAFETY: `finish` does not call `exit`, and can't unwind into its caller.
    HOOK.call_once(|| _ = unsafe { libc::atexit(finish) });
}
