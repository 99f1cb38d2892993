//! Files and directories.
//!
//! Systems offer no readiness events for files, so these calls run on the blocking pool. On
//! Linux, reads, opens for reading and metadata that the kernel has cached are served in place.
//! Each function is its namesake in [`std::fs`], and the errors are the same.
//!
//! ```
//! use wakeline_io::fs;
//!
//! # let dir = tempfile::tempdir().unwrap();
//! # futures::executor::block_on(async {
//! let path = dir.path().join("greeting");
//! fs::write(&path, "hello").await?;
//! assert_eq!(fs::read_to_string(&path).await?, "hello");
//! # std::io::Result::Ok(()) }).unwrap();
//! ```
//!
//! # Cancel safety
//!
//! Dropping a future that has been polled does not stop its call, which may still create, rename
//! or remove what it was asked to. Whatever the call opened is closed. A runtime's shutdown waits
//! for the calls that change something, up to its timeout, and never for those that only read.

#[cfg(target_os = "linux")]
mod cache;
mod dir_builder;
mod disk;
mod file;
mod handle;
mod kind;
#[cfg(target_os = "linux")]
mod local;
mod open_options;
mod paths;
mod read_dir;
#[cfg(unix)]
mod stream;

pub use dir_builder::DirBuilder;
pub use file::File;
pub use open_options::OpenOptions;
pub use paths::*;
pub use read_dir::{DirEntry, ReadDir, read_dir};
