//! The extension traits and adapters of the feature `io-util`.

mod buf_read_ext;
mod buf_reader;
mod buf_stream;
mod buf_writer;
mod chain;
mod constant;
mod copy;
mod duplex;
mod join;
mod lines;
mod read_ext;
mod seek_ext;
mod split;
mod take;
mod uninit;
mod write_ext;

use std::io;
use std::task::{Context, Poll, ready};

use wakeline_core::budget;

pub use buf_read_ext::AsyncBufReadExt;
pub use buf_reader::BufReader;
pub use buf_stream::BufStream;
pub use buf_writer::BufWriter;
pub use chain::Chain;
pub use constant::{Empty, Repeat, Sink, empty, repeat, sink};
pub use copy::{copy, copy_bidirectional, copy_bidirectional_with_sizes, copy_buf};
#[allow(deprecated)]
pub use duplex::{DuplexStream, SimplexStream, duplex, simplex};
pub use join::{Join, join};
pub use lines::{Lines, Split};
pub use read_ext::AsyncReadExt;
pub use seek_ext::AsyncSeekExt;
pub use split::{ReadHalf, WriteHalf, split};
pub use take::Take;
pub use write_ext::AsyncWriteExt;

const DEFAULT_CAPACITY: usize = 8 * 1024;

/// Polls until the result is not [`Interrupted`](io::ErrorKind::Interrupted). Each retry spends
/// budget, so a stream that is always interrupted cannot keep the thread.
fn retry_interrupted<T>(
    cx: &mut Context<'_>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<io::Result<T>>,
) -> Poll<io::Result<T>> {
    loop {
        match ready!(poll(cx)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => ready!(spend_budget(cx)),
            result => return Poll::Ready(result),
        }
    }
}

/// Writes at least one byte with `write`, or fails.
fn write_some(
    cx: &mut Context<'_>,
    write: impl FnMut(&mut Context<'_>) -> Poll<io::Result<usize>>,
) -> Poll<io::Result<usize>> {
    Poll::Ready(match ready!(retry_interrupted(cx, write))? {
        0 => Err(io::Error::new(
            io::ErrorKind::WriteZero,
            "the writer took no more bytes",
        )),
        written => Ok(written),
    })
}

/// Spends a unit of the task's budget, or makes the task yield.
fn spend_budget(cx: &mut Context<'_>) -> Poll<()> {
    budget::poll_with(cx, |_| Poll::Ready(()))
}

/// Appends `bytes` to `text` if they are UTF-8, and otherwise leaves it as it was.
fn append_utf8(text: &mut String, bytes: Vec<u8>) -> io::Result<()> {
    let more = String::from_utf8(bytes).map_err(|error| {
        // The error's position counts from the start of `text`.
        let whole = [text.as_bytes(), error.as_bytes()].concat();
        invalid_data(str::from_utf8(&whole).err().unwrap_or(error.utf8_error()))
    })?;
    match text.is_empty() {
        true => *text = more,
        false => text.push_str(&more),
    }
    Ok(())
}

fn invalid_data(cause: impl std::error::Error + Send + Sync + 'static) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// A vector to read the continuation of `text` into. It has the capacity of an empty `text`, so a
/// loop that clears and refills one string does not allocate.
fn scratch_for(text: &mut String) -> Vec<u8> {
    match text.is_empty() {
        true => std::mem::take(text).into_bytes(),
        false => Vec::new(),
    }
}

/// Declares the future of an extension method: its type, the bounds under which it is a future, its
/// output, and the body of its `poll`, which sees the future as `&mut` since nothing is pinned.
///
/// They cannot be `async fn`s, which would hide from generic callers that they are `Send`.
macro_rules! futures {
    ($(
        $name:ident [$($generics:tt)*] [$($arguments:tt)*] { $($field:ident: $type:ty),* $(,)? }
        where [$($bounds:tt)*] -> $output:ty = |$this:ident, $cx:ident| $poll:block
    )*) => {$(
        /// The future of the extension method of the same name.
        #[derive(Debug)]
        #[must_use = "futures do nothing unless awaited"]
        pub struct $name<$($generics)*> {
            $($field: $type),*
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
use futures;

/// The four ways to reach the stream in the field `inner` of an adapter.
macro_rules! inner_accessors {
    ($stream:ty) => {
        /// The stream inside.
        pub fn get_ref(&self) -> &$stream {
            &self.inner
        }

        /// The stream inside. Using it directly bypasses this adapter.
        pub fn get_mut(&mut self) -> &mut $stream {
            &mut self.inner
        }

        /// [`get_mut`](Self::get_mut), for a stream that is pinned.
        pub fn get_pin_mut(self: std::pin::Pin<&mut Self>) -> std::pin::Pin<&mut $stream> {
            self.project().inner
        }

        /// Unwraps the stream, and drops any bytes that this adapter holds.
        pub fn into_inner(self) -> $stream {
            self.inner
        }
    };
}
use inner_accessors;
