//! Cancel-safe reads from something that blocks.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use wakeline_core::budget;

use super::{Job, MAX_TRANSFER};

/// Keeps a read that is under way, and its result, until a caller takes them.
///
/// The caller that started the read may be gone by the time it ends, and the next may bring a
/// smaller buffer.
#[derive(Debug, Default)]
pub(crate) struct Reader {
    job: Option<Job<io::Result<Vec<u8>>>>,
    unread: VecDeque<u8>,
}

impl Reader {
    /// Whether no read is under way and no bytes are held.
    pub(crate) fn is_idle(&self) -> bool {
        self.job.is_none() && self.unread.is_empty()
    }

    /// Reads into `buf`. `source` is called only if a new read has to start.
    pub(crate) fn poll_read<R: Read + Send + 'static>(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
        source: impl FnOnce() -> R,
    ) -> Poll<io::Result<usize>> {
        if buf.is_empty() {
            return Poll::Ready(Ok(0));
        }
        if self.is_idle() {
            let (source, len) = (source(), buf.len().min(MAX_TRANSFER));
            let space = std::mem::take(&mut self.unread).into();
            self.job = Some(Job::start(move || read_once(source, space, len))?);
        }
        if self.job.is_some() {
            ready!(self.poll_job(cx))?;
            return Poll::Ready(self.unread.read(buf));
        }
        budget::poll_with(cx, |_| Poll::Ready(self.unread.read(buf)))
    }

    /// Waits for the read that is under way, if any, and keeps its bytes.
    pub(crate) fn poll_job(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(job) = &mut self.job {
            let result = ready!(job.poll_unpin(cx));
            self.job = None;
            self.unread = result?.into();
        }
        Poll::Ready(Ok(()))
    }

    /// Gives the bytes that nobody took back to `source`, by moving its position. A source that
    /// has no position, such as a pipe, leaves them here for the next read.
    #[cfg(feature = "fs")]
    pub(crate) fn unread_into(&mut self, mut source: impl io::Seek) {
        let held = self.unread.len() as i64;
        if held > 0 && source.seek_relative(-held).is_ok() {
            self.unread.clear();
        }
    }
}

fn read_once(mut source: impl Read, mut space: Vec<u8>, len: usize) -> io::Result<Vec<u8>> {
    space.resize(len, 0);
    loop {
        match source.read(&mut space) {
            Ok(filled) => {
                space.truncate(filled);
                return Ok(space);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
