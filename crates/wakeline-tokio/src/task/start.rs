//! What every way of starting a future has in common.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use wakeline_core::{TaskBuilder, context};

/// Programs for tokio may count on a larger future being boxed at once, since a debug build would
/// copy it into each frame on its way to the task.
pub(crate) const LARGE: usize = if cfg!(debug_assertions) { 2 } else { 16 } * 1024;

/// Evaluates `$start` with `$value` boxed if it is [`LARGE`]. Only one arm is compiled.
macro_rules! boxed_if_large {
    ($value:ident: $type:ty => $start:expr) => {
        boxed_if_large!($value: $type as Box::pin => $start)
    };
    ($value:ident: $type:ty as $boxed:path => $start:expr) => {
        if const { size_of::<$type>() > $crate::task::start::LARGE } {
            let $value = $boxed($value);
            $start
        } else {
            $start
        }
    };
}
pub(crate) use boxed_if_large;

/// Code for tokio awaits `std::future::pending()` on purpose, so a lack of wakers is no mistake.
#[inline]
#[track_caller]
pub(crate) fn task() -> TaskBuilder {
    TaskBuilder::new().allow_stranding()
}

pin_project! {
    /// The future of a `block_on`, with the same allowance as a [`task`].
    pub(crate) struct Root<F> {
        #[pin]
        pub(crate) future: F,
    }
}

impl<F: Future> Future for Root<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        context::with_task(|root| {
            if !root.may_strand() {
                root.allow_stranding();
            }
        });
        self.project().future.poll(cx)
    }
}
