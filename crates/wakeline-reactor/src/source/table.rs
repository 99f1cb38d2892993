//! A driver's sources, found by the token that comes with each event.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use crossbeam_utils::CachePadded;
use mio::{Registry, Token};
use wakeline_core::util::lock;
use wakeline_util::shrink_target;

use super::Events;
use super::readiness::{Readiness, Slot};
use crate::poller::OWN_TOKEN;

/// A shard is locked for one lookup at a time, so a worker that opens or closes a socket seldom
/// meets another, or the thread that dispatches events.
const SHARDS: usize = 16;

type Sources = HashMap<Token, Arc<Readiness>, BuildHasherDefault<TokenHasher>>;

pub(crate) struct SourceTable {
    pub(super) registry: Registry,
    shards: Box<[CachePadded<Mutex<Sources>>; SHARDS]>,
    /// Tokens count up, so an event that was fetched before its source left reaches no other.
    next_token: AtomicUsize,
    len: AtomicUsize,
    closed: AtomicBool,
}

impl SourceTable {
    pub(crate) fn new(registry: Registry) -> Self {
        Self {
            registry,
            shards: Box::default(),
            next_token: AtomicUsize::new(1),
            len: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn shard(&self, token: Token) -> MutexGuard<'_, Sources> {
        lock(&self.shards[token.0 % SHARDS])
    }

    pub(super) fn insert(&self, readiness: Arc<Readiness>) -> Token {
        loop {
            // A 32-bit count can wrap.
            let token = Token(self.next_token.fetch_add(1, Relaxed));
            let mut sources = self.shard(token);
            if token != OWN_TOKEN && !sources.contains_key(&token) {
                sources.insert(token, readiness);
                self.len.fetch_add(1, Relaxed);
                return token;
            }
        }
    }

    /// The source still has its own reference, so no waker is dropped here.
    pub(super) fn remove(&self, token: Token) {
        let mut sources = self.shard(token);
        if sources.remove(&token).is_some() {
            self.len.fetch_sub(1, Relaxed);
        }
        // The policy is asked about the whole table, of which this shard is typical.
        let (len, capacity) = (sources.len() * SHARDS, sources.capacity() * SHARDS);
        if let Some(capacity) = shrink_target::<(Token, usize)>(len, capacity) {
            sources.shrink_to(capacity / SHARDS);
        }
    }

    /// Records each event, and collects the wakers that wait for it.
    pub(crate) fn dispatch(&self, events: &mio::Events, wakers: &mut Vec<Waker>) {
        for event in events {
            if let Some(readiness) = self.shard(event.token()).get(&event.token()) {
                readiness.record(Events::of(event), wakers);
            }
        }
    }

    pub(crate) fn has_waiters(&self) -> bool {
        let is_awaited = |source: &Arc<Readiness>| !source.awaited(Slot::Own(None)).is_empty();
        (self.shards.iter()).any(|shard| lock(shard).values().any(is_awaited))
    }

    /// Whether [`close`](Self::close) has taken the wakers. The driver's own flag is set earlier,
    /// and a source that left on seeing that would leave its other waiters unwoken.
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Acquire)
    }

    /// Tells each source that the driver has closed, and returns the wakers of all.
    pub(crate) fn close(&self) -> Vec<Waker> {
        let mut wakers = Vec::new();
        for shard in self.shards.iter() {
            (lock(shard).values()).for_each(|source| source.record_driver_closed(&mut wakers));
        }
        self.closed.store(true, Release);
        wakers
    }
}

/// Fibonacci hashing. Tokens are ours, so they need no defence against chosen keys.
#[derive(Default)]
struct TokenHasher(usize);

impl Hasher for TokenHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a token hashes as one `usize`")
    }

    fn write_usize(&mut self, token: usize) {
        self.0 = token;
    }

    fn finish(&self) -> u64 {
        let hash = (self.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash ^ (hash >> 32)
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::*;

    fn table() -> SourceTable {
        SourceTable::new(mio::Poll::new().unwrap().registry().try_clone().unwrap())
    }

    #[test]
    fn a_stale_token_does_not_reach_the_next_source() {
        let table = table();
        let stale = table.insert(Arc::new(Readiness::new()));
        table.remove(stale);
        let fresh = table.insert(Arc::new(Readiness::new()));
        assert!(!table.shard(stale).contains_key(&stale));
        assert!(table.shard(fresh).contains_key(&fresh));
    }

    #[test]
    fn a_count_that_wraps_skips_the_tokens_in_use() {
        let table = table();
        let insert = || table.insert(Arc::new(Readiness::new())).0;
        assert_eq!(insert(), 1);
        table.next_token.store(usize::MAX, Relaxed);
        assert_eq!([insert(), insert()], [0, 2]);
    }

    #[test]
    fn the_last_source_of_a_burst_does_not_keep_its_memory() {
        let (table, readiness) = (table(), Arc::new(Readiness::new()));
        let mut tokens: Vec<_> = (0..50_000)
            .map(|_| table.insert(readiness.clone()))
            .collect();
        tokens.pop();
        tokens.into_iter().for_each(|token| table.remove(token));
        let capacities = table.shards.iter().map(|shard| lock(shard).capacity());
        assert!(capacities.sum::<usize>() < 5_000);
    }
}
