//! The extension traits and adapters of the feature `io-util`.
//!
//! Their logic is in `wakeline_io::raw`, which sees a stream through [`ToLayer`].

mod buf_read_ext;
mod buf_reader;
mod buf_stream;
mod buf_writer;
mod constant;
mod copy;
mod duplex;
mod join;
mod lines;
mod read_ext;
mod seek_ext;
mod split;
mod take_and_chain;
mod to_layer;
mod write_ext;

pub use buf_read_ext::AsyncBufReadExt;
pub use buf_reader::BufReader;
pub use buf_stream::BufStream;
pub use buf_writer::BufWriter;
pub use constant::{Empty, Repeat, Sink, empty, repeat, sink};
pub use copy::{copy, copy_bidirectional, copy_bidirectional_with_sizes, copy_buf};
#[allow(deprecated)]
pub use duplex::{DuplexStream, SimplexStream, duplex, simplex};
pub use join::{Join, join};
pub use lines::{Lines, Split};
pub use read_ext::AsyncReadExt;
pub use seek_ext::AsyncSeekExt;
pub use split::{ReadHalf, WriteHalf, split};
#[doc(inline)]
pub use wakeline_io::raw::{Chain, Take};
pub use write_ext::AsyncWriteExt;

use to_layer::ToLayer;
