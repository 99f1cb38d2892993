//! The I/O traits, and the adapters and helpers that work on any implementation of them.
//!
//! A type implements [`AsyncRead`], [`AsyncWrite`], [`AsyncBufRead`] or [`AsyncSeek`]. Its users
//! import the trait of the same name with `Ext` at the end, which has the methods to await.

#[cfg(any(feature = "io-util", feature = "__system"))]
pub(crate) mod from_layer;
#[cfg(feature = "io-std")]
mod stdio;
mod traits;
#[cfg(all(unix, feature = "net"))]
pub mod unix;
#[cfg(feature = "io-util")]
mod util;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, Result, SeekFrom};

#[cfg(feature = "io-std")]
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
pub use traits::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
#[cfg(feature = "io-util")]
pub use util::*;

#[cfg(feature = "net")]
pub use wakeline_io::io::{Interest, Ready};
#[doc(inline)]
pub use wakeline_io::raw::ReadBuf;

pub(crate) use traits::forward;
