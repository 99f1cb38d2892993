//! What a resource is called in dumps and warnings.

use std::any::type_name;
use std::fmt::{self, Display};
use std::panic::Location;
use std::task::Poll;

use wakeline_core::wait::trace::{self, Event};

/// The type of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Mutex,
    RwLock,
    Semaphore,
    OnceCell,
    Mpsc,
    Oneshot,
    Broadcast,
    Watch,
}

/// Displays as `mutex 3`, or `mpsc channel 4 of app::Job (made at src/main.rs:12)`.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    /// The type.
    pub kind: Kind,
    /// Given to a resource with a record when it is first waited for.
    pub number: Option<u64>,
    message: Option<&'static str>,
    made_at: Option<&'static Location<'static>>,
}

impl Name {
    #[inline]
    pub(crate) fn of(kind: Kind) -> Self {
        Self {
            kind,
            number: None,
            message: None,
            made_at: None,
        }
    }

    #[inline]
    pub(crate) fn channel<T>(kind: Kind, made_at: Option<&'static Location<'static>>) -> Self {
        Self {
            message: Some(type_name::<T>()),
            made_at,
            ..Self::of(kind)
        }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            Kind::Mutex => "mutex",
            Kind::RwLock => "read-write lock",
            Kind::Semaphore => "semaphore",
            Kind::OnceCell => "once cell",
            Kind::Mpsc => "mpsc channel",
            Kind::Oneshot => "oneshot channel",
            Kind::Broadcast => "broadcast channel",
            Kind::Watch => "watch channel",
        })?;
        (self.number.iter()).try_for_each(|number| write!(f, " {number}"))?;
        (self.message.iter()).try_for_each(|message| write!(f, " of {message}"))?;
        (self.made_at.iter()).try_for_each(|at| write!(f, " (made at {}:{})", at.file(), at.line()))
    }
}

/// In a traced poll, says what the leaf that has just noted its wait is waiting for.
#[inline]
pub(crate) fn describe(name_and_state: impl FnOnce() -> (Name, String)) {
    #[cold]
    fn record(name_and_state: impl FnOnce() -> (Name, String)) {
        let (name, state) = &name_and_state();
        trace::record(Event::Resource {
            name,
            state,
            record: name.number,
        });
    }
    if trace::is_active() {
        record(name_and_state);
    }
}

/// Passes on the outcome of a receive. If that has to wait, a traced poll learns on what.
#[inline]
pub(crate) fn describe_receive<T, R>(kind: Kind, outcome: Poll<R>) -> Poll<R> {
    if outcome.is_pending() {
        describe(|| (Name::channel::<T>(kind, None), "to receive".into()));
    }
    outcome
}
