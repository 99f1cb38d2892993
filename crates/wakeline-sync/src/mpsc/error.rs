//! The errors of mpsc channels. Those of sending carry the message that was not sent.

use std::fmt;

/// The receiver is closed or dropped. Here is the message.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("channel closed")]
pub struct SendError<T>(pub T);

wakeline_util::opaque_debug!(SendError<T>);

/// Declares an error that is either `Closed` or one other case, and carries the message.
macro_rules! send_error {
    ($(#[$attribute:meta])* $name:ident { $(#[$case_attribute:meta])* $case:ident }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
        pub enum $name<T> {
            $(#[$case_attribute])*
            $case(T),
            /// The receiver is closed or dropped.
            #[error("channel closed")]
            Closed(T),
        }

        impl<T> $name<T> {
            /// The message that was not sent.
            pub fn into_inner(self) -> T {
                let (Self::$case(message) | Self::Closed(message)) = self;
                message
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    Self::$case(_) => concat!(stringify!($case), "(..)"),
                    Self::Closed(_) => "Closed(..)",
                })
            }
        }
    };
}

send_error! {
    /// Why a message could not be sent at once.
    TrySendError {
        /// There is no room.
        #[error("no available capacity")]
        Full
    }
}

#[cfg(feature = "timer")]
send_error! {
    /// Why [`send_timeout`](super::Sender::send_timeout) failed.
    SendTimeoutError {
        /// No room came in time.
        #[error("timed out waiting on send operation")]
        Timeout
    }
}

impl<T> TrySendError<T> {
    pub(super) fn new(cause: crate::TryAcquireError, message: T) -> Self {
        match cause {
            crate::TryAcquireError::NoPermits => Self::Full(message),
            crate::TryAcquireError::Closed => Self::Closed(message),
        }
    }
}

impl<T> From<SendError<T>> for TrySendError<T> {
    fn from(SendError(message): SendError<T>) -> Self {
        Self::Closed(message)
    }
}

/// Why no message could be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TryRecvError {
    /// One may still come.
    #[error("receiving on an empty channel")]
    Empty,
    /// None ever will.
    #[error("receiving on a closed channel")]
    Disconnected,
}
