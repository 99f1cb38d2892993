//! Unix signals.

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use super::listener::Listener;

/// Which signal to listen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalKind(c_int);

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $number:ident;)*) => {$(
        #[doc = concat!("`", stringify!($number), "`:")]
        $(#[$doc])*
        pub const fn $name() -> Self {
            SignalKind(libc::$number)
        }
    )*};
}

impl SignalKind {
    /// The signal with this number.
    pub const fn from_raw(signum: c_int) -> Self {
        SignalKind(signum)
    }

    /// This signal's number.
    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    kinds! {
        /// a real-time timer has expired.
        alarm = SIGALRM;
        /// a child process has ended, stopped or continued.
        child = SIGCHLD;
        /// the terminal has gone; by convention, a request to reload.
        hangup = SIGHUP;
        /// a request for a status report.
        #[cfg(any(
            target_vendor = "apple",
            target_os = "dragonfly",
            target_os = "freebsd",
            target_os = "netbsd",
            target_os = "openbsd"
        ))]
        info = SIGINFO;
        /// Ctrl-C.
        interrupt = SIGINT;
        /// a descriptor in `O_ASYNC` mode is ready.
        io = SIGIO;
        /// a write found no reader.
        pipe = SIGPIPE;
        /// a request to quit and dump core.
        quit = SIGQUIT;
        /// a request to shut down.
        terminate = SIGTERM;
        /// whatever the program takes it to mean.
        user_defined1 = SIGUSR1;
        /// whatever the program takes it to mean.
        user_defined2 = SIGUSR2;
        /// the terminal has changed size.
        window_change = SIGWINCH;
    }
}

impl From<c_int> for SignalKind {
    fn from(signum: c_int) -> Self {
        SignalKind(signum)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}

/// A listener for one kind of signal, from [`signal`]. It is also a `Stream`.
///
/// It holds one descriptor on Linux, and two elsewhere.
#[derive(Debug)]
pub struct Signal(Listener);

super::receiver!(Signal);

/// Starts listening for `kind`. Every listener hears every signal that arrives after it was made.
///
/// Fails for a number that is no signal, and for `SIGKILL`, `SIGSTOP`, `SIGILL`, `SIGFPE` and
/// `SIGSEGV`.
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    Listener::new(kind.0).map(Signal)
}
