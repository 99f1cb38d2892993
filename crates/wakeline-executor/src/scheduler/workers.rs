//! The list of an executor's workers, which any thread can read without a lock.

use std::ops::Index;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::order::Order;
use super::worker::{Remote, Worker};

type NewOrder<S> = Box<dyn Fn() -> Order<S> + Send + Sync>;

/// The regular workers come first. A spare is made when first needed, and kept for the next time.
pub(crate) struct Workers<S> {
    regulars: Box<[Arc<Remote<S>>]>,
    spares: boxcar::Vec<Arc<Remote<S>>>,
    /// No worker from this index on has a thread, or a task.
    reach: AtomicUsize,
    new_order: NewOrder<S>,
}

impl<S> Workers<S> {
    /// Also returns the regular workers themselves.
    pub(super) fn new(
        count: usize,
        seed: Option<u64>,
        new_order: impl Fn() -> Order<S> + Send + Sync + 'static,
    ) -> (Self, Vec<Worker<S>>) {
        let workers = Vec::from_iter((0..count).map(|index| Worker::new(index, new_order(), seed)));
        let list = Self {
            regulars: workers.iter().map(|worker| worker.remote.clone()).collect(),
            spares: boxcar::Vec::new(),
            reach: AtomicUsize::new(count),
            new_order: Box::new(new_order),
        };
        (list, workers)
    }

    /// One thread at a time may call it.
    pub(super) fn add_spare(&self) -> Worker<S> {
        let index = self.regulars() + self.spares.count();
        let worker = Worker::new(index, (self.new_order)(), None);
        self.spares.push(worker.remote.clone());
        worker
    }

    /// How many workers the executor was told to have.
    #[inline]
    pub(crate) fn regulars(&self) -> usize {
        self.regulars.len()
    }

    pub(super) fn reach(&self) -> usize {
        self.reach.load(Acquire)
    }

    pub(super) fn set_reach(&self, reach: usize) {
        self.reach.store(reach, Release);
    }

    /// The workers that may have a thread or a task.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Remote<S>> {
        (0..self.reach()).map(|index| &self[index])
    }

    /// Every worker that there has ever been.
    pub(super) fn all(&self) -> impl Iterator<Item = &Remote<S>> {
        let spares = self.spares.iter().map(|(_, spare)| spare);
        self.regulars.iter().chain(spares).map(|worker| &**worker)
    }
}

impl<S> Index<usize> for Workers<S> {
    type Output = Remote<S>;

    #[inline]
    fn index(&self, index: usize) -> &Remote<S> {
        match index.checked_sub(self.regulars.len()) {
            None => &self.regulars[index],
            Some(spare) => &self.spares[spare],
        }
    }
}
