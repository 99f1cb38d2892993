//! The logic under [`io`](crate::io)'s helpers and [`net`](crate::net)'s sockets, for a crate that
//! offers them through I/O traits of its own, as the tokio drop-in does.
//!
//! The futures here own their stream, so they can be given one that is wrapped in an adapter. Most
//! programs only meet them as the results of the extension traits' methods.

/// Declares a future: its type, the bounds under which it is a future, its output, and the body of
/// its `poll`, which sees the future as `&mut` since nothing is pinned.
///
/// They cannot be `async fn`s, which would hide from generic callers that they are `Send`.
macro_rules! futures {
    ($(
        $(#[$doc:meta])*
        $name:ident [$($generics:tt)*] [$($arguments:tt)*] { $($visibility:vis $field:ident: $type:ty),* $(,)? }
        where [$($bounds:tt)*] -> $output:ty = |$this:ident, $cx:ident| $poll:block
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        #[must_use = "futures do nothing unless awaited"]
        pub struct $name<$($generics)*> {
            $($visibility $field: $type),*
        }

        impl<$($generics)*> Unpin for $name<$($arguments)*> {}

        impl<$($generics)*> Future for $name<$($arguments)*> where $($bounds)* {
            type Output = std::io::Result<$output>;

            #[inline]
            fn poll(
                self: std::pin::Pin<&mut Self>,
                $cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<Self::Output> {
                let $this = self.get_mut();
                $poll
            }
        }
    )*};
}

mod buffers;
mod chain;
mod copy;
mod halves;
mod lines;
mod read;
mod read_buf;
#[cfg(feature = "system")]
mod receive;
mod take;
mod uninit;
mod write;

use std::io;
use std::task::{Context, Poll, ready};

use wakeline_core::budget;

#[cfg(feature = "system")]
pub use crate::error::os_error;
#[cfg(feature = "system")]
pub use crate::net::socket::{Receive, Received, Socket};
pub use buffers::{ReadBuffer, WriteBuffer};
pub use chain::Chain;
pub use copy::{CopyBuf, Transfer, transfer_both_ways};
pub use halves::{Half, OwnedWriter};
pub use lines::{FillBuf, FillFn, ReadLine, ReadUntil, poll_line, poll_segment};
pub use read::{Read, ReadExact, ReadFn, ReadToEnd, ReadToString, ReadVectored, Seek};
pub use read_buf::ReadBuf;
pub use take::Take;
pub use uninit::read_at_most;
#[cfg(feature = "bytes")]
pub use uninit::read_into_chunk;
pub use write::{Close, Flush, Write, WriteAll, WriteVectored, poll_write_some};

/// The size of a buffer, unless its caller chooses one.
pub const DEFAULT_CAPACITY: usize = 8 * 1024;

/// Polls until the result is not [`Interrupted`](io::ErrorKind::Interrupted). Each retry spends
/// budget, so a stream that is always interrupted cannot keep the thread.
#[inline]
fn retry_interrupted<T>(
    cx: &mut Context<'_>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<io::Result<T>>,
) -> Poll<io::Result<T>> {
    loop {
        match ready!(poll(cx)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                ready!(budget::poll_proceed(cx));
                budget::spend();
            }
            result => return Poll::Ready(result),
        }
    }
}
