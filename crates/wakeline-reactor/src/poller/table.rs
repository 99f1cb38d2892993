//! The values of a poller's registrations, found by the token that comes with each event.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;
use rustc_hash::FxBuildHasher;
use wakeline_core::util::lock;
use wakeline_util::shrink_target;

use super::kernel::Token;

/// For the poller's own descriptors, whose events only end the wait. No registration has it.
pub(crate) const OWN_TOKEN: Token = Token(usize::MAX);

/// A shard is locked for one lookup at a time, so a worker that opens or closes a socket seldom
/// meets another, or the thread that dispatches events.
const SHARDS: usize = 16;

/// Tokens are ours, so the hash that every event needs can be a quick one.
type Shard<T> = HashMap<Token, T, FxBuildHasher>;

pub(crate) struct Table<T> {
    shards: Box<[CachePadded<Mutex<Shard<T>>>; SHARDS]>,
    /// Tokens count up, so an event that was fetched before its descriptor left reaches no other.
    next_token: AtomicUsize,
    len: AtomicUsize,
}

impl<T> Table<T> {
    pub(crate) fn new() -> Self {
        Self {
            shards: Box::default(),
            next_token: AtomicUsize::new(1),
            len: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// How many values have ever been inserted.
    pub(crate) fn insertions(&self) -> usize {
        self.next_token.load(Relaxed).wrapping_sub(1)
    }

    fn shard(&self, token: Token) -> MutexGuard<'_, Shard<T>> {
        lock(&self.shards[token.0 % SHARDS])
    }

    pub(crate) fn insert(&self, value: T) -> Token {
        loop {
            // A 32-bit count can wrap.
            let token = Token(self.next_token.fetch_add(1, Relaxed));
            let mut shard = self.shard(token);
            if token != OWN_TOKEN && !shard.contains_key(&token) {
                shard.insert(token, value);
                self.len.fetch_add(1, Relaxed);
                return token;
            }
        }
    }

    /// Returns the value, so that it is not dropped under the lock.
    pub(crate) fn remove(&self, token: Token) -> Option<T> {
        let mut shard = self.shard(token);
        let value = shard.remove(&token)?;
        self.len.fetch_sub(1, Relaxed);
        // The policy is asked about the whole table, of which this shard is typical.
        let len = shard.len() * SHARDS;
        let capacity = shard.capacity() * SHARDS;
        if let Some(capacity) = shrink_target::<(Token, T)>(len, capacity) {
            shard.shrink_to(capacity / SHARDS);
        }
        Some(value)
    }

    pub(crate) fn with<R>(&self, token: Token, access: impl FnOnce(&T) -> R) -> Option<R> {
        self.shard(token).get(&token).map(access)
    }

    pub(crate) fn for_each(&self, mut visit: impl FnMut(&T)) {
        for shard in self.shards.iter() {
            lock(shard).values().for_each(&mut visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_token_does_not_reach_the_next_value() {
        let table = Table::new();
        let stale = table.insert("first");
        table.remove(stale);
        let fresh = table.insert("second");
        let found = [stale, fresh].map(|token| table.with(token, |value| *value));
        assert_eq!(found, [None, Some("second")]);
    }

    #[test]
    fn a_count_that_wraps_skips_the_tokens_in_use() {
        let table = Table::new();
        let insert = || table.insert(()).0;
        assert_eq!(insert(), 1);
        table.next_token.store(usize::MAX, Relaxed);
        assert_eq!([insert(), insert()], [0, 2]);
    }

    #[test]
    fn the_last_value_of_a_burst_does_not_keep_its_memory() {
        let table = Table::new();
        let mut tokens: Vec<_> = (0..50_000_usize).map(|n| table.insert(n)).collect();
        tokens.pop();
        tokens.into_iter().for_each(|token| _ = table.remove(token));
        let capacities = table.shards.iter().map(|shard| lock(shard).capacity());
        assert!(capacities.sum::<usize>() < 5_000);
    }
}
