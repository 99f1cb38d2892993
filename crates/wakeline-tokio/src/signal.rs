//! Ctrl-C and other signals.
//!
//! Listening for a signal replaces its default action for the rest of the process's life, even
//! after the listener is dropped.

pub use wakeline_io::signal::ctrl_c;
#[cfg(windows)]
pub use wakeline_io::signal::windows;

#[cfg(unix)]
pub mod unix {
    //! Signals by number.

    #[doc(inline)]
    pub use wakeline_io::signal::unix::{Signal, SignalKind};

    /// Starts listening for `kind`. Every listener hears every such signal that arrives after it
    /// was made, and an unreported one from since the runtime last looked for events. The signal's
    /// default action never comes back, even once the listener is dropped.
    ///
    /// It fails for a number that is no signal, and for `SIGKILL`, `SIGSTOP`, `SIGILL`, `SIGFPE`
    /// and `SIGSEGV`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    ///
    /// ```
    /// use tokio::signal::unix::{SignalKind, signal};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut reload = signal(SignalKind::hangup())?;
    /// # let raise = format!("kill -HUP {}", std::process::id());
    /// # std::process::Command::new("sh").args(["-c", &raise]).status()?;
    /// assert_eq!(reload.recv().await, Some(()));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn signal(kind: SignalKind) -> std::io::Result<Signal> {
        crate::runtime::settings::require_io();
        wakeline_io::signal::unix::signal(kind)
    }
}
