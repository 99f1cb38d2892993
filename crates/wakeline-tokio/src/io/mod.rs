//! The I/O traits, and the adapters and helpers that work on any implementation of them.

mod read_buf;
mod traits;
#[cfg(all(unix, feature = "net"))]
pub mod unix;
#[cfg(feature = "io-util")]
mod util;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, Result, SeekFrom};

pub use read_buf::ReadBuf;
pub use traits::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
#[cfg(feature = "io-util")]
pub use util::*;

pub use wakeline_io::io::{Interest, Ready};

pub(crate) use traits::forward;
