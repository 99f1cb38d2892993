//! The I/O traits and their helpers, the standard streams, and a wrapper for any descriptor.
//!
//! The traits are those of `futures-io`. The extension traits have the methods of those in the
//! `futures` crate, so import one set or the other. Coming from tokio, write `close()` for
//! `shutdown()`. Every source and sink here spends the task's budget, and so does [`copy`]: a loop
//! over them yields even if they are always ready.
//!
//! # Cancel safety
//!
//! A single `read`, `write` or `flush` on any type in this crate is cancel safe: if it is dropped
//! before it finishes, no bytes have been taken or given. Helpers that loop, such as `read_exact`,
//! `write_all` and [`copy`], forget how far they got.

#[macro_use]
mod forward;

mod buf_reader;
mod buf_writer;
mod copy;
mod duplex;
mod ext;
#[cfg(feature = "system")]
mod interest;
mod lines;
mod memory;
#[cfg(feature = "system")]
mod output;
mod split;
#[cfg(feature = "system")]
mod stdin;
#[cfg(feature = "system")]
mod stdout;
#[cfg(all(unix, feature = "system"))]
pub mod unix;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, IoSlice, IoSliceMut, Result, SeekFrom};

#[doc(no_inline)]
pub use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};

#[doc(inline)]
pub use crate::raw::{Chain, Take};
pub use buf_reader::BufReader;
pub use buf_writer::BufWriter;
pub use copy::{copy, copy_bidirectional, copy_buf};
pub use duplex::{DuplexStream, duplex};
pub use ext::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
#[cfg(feature = "system")]
pub use interest::{Interest, Ready};
pub use lines::Lines;
pub use memory::{Cursor, Empty, Repeat, Sink, empty, repeat, sink};
pub use split::{ReadHalf, WriteHalf, split};
#[cfg(feature = "system")]
pub use stdin::{Stdin, stdin};
#[cfg(feature = "system")]
pub use stdout::{Stderr, Stdout, stderr, stdout};

/// The most that one read or write moves, unless its caller has set another limit.
pub(crate) const MAX_TRANSFER: usize = 2 * 1024 * 1024;
