//! The blocks of a broadcast channel that hold a message which somebody has yet to read.

use std::collections::VecDeque;
use std::ops::Range;

use wakeline_util::Shrink;

use super::block::{Block, Slot, Spare};
use super::error::TryRecvError;
use crate::raw::WaitQueue;

/// A receiver that keeps up with a busy sender takes the channel's lock once per block.
const LONGEST_BLOCK: usize = 256;

/// What has left the log. Values may be in it, so it is dropped outside the log's lock.
pub(super) struct Freed<T> {
    blocks: Vec<Block<T>>,
    values: Vec<T>,
}

impl<T> Default for Freed<T> {
    fn default() -> Self {
        Self {
            blocks: Vec::new(),
            values: Vec::new(),
        }
    }
}

/// Messages are numbered from 0, and each receiver knows the number of its next one.
pub(super) struct Log<T> {
    /// They follow one another with no gap.
    blocks: VecDeque<Block<T>>,
    spares: Vec<Spare<T>>,
    /// The number that the next message will get.
    end: u64,
    capacity: usize,
    pub(super) receivers: usize,
    pub(super) waiters: WaitQueue,
}

impl<T> Log<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            blocks: VecDeque::new(),
            spares: Vec::new(),
            end: 0,
            capacity,
            receivers: 0,
            waiters: WaitQueue::new(),
        }
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// The oldest message that the capacity has not pushed out.
    fn start(&self) -> u64 {
        self.end.saturating_sub(self.capacity as u64)
    }

    fn block_len(&self) -> usize {
        self.capacity.min(LONGEST_BLOCK)
    }

    fn block(&self, number: u64) -> Option<&Block<T>> {
        let offset = number.checked_sub(self.blocks.front()?.first())?;
        self.blocks
            .get((offset >> self.block_len().ilog2()) as usize)
    }

    fn slot(&self, number: u64) -> Option<&Slot<T>> {
        self.block(number)?.slot(number)
    }

    /// The messages that some receiver has yet to read.
    pub(super) fn len(&self) -> usize {
        let (mut read_below, mut unread_from) = (self.start(), self.end);
        while read_below < unread_from {
            let middle = read_below.midpoint(unread_from);
            if self.slot(middle).is_some_and(Slot::is_unread) {
                unread_from = middle;
            } else {
                read_below = middle + 1;
            }
        }
        (self.end - unread_from) as usize
    }

    /// Adds a message for the present receivers, and returns what it pushed out.
    pub(super) fn append(&mut self, value: T) -> (Option<T>, Freed<T>) {
        let oldest = self.end.checked_sub(self.capacity as u64);
        let oldest = oldest.and_then(|number| self.slot(number));
        let evicted = oldest.filter(|slot| slot.is_unread()).and_then(Slot::evict);
        let mut freed = Freed::default();
        if self.slot(self.end).is_none() {
            freed = self.trim();
            let block = self.next_block(&mut freed);
            self.blocks.push_back(block);
        }
        let slot = self.slot(self.end).expect("the last block has room");
        slot.fill(self.end, value, self.receivers);
        self.end += 1;
        (evicted, freed)
    }

    /// A block is allocated only if no spare one will do, so the receivers keep no more of them
    /// alive than the log has needed at once.
    fn next_block(&mut self, freed: &mut Freed<T>) -> Block<T> {
        for index in (0..self.spares.len()).rev() {
            match self.spares[index].renumber(self.end) {
                Some(block) if block.clear(&mut freed.values) => {
                    self.spares.swap_remove(index);
                    return block;
                }
                busy => freed.blocks.extend(busy),
            }
        }
        Block::new(self.end, self.block_len())
    }

    /// The block with message number `next`. If that has been pushed out, moves `next` on.
    pub(super) fn find(&self, next: &mut u64) -> Result<Block<T>, TryRecvError> {
        if let missed @ 1.. = self.start().saturating_sub(*next) {
            *next += missed;
            return Err(TryRecvError::Lagged(missed));
        }
        let block = self.block(*next).filter(|_| *next < self.end);
        block.cloned().ok_or(TryRecvError::Empty)
    }

    /// Forgets a receiver. Returns the messages that it has yet to release, and their blocks.
    pub(super) fn unsubscribe(&mut self, next: u64) -> (Range<u64>, Vec<Block<T>>) {
        self.receivers -= 1;
        let unread = next.max(self.start())..self.end;
        let len = self.block_len() as u64;
        let newest_first = self.blocks.iter().rev();
        let blocks = newest_first.take_while(|block| block.first() + len > unread.start);
        let blocks = blocks.cloned().collect();
        (unread, blocks)
    }

    /// Takes out the full blocks whose last message has been read by all, or pushed out.
    pub(super) fn trim(&mut self) -> Freed<T> {
        let is_finished = |block: &&Block<T>| {
            let last = block.first() + self.block_len() as u64 - 1;
            last < self.start() || last < self.end && !block.slot(last).is_some_and(Slot::is_unread)
        };
        let finished = self.blocks.iter().take_while(is_finished).count();
        let mut freed = Freed::default();
        if finished > 0 {
            freed.blocks.extend(self.blocks.drain(..finished));
            self.blocks.shrink_if_sparse();
            self.spares.retain(Spare::exists);
            self.spares
                .extend(freed.blocks.iter().filter_map(Block::spare));
            self.spares.shrink_if_sparse();
        }
        freed
    }
}
