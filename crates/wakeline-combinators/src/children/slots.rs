//! Pinned storage that grows without moving what it holds.
//!
//! # Invariants
//!
//! 1. A chunk never grows past the capacity that it was made with, so its buffer never moves.
//! 2. A future leaves its slot only by being dropped in place: when `None` is assigned over it, or
//!    with its chunk. No reference to it leaves this module unpinned.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The slots of the first chunk. Each later chunk has twice those of the one before.
const FIRST_CHUNK: usize = 4;

pub(super) struct Slots<F> {
    chunks: Vec<Vec<Option<F>>>,
    /// The slots ever used, whose keys are `0..used`.
    used: usize,
    vacant: Vec<usize>,
}

/// The futures are on the heap, and stay there when this moves.
impl<F> Unpin for Slots<F> {}

/// The chunk of `key`, and its place in that chunk.
#[inline]
fn locate(key: usize) -> (usize, usize) {
    let chunk = (key / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, key + FIRST_CHUNK - (FIRST_CHUNK << chunk))
}

impl<F> Slots<F> {
    pub(super) fn new() -> Self {
        Self {
            chunks: Vec::new(),
            used: 0,
            vacant: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.used - self.vacant.len()
    }

    #[inline]
    pub(super) fn insert(&mut self, future: F) -> usize {
        if let Some(key) = self.vacant.pop() {
            let (chunk, place) = locate(key);
            self.chunks[chunk][place] = Some(future);
            return key;
        }
        let key = self.used;
        let (chunk, _) = locate(key);
        if chunk == self.chunks.len() {
            self.chunks.push(Vec::with_capacity(FIRST_CHUNK << chunk));
        }
        // Invariant 1: `locate` sends exactly `FIRST_CHUNK << chunk` keys to this chunk.
        self.chunks[chunk].push(Some(future));
        self.used += 1;
        key
    }
}

impl<F: Future> Slots<F> {
    /// Polls the future at `key`, if there is one, and drops it if it finishes or panics.
    #[inline]
    pub(super) fn poll(&mut self, key: usize, cx: &mut Context<'_>) -> Option<Poll<F::Output>> {
        let (chunk, place) = locate(key);
        let slot = &mut self.chunks[chunk][place];
        // Not `as_ref`: a shared borrow would count as a read of what the future has lent itself.
        slot.as_mut()?;
        let vacant = &mut self.vacant;
        let eviction = Eviction { slot, key, vacant };
        // SAFETY: invariants 1 and 2: the future stays at this address until it is dropped.
        let poll = unsafe { Pin::new_unchecked(eviction.slot.as_mut()?) }.poll(cx);
        if poll.is_pending() {
            mem::forget(eviction);
        }
        Some(poll)
    }
}

/// Vacates a slot when dropped.
struct Eviction<'a, F> {
    slot: &'a mut Option<F>,
    key: usize,
    vacant: &'a mut Vec<usize>,
}

impl<F> Drop for Eviction<'_, F> {
    fn drop(&mut self) {
        // The key goes first: if the destructor panics, the assignment still empties the slot.
        self.vacant.push(self.key);
        *self.slot = None;
    }
}
