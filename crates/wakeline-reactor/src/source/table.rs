//! A driver's sources, found by the token that comes with each event.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use mio::{Registry, Token};
use wakeline_core::util::{lock, shrink_target};

use super::Events;
use super::readiness::{Readiness, Slot};
use crate::poller::OWN_TOKEN;

pub(crate) struct SourceTable {
    pub(super) registry: Registry,
    table: Mutex<Table>,
    len: AtomicUsize,
}

#[derive(Default)]
struct Table {
    sources: HashMap<Token, Arc<Readiness>, BuildHasherDefault<TokenHasher>>,
    /// Tokens count up, so an event that was fetched before its source left reaches no other.
    last_token: usize,
}

impl SourceTable {
    pub(crate) fn new(registry: Registry) -> Self {
        Self {
            registry,
            table: Mutex::default(),
            len: AtomicUsize::new(0),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub(super) fn insert(&self, readiness: Arc<Readiness>) -> Token {
        let mut table = lock(&self.table);
        loop {
            // A 32-bit count can wrap.
            table.last_token = table.last_token.wrapping_add(1);
            let token = Token(table.last_token);
            if token != OWN_TOKEN && !table.sources.contains_key(&token) {
                table.sources.insert(token, readiness);
                self.len.store(table.sources.len(), Relaxed);
                return token;
            }
        }
    }

    /// The source still has its own reference, so no waker is dropped here.
    pub(super) fn remove(&self, token: Token) {
        let sources = &mut lock(&self.table).sources;
        sources.remove(&token);
        self.len.store(sources.len(), Relaxed);
        if let Some(capacity) = shrink_target::<(Token, usize)>(sources.len(), sources.capacity()) {
            sources.shrink_to(capacity);
        }
    }

    /// Records each event, and collects the wakers that wait for it.
    pub(crate) fn dispatch(&self, events: &mio::Events, wakers: &mut Vec<Waker>) {
        if events.is_empty() {
            return;
        }
        let table = lock(&self.table);
        for event in events {
            if let Some(readiness) = table.sources.get(&event.token()) {
                readiness.record(Events::of(event), wakers);
            }
        }
    }

    pub(crate) fn has_waiters(&self) -> bool {
        let is_awaited = |source: &Arc<Readiness>| !source.awaited(Slot::Own(None)).is_empty();
        lock(&self.table).sources.values().any(is_awaited)
    }

    /// Tells each source that the driver has closed, and returns the wakers of all.
    pub(crate) fn close(&self) -> Vec<Waker> {
        let mut wakers = Vec::new();
        for readiness in lock(&self.table).sources.values() {
            readiness.record_driver_closed(&mut wakers);
        }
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
        assert!(!lock(&table.table).sources.contains_key(&stale));
        assert!(lock(&table.table).sources.contains_key(&fresh));
    }

    #[test]
    fn a_count_that_wraps_skips_the_tokens_in_use() {
        let table = table();
        let insert = || table.insert(Arc::new(Readiness::new())).0;
        assert_eq!(insert(), 1);
        lock(&table.table).last_token = usize::MAX - 1;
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
        assert!(lock(&table.table).sources.capacity() < 5_000);
    }
}
