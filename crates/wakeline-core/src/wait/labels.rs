//! A task's name, its waits and when they began, in two words of its header.
//!
//! Most tasks have no name and wait on one thing. The others get a box, once. Only the thread that
//! polls the task writes here.

use alloc::boxed::Box;
use core::sync::atomic::Ordering::Relaxed;

use super::label::{BITS, Wait};
use crate::primitives::AtomicU64;
use crate::raw::stamped::StampedBox;

/// The waits that are kept. Any beyond them show as one "more".
const KEPT: usize = 8;
const WAIT: u64 = (1 << BITS) - 1;

/// A name that a task has set for itself. It is formatted only when it is shown.
#[cfg(feature = "std")]
type OwnName = alloc::sync::Arc<dyn core::fmt::Display + Send + Sync>;

/// The labels of one task.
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
    own_name: std::sync::Mutex<Option<OwnName>>,
}

impl Labels {
    /// Labels with no wait.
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

    /// The name that the task was spawned with.
    #[inline]
    pub(crate) fn name(&self) -> Option<&str> {
        self.rest.get()?.name.as_deref()
    }

    #[cfg(feature = "std")]
    pub(crate) fn own_name(&self) -> Option<OwnName> {
        crate::util::lock(&self.rest.get()?.own_name).clone()
    }

    /// Returns the name before.
    #[cfg(feature = "std")]
    pub(crate) fn replace_own_name(&self, name: Option<OwnName>) -> Option<OwnName> {
        let rest = self.rest.get_or_init(Rest::default);
        core::mem::replace(&mut crate::util::lock(&rest.own_name), name)
    }

    /// When the task's wait began.
    pub(crate) fn stamp(&self) -> usize {
        self.rest.stamp()
    }

    /// Sets that.
    #[inline]
    pub(crate) fn set_stamp(&self, stamp: usize) {
        self.rest.set_stamp(stamp);
    }

    /// Forgets the waits.
    #[inline]
    pub(crate) fn clear(&self) {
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
    pub(crate) fn truncate(&self, len: usize) {
        self.set_len(len.min(self.len()));
    }

    /// Adds a wait.
    #[inline]
    pub(crate) fn push(&self, wait: Wait) {
        match self.len() {
            0 => self.first.store(wait.0 | 1 << BITS, Relaxed),
            len => self.push_after(len, wait),
        }
    }

    /// Adds a wait. `is_direct` says that the waker which it stored is the task's own.
    #[inline]
    pub(crate) fn push_with(&self, wait: Wait, is_direct: bool) {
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
    pub(crate) fn remove(&self, wait: Wait) {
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
    pub(crate) fn waits(&self) -> impl ExactSizeIterator<Item = Wait> {
        (0..self.len()).map(|index| self.get(index))
    }
}
