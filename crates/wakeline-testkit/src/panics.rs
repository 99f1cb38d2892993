//! The messages of panics.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

/// The message of the panic that `code` has to end in.
#[track_caller]
pub fn panic_message<R>(code: impl FnOnce() -> R) -> String {
    message_of(
        panic::catch_unwind(AssertUnwindSafe(code))
            .err()
            .expect("the code panics"),
    )
}

/// The message in a panic's payload.
pub fn message_of(payload: Box<dyn Any + Send>) -> String {
    match payload.downcast::<String>() {
        Ok(formatted) => *formatted,
        Err(other) => String::from(*other.downcast::<&str>().expect("the payload is text")),
    }
}
