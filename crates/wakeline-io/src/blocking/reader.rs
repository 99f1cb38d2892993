//! Cancel-safe reads from something that blocks.

use std::collections::VecDeque;
use std::io::{self, IoSliceMut, Read};
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use wakeline_core::util::lock;
use wakeline_core::wait::Wait;

use super::Job;
use crate::event::{Event, Waiter};

/// Keeps a read that is under way, and its result, until a caller takes them.
///
/// The caller that started the read may be gone by the time it ends, and the next may bring a
/// smaller buffer.
#[derive(Debug)]
pub(crate) struct Reader {
    state: Arc<Mutex<State>>,
    finished: Event,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Idle,
    Reading,
    /// No bytes mean the end of the input.
    Done(io::Result<VecDeque<u8>>),
}

impl Reader {
    /// The `waiter` of each method has to come from `finished`.
    pub(crate) fn new(finished: Event) -> Self {
        let state = Arc::default();
        Reader { state, finished }
    }

    /// Reads up to `limit` bytes into `bufs`. `source` is called only if a new read has to start.
    pub(crate) fn poll_read<R: Read + Send + 'static>(
        &self,
        cx: &mut Context<'_>,
        waiter: &Waiter,
        bufs: &mut [IoSliceMut<'_>],
        limit: usize,
        source: impl Fn() -> R,
    ) -> Poll<io::Result<usize>> {
        let room: usize = bufs.iter().map(|buf| buf.len()).sum();
        if room == 0 {
            return Poll::Ready(Ok(0));
        }
        loop {
            ready!(self.poll_finished(cx, waiter));
            let mut state = lock(&self.state);
            match mem::replace(&mut *state, State::Reading) {
                State::Idle => {
                    drop(state);
                    self.start(source(), Vec::new(), room.min(limit))?;
                }
                // Another caller has just started one.
                State::Reading => {}
                State::Done(result) => {
                    *state = State::Idle;
                    let mut bytes = result?;
                    let len = bytes.as_slices().0.read_vectored(bufs)?;
                    bytes.drain(..len);
                    if !bytes.is_empty() {
                        *state = State::Done(Ok(bytes));
                    }
                    return Poll::Ready(Ok(len));
                }
            }
        }
    }

    /// Reads on the pool until `bytes` holds at most `len`. The state has to be `Reading`.
    fn start(
        &self,
        mut source: impl Read + Send + 'static,
        mut bytes: Vec<u8>,
        len: usize,
    ) -> io::Result<()> {
        let state = self.state.clone();
        let finished = self.finished.clone();
        let job = Job::start(move || {
            let held = bytes.len();
            bytes.resize(len, 0);
            let read = loop {
                match source.read(&mut bytes[held..]) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    // As in one system call, the bytes come first and the next read meets the error.
                    Err(_) if held > 0 => break Ok(0),
                    result => break result,
                }
            };
            // Whoever sees the result may count on being the source's only owner.
            drop(source);
            *lock(&state) = State::Done(read.map(|len| {
                bytes.truncate(held + len);
                bytes.into()
            }));
            finished.notify_all();
        });
        job.map(drop).inspect_err(|_| {
            *lock(&self.state) = State::Idle;
            self.finished.notify_all();
        })
    }

    /// Waits for the read that is under way, if any.
    pub(crate) fn poll_finished(&self, cx: &mut Context<'_>, waiter: &Waiter) -> Poll<()> {
        waiter.poll_until(cx, Wait::BLOCKING_JOB, || {
            !matches!(*lock(&self.state), State::Reading)
        })
    }
}

#[cfg(feature = "fs")]
impl Reader {
    /// Has the pool finish a read of `len` bytes, of which the caller has taken `first` from
    /// `source`. Fails if it gets no thread, and `first` is then all that the read gives.
    #[cfg(target_os = "linux")]
    pub(crate) fn resume(
        &mut self,
        source: impl Read + Send + 'static,
        first: Vec<u8>,
        len: usize,
    ) -> io::Result<()> {
        *lock(&self.state) = State::Reading;
        self.start(source, first, len)
    }

    /// Whether no read is under way and no result is held.
    pub(crate) fn is_idle(&self) -> bool {
        matches!(*lock(&self.state), State::Idle)
    }

    /// Undoes a finished read whose result nobody took, by moving `source`'s position back. If it
    /// has no position, the bytes stay here for the next read.
    pub(crate) fn rewind(&self, mut source: impl io::Seek) {
        let mut state = lock(&self.state);
        let held = match &*state {
            State::Idle | State::Reading => return,
            State::Done(result) => result.as_ref().map_or(0, VecDeque::len),
        };
        // Some devices accept any seek, and stay at 0.
        let advanced = source.stream_position().is_ok_and(|at| at >= held as u64);
        if held == 0 || advanced && source.seek_relative(-(held as i64)).is_ok() {
            *state = State::Idle;
        }
    }
}
