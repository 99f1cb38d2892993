//! Ctrl-C and other signals.
//!
//! Listening for a signal replaces its default action for the rest of the process's life, as in
//! tokio: after the last listener is dropped, the signal is ignored.

pub(crate) mod bell;
pub(crate) mod listener;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

use std::io;

/// Waits for Ctrl-C (`SIGINT`).
///
/// ```no_run
/// # futures::executor::block_on(async {
/// wakeline_io::signal::ctrl_c().await?;
/// println!("shutting down");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
///
/// # Cancel safety
///
/// It listens from its first poll until it is dropped. In a `select!` loop, create it once outside
/// the loop, or a signal between two turns is missed.
pub async fn ctrl_c() -> io::Result<()> {
    let listener = listener::Listener::new(libc::SIGINT)?;
    std::future::poll_fn(|cx| listener.poll_recv(cx, wakeline_core::wait::Wait::SIGNAL)).await
}

/// The receiving methods of `$type`, which wraps a `Listener`.
macro_rules! receiver {
    ($type:ident) => {
        impl $type {
            /// Waits for the next signal. Several that arrive before a call count as one.
            ///
            /// `None` means that the system refused to watch for it. Cancel safe.
            pub async fn recv(&mut self) -> Option<()> {
                std::future::poll_fn(|cx| self.poll_recv(cx)).await
            }

            /// Polls [`recv`](Self::recv).
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.0
                    .poll_recv(cx, wakeline_core::wait::Wait::SIGNAL)
                    .map(Result::ok)
            }
        }

        impl futures_core::Stream for $type {
            type Item = ();

            fn poll_next(self: std::pin::Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.get_mut().poll_recv(cx)
            }
        }
    };
}

use receiver;
