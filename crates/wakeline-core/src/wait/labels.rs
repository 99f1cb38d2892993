//! A task's name, its waits and when they began, in two words of its header.
//!
//! Most tasks have no name and wait on one thing. The others get a box, once. Only the thread that
//! polls the task writes here.

use alloc::boxed::Box;
use core::sync::atomic::Ordering::Relaxed;

use super::label::{BITS, Wait};
use crate::primitives::AtomicU64;
use crate::raw::StampedBox;

/// The waits that are kept. Any beyond them show as one "more".
const KEPT: usize = 8;
const WAIT: u64 = (1 << BITS) - 1;

pub(crate) struct Labels {
    /// The first wait, and above it the number of waits, up to `KEPT + 1`.
    first: AtomicU64,
    rest: StampedBox<Rest>,
}

#[derive(Default)]
struct Rest {
    name: Option<Box<str>>,
    waits: [AtomicU64; KEPT - 1],
    #[cfg(feature = "std")]
    notes: once_cell::race::OnceBox<std::sync::Mutex<Notes>>,
}

/// What fewer tasks still have.
#[cfg(feature = "std")]
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) name: Option<alloc::sync::Arc<dyn core::fmt::Display + Send + Sync>>,
    pub(super) handovers: super::handover::Log,
}

#[cfg(feature = "std")]
impl Labels {
    pub(crate) fn notes(&self) -> Option<&std::sync::Mutex<Notes>> {
        self.rest.get()?.notes.get()
    }

    pub(crate) fn notes_or_init(&self) -> &std::sync::Mutex<Notes> {
        let rest = self.rest.get_or_init(Rest::default);
        rest.notes.get_or_init(Box::default)
    }

    pub(crate) fn waited(&self) -> core::time::Duration {
        super::clock::since(self.rest.stamp())
    }
}

impl Labels {
    #[inline]
    pub(crate) fn new(name: Option<Box<str>>) -> Self {
        let rest = StampedBox::new();
        if name.is_some() {
            rest.get_or_init(|| Rest {
                name,
                ..Rest::default()
            });
        }
        Self {
            first: AtomicU64::new(0),
            rest,
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> Option<&str> {
        self.rest.get()?.name.as_deref()
    }

    /// Records that the task's wait begins now.
    #[inline]
    pub(crate) fn stamp(&self) {
        self.rest.set_stamp(super::clock::now());
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.first.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.first.load(Relaxed) >> BITS) as usize
    }

    #[inline]
    fn set_len(&self, len: usize) {
        self.first.store(
            self.first.load(Relaxed) & WAIT | (len as u64) << BITS,
            Relaxed,
        );
    }

    #[inline]
    pub(super) fn truncate(&self, len: usize) {
        self.set_len(len.min(self.len()));
    }

    #[inline]
    pub(super) fn push(&self, wait: Wait) {
        match self.len() {
            0 => self.first.store(wait.0 | 1 << BITS, Relaxed),
            len => self.push_after(len, wait),
        }
    }

    fn push_after(&self, len: usize, wait: Wait) {
        if let Some(slot) = self.rest.get_or_init(Rest::default).waits.get(len - 1) {
            slot.store(wait.0, Relaxed);
        }
        self.set_len(len.min(KEPT) + 1);
    }

    fn get(&self, index: usize) -> Wait {
        let slot = match index {
            0 => Some(&self.first),
            _ => self.rest.get().and_then(|rest| rest.waits.get(index - 1)),
        };
        slot.map_or(Wait::MORE, |slot| Wait(slot.load(Relaxed) & WAIT))
    }

    #[inline]
    pub(super) fn remove(&self, wait: Wait) {
        let len = self.len();
        // Each label that stays moves to a place that has been read already.
        self.set_len(0);
        for index in 0..len {
            let kept = self.get(index);
            if kept.direct_if(false) != wait {
                self.push(kept);
            }
        }
    }

    pub(crate) fn waits(&self) -> impl ExactSizeIterator<Item = Wait> {
        (0..self.len()).map(|index| self.get(index))
    }
}
