//! Errors that say what was being done.

use std::fmt::Display;
use std::io;

#[derive(Debug, thiserror::Error)]
#[error("{action}: {cause}")]
struct Failed {
    action: String,
    #[source]
    cause: io::Error,
}

/// Puts `action` in front of `cause`'s message. The kind is kept, and `cause` is the source.
pub(crate) fn during(action: impl Display, cause: io::Error) -> io::Error {
    let action = action.to_string();
    io::Error::new(cause.kind(), Failed { action, cause })
}

/// Takes the action off an error again, for a caller that needs `raw_os_error` more than the message.
pub fn os_error(error: io::Error) -> io::Error {
    match error.downcast::<Failed>() {
        Ok(failed) => os_error(failed.cause),
        Err(error) => error,
    }
}
