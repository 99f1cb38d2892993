//! The I/O traits and their helpers, the standard streams, and a wrapper for any descriptor.
//!
//! The traits are those of `futures-io`, and the helpers those of `futures-util`. Coming from
//! tokio, write `close()` for `shutdown()`, and treat [`Lines`] as a stream.
//!
//! # Cancel safety
//!
//! A single `read`, `write` or `flush` on any type in this crate is cancel safe: if it is dropped
//! before it finishes, no bytes have been taken or given. Helpers that loop, such as `read_exact`,
//! `write_all` and [`copy`], forget how far they got.

mod bidirectional;
mod interest;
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
    AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader, BufWriter, Chain,
    Cursor, Empty, LineWriter, Lines, ReadHalf, Repeat, Sink, Take, WriteHalf, copy, copy_buf,
    empty, repeat, sink,
};

pub use bidirectional::copy_bidirectional;
pub use interest::{Interest, Ready};
pub use stdin::{Stdin, stdin};
pub use stdout::{Stderr, Stdout, stderr, stdout};

/// Splits `stream` into halves that take turns on it under a lock.
///
/// Sockets have `split` and `into_split` methods of their own, which need no lock.
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    stream.split()
}
