//! The messages of a broadcast channel that somebody has yet to read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use wakeline_core::util::Shrink;

use super::error::TryRecvError;
use crate::raw::WaitQueue;

/// A message, which receivers clone after they have let go of the channel's lock.
///
/// Its own lock is what lets a `T` that is not `Sync` be cloned from several threads.
pub(super) struct Message<T>(Arc<Mutex<T>>);

impl<T> Message<T> {
    pub(super) fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    /// The value itself, if nobody else has this message.
    pub(super) fn try_unwrap(self) -> Result<T, Self> {
        let value = Arc::try_unwrap(self.0).map_err(Self)?.into_inner();
        Ok(value.unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn into_value(self) -> T
    where
        T: Clone,
    {
        (self.try_unwrap()).unwrap_or_else(|shared| {
            T::clone(&shared.0.lock().unwrap_or_else(PoisonError::into_inner))
        })
    }
}

struct Entry<T> {
    message: Message<T>,
    /// The receivers that have yet to read it. Each reads in order, so this never falls from the
    /// front of the log to the back, and entries are finished with at the front.
    unread: usize,
}

/// Messages are numbered from 0, and each receiver knows the number of its next one.
pub(super) struct Log<T> {
    entries: VecDeque<Entry<T>>,
    /// The number of the front entry.
    start: u64,
    capacity: usize,
    pub(super) receivers: usize,
    pub(super) waiters: WaitQueue,
}

impl<T> Log<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            entries: VecDeque::new(),
            start: 0,
            capacity,
            receivers: 0,
            waiters: WaitQueue::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The number that the next message will get.
    pub(super) fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    /// Adds a message for the present receivers, and returns the one that it pushed out.
    pub(super) fn append(&mut self, message: Message<T>) -> Option<Message<T>> {
        let evicted = (self.len() == self.capacity).then(|| self.pop());
        let unread = self.receivers;
        self.entries.push_back(Entry { message, unread });
        evicted
    }

    /// Reads message number `next`, and moves that on.
    pub(super) fn read(&mut self, next: &mut u64) -> Result<Message<T>, TryRecvError> {
        let Some(index) = next.checked_sub(self.start) else {
            let missed = self.start - *next;
            *next = self.start;
            return Err(TryRecvError::Lagged(missed));
        };
        let entry = (self.entries.get_mut(index as usize)).ok_or(TryRecvError::Empty)?;
        *next += 1;
        entry.unread -= 1;
        Ok(match entry.unread {
            0 => self.pop(),
            _ => Message(entry.message.0.clone()),
        })
    }

    /// Forgets a receiver, and returns the messages that only it had yet to read.
    pub(super) fn unsubscribe(&mut self, next: u64) -> Vec<Message<T>> {
        self.receivers -= 1;
        let read = next.saturating_sub(self.start) as usize;
        for entry in self.entries.range_mut(read..) {
            entry.unread -= 1;
        }
        let finished = self.entries.partition_point(|entry| entry.unread == 0);
        (0..finished).map(|_| self.pop()).collect()
    }

    fn pop(&mut self) -> Message<T> {
        let entry = self.entries.pop_front().expect("the caller saw an entry");
        self.start += 1;
        self.entries.shrink_if_sparse();
        entry.message
    }
}
