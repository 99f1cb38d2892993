//! Children that borrow from their caller and end before it goes on.

use std::convert::Infallible;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, LocalBoxFuture};
use wakeline_core::wait::{self, Wait};
use wakeline_util::mailbox::{Consumer, Mailbox, Producer};

use crate::children::Children;

/// Runs `body`, which can start children that borrow from the caller, and returns its output once
/// it and all of them have ended.
///
/// The children run concurrently with `body` and each other inside the caller's task, never in
/// parallel. That is why borrowing is sound: if the scope is leaked, nothing polls them again.
/// Children must be `Send`, so that the scope can be; [`local_scope`] takes the others.
///
/// A panic in `body` or a child drops the rest and goes on in the caller. An `Err` from `body` is
/// an output like any other: the scope still waits for the children.
///
/// # Cancel safety
///
/// Dropping the future drops `body` and every child where they stand.
///
/// ```
/// # futures::executor::block_on(async {
/// let numbers = vec![1, 2, 3];
/// let mut largest = None;
/// let sum = wakeline_combinators::scope(async |scope| {
///     scope.spawn(async { largest = numbers.iter().max() });
///     scope.spawn(async { numbers.iter().sum::<i32>() }).await
/// })
/// .await;
/// assert_eq!((sum, largest), (6, Some(&3)));
/// # });
/// ```
///
/// A child may outlive `body`, so it cannot borrow `body`'s own variables:
///
/// ```compile_fail,E0373
/// wakeline_combinators::scope(async |scope| {
///     let local = 1;
///     scope.spawn(async { local + 1 });
/// });
/// ```
pub async fn scope<'env, T, Body>(body: impl FnOnce(Scope<'env>) -> Body) -> T
where
    Body: Future<Output = T>,
{
    run(|inbox| body(Scope(inbox))).await
}

/// Like [`scope`], for children that are not `Send`. Its future is not `Send` either.
///
/// # Cancel safety
///
/// The same as [`scope`].
pub async fn local_scope<'env, T, Body>(body: impl FnOnce(LocalScope<'env>) -> Body) -> T
where
    Body: Future<Output = T>,
{
    run(|inbox| body(LocalScope(inbox))).await
}

/// Starts children in a [`scope`]. Give a child a clone, and it can start more.
///
/// Its lifetime can't be shortened, which would let in a child that ends its borrow too soon:
///
/// ```compile_fail
/// use wakeline_combinators::Scope;
/// fn shorten<'a>(scope: Scope<'static>) -> Scope<'a> { scope }
/// ```
#[derive(Clone)]
pub struct Scope<'env>(Mailbox<BoxFuture<'env, ()>>);

impl<'env> Scope<'env> {
    /// Starts `child`. It runs to its end whether or not the handle is awaited or kept.
    ///
    /// # Panics
    ///
    /// If this `Scope` was carried out of its scope, and that has ended.
    #[track_caller]
    pub fn spawn<F>(&self, child: F) -> ScopedJoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'env,
    {
        let (child, handle) = with_handle(child);
        submit(&self.0, Box::pin(child));
        handle
    }
}

/// Starts children in a [`local_scope`]. Give a child a clone, and it can start more.
///
/// Its lifetime can't be shortened, which would let in a child that ends its borrow too soon:
///
/// ```compile_fail
/// use wakeline_combinators::LocalScope;
/// fn shorten<'a>(scope: LocalScope<'static>) -> LocalScope<'a> { scope }
/// ```
#[derive(Clone)]
pub struct LocalScope<'env>(Mailbox<LocalBoxFuture<'env, ()>>);

impl<'env> LocalScope<'env> {
    /// Starts `child`. It runs to its end whether or not the handle is awaited or kept.
    ///
    /// # Panics
    ///
    /// If this `LocalScope` was carried out of its scope, and that has ended.
    #[track_caller]
    pub fn spawn<F: Future + 'env>(&self, child: F) -> ScopedJoinHandle<F::Output> {
        let (child, handle) = with_handle(child);
        submit(&self.0, Box::pin(child));
        handle
    }
}

/// Awaits the output of a scope's child. Dropping it leaves the child running.
///
/// # Panics
///
/// When awaited outside a scope that was cancelled before the child finished.
///
/// # Cancel safety
///
/// Awaiting `&mut` it is cancel safe.
pub struct ScopedJoinHandle<T>(Consumer<T>);

impl<T> Future for ScopedJoinHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let poll = self.0.0.poll_recv(cx);
        if poll.is_pending() {
            wait::note(Wait::children(1));
        }
        poll.map(|output| output.expect("the scope was cancelled before this child finished"))
    }
}

fn with_handle<F: Future>(child: F) -> (impl Future<Output = ()>, ScopedJoinHandle<F::Output>) {
    let mailbox = Mailbox::default();
    let producer = Producer(mailbox.clone());
    let child = child.map(move |output| producer.finish(output));
    (child, ScopedJoinHandle(Consumer(mailbox)))
}

#[track_caller]
fn submit<C>(inbox: &Mailbox<C>, child: C) {
    assert!(inbox.send(child), "cannot spawn in a scope that has ended");
}

/// Drives the body as one more child, so that it takes fair turns with the rest.
async fn run<T, Body, Child>(body: impl FnOnce(Mailbox<Child>) -> Body) -> T
where
    Body: Future<Output = T>,
    Child: Future<Output = ()>,
{
    let inbox = Consumer(Mailbox::default());
    let mut output = None;
    {
        let body = pin!(async { output = Some(body(inbox.0.clone()).await) });
        let mut children = Children::from_iter([Either::Left(body)]);
        poll_fn(|cx| poll_children(&mut children, &inbox.0, cx)).await;
    }
    output.expect("the body was among the children")
}

fn poll_children<Body, Child>(
    children: &mut Children<Either<Body, Child>>,
    inbox: &Mailbox<Child>,
    cx: &mut Context<'_>,
) -> Poll<()>
where
    Body: Future<Output = ()>,
    Child: Future<Output = ()>,
{
    let mut polled = false;
    loop {
        match inbox.poll_recv(cx) {
            Poll::Ready(Some(child)) => children.insert(Either::Right(child), 0),
            Poll::Ready(None) if children.is_empty() => return Poll::Ready(()),
            // A clone of the scope may live elsewhere. Closing makes its next spawn fail loudly,
            // and one that got in first is still received.
            Poll::Pending if children.is_empty() => _ = inbox.close(),
            // The last child to finish spawned more. Yield, or a chain of them would never let go.
            _ if polled => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            _ => {
                ready!(children.poll(cx, |_, ()| ControlFlow::<Infallible>::Continue(())));
                polled = true;
            }
        }
    }
}

wakeline_util::opaque_debug!(Scope<'a>, LocalScope<'a>, ScopedJoinHandle<T>);
