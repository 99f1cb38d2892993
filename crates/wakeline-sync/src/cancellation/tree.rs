//! The tree of cancellation tokens.
//!
//! It is kept as a linked list of brackets: each token is an opening and a closing mark, with its
//! descendants between them. `(root (a (b)) (c))` less `a`'s two marks is `(root (b) (c))`. So a
//! token that is dropped hands its children to its parent in constant time, and neither dropping
//! nor cancelling recurses, however deep the tree.
//!
//! One lock covers a tree. A token with many children, such as a server's, would have every worker
//! contend for it, so that token's later children go into a *branch* for each worker: a tree of its
//! own, which one token in the parent tree cancels. A tree is locked before its branches.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use once_cell::race::OnceBox;
use wakeline_core::context;
use wakeline_util::Shrink;

use crate::raw::primitives::{AtomicBool, AtomicUsize};
use crate::raw::{Deferred, Event, Lock};

/// The children that a token keeps in its own tree. The loom models start on branches at once.
const OWN_CHILDREN: usize = if cfg!(wakeline_loom) { 0 } else { 64 };
/// Workers beyond this many share branches.
const BRANCHES: usize = 64;
/// Branches nest no deeper, which bounds the recursion of a cancellation and of a drop.
const MAX_DEPTH: usize = 4;

/// What the clones of one token share. Dropping it takes the token out of its tree.
pub(super) struct Node {
    state: Arc<State>,
    family: Arc<Family>,
    /// Counts up to `OWN_CHILDREN`.
    children: std::sync::atomic::AtomicUsize,
    /// For each worker, the token at the top of its branch.
    branches: OnceBox<[OnceBox<Node>; BRANCHES]>,
}

/// What the tokens of one tree share.
struct Family {
    tree: Arc<Lock<Tree>>,
    depth: usize,
    /// For a branch, the token in the parent tree that cancels it.
    _link: Option<Node>,
}

/// The part of a token that its ancestors reach.
struct State {
    /// Set under the tree's lock. A token has an entry in the tree until then.
    cancelled: AtomicBool,
    /// Where that entry is. Used only under the tree's lock.
    index: AtomicUsize,
    event: Event,
    branch: Option<Arc<Lock<Tree>>>,
}

impl State {
    fn new(branch: Option<Arc<Lock<Tree>>>) -> Arc<Self> {
        Arc::new(Self {
            cancelled: AtomicBool::new(false),
            index: AtomicUsize::new(0),
            event: Event::new(),
            branch,
        })
    }

    fn cancel(&self, deferred: &mut Deferred) {
        self.cancelled.store(true, Release);
        self.event.wake_all_later(deferred);
        if let Some(branch) = &self.branch {
            branch.peek(|tree| {
                let top = tree.0[0].state.clone();
                tree.cancel(&top, deferred);
            });
        }
    }
}

impl Node {
    pub(super) fn root() -> Self {
        Self::top(0, |_| None)
    }

    /// The first token of a new tree. `link` makes the token that cancels that tree.
    fn top(depth: usize, link: impl FnOnce(&Arc<Lock<Tree>>) -> Option<Self>) -> Self {
        let (state, mut tree) = (State::new(None), Tree(Vec::new()));
        tree.insert(state.clone(), None);
        let tree = Arc::new(Lock::new(tree));
        let _link = link(&tree);
        Self::new(state, Arc::new(Family { tree, depth, _link }))
    }

    fn new(state: Arc<State>, family: Arc<Family>) -> Self {
        Self {
            state,
            family,
            children: 0.into(),
            branches: OnceBox::new(),
        }
    }

    pub(super) fn child(&self) -> Self {
        let depth = self.family.depth;
        let count = |children| (children != OWN_CHILDREN).then_some(children + 1);
        // A cancellation that is under way may not have reached the branch yet.
        if self.children.fetch_update(Relaxed, Relaxed, count).is_ok()
            || depth == MAX_DEPTH
            || self.is_cancelled()
        {
            return self.adopt(State::new(None));
        }
        let link = |tree: &Arc<Lock<Tree>>| Some(self.adopt(State::new(Some(tree.clone()))));
        let branches = self
            .branches
            .get_or_init(|| Box::new([const { OnceBox::new() }; BRANCHES]));
        let branch = &branches[context::worker_index() % BRANCHES];
        branch
            .get_or_init(|| Box::new(Self::top(depth + 1, link)))
            .adopt(State::new(None))
    }

    /// Makes `state` a child in this token's own tree.
    fn adopt(&self, state: Arc<State>) -> Self {
        self.family.tree.with(|tree, deferred| {
            if self.is_cancelled() {
                state.cancel(deferred);
            } else {
                tree.insert(state.clone(), Some(&self.state));
            }
        });
        Self::new(state, self.family.clone())
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.state.cancelled.load(Acquire)
    }

    /// Woken when the token is cancelled.
    pub(super) fn event(&self) -> &Event {
        &self.state.event
    }

    pub(super) fn cancel(&self) {
        self.family.tree.with(|tree, deferred| {
            if !self.is_cancelled() {
                tree.cancel(&self.state, deferred);
            }
        });
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.family.tree.peek(|tree| {
            // A branch keeps its top, from which a cancellation starts.
            let is_top = self.family.depth > 0 && self.state.index.load(Relaxed) == 0;
            if !self.is_cancelled() && !is_top {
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

    /// Cancels a token and then its descendants, each before its own.
    fn cancel(&mut self, state: &State, deferred: &mut Deferred) {
        state.cancel(deferred);
        // Removing a child makes its children ours, so this reaches every descendant.
        while let Some(child) = self.first_child(state) {
            child.cancel(deferred);
            self.remove(&child);
        }
        self.remove(state);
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

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use std::collections::HashSet;
    use std::iter;
    use std::sync::mpsc;
    use std::task::{Context, Wake, Waker};

    use wakeline_core::wait::Wait;

    use super::*;

    /// Gives `parent` enough children to have branches, and then one on each of `workers`.
    fn branch_out(parent: &Node, workers: usize) -> Vec<Node> {
        (0..OWN_CHILDREN).for_each(|_| drop(parent.child()));
        let on_worker = |index| {
            context::set_worker_index(index);
            parent.child()
        };
        (0..workers).map(on_worker).collect()
    }

    #[test]
    fn workers_share_no_lock_through_the_children_of_a_busy_token() {
        for workers in [2, 8, 64] {
            let root = Node::root();
            let children = branch_out(&root, workers);
            let trees = (children.iter().chain([&root])).map(|it| Arc::as_ptr(&it.family.tree));
            assert_eq!(trees.collect::<HashSet<_>>().len(), workers + 1);
        }
    }

    #[test]
    fn a_cancellation_crosses_branches_whose_parents_are_gone() {
        let (root, mut leaves) = (Node::root(), Vec::new());
        let mut parent = root.child();
        for _ in 0..MAX_DEPTH + 2 {
            leaves.extend(branch_out(&parent, 3));
            parent = leaves.pop().unwrap();
        }
        assert_eq!(parent.family.depth, MAX_DEPTH);
        leaves[0].cancel();
        assert!(!(leaves[1..].iter().chain([&root])).any(Node::is_cancelled));
        root.cancel();
        leaves.extend(branch_out(&parent, 3).into_iter().chain([parent]));
        assert!(leaves.iter().all(Node::is_cancelled));
    }

    #[test]
    fn in_a_branch_too_a_parent_is_woken_before_its_child() {
        struct Report(&'static str, mpsc::Sender<&'static str>);
        impl Wake for Report {
            fn wake(self: Arc<Self>) {
                self.1.send(self.0).unwrap();
            }
        }

        let (root, (sender, woken)) = (Node::root(), mpsc::channel());
        let (sibling, parent) = (branch_out(&root, 1), root.child());
        let child = parent.child();
        // The child's entry moves ahead of its parent's.
        drop(sibling);
        for (node, name) in [(&child, "child"), (&parent, "parent")] {
            let waker = Waker::from(Arc::new(Report(name, sender.clone())));
            let cx = &mut Context::from_waker(&waker);
            let waits = (node.event()).poll_until(&mut None, cx, Wait::CANCELLATION, || None::<()>);
            assert!(waits.is_pending());
        }
        root.cancel();
        assert_eq!(Vec::from_iter(woken.try_iter()), ["parent", "child"]);
    }

    #[test]
    fn a_branch_leaves_its_parent_tree_with_its_last_token() {
        let root = Node::root();
        let entries = || root.family.tree.peek(|tree| tree.0.len());
        let mut leaves = branch_out(&root.child(), 2);
        let left = iter::repeat_with(|| (entries(), leaves.pop()).0);
        assert_eq!(Vec::from_iter(left.take(3)), [3, 2, 1]);
    }
}
