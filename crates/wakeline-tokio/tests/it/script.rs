//! A stream that does what a test tells it to.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A read gives these, over several calls if they don't fit.
    Give(Vec<u8>),
    /// A write takes at most this many bytes.
    Take(usize),
    /// Pending once, with a wake.
    Stall,
    Fail(ErrorKind),
}

/// After its last step it reads as ended, and takes every write whole.
#[derive(Debug, Default)]
pub(crate) struct Script {
    steps: VecDeque<Step>,
    pub(crate) writes: Vec<Vec<u8>>,
}

impl Script {
    pub(crate) fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            steps: steps.into_iter().collect(),
            writes: Vec::new(),
        }
    }

    /// Gives `bytes` in random pieces, with stalls and interruptions between them.
    pub(crate) fn choppy_reader(rng: &mut fastrand::Rng, mut bytes: &[u8]) -> Self {
        let mut steps = Vec::new();
        while !bytes.is_empty() {
            let piece;
            (piece, bytes) = bytes.split_at(rng.usize(1..=bytes.len().min(50)));
            steps.extend(hiccup(rng));
            steps.push(Step::Give(piece.to_vec()));
        }
        Self::new(steps)
    }

    /// Takes a few bytes at a time, with stalls and interruptions between them.
    pub(crate) fn choppy_writer(rng: &mut fastrand::Rng) -> Self {
        Self::new((0..200).map(|_| hiccup(rng).unwrap_or_else(|| Step::Take(rng.usize(1..20)))))
    }

    fn poll_step(&mut self, cx: &Context<'_>) -> Poll<io::Result<Option<Step>>> {
        match self.steps.pop_front() {
            Some(Step::Stall) => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            Some(Step::Fail(kind)) => Poll::Ready(Err(kind.into())),
            step => Poll::Ready(Ok(step)),
        }
    }
}

fn hiccup(rng: &mut fastrand::Rng) -> Option<Step> {
    match rng.u8(..4) {
        0 => Some(Step::Stall),
        1 => Some(Step::Fail(ErrorKind::Interrupted)),
        _ => None,
    }
}

impl AsyncRead for Script {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll_step(cx).map_ok(|step| {
            if let Some(Step::Give(bytes)) = step {
                let (now, later) = bytes.split_at(bytes.len().min(buf.remaining()));
                buf.put_slice(now);
                if !later.is_empty() {
                    self.steps.push_front(Step::Give(later.to_vec()));
                }
            }
        })
    }
}

impl AsyncWrite for Script {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_step(cx).map_ok(|step| {
            let len = match step {
                Some(Step::Take(max)) => max.min(buf.len()),
                _ => buf.len(),
            };
            self.writes.push(buf[..len].to_vec());
            len
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
