//! A driver's sources, found by the token that comes with each event.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use mio::event::Event;
use mio::{Events, Registry, Token};
use slab::Slab;

use super::readiness::Readiness;
use wakeline_core::util::lock;

/// A token is an index in these low bits, and a generation in the rest. An event that was fetched
/// before its source left then can't be taken for the next source at that index.
const INDEX_BITS: u32 = 24;
/// Also the one index that is never used, because the poller's own token has it.
const INDEX: usize = (1 << INDEX_BITS) - 1;

/// Reading and writing.
pub(super) type Directions = [Readiness; 2];

pub(crate) struct SourceTable {
    pub(super) registry: Registry,
    table: Mutex<Table>,
    len: AtomicUsize,
}

#[derive(Default)]
struct Table {
    entries: Slab<(Token, Arc<Directions>)>,
    generation: usize,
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

    pub(super) fn insert(&self, directions: Arc<Directions>) -> io::Result<Token> {
        let mut table = lock(&self.table);
        let index = table.entries.vacant_key();
        if index >= INDEX {
            return Err(io::Error::other(format!(
                "a reactor holds at most {INDEX} sources"
            )));
        }
        table.generation = table.generation.wrapping_add(1 << INDEX_BITS);
        let token = Token(table.generation | index);
        table.entries.insert((token, directions));
        self.len.store(table.entries.len(), Relaxed);
        Ok(token)
    }

    /// The source still has its own reference, so no waker is dropped here.
    pub(super) fn remove(&self, token: Token) {
        let mut table = lock(&self.table);
        table.entries.remove(token.0 & INDEX);
        self.len.store(table.entries.len(), Relaxed);
    }

    /// Records each event, and collects the wakers that wait for it.
    pub(crate) fn dispatch(&self, events: &Events, wakers: &mut Vec<Waker>) {
        if events.is_empty() {
            return;
        }
        let table = lock(&self.table);
        for event in events {
            if let Some(directions) = table.find(event.token()) {
                record(event, directions, wakers);
            }
        }
    }

    pub(crate) fn has_waiters(&self) -> bool {
        lock(&self.table).directions().any(Readiness::is_awaited)
    }

    pub(crate) fn take_wakers(&self) -> Vec<Waker> {
        let mut wakers = Vec::new();
        lock(&self.table)
            .directions()
            .for_each(|direction| direction.take_wakers(&mut wakers));
        wakers
    }
}

impl Table {
    fn find(&self, token: Token) -> Option<&Directions> {
        let (current, directions) = self.entries.get(token.0 & INDEX)?;
        (*current == token).then_some(directions)
    }

    fn directions(&self) -> impl Iterator<Item = &Readiness> {
        self.entries
            .iter()
            .flat_map(|(_, (_, directions))| directions.iter())
    }
}

/// An error wakes both sides, whose next operation then reports it.
fn record(event: &Event, [read, write]: &Directions, wakers: &mut Vec<Waker>) {
    let irregular = event.is_error() || event.is_read_closed() || event.is_priority();
    if irregular || event.is_readable() {
        read.on_event(irregular, wakers);
    }
    if event.is_error() || event.is_write_closed() || event.is_writable() {
        write.on_event(false, wakers);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_token_does_not_reach_the_next_source_at_its_index() {
        let poll = mio::Poll::new().unwrap();
        let sources = SourceTable::new(poll.registry().try_clone().unwrap());
        let insert = || {
            sources
                .insert(Arc::new([Readiness::new(), Readiness::new()]))
                .unwrap()
        };
        let stale = insert();
        sources.remove(stale);
        let fresh = insert();

        assert_eq!(stale.0 & INDEX, fresh.0 & INDEX);
        assert!(lock(&sources.table).find(stale).is_none());
        assert!(lock(&sources.table).find(fresh).is_some());
    }
}
