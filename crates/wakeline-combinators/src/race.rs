//! Waiting for the first future of a collection.

use std::fmt;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::children::Children;

/// Runs all of `futures` concurrently, gives the output of the first to finish, and drops the rest.
///
/// Of those that are ready from the start, the earliest in the input wins; after that, the one that
/// was woken first. For futures of different types, use [`select!`](crate::select).
///
/// # Panics
///
/// If `futures` is empty, since such a race could never end.
///
/// # Cancel safety
///
/// As safe as the futures are: no output is taken from one without being returned.
///
/// ```
/// use wakeline_combinators::{FutureExt, pending, race};
///
/// # futures::executor::block_on(async {
/// let mirrors = [pending().boxed(), async { "second" }.boxed()];
/// assert_eq!(race(mirrors).await, "second");
/// # });
/// ```
#[track_caller]
pub fn race<I>(futures: I) -> Race<I::Item>
where
    I: IntoIterator<Item: Future>,
{
    let children = Children::from_iter(futures);
    assert!(!children.is_empty(), "race needs at least one future");
    Race { children }
}

/// The future of [`race`].
#[must_use = "futures do nothing unless awaited"]
pub struct Race<F> {
    children: Children<F>,
}

impl<F: Future> Future for Race<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let first = |_, output| ControlFlow::Break(output);
        let winner = ready!(self.children.poll(cx, first));
        self.children.clear();
        Poll::Ready(winner.expect("polled after it finished"))
    }
}

impl<F> fmt::Debug for Race<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Race")
            .field("unfinished", &self.children.len())
            .finish()
    }
}
