//! A queue with no lock, since `core` has none.
//!
//! # Invariants
//!
//! 1. Each pointer in the list is null or came from `Box::into_raw`, and appears in it once.
//! 2. Nodes leave only all together, by one swap. Whoever swapped then owns them.
//! 3. A push may link to an address that was freed and reused since it read it. So a link is only an
//!    address, and the node that lives there now has exposed its provenance.

use alloc::{boxed::Box, vec::Vec};
use core::ptr::{null_mut, with_exposed_provenance_mut};
use core::sync::atomic::{AtomicPtr, Ordering::AcqRel, Ordering::Acquire};

#[derive(Debug)]
pub(crate) struct Inbox<T: Send>(AtomicPtr<Node<T>>);

/// A value, and the address of the node that was pushed before it.
struct Node<T>(T, usize);

impl<T: Send> Inbox<T> {
    pub(crate) fn new() -> Self {
        Self(AtomicPtr::default())
    }

    pub(crate) fn push(&self, value: T) {
        let node = Box::into_raw(Box::new(Node(value, 0)));
        node.expose_provenance();
        let mut older = null_mut();
        while let Err(newest) = self.0.compare_exchange(older, node, AcqRel, Acquire) {
            older = newest;
            // SAFETY: invariant 1: the node is alive, and not in the list yet, so only ours.
            unsafe { (*node).1 = older.addr() };
        }
    }

    /// Takes what has been pushed, oldest first.
    pub(crate) fn take_all(&self) -> impl Iterator<Item = T> {
        let (mut next, mut values) = (self.0.swap(null_mut(), AcqRel), Vec::new());
        while !next.is_null() {
            // SAFETY: invariants 1 to 3: it is a box, which the swap made ours alone.
            let Node(value, older) = *unsafe { Box::from_raw(next) };
            values.push(value);
            next = with_exposed_provenance_mut(older);
        }
        values.into_iter().rev()
    }
}

impl<T: Send> Drop for Inbox<T> {
    fn drop(&mut self) {
        self.take_all().for_each(drop);
    }
}
