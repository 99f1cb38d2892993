//! Counts of a channel's senders.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::primitives::AtomicUsize;

/// How many strong and weak senders a channel has. Once no strong one is left, none can be made.
///
/// Each sender also holds an `Arc`, whose own limit keeps these counts from overflowing.
pub(crate) struct SenderCount {
    strong: AtomicUsize,
    weak: AtomicUsize,
}

impl SenderCount {
    /// Starts with one strong sender.
    pub(crate) fn new() -> Self {
        Self {
            strong: AtomicUsize::new(1),
            weak: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn strong(&self) -> usize {
        self.strong.load(Acquire)
    }

    pub(crate) fn weak(&self) -> usize {
        self.weak.load(Acquire)
    }

    #[inline]
    pub(crate) fn add_strong(&self) {
        self.strong.fetch_add(1, Relaxed);
    }

    /// Returns whether that was the last one.
    #[inline]
    pub(crate) fn remove_strong(&self) -> bool {
        self.strong.fetch_sub(1, AcqRel) == 1
    }

    /// Adds a strong sender unless none is left, and returns whether it did.
    pub(crate) fn upgrade(&self) -> bool {
        let unless_zero = |count| (count > 0).then_some(count + 1);
        self.strong
            .fetch_update(AcqRel, Acquire, unless_zero)
            .is_ok()
    }

    pub(crate) fn add_weak(&self) {
        self.weak.fetch_add(1, Relaxed);
    }

    pub(crate) fn remove_weak(&self) {
        self.weak.fetch_sub(1, AcqRel);
    }
}

/// Implements cloning, dropping and counting for a channel's strong and weak senders. Each wraps an
/// `Arc` of something with a [`SenderCount`] named `senders` and a method `drop_sender`.
macro_rules! sender_handles {
    ($strong:ident, $weak:ident) => {
        impl<T> $strong<T> {
            /// A sender that doesn't keep the channel open.
            #[must_use = "this makes a weak sender, and leaves the strong one as it is"]
            pub fn downgrade(&self) -> $weak<T> {
                self.0.senders.add_weak();
                $weak(self.0.clone())
            }

            /// Whether both send into one channel.
            pub fn same_channel(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }

            sender_handles!(@counts);
        }

        impl<T> $weak<T> {
            /// A strong sender, if there still is another.
            pub fn upgrade(&self) -> Option<$strong<T>> {
                self.0.senders.upgrade().then(|| $strong(self.0.clone()))
            }

            sender_handles!(@counts);
        }

        impl<T> Clone for $strong<T> {
            fn clone(&self) -> Self {
                self.0.senders.add_strong();
                Self(self.0.clone())
            }
        }

        impl<T> Clone for $weak<T> {
            fn clone(&self) -> Self {
                self.0.senders.add_weak();
                Self(self.0.clone())
            }
        }

        impl<T> Drop for $strong<T> {
            fn drop(&mut self) {
                self.0.drop_sender();
            }
        }

        impl<T> Drop for $weak<T> {
            fn drop(&mut self) {
                self.0.senders.remove_weak();
            }
        }
    };
    (@counts) => {
        /// How many strong senders the channel has.
        pub fn strong_count(&self) -> usize {
            self.0.senders.strong()
        }

        /// How many weak senders the channel has.
        pub fn weak_count(&self) -> usize {
            self.0.senders.weak()
        }
    };
}
pub(crate) use sender_handles;
