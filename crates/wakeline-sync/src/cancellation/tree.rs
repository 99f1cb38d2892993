//! The family of a cancellation token.
//!
//! A tree is kept as a list of brackets: each token is an opening and a closing mark, with its
//! descendants between them. `(root (a (b)) (c))` less `a`'s two marks is `(root (b) (c))`. So a
//! token that is dropped hands its children to its parent in constant time, and neither dropping
//! nor cancelling recurses, however deep the tree.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Weak};

use crate::raw::list::{Key, List};
use crate::raw::primitives::AtomicBool;
use crate::raw::{Event, Lock};

/// An opening mark leads to its token. A closing mark is `None`.
type Marks = List<Option<Weak<Node>>>;

/// What the clones of one token share.
pub(super) struct Node {
    /// Set under the tree's lock, where the node's marks are unlinked as well.
    cancelled: AtomicBool,
    pub(super) event: Event,
    tree: Arc<Lock<Marks>>,
    open: Key,
    close: Key,
}

impl Node {
    pub(super) fn root() -> Arc<Self> {
        Self::join(&Arc::new(Lock::new(List::new())), None)
    }

    pub(super) fn child(&self) -> Arc<Self> {
        Self::join(&self.tree, Some(self))
    }

    fn join(tree: &Arc<Lock<Marks>>, parent: Option<&Self>) -> Arc<Self> {
        // The lock covers `new_cyclic`, or `cancel` could meet a mark that it cannot upgrade yet.
        tree.peek(|marks| {
            Arc::new_cyclic(|node| {
                let (open, close) = (marks.insert(Some(node.clone())), marks.insert(None));
                let cancelled = parent.is_some_and(Self::is_cancelled);
                if !cancelled {
                    marks.link(close, parent.map(|parent| parent.close));
                    marks.link(open, Some(close));
                }
                Self {
                    cancelled: AtomicBool::new(cancelled),
                    event: Event::new(),
                    tree: tree.clone(),
                    open,
                    close,
                }
            })
        })
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Acquire)
    }

    pub(super) fn cancel(&self) {
        // Any of these may turn out to be the last reference, and dropping a node takes the lock.
        let mut reached = Vec::new();
        self.tree.with(|marks, deferred| {
            let mut next = (!self.is_cancelled()).then_some(self.open);
            while let Some(mark) = next {
                next = marks.next(mark).filter(|_| mark != self.close);
                marks.unlink(mark);
                if let Some(node) = marks[mark].as_ref().and_then(Weak::upgrade) {
                    node.cancelled.store(true, Release);
                    node.event.wake_all_later(deferred);
                    reached.push(node);
                }
            }
        });
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        (self.tree).peek(|marks| (marks.remove(self.close), marks.remove(self.open)));
    }
}
