//! A task's name, its waits and when they began, in two words of its header.
//!
//! Most tasks have no name and wait on one thing. The others get a box, once. Only the thread that
//! polls the task writes here.

use alloc::boxed::Box;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;

use crate::AtomicU64;
use crate::stamped::StampedBox;
use crate::wait::{BITS, Wait};

/// The waits that are kept. Any beyond them show as one "more".
const KEPT: usize = 8;
const WAIT: u64 = (1 << BITS) - 1;

/// The labels of one task.
pub struct Labels {
    /// The first wait, and above it the number of waits, up to `KEPT + 1`.
    first: AtomicU64,
    pub(crate) rest: StampedBox<Rest>,
}

#[derive(Default)]
pub(crate) struct Rest {
    name: Option<Box<str>>,
    waits: [AtomicU64; KEPT - 1],
    #[cfg(feature = "std")]
    pub(crate) notes: once_cell::race::OnceBox<std::sync::Mutex<crate::notes::Notes>>,
}

impl Labels {
    /// Labels with no wait.
    #[inline]
    pub fn new(name: Option<Box<str>>) -> Self {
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

    /// The name that the task was spawned with.
    #[inline]
    pub fn name(&self) -> Option<&str> {
        self.rest.get()?.name.as_deref()
    }

    /// When the task's wait began.
    pub fn stamp(&self) -> usize {
        self.rest.stamp()
    }

    /// Sets that.
    #[inline]
    pub fn set_stamp(&self, stamp: usize) {
        self.rest.set_stamp(stamp);
    }

    /// Forgets the waits.
    #[inline]
    pub fn clear(&self) {
        self.first.store(0, Relaxed);
    }

    #[inline]
    fn len(&self) -> usize {
        (self.first.load(Relaxed) >> BITS) as usize
    }

    #[inline]
    fn set_len(&self, len: usize) {
        self.first.store(
            self.first.load(Relaxed) & WAIT | (len as u64) << BITS,
            Relaxed,
        );
    }

    /// Keeps the first `len` waits.
    #[inline]
    pub fn truncate(&self, len: usize) {
        self.set_len(len.min(self.len()));
    }

    /// Adds a wait.
    #[inline]
    pub fn push(&self, wait: Wait) {
        match self.len() {
            0 => self.first.store(wait.0 | 1 << BITS, Relaxed),
            len => self.push_after(len, wait),
        }
    }

    /// Adds a wait. `is_direct` says that the waker which it stored is the task's own.
    #[inline]
    pub fn push_with(&self, wait: Wait, is_direct: bool) {
        self.push(wait.direct_if(is_direct));
    }

    #[cold]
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

    /// Takes back each wait that equals `wait`.
    #[inline]
    pub fn remove(&self, wait: Wait) {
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

    /// The waits, in the order in which they were added.
    #[inline]
    pub fn waits(&self) -> impl ExactSizeIterator<Item = Wait> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.waits()).finish()
    }
}
