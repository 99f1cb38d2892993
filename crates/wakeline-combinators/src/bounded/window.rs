//! The futures that have started and whose outputs the consumer has not had.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::task::AtomicWaker;
use futures_util::{Stream, StreamExt};
use wakeline_core::budget;

use crate::children::Children;

/// How many futures one poll may start. The source may be endless and the limit huge, and a foreign
/// executor has no budget to stop us.
const STARTS_PER_POLL: usize = 128;

/// The places that are free in the window. Only the window takes one, and only [`Outputs`] gives
/// one back.
struct Room {
    /// Relaxed, because `window` orders a wake before the poll that it causes.
    free: AtomicUsize,
    window: AtomicWaker,
}

/// The [`Stream`] of outputs that [`Bounded::consume`](crate::Bounded::consume) gives its consumer.
///
/// # Cancel safety
///
/// `next()` is cancel safe.
#[must_use = "streams do nothing unless polled"]
pub struct Outputs<T> {
    receiver: UnboundedReceiver<T>,
    room: Arc<Room>,
}

impl<T> Stream for Outputs<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let poll = budget::poll_with(cx, |cx| self.receiver.poll_next_unpin(cx));
        if let Poll::Ready(Some(_)) = poll {
            self.room.free.fetch_add(1, Relaxed);
            self.room.window.wake();
        }
        poll
    }
}

impl<T> fmt::Debug for Outputs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outputs").finish_non_exhaustive()
    }
}

pub(super) struct Window<F, T> {
    running: Children<F>,
    room: Arc<Room>,
    source_ended: bool,
    sender: UnboundedSender<T>,
    /// `None` when outputs go out as they arrive.
    reorder: Option<Reorder<T>>,
}

impl<F: Future<Output = T>, T> Window<F, T> {
    pub(super) fn new(limit: usize, in_order: bool) -> (Self, Outputs<T>) {
        let (sender, receiver) = mpsc::unbounded();
        let room = Arc::new(Room {
            free: AtomicUsize::new(limit),
            window: AtomicWaker::new(),
        });
        let window = Self {
            running: Children::new(),
            room: room.clone(),
            source_ended: false,
            sender,
            reorder: in_order.then(Reorder::new),
        };
        (window, Outputs { receiver, room })
    }

    /// Starts and polls futures. It never ends: the consumer decides when the work is over.
    pub(super) fn poll(
        &mut self,
        source: Pin<&mut impl Stream<Item = F>>,
        cx: &mut Context<'_>,
    ) -> Poll<Infallible> {
        if !self.source_ended {
            self.fill(source, cx);
        }
        // A send fails only if the consumer has dropped its stream, and so wants no more.
        let send = |output| drop(self.sender.unbounded_send(output));
        let idle = self.running.poll(cx, |key, output| {
            match &mut self.reorder {
                Some(reorder) => reorder.finish(key, output, send),
                None => send(output),
            }
            ControlFlow::<Infallible>::Continue(())
        });
        if idle.is_ready() && self.source_ended {
            self.sender.close_channel();
        }
        Poll::Pending
    }

    fn fill(&mut self, mut source: Pin<&mut impl Stream<Item = F>>, cx: &mut Context<'_>) {
        self.room.window.register(cx.waker());
        let free = self.room.free.load(Relaxed);
        for _ in 0..free.min(STARTS_PER_POLL) {
            let future = match source.as_mut().poll_next(cx) {
                Poll::Ready(Some(future)) => future,
                Poll::Ready(None) => {
                    self.source_ended = true;
                    return;
                }
                Poll::Pending => return,
            };
            self.room.free.fetch_sub(1, Relaxed);
            let key = self.running.insert(future);
            if let Some(reorder) = &mut self.reorder {
                reorder.start(key);
            }
        }
        if free > STARTS_PER_POLL {
            cx.waker().wake_by_ref();
        }
    }
}

/// Holds outputs back until all earlier ones have gone.
struct Reorder<T> {
    /// The input position of each running future, by its key.
    positions: Vec<u64>,
    /// A place for each position from `released` on.
    places: VecDeque<Option<T>>,
    released: u64,
}

impl<T> Reorder<T> {
    fn new() -> Self {
        Self {
            positions: Vec::new(),
            places: VecDeque::new(),
            released: 0,
        }
    }

    fn start(&mut self, key: usize) {
        self.positions.resize(self.positions.len().max(key + 1), 0);
        self.positions[key] = self.released + self.places.len() as u64;
        self.places.push_back(None);
    }

    fn finish(&mut self, key: usize, output: T, release: impl Fn(T)) {
        self.places[(self.positions[key] - self.released) as usize] = Some(output);
        while let Some(output) = self.places.front_mut().and_then(Option::take) {
            self.places.pop_front();
            self.released += 1;
            release(output);
        }
    }
}
