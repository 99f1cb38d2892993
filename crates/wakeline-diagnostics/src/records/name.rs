//! What a resource is called in dumps and warnings.

use std::any::type_name;
use std::fmt::{self, Display};
use std::panic::Location;
use std::task::Poll;

use wakeline_core::wait::trace::{self, Event};

use crate::format::Place;

/// The type of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A mutex.
    Mutex,
    /// A read-write lock.
    RwLock,
    /// A semaphore.
    Semaphore,
    /// A cell that is set once.
    OnceCell,
    /// A channel with one receiver.
    Mpsc,
    /// A channel for one value.
    Oneshot,
    /// A channel whose receivers each get every message.
    Broadcast,
    /// A channel that keeps only its latest value.
    Watch,
}

/// Displays as `mutex 3`, or `mpsc channel 4 of app::Job (made at src/main.rs:12)`.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub(crate) kind: Kind,
    /// Given to a resource with a record when it enters the directory.
    pub(super) number: Option<u64>,
    /// Tells apart the channels that have no record.
    address: Option<usize>,
    message: Option<&'static str>,
    made_at: Option<&'static Location<'static>>,
}

impl Name {
    /// The name of a lock or a semaphore.
    #[inline]
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            number: None,
            address: None,
            message: None,
            made_at: None,
        }
    }

    /// The name of a channel of `T`s.
    #[inline]
    pub fn of_channel<T>(kind: Kind) -> Self {
        Self {
            message: Some(type_name::<T>()),
            ..Self::of(kind)
        }
    }

    /// Adds where the resource was made.
    #[inline]
    #[must_use]
    pub fn made_at(mut self, place: &'static Location<'static>) -> Self {
        self.made_at = Some(place);
        self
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
        if let Some(number) = self.number {
            write!(f, " {number}")?;
        }
        if let Some(message) = self.message {
            write!(f, " of {message}")?;
        }
        if let Some(address) = self.address {
            write!(f, " (at {address:#x})")?;
        }
        self.made_at
            .map_or(Ok(()), |at| write!(f, " (made at {})", Place(at)))
    }
}

/// In a traced poll, says what the leaf that has just noted its wait is waiting for.
#[inline]
pub fn describe(name_and_request: impl FnOnce() -> (Name, String)) {
    #[cold]
    fn record(name_and_request: impl FnOnce() -> (Name, String)) {
        let (name, request) = &name_and_request();
        trace::record(Event::Resource {
            name,
            request,
            record: name.number,
        });
    }
    if trace::is_active() {
        record(name_and_request);
    }
}

/// Passes on the outcome of a receive from the channel of `T`s at `address`. If that has to wait, a
/// traced poll learns on what.
#[inline]
pub fn describe_receive<T, R>(kind: Kind, address: usize, outcome: Poll<R>) -> Poll<R> {
    if outcome.is_pending() {
        describe(|| {
            let mut name = Name::of_channel::<T>(kind);
            name.address = Some(address);
            (name, "to receive".into())
        });
    }
    outcome
}
