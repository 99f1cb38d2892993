//! Child processes.
//!
//! ```
//! use wakeline_io::process::Command;
//!
//! # #[cfg(unix)]
//! # futures::executor::block_on(async {
//! let output = Command::new("echo").arg("hello").output().await?;
//! assert!(output.status.success());
//! assert_eq!(output.stdout, b"hello\n");
//! # std::io::Result::Ok(()) }).unwrap();
//! ```
//!
//! A child takes no thread of its own, and no signal handler is installed. A [`Child`] that is
//! dropped keeps running, unless [`Command::kill_on_drop`] was set. Either way it leaves no zombie.

mod child;
mod command;
#[cfg(target_os = "linux")]
mod pidfd;
mod pipes;
#[cfg(unix)]
mod reaper;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
