//! A limited number of futures at a time, driven even while their consumer waits.

mod window;

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;

use futures_util::stream::{self, Stream, StreamExt};

pub use window::Outputs;
use window::Window;

/// Runs the futures of an iterator, at most `limit` at a time.
///
/// The iterator is advanced only when there is room, so it may be endless. A future takes up room
/// from its start until its output is handed to the consumer, so a slow consumer holds back new
/// work and memory stays bounded.
///
/// While the consumer awaits, the futures keep running. With `StreamExt::buffered` they stop, which
/// deadlocks if the consumer needs a lock that one of them holds, and lets their timeouts expire.
///
/// # Panics
///
/// If `limit` is zero.
///
/// ```
/// # futures::executor::block_on(async {
/// let jobs = (1..=100).map(|n| async move { n * 2 });
/// let mut total = 0;
/// wakeline_combinators::bounded(8, jobs)
///     .for_each(async |doubled| total += doubled)
///     .await;
/// assert_eq!(total, 10_100);
/// # });
/// ```
#[track_caller]
pub fn bounded<I>(limit: usize, futures: I) -> Bounded<stream::Iter<I::IntoIter>>
where
    I: IntoIterator<Item: Future>,
{
    bounded_stream(limit, stream::iter(futures))
}

/// Like [`bounded`], for futures that come from a stream. The stream, too, is polled while the
/// consumer awaits.
///
/// # Panics
///
/// If `limit` is zero.
#[track_caller]
pub fn bounded_stream<S: Stream<Item: Future>>(limit: usize, futures: S) -> Bounded<S> {
    assert!(limit > 0, "the concurrency limit must be at least 1");
    Bounded {
        source: futures,
        limit,
        in_order: false,
    }
}

/// Futures under a concurrency limit, waiting for a consumer. Made by [`bounded`] and
/// [`bounded_stream`].
#[must_use = "nothing runs until it is given a consumer and awaited"]
pub struct Bounded<S> {
    source: S,
    limit: usize,
    in_order: bool,
}

// `F` and `T` are parameters rather than projections of `S`, because the compiler cannot prove a
// future `Send` when it holds a projection through a closure that takes a reference.
impl<S: Stream<Item = F>, F: Future<Output = T>, T> Bounded<S> {
    /// Hands outputs over in input order, instead of as they arrive. Those that wait for an earlier
    /// one count towards the limit.
    pub fn in_order(mut self) -> Self {
        self.in_order = true;
        self
    }

    /// Runs the futures for as long as `consumer` runs, which reads their outputs in a loop of its
    /// own. When it returns, the running futures are dropped and no more are started.
    ///
    /// # Cancel safety
    ///
    /// Not cancel safe: dropping it drops the running futures and the outputs not yet consumed.
    ///
    /// ```
    /// use wakeline_combinators::{StreamExt, bounded};
    ///
    /// # futures::executor::block_on(async {
    /// let squares = bounded(8, (1..).map(|n| async move { n * n })).in_order();
    /// let first: Vec<_> = squares.consume(|outputs| outputs.take(3).collect()).await;
    /// assert_eq!(first, [1, 4, 9]);
    /// # });
    /// ```
    pub async fn consume<R, C>(self, consumer: impl FnOnce(Outputs<T>) -> C) -> R
    where
        C: Future<Output = R>,
    {
        let (mut window, outputs) = Window::new(self.limit, self.in_order);
        let mut source = pin!(self.source);
        crate::select! {
            result = consumer(outputs) => result,
            never = poll_fn(|cx| window.poll(source.as_mut(), cx)) => match never {},
        }
    }

    /// Runs every future, and `consumer` on each output, one call at a time.
    ///
    /// The compiler cannot yet prove an `AsyncFnMut` call `Send` when the closure borrows. If a
    /// spawned task is refused with "higher-ranked lifetime error" or "implementation of `Send` is
    /// not general enough", write the loop with [`consume`](Self::consume), which has no such limit.
    ///
    /// # Cancel safety
    ///
    /// The same as [`consume`](Self::consume).
    pub async fn for_each(self, mut consumer: impl AsyncFnMut(T)) {
        self.consume(|mut outputs| async move {
            while let Some(output) = outputs.next().await {
                consumer(output).await;
            }
        })
        .await;
    }

    /// Like [`for_each`](Self::for_each), but stops at the consumer's first error.
    ///
    /// # Cancel safety
    ///
    /// The same as [`consume`](Self::consume).
    pub async fn try_for_each<E>(
        self,
        mut consumer: impl AsyncFnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.consume(|mut outputs| async move {
            while let Some(output) = outputs.next().await {
                consumer(output).await?;
            }
            Ok(())
        })
        .await
    }
}

impl<S> fmt::Debug for Bounded<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bounded")
            .field("limit", &self.limit)
            .field("in_order", &self.in_order)
            .finish_non_exhaustive()
    }
}
