//! A doubly linked list whose nodes live in a slab.

use std::num::NonZeroUsize;
use std::ops::{Index, IndexMut};

use slab::Slab;

/// A slab with room for no more than this many nodes is never shrunk.
const SMALL: usize = 256;

/// Names a node until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(NonZeroUsize);

impl Key {
    #[inline]
    fn new(index: usize) -> Self {
        Self(NonZeroUsize::MIN.saturating_add(index))
    }

    /// Whether keeping this node would not stop the slab from shrinking.
    #[inline]
    pub(crate) fn is_low(self) -> bool {
        self.index() < SMALL
    }

    #[inline]
    fn index(self) -> usize {
        self.0.get() - 1
    }
}

struct Node<T> {
    previous: Option<Key>,
    next: Option<Key>,
    value: T,
}

/// Stores values, and keeps some of them in order. A value can be linked and unlinked any number of
/// times between its insertion and its removal, each in constant time.
pub(crate) struct List<T> {
    nodes: Slab<Node<T>>,
    front: Option<Key>,
    back: Option<Key>,
    /// The most nodes held since the last attempt to shrink.
    peak: usize,
}

impl<T> List<T> {
    pub(crate) const fn new() -> Self {
        Self {
            nodes: Slab::new(),
            front: None,
            back: None,
            peak: 0,
        }
    }

    pub(crate) fn front(&self) -> Option<Key> {
        self.front
    }

    pub(crate) fn back(&self) -> Option<Key> {
        self.back
    }

    pub(crate) fn next(&self, key: Key) -> Option<Key> {
        self.nodes[key.index()].next
    }

    #[inline]
    pub(crate) fn is_linked(&self, key: Key) -> bool {
        self.front == Some(key) || self.nodes[key.index()].previous.is_some()
    }

    /// Stores `value`, unlinked.
    #[inline]
    pub(crate) fn insert(&mut self, value: T) -> Key {
        let index = self.nodes.insert(Node {
            previous: None,
            next: None,
            value,
        });
        self.peak = self.peak.max(self.nodes.len());
        Key::new(index)
    }

    /// Puts an unlinked node ahead of `next`, or at the back.
    #[inline]
    pub(crate) fn link(&mut self, key: Key, next: Option<Key>) {
        debug_assert!(!self.is_linked(key));
        let previous = self.link_before(next).replace(key);
        *self.link_after(previous) = Some(key);
        let node = &mut self.nodes[key.index()];
        (node.previous, node.next) = (previous, next);
    }

    /// Takes a node out of the order, if it is in it.
    #[inline]
    pub(crate) fn unlink(&mut self, key: Key) {
        if self.is_linked(key) {
            let node = &mut self.nodes[key.index()];
            let (previous, next) = (node.previous.take(), node.next.take());
            *self.link_after(previous) = next;
            *self.link_before(next) = previous;
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: Key) -> T {
        self.unlink(key);
        let node = self.nodes.remove(key.index());
        // Shrinking walks the slab, so it is tried only each time that the population halves.
        if self.nodes.capacity() > SMALL && self.nodes.len() <= self.peak / 2 {
            self.nodes.shrink_to_fit();
            self.peak = self.nodes.len();
        }
        node.value
    }

    /// The link that points forward from `node`, or from the start.
    #[inline]
    fn link_after(&mut self, node: Option<Key>) -> &mut Option<Key> {
        match node {
            Some(key) => &mut self.nodes[key.index()].next,
            None => &mut self.front,
        }
    }

    /// The link that points backward from `node`, or from the end.
    #[inline]
    fn link_before(&mut self, node: Option<Key>) -> &mut Option<Key> {
        match node {
            Some(key) => &mut self.nodes[key.index()].previous,
            None => &mut self.back,
        }
    }
}

impl<T> Index<Key> for List<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: Key) -> &T {
        &self.nodes[key.index()].value
    }
}

impl<T> IndexMut<Key> for List<T> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut T {
        &mut self.nodes[key.index()].value
    }
}
