//! Counts the drops of each future, job and output.
//!
//! Every access is relaxed, so that the accounting adds no ordering that could hide a race.

use std::panic::Location;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// More than the largest round can issue.
const CAPACITY: usize = 1 << 16;

pub(crate) struct Ledger {
    entries: Box<[Entry]>,
    issued: AtomicUsize,
}

#[derive(Default)]
struct Entry {
    origin: OnceLock<&'static Location<'static>>,
    drops: AtomicU8,
}

/// A value that has to be dropped exactly once.
pub(crate) struct Token {
    ledger: Arc<Ledger>,
    index: usize,
}

/// Says whether a token has been dropped.
pub(crate) struct Receipt(Arc<Ledger>, usize);

impl Ledger {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            entries: (0..CAPACITY).map(|_| Entry::default()).collect(),
            issued: AtomicUsize::new(0),
        })
    }

    #[track_caller]
    pub(crate) fn token(self: &Arc<Self>) -> Token {
        let index = self.issued.fetch_add(1, Relaxed);
        let origin = Location::caller();
        self.entries[index].origin.get_or_init(|| origin);
        let ledger = self.clone();
        Token { ledger, index }
    }

    pub(crate) fn issued(&self) -> usize {
        self.issued.load(Relaxed)
    }

    /// Where the first token that is still alive was made.
    pub(crate) fn outstanding(&self) -> Option<&'static Location<'static>> {
        let mut issued = self.entries[..self.issued()].iter();
        let alive = issued.find(|entry| entry.drops.load(Relaxed) == 0)?;
        Some(alive.origin.wait())
    }
}

impl Token {
    pub(crate) fn receipt(&self) -> Receipt {
        Receipt(self.ledger.clone(), self.index)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let entry = &self.ledger.entries[self.index];
        let earlier = entry.drops.fetch_add(1, Relaxed);
        assert_eq!(earlier, 0, "{:?} was dropped twice", entry.origin);
    }
}

impl Receipt {
    pub(crate) fn is_dropped(&self) -> bool {
        self.0.entries[self.1].drops.load(Relaxed) > 0
    }
}
