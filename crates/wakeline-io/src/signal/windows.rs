//! Console events on Windows.
//!
//! After a close, a logoff or a shutdown, the system gives the process a few seconds and then ends
//! it. With no listener for the event, that happens at once.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use windows_sys::Win32::System::Console;

use super::listener::Listener;

/// Defines a listener's type and its constructor. The types differ only in name.
macro_rules! console_event {
    ($type:ident, $function:ident, $event:ident, $what:literal) => {
        #[doc = concat!("A listener for ", $what, ", from [`", stringify!($function), "`].")]
        /// It is also a `Stream`.
        #[derive(Debug)]
        pub struct $type(Listener);

        #[doc = concat!("Starts listening for ", $what, ".")]
        pub fn $function() -> io::Result<$type> {
            super::sys::listen(Console::$event).map($type)
        }

        impl $type {
            /// Waits for the next event. Several that arrive before a call count as one.
            ///
            /// It never returns `None`. Cancel safe.
            pub async fn recv(&mut self) -> Option<()> {
                poll_fn(|cx| self.poll_recv(cx)).await
            }

            /// Polls [`recv`](Self::recv).
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.0.poll_recv(cx).map(Result::ok)
            }
        }

        impl Stream for $type {
            type Item = ();

            fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.get_mut().poll_recv(cx)
            }
        }
    };
}

console_event!(CtrlC, ctrl_c, CTRL_C_EVENT, "Ctrl-C");
console_event!(CtrlBreak, ctrl_break, CTRL_BREAK_EVENT, "Ctrl-Break");
console_event!(
    CtrlClose,
    ctrl_close,
    CTRL_CLOSE_EVENT,
    "the closing of the console"
);
console_event!(
    CtrlLogoff,
    ctrl_logoff,
    CTRL_LOGOFF_EVENT,
    "a user's logoff, which only services hear"
);
console_event!(
    CtrlShutdown,
    ctrl_shutdown,
    CTRL_SHUTDOWN_EVENT,
    "the system's shutdown, which only services hear"
);
