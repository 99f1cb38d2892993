//! The extension traits and adapters of the feature `io-util`.
//!
//! Their logic is in `wakeline_io::raw`, which sees a stream through [`ToLayer`].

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
mod to_layer;
mod write_ext;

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

use to_layer::ToLayer;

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
