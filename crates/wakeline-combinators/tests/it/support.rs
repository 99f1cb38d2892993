//! Futures that report how they are treated.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::Poll;

use wakeline_testkit::{peers::on_futures, watchdog};

/// Runs an async test under the watchdog.
pub(crate) fn run<F: Future<Output = ()>>(test: impl FnOnce() -> F + Send + 'static) {
    watchdog(|| on_futures(test()));
}

/// Wakes itself and is pending `times` times.
pub(crate) async fn yields(mut times: usize) {
    poll_fn(|cx| {
        if times == 0 {
            return Poll::Ready(());
        }
        times -= 1;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Events, in order.
#[derive(Default)]
pub(crate) struct Log(RefCell<Vec<&'static str>>);

impl Log {
    pub(crate) fn add(&self, event: &'static str) {
        self.0.borrow_mut().push(event);
    }

    pub(crate) fn take(&self) -> Vec<&'static str> {
        self.0.take()
    }

    /// A future that never finishes, and logs `event` when dropped.
    pub(crate) fn on_drop<T>(&self, event: &'static str) -> impl Future<Output = T> {
        struct Guard<'a>(&'a Log, &'static str);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.add(self.1);
            }
        }
        let guard = Guard(self, event);
        async move {
            let _guard = guard;
            std::future::pending().await
        }
    }

    /// A future that never finishes, and logs `event` at each poll.
    pub(crate) fn on_poll(&self, event: &'static str) -> impl Future<Output = ()> {
        poll_fn(move |_| {
            self.add(event);
            Poll::Pending
        })
    }
}

/// Is not a future, but turns into one.
pub(crate) struct Builder<T>(pub(crate) T);

impl<T> IntoFuture for Builder<T> {
    type Output = T;
    type IntoFuture = std::future::Ready<T>;

    fn into_future(self) -> Self::IntoFuture {
        std::future::ready(self.0)
    }
}
