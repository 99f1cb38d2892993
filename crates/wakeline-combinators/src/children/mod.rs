//! The engine under every collection of futures: it polls only the children that were woken.

mod queue;
#[allow(unsafe_code)]
mod slots;
#[allow(unsafe_code)]
mod wakers;

use std::mem;
use std::ops::ControlFlow;
use std::task::{Context, Poll, Waker, ready};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use slots::Slots;
use wakers::Wakers;

/// A dump shows what each child waits on up to this many children, and their number beyond it.
const FEW: usize = 4;

/// Futures with a waker each, known by small keys that are reused.
pub(crate) struct Children<F> {
    slots: Slots<F>,
    wakers: Wakers,
    /// The keys being worked through. Nothing joins a batch once it has begun, so neither a child
    /// that wakes itself nor a stream of new children can keep the others waiting.
    batch: Vec<usize>,
    /// How many of them have been polled.
    done: usize,
    /// Children that were never polled. They join the next batch.
    fresh: Vec<usize>,
}

impl<F> Children<F> {
    pub(crate) fn new() -> Self {
        Self {
            slots: Slots::new(),
            wakers: Wakers::new(),
            batch: Vec::new(),
            done: 0,
            fresh: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a child and returns its key. Until a child finishes, keys count up from zero.
    pub(crate) fn insert(&mut self, child: F) -> usize {
        let key = self.slots.insert(child);
        self.wakers.cover(key);
        self.fresh.push(key);
        key
    }

    /// Starts on the children that were woken, and then those that are new.
    #[inline]
    fn begin_batch(&mut self, parent: &Waker) {
        self.batch.clear();
        self.done = 0;
        self.wakers.queue().take(&mut self.batch, parent);
        if self.batch.is_empty() {
            mem::swap(&mut self.batch, &mut self.fresh);
        } else if !self.fresh.is_empty() {
            self.batch.append(&mut self.fresh);
        }
    }

    /// Drops every child and frees their memory.
    pub(crate) fn clear(&mut self) {
        *self = Self::new();
    }
}

impl<F: Future> Children<F> {
    /// Polls the woken children, and hands the key and output of each that ends to `finished`.
    ///
    /// Ready with `Some` as soon as `finished` breaks, and with `None` when no child is left.
    pub(crate) fn poll<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut finished: impl FnMut(usize, F::Output) -> ControlFlow<B>,
    ) -> Poll<Option<B>> {
        let labels = wait::mark();
        let mut still_pending = 0;
        let poll = self.poll_batch(cx, |key, poll| match poll {
            Poll::Ready(output) => finished(key, output),
            Poll::Pending => {
                still_pending += 1;
                ControlFlow::Continue(())
            }
        });
        if poll.is_ready() {
            labels.rewind();
        } else if self.len() > FEW || still_pending != self.len() {
            labels.rewind();
            wait::note(Wait::children(self.len()));
        }
        poll
    }

    /// Ends the current batch and works through at most one more, which bounds the work of a poll
    /// even on an executor that has no budget.
    fn poll_batch<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut polled: impl FnMut(usize, Poll<F::Output>) -> ControlFlow<B>,
    ) -> Poll<Option<B>> {
        let mut refilled = false;
        while !self.is_empty() {
            let Some(&key) = self.batch.get(self.done) else {
                if refilled {
                    // Holding the task's waker for nobody would hide a lost wake-up.
                    if self.wakers.all_lost() {
                        self.wakers.queue().forget_parent();
                    }
                    return Poll::Pending;
                }
                self.begin_batch(cx.waker());
                refilled = true;
                continue;
            };
            ready!(budget::poll_proceed(cx));
            self.done += 1;
            let slots = &mut self.slots;
            // A waker may outlive its child, so the slot can be vacant.
            let Some(poll) = self.wakers.lend(key, |cx| slots.poll(key, cx)) else {
                continue;
            };
            if poll.is_ready() {
                budget::spend();
            }
            if let ControlFlow::Break(value) = polled(key, poll) {
                return Poll::Ready(Some(value));
            }
        }
        Poll::Ready(None)
    }
}

impl<F> Extend<F> for Children<F> {
    fn extend<I: IntoIterator<Item = F>>(&mut self, children: I) {
        let children = children.into_iter();
        self.fresh.reserve(children.size_hint().0);
        for child in children {
            self.insert(child);
        }
    }
}

impl<F> FromIterator<F> for Children<F> {
    fn from_iter<I: IntoIterator<Item = F>>(children: I) -> Self {
        let mut this = Self::new();
        this.extend(children);
        this
    }
}

impl<F> Drop for Children<F> {
    fn drop(&mut self) {
        self.wakers.queue().forget_parent();
    }
}
