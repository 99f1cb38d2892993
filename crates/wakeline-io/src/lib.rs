//! Sockets, files, child processes and signals that work on any executor.
//!
//! This is wakeline's I/O layer. Its types have tokio's paths and names, and implement the
//! `futures-io` traits. They need no runtime: each waits on the reactor of the thread that polls
//! it, or on a shared background one if that thread has none.
//!
//! ```
//! use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};
//! use wakeline_io::net::{TcpListener, TcpStream};
//!
//! futures::executor::block_on(async {
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!     let (mut server, _) = listener.accept().await?;
//!
//!     client.write_all(b"hello").await?;
//!     client.close().await?;
//!
//!     let mut greeting = String::new();
//!     server.read_to_string(&mut greeting).await?;
//!     assert_eq!(greeting, "hello");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```
//!
//! [`net`] and [`io`] come with the default feature, `system`. With only `helpers`, `io` has what needs
//! no operating system. `fs`, `process` and `signal` are features too.

#[cfg(feature = "system")]
mod blocking;
#[cfg(feature = "system")]
mod descriptor;
#[cfg(feature = "system")]
mod error;
#[cfg(feature = "system")]
mod event;
#[cfg(feature = "signal")]
mod external;

#[cfg(feature = "fs")]
pub mod fs;
#[cfg(feature = "helpers")]
pub mod io;
#[cfg(feature = "system")]
pub mod net;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "helpers")]
pub mod raw;
/// Without the feature `helpers`, only the buffer that a read fills.
#[cfg(not(feature = "helpers"))]
pub mod raw {
    mod read_buf;
    pub use read_buf::ReadBuf;
}
#[cfg(feature = "signal")]
pub mod signal;
