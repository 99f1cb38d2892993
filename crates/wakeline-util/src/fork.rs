//! Process-wide state that starts afresh after a `fork`.
//!
//! A forked child has its parent's memory, and none of its other threads. State that stands for a
//! thread, or for a descriptor that the parent still reads, is wrong there.

use std::iter;
use std::ops::Deref;
use std::sync::OnceLock;

/// How many forks lie between this process and the first one that called this.
#[cfg(unix)]
#[allow(unsafe_code)]
pub(crate) fn generation() -> usize {
    use std::sync::Once;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static FORKS: AtomicUsize = AtomicUsize::new(0);
    static HOOK: Once = Once::new();

    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }

    // SAFETY: `count` does one atomic operation, which the child of any process may.
    HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
    FORKS.load(Relaxed)
}

#[cfg(not(unix))]
pub(crate) fn generation() -> usize {
    0
}

/// As `LazyLock`, but a forked child makes a value of its own, and leaks its parent's.
#[derive(Debug)]
pub struct PerProcess<T> {
    make: fn() -> T,
    value: OnceLock<T>,
    /// Set only in a forked child.
    child: OnceLock<Box<Self>>,
}

impl<T> PerProcess<T> {
    /// Each process calls `make` when it first uses the value.
    pub const fn new(make: fn() -> T) -> Self {
        Self {
            make,
            value: OnceLock::new(),
            child: OnceLock::new(),
        }
    }

    /// The values that this process and its ancestors have made, the oldest first. A signal handler
    /// may call it.
    pub fn made(&self) -> impl Iterator<Item = &T> {
        iter::successors(Some(self), |parent| parent.child.get().map(Box::as_ref))
            .filter_map(|process| process.value.get())
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let mut process = self;
        for _ in 0..generation() {
            process = process.child.get_or_init(|| Box::new(Self::new(self.make)));
        }
        process.value.get_or_init(self.make)
    }
}
