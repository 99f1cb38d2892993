//! [`CancellationToken`], its futures and its guards.

mod tree;

use std::borrow::Borrow;
use std::fmt;
use std::future::poll_fn;
use std::hash::{Hash, Hasher};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use wakeline_core::wait::{self, Wait};

use self::tree::Node;
use crate::raw::Ticket;

/// Asks any number of tasks to stop. Clones are the same token.
///
/// A [child](Self::child_token) is cancelled with its parent, and can be cancelled alone.
///
/// ```
/// # futures::executor::block_on(async {
/// let server = wakeline_sync::CancellationToken::new();
/// let connection = server.child_token();
/// server.cancel();
/// connection.cancelled().await;
/// # });
/// ```
#[derive(Clone)]
pub struct CancellationToken(Arc<Node>);

impl CancellationToken {
    /// A token that is not cancelled and has no parent.
    pub fn new() -> Self {
        Self(Arc::new(Node::root()))
    }

    /// A token that is cancelled when this one is, or at once if this one already is.
    pub fn child_token(&self) -> Self {
        Self(Arc::new(self.0.child()))
    }

    /// Cancels this token and all its descendants, for good. They are all cancelled before any
    /// waiter is woken.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether this token or an ancestor was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the token is cancelled. It is cancel safe.
    pub fn cancelled(&self) -> WaitForCancellationFuture<'_> {
        WaitForCancellationFuture(Waiter(self, None))
    }

    /// [`cancelled`](Self::cancelled), for a future that borrows nothing. It is cancel safe.
    pub fn cancelled_owned(self) -> WaitForCancellationFutureOwned {
        WaitForCancellationFutureOwned(Waiter(self, None))
    }

    /// A guard that cancels the token when dropped.
    pub fn drop_guard(self) -> DropGuard {
        DropGuard(Some(self))
    }

    /// [`drop_guard`](Self::drop_guard), by reference.
    pub fn drop_guard_ref(&self) -> DropGuardRef<'_> {
        DropGuardRef(Some(self))
    }

    /// Runs `fut` to its end, or drops it and returns `None` when the token is cancelled.
    ///
    /// If the token is cancelled from the start, `fut` is never polled. Later, `fut` wins a tie.
    ///
    /// # Cancel safety
    ///
    /// As cancel safe as `fut`.
    pub async fn run_until_cancelled<F: Future>(&self, fut: F) -> Option<F::Output> {
        if self.is_cancelled() {
            crate::raw::spend_budget().await;
            return None;
        }
        let (mut work, mut cancelled) = (pin!(fut), self.cancelled());
        poll_fn(|cx| {
            let mark = wait::mark();
            if let Poll::Ready(output) = work.as_mut().poll(cx) {
                return Poll::Ready(Some(output));
            }
            // Not through the budget: work that always spends all of it must still be stoppable.
            if self.is_cancelled() || Pin::new(&mut cancelled).poll(cx).is_ready() {
                mark.rewind();
                return Poll::Ready(None);
            }
            Poll::Pending
        })
        .await
    }

    /// [`run_until_cancelled`](Self::run_until_cancelled), for a future that doesn't borrow the
    /// token. It is as cancel safe as `fut`.
    pub async fn run_until_cancelled_owned<F: Future>(self, fut: F) -> Option<F::Output> {
        self.run_until_cancelled(fut).await
    }
}

impl Default for CancellationToken {
    fn default() -> Self {
        Self::new()
    }
}

/// Tokens are equal if one is a clone of the other.
impl PartialEq for CancellationToken {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for CancellationToken {}

impl Hash for CancellationToken {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for CancellationToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancellationToken")
            .field("is_cancelled", &self.is_cancelled())
            .finish()
    }
}

#[derive(Debug)]
struct Waiter<P: Borrow<CancellationToken>>(P, Option<Ticket>);

impl<P: Borrow<CancellationToken>> Waiter<P> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let node = &self.0.borrow().0;
        let cancelled = || node.is_cancelled().then_some(());
        node.event()
            .poll_until(&mut self.1, cx, Wait::CANCELLATION, cancelled)
    }
}

impl<P: Borrow<CancellationToken>> Drop for Waiter<P> {
    fn drop(&mut self) {
        self.0.borrow().0.event().leave(&mut self.1);
    }
}

/// The future of [`CancellationToken::cancelled`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct WaitForCancellationFuture<'a>(Waiter<&'a CancellationToken>);

impl Future for WaitForCancellationFuture<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx)
    }
}

/// The future of [`CancellationToken::cancelled_owned`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct WaitForCancellationFutureOwned(Waiter<CancellationToken>);

impl Future for WaitForCancellationFutureOwned {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx)
    }
}

macro_rules! drop_guard {
    ($(#[$doc:meta])* $guard:ident $(<$life:lifetime>)?, $token:ty) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[must_use = "the token is cancelled as soon as this is dropped"]
        pub struct $guard $(<$life>)? (Option<$token>);

        impl $(<$life>)? $guard $(<$life>)? {
            /// The token that this guard will cancel.
            pub fn token(&self) -> &CancellationToken {
                self.0.as_ref().expect("only `disarm` takes the token")
            }

            /// Gives the token back without cancelling it.
            pub fn disarm(mut self) -> $token {
                self.0.take().expect("only `disarm` takes the token")
            }
        }

        impl $(<$life>)? Drop for $guard $(<$life>)? {
            fn drop(&mut self) {
                if let Some(token) = &self.0 {
                    token.cancel();
                }
            }
        }
    };
}

drop_guard! {
    /// Cancels a token when dropped. See [`CancellationToken::drop_guard`].
    DropGuard, CancellationToken
}

drop_guard! {
    /// Cancels a borrowed token when dropped. See [`CancellationToken::drop_guard_ref`].
    DropGuardRef<'a>, &'a CancellationToken
}
