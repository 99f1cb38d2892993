//! Ctrl-C and other signals. These are the I/O layer's own types.

pub use wakeline_io::signal::ctrl_c;
#[cfg(unix)]
pub use wakeline_io::signal::unix;
#[cfg(windows)]
pub use wakeline_io::signal::windows;
