//! A user's own words for an await.

use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_core::wait;

/// Makes a dump with await traces show `label` on whatever `future` waits for.
///
/// The label is formatted only when such a dump is taken.
pub fn label<L: Display, F: IntoFuture>(label: L, future: F) -> Labelled<L, F::IntoFuture> {
    Labelled {
        label,
        future: future.into_future(),
    }
}

pin_project_lite::pin_project! {
    /// The future of [`label`]. It is as cancel safe as the one inside.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Labelled<L, F> {
        label: L,
        #[pin]
        future: F,
    }
}

impl<L: Display, F: Future> Future for Labelled<L, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        wait::with_label(this.label, || this.future.poll(cx))
    }
}
