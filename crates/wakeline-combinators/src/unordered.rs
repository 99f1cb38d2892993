//! A set of futures that gives each output as it arrives.

use std::fmt;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use wakeline_core::budget;

use crate::children::Children;

/// A growable set of futures, and a [`Stream`] of their outputs in the order that they finish.
///
/// The stream gives `None` whenever the set is empty, and goes on after another [`push`].
/// Memory is freed as the futures finish.
///
/// The futures run only while the set is polled. If the loop that reads it awaits something which
/// one of them holds, such as a lock, it waits forever. [`bounded`] and [`scope`] have no such gap.
///
/// # Cancel safety
///
/// `next()` is cancel safe: an output is taken from a future only to be returned in the same poll.
///
/// ```
/// use wakeline_combinators::{StreamExt, Unordered};
///
/// # futures::executor::block_on(async {
/// let halve = |n: u32| async move { n / 2 };
/// let mut set = Unordered::from_iter([halve(8)]);
/// let mut seen = Vec::new();
/// while let Some(n) = set.next().await {
///     seen.push(n);
///     if n > 1 {
///         set.push(halve(n));
///     }
/// }
/// assert_eq!(seen, [4, 2, 1]);
/// # });
/// ```
///
/// [`push`]: Self::push
/// [`bounded`]: crate::bounded()
/// [`scope`]: crate::scope()
#[must_use = "the futures in a set do nothing unless it is polled"]
pub struct Unordered<F> {
    children: Children<F>,
}

impl<F> Unordered<F> {
    /// An empty set.
    pub fn new() -> Self {
        let children = Children::new();
        Self { children }
    }

    /// Adds `future`, which starts when the set is next polled.
    pub fn push(&mut self, future: F) {
        self.children.insert(future, 0);
    }

    /// The number of futures that have not given their output.
    pub fn len(&self) -> usize {
        self.children.len()
    }

    /// Whether no future is left.
    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    /// Drops every future.
    pub fn clear(&mut self) {
        self.children.clear();
    }
}

impl<F: Future> Stream for Unordered<F> {
    type Item = F::Output;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<F::Output>> {
        let has_ended = self.is_empty();
        let mut poll = |cx: &mut Context<'_>| {
            self.children
                .poll(cx, |_, output| ControlFlow::Break(output))
        };
        // Only a child that finishes spends budget there.
        if has_ended {
            budget::poll_with(cx, poll)
        } else {
            poll(cx)
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), Some(self.len()))
    }
}

impl<F> Default for Unordered<F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<F> Extend<F> for Unordered<F> {
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        self.children.extend(futures);
    }
}

impl<F> FromIterator<F> for Unordered<F> {
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let children = Children::from_iter(futures);
        Self { children }
    }
}

impl<F> fmt::Debug for Unordered<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unordered")
            .field("len", &self.len())
            .finish()
    }
}
