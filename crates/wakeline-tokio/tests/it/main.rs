//! The drop-in, through tokio's paths and signatures.

#[cfg(unix)]
mod async_fd;
mod fs;
mod io_adapters;
mod io_copy;
mod io_ext;
mod macros;
mod net;
#[cfg(unix)]
mod process;
mod read_buf;
mod runtime;
mod script;
mod sync_and_time;
mod task;
#[cfg(tokio_unstable)]
mod unstable;
#[cfg(tokio_unstable)]
mod unstable_spans;
#[cfg(debug_assertions)]
mod warnings;
