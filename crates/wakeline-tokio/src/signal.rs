//! Ctrl-C and other signals. These are the I/O layer's own types.

pub use wakeline_io::signal::ctrl_c;
#[cfg(windows)]
pub use wakeline_io::signal::windows;

#[cfg(unix)]
pub mod unix {
    //! Signals by number.

    #[doc(inline)]
    pub use wakeline_io::signal::unix::{Signal, SignalKind};

    /// Listens for `kind`. See [`wakeline_io::signal::unix::signal`].
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without I/O.
    #[track_caller]
    pub fn signal(kind: SignalKind) -> std::io::Result<Signal> {
        crate::runtime::settings::require_io();
        wakeline_io::signal::unix::signal(kind)
    }
}
