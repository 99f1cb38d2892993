//! Why a task has no output.

use alloc::boxed::Box;
use core::fmt;

use crate::TaskId;
use crate::unwind::Payload;

/// The lock is there only to make the error `Sync`, which a payload is not.
#[cfg(feature = "std")]
type Panic = std::sync::Mutex<Payload>;
#[cfg(not(feature = "std"))]
type Panic = Payload;

/// A task panicked or was cancelled.
pub struct JoinError {
    id: TaskId,
    panic: Option<Box<Panic>>,
}

impl JoinError {
    pub(crate) fn new(id: TaskId, panic: Option<Payload>) -> Self {
        #[cfg(feature = "std")]
        let panic = panic.map(Panic::new);
        let panic = panic.map(Box::new);
        Self { id, panic }
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Whether the task was aborted, or its executor shut down.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }
}

#[cfg(feature = "std")]
mod with_std {
    use alloc::string::String;
    use core::any::Any;
    use std::io;
    use std::sync::PoisonError;

    use super::{Box, JoinError};

    impl JoinError {
        /// The value that the task panicked with, for [`std::panic::resume_unwind`].
        ///
        /// # Panics
        ///
        /// If the task was cancelled.
        #[track_caller]
        pub fn into_panic(self) -> Box<dyn Any + Send> {
            self.try_into_panic().expect("the task did not panic")
        }

        /// The value that the task panicked with, or this error back if it was cancelled.
        pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
            match self.panic {
                Some(panic) => Ok(panic.into_inner().unwrap_or_else(PoisonError::into_inner)),
                None => Err(self),
            }
        }

        pub(super) fn message(&self) -> Option<String> {
            let payload = self.panic.as_ref()?.lock().ok()?;
            let literal = payload
                .downcast_ref::<&str>()
                .map(|text| String::from(*text));
            literal.or_else(|| payload.downcast_ref::<String>().cloned())
        }
    }

    impl From<JoinError> for io::Error {
        fn from(error: JoinError) -> Self {
            Self::other(error)
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cancelled() {
            return write!(f, "task {} was cancelled", self.id);
        }
        write!(f, "task {} panicked", self.id)?;
        #[cfg(feature = "std")]
        if let Some(message) = self.message() {
            write!(f, " with message {message:?}")?;
        }
        Ok(())
    }
}

/// In tokio's shape, since tests look for it in the message of a failed `unwrap`.
impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cancelled() {
            return write!(f, "JoinError::Cancelled(Id({}))", self.id);
        }
        write!(f, "JoinError::Panic(Id({}), ", self.id)?;
        #[cfg(feature = "std")]
        if let Some(message) = self.message() {
            write!(f, "{message:?}, ")?;
        }
        f.write_str("...)")
    }
}

impl core::error::Error for JoinError {}
