//! The wheel's table of timers.
//!
//! It is a slab whose free list runs through the entries' own links. The `slab` crate's insert is
//! not inlined, and copying an entry through it cost a cancelled timeout 7 ns.

use std::ops::{Index, IndexMut};
use std::task::Waker;
use std::{mem, ptr};

use wakeline_core::prefetch;

pub(super) type Key = u32;

/// The end of a list.
pub(super) const NIL: Key = Key::MAX;
/// The table keeps room for this many timers however few there are.
pub(super) const MIN_CAPACITY: usize = 1024;

pub(super) struct Entry {
    pub(super) deadline: u64,
    /// `None` in a free entry.
    pub(super) waker: Option<Waker>,
    pub(super) prev: Key,
    pub(super) next: Key,
}

pub(super) struct Entries {
    table: Vec<Entry>,
    first_free: Key,
    len: usize,
    /// The next trim waits until fewer timers than this are left.
    trim_below: usize,
}

impl Entries {
    pub(super) fn new() -> Self {
        Self {
            table: Vec::new(),
            first_free: NIL,
            len: 0,
            trim_below: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.table.capacity()
    }

    #[inline]
    pub(super) fn insert(&mut self, deadline: u64, waker: Waker) -> Key {
        if self.first_free == NIL {
            self.grow();
        }
        let key = self.first_free;
        let entry = &mut self.table[key as usize];
        self.first_free = entry.next;
        entry.deadline = deadline;
        entry.waker.get_or_insert(waker);
        self.len += 1;
        self.trim_below = self.trim_below.max(self.len / 64);
        key
    }

    fn grow(&mut self) {
        let key = Key::try_from(self.table.len())
            .ok()
            .filter(|&key| key != NIL);
        self.first_free = key.expect("a reactor has fewer than 2^32 timers");
        self.table.push(Entry {
            deadline: 0,
            waker: None,
            prev: NIL,
            next: NIL,
        });
    }

    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> Waker {
        let entry = &mut self.table[key as usize];
        entry.next = mem::replace(&mut self.first_free, key);
        self.len -= 1;
        entry
            .waker
            .take()
            .expect("a key is not used after its timer has gone")
    }

    #[inline]
    pub(super) fn prefetch(&self, key: Key) {
        if let Some(entry) = self.table.get(key as usize) {
            prefetch(ptr::from_ref(entry).cast());
        }
    }

    pub(super) fn wakers(&mut self) -> impl Iterator<Item = &mut Waker> {
        self.table
            .iter_mut()
            .filter_map(|entry| entry.waker.as_mut())
    }

    /// Gives memory back after a burst. A trim can only cut free entries off the end, and scans the
    /// table, so it is tried a few times as the burst drains.
    #[inline]
    pub(super) fn trim_if_sparse(&mut self) {
        if self.len < self.trim_below && self.table.len() > MIN_CAPACITY {
            self.trim();
        }
    }

    /// Also puts the free list in order, so that the next timers fill the table from its start.
    #[cold]
    fn trim(&mut self) {
        let last = self.table.iter().rposition(|entry| entry.waker.is_some());
        self.table.truncate(last.map_or(0, |last| last + 1));
        self.table.shrink_to_fit();
        self.first_free = NIL;
        for (key, entry) in self.table.iter_mut().enumerate().rev() {
            if entry.waker.is_none() {
                entry.next = mem::replace(&mut self.first_free, key as Key);
            }
        }
        self.trim_below = self.len.min(self.len / 4 + 2);
    }
}

impl Index<Key> for Entries {
    type Output = Entry;

    #[inline]
    fn index(&self, key: Key) -> &Entry {
        &self.table[key as usize]
    }
}

impl IndexMut<Key> for Entries {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Entry {
        &mut self.table[key as usize]
    }
}
