//! Child processes. [`Command`] starts one, and [`Child`] waits for it or kills it.

mod child;
mod command;
mod pipes;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
