//! The tree of cancellation tokens.
//!
//! It is kept as a linked list of brackets: each token is an opening and a closing mark, with its
//! descendants between them. `(root (a (b)) (c))` less `a`'s two marks is `(root (b) (c))`. So a
//! token that is dropped hands its children to its parent in constant time, and neither dropping
//! nor cancelling recurses, however deep the tree.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wakeline_util::Shrink;

use crate::raw::primitives::{AtomicBool, AtomicUsize};
use crate::raw::{Deferred, Event, Lock};

/// What the clones of one token share. Dropping it takes the token out of its tree.
pub(super) struct Node {
    state: Arc<State>,
    tree: Arc<Lock<Tree>>,
}

/// The part of a token that its ancestors reach.
struct State {
    /// Set under the tree's lock. A token has an entry in the tree until then.
    cancelled: AtomicBool,
    /// Where that entry is. Used only under the tree's lock.
    index: AtomicUsize,
    event: Event,
}

impl State {
    fn cancel(&self, deferred: &mut Deferred) {
        self.cancelled.store(true, Release);
        self.event.wake_all_later(deferred);
    }
}

impl Node {
    pub(super) fn root() -> Self {
        Self::new(Arc::new(Lock::new(Tree(Vec::new()))), None)
    }

    pub(super) fn child(&self) -> Self {
        Self::new(self.tree.clone(), Some(&self.state))
    }

    fn new(tree: Arc<Lock<Tree>>, parent: Option<&State>) -> Self {
        let state = Arc::new(State {
            cancelled: AtomicBool::new(false),
            index: AtomicUsize::new(0),
            event: Event::new(),
        });
        tree.peek(|tree| match parent {
            Some(parent) if parent.cancelled.load(Relaxed) => state.cancelled.store(true, Release),
            _ => tree.insert(state.clone(), parent),
        });
        Self { state, tree }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.state.cancelled.load(Acquire)
    }

    /// Woken when the token is cancelled.
    pub(super) fn event(&self) -> &Event {
        &self.state.event
    }

    pub(super) fn cancel(&self) {
        self.tree.with(|tree, deferred| {
            if self.is_cancelled() {
                return;
            }
            self.state.cancel(deferred);
            // Removing a child makes its children ours, so this reaches every descendant.
            while let Some(child) = tree.first_child(&self.state) {
                child.cancel(deferred);
                tree.remove(&child);
            }
            tree.remove(&self.state);
        });
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.tree.peek(|tree| {
            if !self.is_cancelled() {
                tree.remove(&self.state);
            }
        });
    }
}

/// The entries have no holes, so the memory follows the number of live tokens. The list is a ring.
struct Tree(Vec<Entry>);

struct Entry {
    state: Arc<State>,
    /// The links of the opening mark, and of the closing one.
    links: [Links; 2],
}

#[derive(Clone, Copy)]
struct Links {
    previous: Mark,
    next: Mark,
}

/// Twice the index of an entry for its opening mark, and one more for its closing mark.
type Mark = usize;

impl Tree {
    fn links(&mut self, mark: Mark) -> &mut Links {
        &mut self.0[mark / 2].links[mark % 2]
    }

    fn connect(&mut self, first: Mark, second: Mark) {
        self.links(first).next = second;
        self.links(second).previous = first;
    }

    /// Adds a token as the last child of `parent`.
    fn insert(&mut self, state: Arc<State>, parent: Option<&State>) {
        let (open, close) = (self.0.len() * 2, self.0.len() * 2 + 1);
        state.index.store(self.0.len(), Relaxed);
        let links = [close, open].map(|other| Links {
            previous: other,
            next: other,
        });
        self.0.push(Entry { state, links });
        if let Some(parent) = parent {
            let end = parent.index.load(Relaxed) * 2 + 1;
            let previous = self.links(end).previous;
            self.connect(previous, open);
            self.connect(close, end);
        }
    }

    fn first_child(&mut self, state: &State) -> Option<Arc<State>> {
        let open = state.index.load(Relaxed) * 2;
        let next = self.links(open).next;
        (next != open + 1).then(|| self.0[next / 2].state.clone())
    }

    /// Unlinks a token's marks, and moves the last entry into its slot.
    fn remove(&mut self, state: &State) {
        let (index, last) = (state.index.load(Relaxed), self.0.len() - 1);
        for mark in [index * 2, index * 2 + 1] {
            let Links { previous, next } = *self.links(mark);
            self.connect(previous, next);
        }
        self.0.swap_remove(index);
        self.0.shrink_if_sparse();
        if index != last {
            self.0[index].state.index.store(index, Relaxed);
            let moved = |mark: Mark| {
                if mark / 2 == last {
                    index * 2 + mark % 2
                } else {
                    mark
                }
            };
            for mark in [index * 2, index * 2 + 1] {
                let Links { previous, next } = *self.links(mark);
                self.connect(moved(previous), mark);
                self.connect(mark, moved(next));
            }
        }
    }
}
