//! The futures that have started and whose outputs the consumer has not had.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use futures_util::Stream;
use futures_util::task::AtomicWaker;
use wakeline_core::budget;
use wakeline_util::Shrink;
use wakeline_util::mailbox::{Consumer, Mailbox, Producer};

use crate::children::Children;

/// How many futures one poll may start. The source may be endless and the limit huge, and a foreign
/// executor has no budget to stop us.
const STARTS_PER_POLL: usize = 128;

/// How many more futures may start. The window takes a permit, and [`Outputs`] gives it back.
struct Permits {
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
    receiver: Consumer<T>,
    permits: Arc<Permits>,
}

impl<T> Stream for Outputs<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let poll = budget::poll_with(cx, |cx| self.receiver.0.poll_recv(cx));
        if let Poll::Ready(Some(_)) = poll {
            self.permits.free.fetch_add(1, Relaxed);
            self.permits.window.wake();
        }
        poll
    }
}

wakeline_util::opaque_debug!(Outputs<T>);

pub(super) struct Window<F, T> {
    running: Children<F>,
    permits: Arc<Permits>,
    source_ended: bool,
    sender: Producer<T>,
    /// `None` when outputs go out as they arrive.
    reorder: Option<Reorder<T>>,
}

impl<F: Future<Output = T>, T> Window<F, T> {
    pub(super) fn new(limit: usize, in_order: bool) -> (Self, Outputs<T>) {
        let mailbox = Mailbox::default();
        let sender = Producer(mailbox.clone());
        let receiver = Consumer(mailbox);
        let permits = Arc::new(Permits {
            free: AtomicUsize::new(limit),
            window: AtomicWaker::new(),
        });
        let window = Self {
            running: Children::new(),
            permits: permits.clone(),
            source_ended: false,
            sender,
            reorder: in_order.then(|| Reorder {
                waiting: VecDeque::new(),
                released: 0,
            }),
        };
        (window, Outputs { receiver, permits })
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
        let send = |output| _ = self.sender.0.send(output);
        let idle = self.running.poll(cx, |position, output| {
            match &mut self.reorder {
                Some(reorder) => reorder.finish(position, output, send),
                None => send(output),
            }
            ControlFlow::<Infallible>::Continue(())
        });
        if idle.is_ready() && self.source_ended {
            self.sender.0.close().into_iter().for_each(Waker::wake);
        }
        Poll::Pending
    }

    fn fill(&mut self, mut source: Pin<&mut impl Stream<Item = F>>, cx: &mut Context<'_>) {
        self.permits.window.register(cx.waker());
        let free = self.permits.free.load(Relaxed);
        for _ in 0..free.min(STARTS_PER_POLL) {
            let future = match source.as_mut().poll_next(cx) {
                Poll::Ready(Some(future)) => future,
                Poll::Ready(None) => {
                    self.source_ended = true;
                    return;
                }
                Poll::Pending => return,
            };
            self.permits.free.fetch_sub(1, Relaxed);
            self.running.insert(future, 0);
        }
        if free > STARTS_PER_POLL {
            cx.waker().wake_by_ref();
        }
    }
}

/// Holds outputs back until all earlier ones have gone.
struct Reorder<T> {
    /// The outputs from position `released` on.
    waiting: VecDeque<Option<T>>,
    released: u64,
}

impl<T> Reorder<T> {
    fn finish(&mut self, position: u64, output: T, release: impl Fn(T)) {
        let index = (position - self.released) as usize;
        self.waiting
            .resize_with(self.waiting.len().max(index + 1), || None);
        self.waiting[index] = Some(output);
        while let Some(output) = self.waiting.front_mut().and_then(Option::take) {
            self.waiting.pop_front();
            self.released += 1;
            release(output);
        }
        self.waiting.shrink_if_sparse();
    }
}
