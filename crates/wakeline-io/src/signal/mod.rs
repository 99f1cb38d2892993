//! Ctrl-C and other signals.
//!
//! Listening for a signal replaces its default action for the rest of the process's life, as in
//! tokio: after the last listener is dropped, the signal is ignored.
//!
//! Listeners share their descriptors and need no thread, so there may be any number of them.

mod listener;
#[cfg_attr(unix, path = "handler.rs")]
#[cfg_attr(windows, path = "console.rs")]
mod sys;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

use std::io;

/// Waits for Ctrl-C (`SIGINT`). From its first poll on, that no longer ends the process.
///
/// # Cancel safety
///
/// It listens from its first poll until it is dropped. A signal that finds no listener is kept only
/// until the reactor next looks for events, which it may do at any `.await`, and on a multi-thread
/// runtime at any time. So in a `select!` loop, create it once outside the loop.
///
/// ```no_run
/// # use wakeline_io::signal;
/// # futures::executor::block_on(async {
/// signal::ctrl_c().await?;
/// println!("shutting down");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub async fn ctrl_c() -> io::Result<()> {
    let mut listener = sys::listen_for_ctrl_c()?;
    std::future::poll_fn(|cx| listener.poll_recv(cx)).await
}
