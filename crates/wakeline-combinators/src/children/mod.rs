//! What is under every collection of futures: it polls only the children that were woken.

#[allow(unsafe_code)]
mod block;
#[allow(unsafe_code)]
mod wakers;

use std::collections::BTreeSet;
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use wakeline_core::budget;
use wakeline_core::util::refresh;
use wakeline_core::wait::{self, Wait};
use wakeline_util::{Shrink, SpinLock};

use block::Block;
use wakers::{KEYS_PER_PAGE, ReadyQueue, Wakers};

/// A dump shows what each child waits on up to this many children, and their number beyond it.
const FEW: usize = 4;

/// A traced poll shows the children of this many blocks: about a thousand.
const TRACED_BLOCKS: usize = 20;

/// Blocks from this index on are freed when empty. Those before it hold at least 64 children.
const KEPT_BLOCKS: usize = 5;

/// Futures with a waker each. A child's key is its block's index times 64, plus its slot.
pub(crate) struct Children<F> {
    blocks: Vec<Option<Box<Block<F>>>>,
    /// The indices of the blocks that have room or were freed. The lowest is filled first.
    open: BTreeSet<usize>,
    len: usize,
    /// How many children were ever added.
    added: u64,
    queue: Arc<SpinLock<ReadyQueue>>,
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
            blocks: Vec::new(),
            open: BTreeSet::new(),
            len: 0,
            added: 0,
            queue: Arc::new(SpinLock::new(ReadyQueue::default())),
            batch: Vec::new(),
            done: 0,
            fresh: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a child. `more` is how many are known to follow, which sizes a new block.
    pub(crate) fn insert(&mut self, child: F, more: usize) {
        let index = self.open.first().copied().unwrap_or_else(|| {
            self.open.insert(self.blocks.len());
            self.blocks.push(None);
            self.blocks.len() - 1
        });
        let first_key = index * KEYS_PER_PAGE;
        let block = self.blocks[index].get_or_insert_with(|| {
            let slots = self.len.max(more.saturating_add(1)).clamp(4, KEYS_PER_PAGE);
            Box::new(Block::new(
                slots,
                Wakers::new(first_key, self.queue.clone()),
            ))
        });
        self.fresh.push(first_key + block.insert(self.added, child));
        if block.is_full() {
            self.open.pop_first();
        }
        self.len += 1;
        self.added += 1;
    }

    fn free_block(&mut self, index: usize) {
        self.blocks[index] = None;
        while self.blocks.pop_if(|block| block.is_none()).is_some() {
            self.open.pop_last();
        }
        self.blocks.shrink_if_sparse();
    }

    /// Starts on the children that were woken, and then those that are new. Taking the keys and
    /// leaving `parent` happen under one lock, so every wake is in the batch or reaches the parent.
    #[inline]
    fn begin_batch(&mut self, parent: &Waker) {
        self.end_batch();
        let mut queue = self.queue.lock();
        mem::swap(&mut queue.keys, &mut self.batch);
        for key in &self.batch {
            if let Some(Some(block)) = self.blocks.get(key / KEYS_PER_PAGE) {
                block.wakers.clear_queued();
            }
        }
        let _stale = refresh(&mut queue.parent, parent);
        drop(queue);
        if wait::trace::is_active() {
            self.batch_all();
        }
        if self.batch.is_empty() {
            mem::swap(&mut self.batch, &mut self.fresh);
        } else if !self.fresh.is_empty() {
            self.batch.extend(mem::take(&mut self.fresh));
        }
    }

    /// Adds the children that were not woken, so that each shows in an await trace.
    #[cold]
    fn batch_all(&mut self) {
        let due: BTreeSet<_> = self.batch.iter().chain(&self.fresh).copied().collect();
        let keys = 0..self.blocks.len().min(TRACED_BLOCKS) * KEYS_PER_PAGE;
        self.batch.extend(keys.filter(|key| !due.contains(key)));
    }

    fn end_batch(&mut self) {
        self.batch.clear();
        self.batch.shrink_if_sparse();
        self.done = 0;
    }

    /// Whether no child has a waker. A large collection is not searched, which would slow each poll.
    fn has_lost_every_waker(&mut self) -> bool {
        self.blocks.len() <= KEPT_BLOCKS
            && self
                .blocks
                .iter_mut()
                .flatten()
                .all(|block| block.wakers.are_all_dropped())
    }

    /// Keeps a waker that outlives its child from waking the parent's task or holding it alive.
    fn forget_parent(&self) {
        let _parent = self.queue.lock().parent.take();
    }

    /// Drops every child and frees their memory.
    pub(crate) fn clear(&mut self) {
        *self = Self::new();
    }
}

impl<F: Future> Children<F> {
    /// Polls the woken children, and hands the output of each that ends to `finished`, with its
    /// position among all that were ever added.
    ///
    /// Ready with `Some` as soon as `finished` breaks, and with `None` when no child is left.
    pub(crate) fn poll<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut finished: impl FnMut(u64, F::Output) -> ControlFlow<B>,
    ) -> Poll<Option<B>> {
        let labels = wait::mark();
        let mut still_pending = 0;
        let poll = self.poll_batch(cx, |poll| match poll {
            Poll::Ready((position, output)) => finished(position, output),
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
        mut polled: impl FnMut(Poll<(u64, F::Output)>) -> ControlFlow<B>,
    ) -> Poll<Option<B>> {
        let mut refilled = false;
        while !self.is_empty() {
            let Some(&key) = self.batch.get(self.done) else {
                if refilled {
                    // Holding the task's waker for nobody would hide a lost wake-up.
                    if self.has_lost_every_waker() {
                        self.forget_parent();
                    }
                    return Poll::Pending;
                }
                self.begin_batch(cx.waker());
                refilled = true;
                continue;
            };
            ready!(budget::poll_proceed(cx));
            self.done += 1;
            // A waker may outlive its child, so the slot can be vacant.
            let Some(poll) = self.poll_child(key) else {
                continue;
            };
            if poll.is_ready() {
                budget::spend();
            }
            if let ControlFlow::Break(value) = polled(poll) {
                return Poll::Ready(Some(value));
            }
        }
        self.end_batch();
        Poll::Ready(None)
    }

    #[inline]
    fn poll_child(&mut self, key: usize) -> Option<Poll<(u64, F::Output)>> {
        let index = key / KEYS_PER_PAGE;
        let block = self.blocks.get_mut(index)?.as_mut()?;
        let was_full = block.is_full();
        let poll = block.poll(key % KEYS_PER_PAGE, || {
            self.len -= 1;
            if was_full {
                self.open.insert(index);
            }
        });
        if index >= KEPT_BLOCKS && block.is_empty() {
            self.free_block(index);
        }
        poll
    }
}

impl<F> Extend<F> for Children<F> {
    fn extend<I: IntoIterator<Item = F>>(&mut self, children: I) {
        let mut children = children.into_iter();
        self.fresh.reserve(children.size_hint().0);
        while let Some(child) = children.next() {
            self.insert(child, children.size_hint().0);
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
        self.forget_parent();
    }
}
