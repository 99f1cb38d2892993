//! `join!` and `try_join!`.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use wakeline_core::wait;

/// Awaits several futures concurrently, and gives a tuple of their outputs.
///
/// The futures may be of different types, or anything that implements [`IntoFuture`]. They live in
/// the caller's future, with no allocation, and all that are unfinished are polled at each wake.
/// The first poll goes from left to right. Each later one starts one further along, so that no
/// branch can always spend the task's budget first; begin with `biased;` to keep the written order.
///
/// # Cancel safety
///
/// Cancelling it drops the unfinished futures and the outputs gathered so far.
///
/// ```
/// # use wakeline_combinators::join;
/// # futures::executor::block_on(async {
/// let (number, word) = join!(async { 1 }, async { "two" });
/// assert_eq!((number, word), (1, "two"));
/// # });
/// ```
#[macro_export]
macro_rules! join {
    ($(biased;)?) => {
        async {}.await
    };
    (biased; $($future:expr),+ $(,)?) => {
        $crate::__private::outputs($crate::__join!(infallible InOrder [] [] (0) $($future,)+))
    };
    ($($future:expr),+ $(,)?) => {
        $crate::__private::outputs($crate::__join!(infallible Rotating [] [] (0) $($future,)+))
    };
}

/// Like [`join!`], for futures that give a `Result` with one error type: `Ok` with a tuple of
/// their values, or the first error to occur, which drops the other futures.
///
/// # Cancel safety
///
/// The same as [`join!`].
///
/// ```
/// # use wakeline_combinators::try_join;
/// # futures::executor::block_on(async {
/// let never = std::future::pending::<Result<u8, &str>>();
/// let failed = async { Err::<String, _>("no route") };
/// assert_eq!(try_join!(never, failed), Err("no route"));
/// # });
/// ```
#[macro_export]
macro_rules! try_join {
    ($(biased;)?) => {
        async { ::core::result::Result::Ok(()) }.await
    };
    (biased; $($future:expr),+ $(,)?) => {
        $crate::__join!(fallible InOrder [] [] (0) $($future,)+)
    };
    ($($future:expr),+ $(,)?) => {
        $crate::__join!(fallible Rotating [] [] (0) $($future,)+)
    };
}

/// Takes: the function that wraps each branch, whether it is biased, the branches so far, their
/// variables in reverse, their count, and the expressions that remain.
#[doc(hidden)]
#[macro_export]
macro_rules! __join {
    (
        $wrap:ident $order:ident [$($branches:tt)*] [$($reversed:ident)*] ($($count:tt)*)
        $future:expr, $($rest:tt)*
    ) => {
        $crate::__join!(
            $wrap $order [$($branches)* (branch ($($count)*) $future)] [branch $($reversed)*]
            ($($count)* + 1) $($rest)*
        )
    };
    (
        $wrap:ident $order:ident [$(($branch:ident $index:tt $future:expr))*]
        [$($reversed:ident)*] $count:tt
    ) => {{
        $(let $branch = $crate::__private::$wrap($future);)*
        $(let mut $reversed = ::core::pin::pin!($reversed);)*
        let mut order = <$crate::__private::$order as ::core::default::Default>::default();
        ::core::future::poll_fn(move |cx| {
            let joined = $crate::__private::poll_join(cx, order.first($count), $count, |index, cx| {
                $(if index == $index {
                    return ::core::future::Future::poll($branch.as_mut(), cx);
                })*
                ::core::unreachable!()
            });
            joined.map_ok(|()| ($($branch.as_mut().take_output().expect("every branch is done"),)*))
        })
        .await
    }};
}

pin_project! {
    /// A future that keeps its value once it has succeeded.
    #[project = BranchProjection]
    #[project_replace = OwnedBranch]
    #[derive(Debug)]
    pub enum Branch<F, T> {
        Running { #[pin] future: F },
        Done { output: T },
        Taken,
    }
}

impl<F, T> Branch<F, T> {
    /// The value, if it has one.
    #[inline]
    pub fn take_output(self: Pin<&mut Self>) -> Option<T> {
        match self.project_replace(Branch::Taken) {
            OwnedBranch::Done { output } => Some(output),
            _ => None,
        }
    }
}

impl<F: Future<Output = Result<T, E>>, T, E> Future for Branch<F, T> {
    type Output = Result<(), E>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), E>> {
        if let BranchProjection::Running { future } = self.as_mut().project() {
            let output = ready!(future.poll(cx))?;
            self.set(Branch::Done { output });
        }
        Poll::Ready(Ok(()))
    }
}

pin_project! {
    /// Gives a future's output as `Ok`.
    #[derive(Debug)]
    pub struct AlwaysOk<F> {
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for AlwaysOk<F> {
    type Output = Result<F::Output, Infallible>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().future.poll(cx).map(Ok)
    }
}

/// A branch of `try_join!`.
pub fn fallible<F, T, E>(future: F) -> Branch<F::IntoFuture, T>
where
    F: IntoFuture<Output = Result<T, E>>,
{
    let future = future.into_future();
    Branch::Running { future }
}

/// A branch of `join!`, which is a `try_join!` that cannot fail.
pub fn infallible<F: IntoFuture>(future: F) -> Branch<AlwaysOk<F::IntoFuture>, F::Output> {
    let future = future.into_future();
    fallible(AlwaysOk { future })
}

/// The result of a `join!`.
pub fn outputs<T>(Ok(outputs): Result<T, Infallible>) -> T {
    outputs
}

/// Starts each poll at the first branch. It takes no room in the caller's future.
#[derive(Debug, Default)]
pub struct InOrder;

impl InOrder {
    /// The branch to start at.
    #[inline]
    pub fn first(&mut self, _count: u32) -> u32 {
        0
    }
}

/// Starts each poll one branch further along, so that a busy one cannot spend all of the budget.
#[derive(Debug, Default)]
pub struct Rotating(u32);

impl Rotating {
    /// The branch to start at.
    #[inline]
    pub fn first(&mut self, count: u32) -> u32 {
        let first = self.0;
        self.0 = (first + 1) % count;
        first
    }
}

/// Polls each of `count` branches from `first` on, until one fails.
#[inline]
pub fn poll_join<E>(
    cx: &mut Context<'_>,
    first: u32,
    count: u32,
    mut poll_branch: impl FnMut(u32, &mut Context<'_>) -> Poll<Result<(), E>>,
) -> Poll<Result<(), E>> {
    let labels = wait::mark();
    let mut joined = Poll::Ready(Ok(()));
    for index in (first..count).chain(0..first) {
        match poll_branch(index, cx) {
            Poll::Ready(Ok(())) => {}
            Poll::Ready(Err(error)) => {
                labels.rewind();
                return Poll::Ready(Err(error));
            }
            Poll::Pending => joined = Poll::Pending,
        }
    }
    joined
}
