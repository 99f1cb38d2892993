//! The I/O traits and their helpers, the standard streams, and a wrapper for any descriptor.
//!
//! The traits are those of `futures-io`, and the extension traits those of `futures-util`, so both
//! may be in scope at once. Coming from tokio, write `close()` for `shutdown()`, and treat
//! [`Lines`] as a stream. Every source and sink here spends the task's budget, and so does
//! [`copy`]: a loop over them yields even if they are always ready.
//!
//! This crate's readers have `read_to_end` and `read_to_string` methods of their own. For any other
//! reader, [`AsyncReadExt::read_to_string`] empties its argument if it fails or is dropped; wrap the
//! reader in a [`BufReader`] to avoid that.
//!
//! # Cancel safety
//!
//! A single `read`, `write` or `flush` on any type in this crate is cancel safe: if it is dropped
//! before it finishes, no bytes have been taken or given. Helpers that loop, such as `read_exact`,
//! `write_all` and [`copy`], forget how far they got.

mod buf_reader;
mod copy;
mod duplex;
mod interest;
mod memory;
mod output;
mod read_to_end;
mod stdin;
mod stdout;
#[cfg(unix)]
pub mod unix;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, IoSlice, IoSliceMut, Result, SeekFrom};

#[doc(no_inline)]
pub use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
#[doc(no_inline)]
pub use futures_util::io::{
    AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufWriter, Chain, LineWriter,
    Lines, ReadHalf, Take, WriteHalf,
};

pub use buf_reader::BufReader;
pub use copy::{copy, copy_bidirectional, copy_buf};
pub use duplex::{DuplexStream, duplex};
pub use interest::{Interest, Ready};
pub use memory::{Cursor, Empty, Repeat, Sink, empty, repeat, sink};
pub use stdin::{Stdin, stdin};
pub use stdout::{Stderr, Stdout, stderr, stdout};

/// Splits `stream` into halves that take turns on it under a lock.
///
/// Sockets have `split` and `into_split` methods of their own, which need no lock.
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    stream.split()
}
