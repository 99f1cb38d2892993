//! Giving other tasks a turn.

use core::pin::Pin;
use core::task::{Context, Poll};

/// Sends the current task to the back of its queue, once. Works on any executor.
///
/// # Cancel safety
///
/// Nothing is lost if the future is dropped.
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin {
    YieldNow { yielded: false }
}

struct YieldNow {
    yielded: bool,
}

impl Future for YieldNow {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.yielded {
            return Poll::Ready(());
        }
        self.yielded = true;
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
