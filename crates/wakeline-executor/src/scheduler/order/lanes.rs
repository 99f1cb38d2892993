//! Where a worker's ready tasks wait: three queues, each first in, first out.
//!
//! There is no slot that runs a just-woken task next. Services under load are 10 to 20% slower with
//! one, and a slot that can't be stolen would strand its task behind a long poll.

use std::array;
use std::collections::VecDeque;
use std::task::Waker;

use wakeline_core::Runnable;
use wakeline_util::Shrink;

use super::StandingCell;
use super::deque::{Owner, Stealer};

/// A thief takes no more from one lane at once, so that it holds the lock briefly.
const LARGEST_THEFT: usize = 256;

/// From the most urgent to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    Express,
    #[default]
    Normal,
    Background,
}

/// For each lane, whether it has a task.
pub(super) type Occupied = [bool; 3];

impl Lane {
    pub(super) const ALL: [Self; 3] = [Self::Express, Self::Normal, Self::Background];

    pub(super) fn alone(self) -> Occupied {
        Self::ALL.map(|lane| lane == self)
    }
}

pub(super) struct Lanes<S> {
    queues: [Queue<Runnable<S>>; 3],
    /// After this many pops from the normal lane, its tasks are all plain.
    pops_until_plain: usize,
    /// The tasks that are ready, but have asked to wait for all the others.
    pub(super) deferred: Vec<Waker>,
}

// A plain tag is quicker to test than one hidden in a field.
#[repr(u8)]
enum Queue<T> {
    /// An `Executor`'s, which needs no atomic operation.
    Private(VecDeque<T>),
    Stealable(Owner<T>),
}

impl<S> Lanes<S> {
    pub(super) fn private() -> Self {
        Self::of(|| Queue::Private(VecDeque::new()))
    }

    pub(super) fn stealable() -> Self {
        Self::of(|| Queue::Stealable(Owner::default()))
    }

    fn of(queue: fn() -> Queue<Runnable<S>>) -> Self {
        Self {
            queues: array::from_fn(|_| queue()),
            pops_until_plain: 0,
            deferred: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, lane: Lane, task: Runnable<S>) {
        let is_plain = StandingCell::of(&task).is_plain();
        let queue = &mut self.queues[lane as usize];
        queue.push(task);
        if lane == Lane::Normal && !is_plain {
            self.pops_until_plain = queue.len();
        }
    }

    pub(super) fn pop(&mut self, lane: Lane) -> Option<Runnable<S>> {
        if lane == Lane::Normal {
            self.pops_until_plain = self.pops_until_plain.saturating_sub(1);
        }
        self.queues[lane as usize].pop()
    }

    /// Takes any task of the normal lane, which must be private. The first takes its place.
    pub(super) fn swap_remove(&mut self, index: usize) -> Option<Runnable<S>> {
        match self.normal() {
            Queue::Private(tasks) => tasks.swap_remove_front(index),
            Queue::Stealable(_) => unreachable!("only the front of a stealable lane can be taken"),
        }
    }

    /// Whether all the tasks are plain, and so in the normal lane.
    pub(super) fn are_plain(&self) -> bool {
        let [express, _, background] = self.occupied();
        self.pops_until_plain == 0 && !express && !background
    }

    #[inline(always)]
    pub(super) fn push_plain(&mut self, task: Runnable<S>) {
        self.normal().push(task);
    }

    /// A push and a pop, while all the tasks are plain. A task that is alone skips the queue.
    #[inline(always)]
    pub(super) fn rotate(&mut self, woken: Option<Runnable<S>>) -> Option<Runnable<S>> {
        let queue = self.normal();
        let Some(next) = queue.pop() else {
            return woken;
        };
        if let Some(woken) = woken {
            queue.push(woken);
        }
        Some(next)
    }

    #[inline(always)]
    fn normal(&mut self) -> &mut Queue<Runnable<S>> {
        &mut self.queues[Lane::Normal as usize]
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.queues.iter().map(Queue::len).sum()
    }

    /// The tasks that wait for a poll, in a lane or not.
    pub(super) fn waiting(&self) -> usize {
        self.len() + self.deferred.len()
    }

    pub(super) fn occupied(&self) -> Occupied {
        self.queues.each_ref().map(|queue| queue.len() > 0)
    }

    pub(super) fn is_private(&self) -> bool {
        matches!(self.queues[0], Queue::Private(_))
    }

    pub(super) fn stealers(&self) -> Option<Stealers<S>> {
        let [express, normal, background] = self.queues.each_ref().map(|queue| match queue {
            Queue::Private(_) => None,
            Queue::Stealable(tasks) => Some(tasks.stealer()),
        });
        Some(Stealers([express?, normal?, background?]))
    }

    pub(super) fn shrink_if_sparse(&mut self) {
        for queue in &mut self.queues {
            match queue {
                Queue::Private(tasks) => tasks.shrink_if_sparse(),
                Queue::Stealable(tasks) => tasks.shrink_if_sparse(),
            }
        }
    }
}

impl<T> Queue<T> {
    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Private(tasks) => tasks.len(),
            Self::Stealable(tasks) => tasks.len(),
        }
    }

    #[inline(always)]
    fn push(&mut self, task: T) {
        match self {
            Self::Private(tasks) => tasks.push_back(task),
            Self::Stealable(tasks) => tasks.push(task),
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<T> {
        match self {
            Self::Private(tasks) => tasks.pop_front(),
            Self::Stealable(tasks) => tasks.pop(),
        }
    }
}

/// Other threads' ends of a worker's lanes.
pub(crate) struct Stealers<S>([Stealer<Runnable<S>>; 3]);

impl<S> Stealers<S> {
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(Stealer::len).sum()
    }

    /// Moves the oldest tasks of each lane to `stolen`: as many as `share` says, given its length.
    pub(crate) fn steal(&self, share: impl Fn(usize) -> usize, stolen: &mut Vec<Runnable<S>>) {
        for lane in &self.0 {
            lane.steal(|len| share(len).min(LARGEST_THEFT), stolen);
        }
    }
}
