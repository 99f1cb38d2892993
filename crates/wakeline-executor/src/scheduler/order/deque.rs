//! A worker's queue: first in, first out, and other threads can steal from its front.
//!
//! Items are numbered as they come, and lie in a ring. A push is plain stores, and a pop one
//! compare-and-swap. Thieves take a lock, which the owner needs only once in half a ring of pushes.
//!
//! crossbeam's deque changes rings as its length swings, and frees the old ones through an epoch
//! that the whole process shares. Two workers that spawn in bursts then meet in the allocator, and
//! are about 30% slower.
//!
//! Invariants:
//!
//! 1. The items from `head` up to `tail` are unclaimed. Whoever moves `head` past an item has
//!    claimed it, and alone touches its slot until it has taken it out.
//! 2. A thief holds the lock from before its claim until it has taken out all that it claimed.
//! 3. Only the owner fills a slot, below `limit`, and then releases it through `tail`. It sets
//!    `limit` to a ring beyond `head` under the lock, where by 2 all earlier slots are empty.
//! 4. Claims release `head`, and other threads acquire it before they read `tail`. So they see no
//!    `tail` that is older, and never find a queue empty that was not.

#![allow(unsafe_code)]

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use wakeline_util::shrink_target;

use crate::primitives::{AtomicUsize, Cell, Mutex, lock};

const SMALLEST_RING: usize = if cfg!(wakeline_loom) { 2 } else { 256 };

/// The end that pushes and pops.
pub(crate) struct Owner<T> {
    shared: Arc<Shared<T>>,
    /// The same as the one under the lock.
    ring: Ring<T>,
    tail: usize,
    limit: usize,
}

/// The end that steals.
pub(crate) struct Stealer<T>(Arc<Shared<T>>);

/// The numbers wrap. It has its cache lines to itself.
#[repr(align(128))]
struct Shared<T> {
    head: AtomicUsize,
    tail: AtomicUsize,
    ring: Mutex<Ring<T>>,
}

/// Its length is a power of two.
struct Ring<T>(Arc<[Slot<T>]>);

struct Slot<T>(Cell<Option<T>>);

// SAFETY: invariants 1 to 3: one thread at a time touches a slot, ordered after the one before.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Ring<T> {
    fn new(len: usize) -> Self {
        Self((0..len).map(|_| Slot(Cell::new(None))).collect())
    }

    #[inline]
    fn slot(&self, number: usize) -> &Cell<Option<T>> {
        &self.0[number & (self.0.len() - 1)].0
    }
}

impl<T> Default for Owner<T> {
    fn default() -> Self {
        Self::numbered_from(0)
    }
}

impl<T> Owner<T> {
    fn numbered_from(first: usize) -> Self {
        let ring = Ring::new(SMALLEST_RING);
        let shared = Arc::new(Shared {
            head: AtomicUsize::new(first),
            tail: AtomicUsize::new(first),
            ring: Mutex::new(Ring(ring.0.clone())),
        });
        Self {
            shared,
            ring,
            tail: first,
            limit: first.wrapping_add(SMALLEST_RING),
        }
    }

    pub(crate) fn stealer(&self) -> Stealer<T> {
        Stealer(self.shared.clone())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.tail.wrapping_sub(self.shared.head.load(Relaxed))
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        if self.tail == self.limit {
            self.make_room(self.ring.0.len());
        }
        // Invariant 3: the slot was empty, so there is nothing to drop.
        mem::forget(self.ring.slot(self.tail).replace(Some(item)));
        self.tail = self.tail.wrapping_add(1);
        self.shared.tail.store(self.tail, Release);
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let claim = |head: usize| (head != self.tail).then(|| head.wrapping_add(1));
        let head = self.shared.head.fetch_update(Release, Relaxed, claim);
        self.ring.slot(head.ok()?).take()
    }

    /// Gives memory back after a burst.
    pub(crate) fn shrink_if_sparse(&mut self) {
        if let Some(target) = shrink_target::<Slot<T>>(self.len(), self.ring.0.len()) {
            self.make_room(target.max(SMALLEST_RING));
        }
    }

    /// Leaves a ring of at least `size` slots, and at most half full.
    #[cold]
    fn make_room(&mut self, size: usize) {
        let mut shared_ring = lock(&self.shared.ring);
        let (len, head) = (self.len(), self.shared.head.load(Relaxed));
        let size = size.max(2 * len).next_power_of_two();
        if size != self.ring.0.len() {
            let ring = Ring::new(size);
            for number in (0..len).map(|offset| head.wrapping_add(offset)) {
                ring.slot(number).set(self.ring.slot(number).take());
            }
            *shared_ring = Ring(ring.0.clone());
            self.ring = ring;
        }
        self.limit = head.wrapping_add(size);
    }
}

impl<T> Stealer<T> {
    pub(crate) fn len(&self) -> usize {
        self.len_from(self.0.head.load(Acquire))
    }

    fn len_from(&self, head: usize) -> usize {
        self.0.tail.load(Acquire).wrapping_sub(head)
    }

    /// Moves items from the front to `stolen`: as many as `count` says, given how many there are.
    ///
    /// `count` runs under the lock, and may run more than once.
    pub(crate) fn steal(&self, count: impl Fn(usize) -> usize, stolen: &mut Vec<T>) {
        if self.len() == 0 {
            return;
        }
        let (ring, mut claimed) = (lock(&self.0.ring), 0);
        let claim = |head: usize| {
            let len = self.len_from(head);
            claimed = count(len).min(len);
            // Nothing may panic after the claim.
            stolen.reserve(claimed);
            Some(head.wrapping_add(claimed))
        };
        if let Ok(head) = self.0.head.fetch_update(AcqRel, Acquire, claim) {
            let take = |offset| ring.slot(head.wrapping_add(offset)).take();
            stolen.extend((0..claimed).filter_map(take));
        }
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use std::collections::VecDeque;
    use std::thread;

    use super::*;

    #[test]
    fn it_is_a_queue_while_it_grows_and_shrinks_and_its_numbers_wrap() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut owner, mut model) = (Owner::numbered_from(usize::MAX - 9_000), VecDeque::new());
        let (stealer, mut items) = (owner.stealer(), 0..);
        for _ in 0..200 {
            let scale = rng.u32(..14);
            for item in items.by_ref().take(rng.usize(..1 << scale)) {
                owner.push(item);
                model.push_back(item);
            }
            let (count, mut stolen) = (rng.usize(..3_000), Vec::new());
            stealer.steal(|_| count, &mut stolen);
            assert_eq!(
                stolen,
                Vec::from_iter(model.drain(..count.min(model.len())))
            );
            (0..rng.usize(..500)).for_each(|_| assert_eq!(owner.pop(), model.pop_front()));
            owner.shrink_if_sparse();
            assert_eq!((owner.len(), stealer.len()), (model.len(), model.len()));
            assert!(owner.ring.0.len() <= 4_096.max(4 * model.len() + 3));
        }
    }

    #[test]
    fn each_item_is_taken_once_among_thieves() {
        let mut owner = Owner::default();
        let (stealer, done) = (owner.stealer(), std::sync::OnceLock::new());
        let mut taken = Vec::new();
        thread::scope(|scope| {
            let steal = || {
                let mut stolen = Vec::new();
                while done.get().is_none() {
                    stealer.steal(|len| len.div_ceil(2), &mut stolen);
                }
                stolen
            };
            let thieves = [scope.spawn(steal), scope.spawn(steal)];
            for item in 0..100_000 {
                owner.push(Box::new(item));
                taken.extend((item % 3 == 0).then(|| owner.pop()).flatten());
                owner.shrink_if_sparse();
            }
            taken.extend(std::iter::from_fn(|| owner.pop()));
            done.set(()).unwrap();
            taken.extend(thieves.into_iter().flat_map(|it| it.join().unwrap()));
        });
        taken.sort();
        assert!(taken.into_iter().map(|item| *item).eq(0..100_000));
    }
}
