//! Waiting for every future of a collection.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, iter};

use crate::children::Children;

/// Runs all of `futures` concurrently, and gives their outputs in input order.
///
/// The futures are first polled in input order, and after that only when woken, so the work is
/// proportional to the number of wakes. Each is dropped as soon as it finishes.
///
/// # Cancel safety
///
/// Dropping the [`JoinAll`] drops the unfinished futures and the outputs gathered so far. Awaiting
/// `&mut` it in a `select!` loses nothing.
///
/// ```
/// # futures::executor::block_on(async {
/// let squares = wakeline_combinators::join_all((1..=3).map(|n| async move { n * n })).await;
/// assert_eq!(squares, [1, 4, 9]);
/// # });
/// ```
pub fn join_all<I>(futures: I) -> JoinAll<I::Item>
where
    I: IntoIterator<Item: Future>,
{
    JoinAll::new(futures)
}

/// The future of [`join_all`].
#[must_use = "futures do nothing unless awaited"]
pub struct JoinAll<F: Future> {
    children: Children<F>,
    /// In input order. `None` once the result has been given.
    outputs: Option<Vec<Option<F::Output>>>,
}

impl<F: Future> JoinAll<F> {
    /// The same as [`join_all`].
    pub fn new(futures: impl IntoIterator<Item = F>) -> Self {
        let children = Children::from_iter(futures);
        let outputs = Some(iter::repeat_with(|| None).take(children.len()).collect());
        Self { children, outputs }
    }

    /// Gathers outputs until all are there or `check` refuses one, which cancels the rest.
    fn poll_checked<E>(
        &mut self,
        cx: &mut Context<'_>,
        check: impl Fn(F::Output) -> Result<F::Output, E>,
    ) -> Poll<Result<impl Iterator<Item = F::Output>, E>> {
        let outputs = self.outputs.as_mut().expect("polled after it finished");
        let error = ready!(self.children.poll(cx, |position, output| {
            match check(output) {
                Ok(output) => outputs[position as usize] = Some(output),
                Err(error) => return ControlFlow::Break(error),
            }
            ControlFlow::Continue(())
        }));
        let outputs = self.outputs.take().unwrap_or_default().into_iter();
        if let Some(error) = error {
            self.children.clear();
            return Poll::Ready(Err(error));
        }
        Poll::Ready(Ok(
            outputs.map(|output| output.expect("polled after a child panicked"))
        ))
    }
}

/// Outputs are never pinned, and the children are on the heap.
impl<F: Future> Unpin for JoinAll<F> {}

impl<F: Future> Future for JoinAll<F> {
    type Output = Vec<F::Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Ok(outputs) = ready!(self.poll_checked(cx, Ok::<_, Infallible>));
        Poll::Ready(outputs.collect())
    }
}

impl<F: Future> FromIterator<F> for JoinAll<F> {
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        Self::new(futures)
    }
}

impl<F: Future> fmt::Debug for JoinAll<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinAll")
            .field("unfinished", &self.children.len())
            .finish()
    }
}

/// Like [`join_all`], but ends at the first error to occur, wherever it is in the input, and drops
/// the other futures at once.
///
/// # Cancel safety
///
/// The same as [`join_all`].
///
/// ```
/// use wakeline_combinators::try_join_all;
///
/// # futures::executor::block_on(async {
/// let parse = |text: &'static str| async move { text.parse::<u8>() };
/// assert_eq!(try_join_all(["1", "2"].map(parse)).await, Ok(vec![1, 2]));
/// assert!(try_join_all(["1", "two"].map(parse)).await.is_err());
/// # });
/// ```
pub fn try_join_all<I, T, E>(futures: I) -> TryJoinAll<I::Item>
where
    I: IntoIterator<Item: Future<Output = Result<T, E>>>,
{
    TryJoinAll(JoinAll::new(futures))
}

/// The future of [`try_join_all`].
#[must_use = "futures do nothing unless awaited"]
pub struct TryJoinAll<F: Future>(JoinAll<F>);

impl<F: Future<Output = Result<T, E>>, T, E> Future for TryJoinAll<F> {
    type Output = Result<Vec<T>, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let outputs = ready!(self.0.poll_checked(cx, |output| output.map(Ok)));
        Poll::Ready(outputs.and_then(Iterator::collect))
    }
}

impl<F: Future> fmt::Debug for TryJoinAll<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TryJoinAll").field(&self.0).finish()
    }
}
