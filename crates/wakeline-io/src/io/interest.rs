//! What a caller waits for, and what turned out to be ready.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};
use std::{fmt, io};

use wakeline_reactor::{Direction, Events, Snapshot};

/// What to wait for: one or more of the constants, joined with `|`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interest(Events);

impl Interest {
    /// Interest in reading, and in the end of the input.
    pub const READABLE: Interest = Interest(Events::READABLE);

    /// Interest in writing, and in the end of the output.
    pub const WRITABLE: Interest = Interest(Events::WRITABLE);

    /// Interest in a pending error, or in an entry in the socket's error queue.
    pub const ERROR: Interest = Interest(Events::ERROR);

    /// Interest in urgent data (`EPOLLPRI`), and in the end of the input.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Interest = Interest(Events::PRIORITY);

    /// Whether this includes reading.
    pub const fn is_readable(self) -> bool {
        self.0.contains(Events::READABLE)
    }

    /// Whether this includes writing.
    pub const fn is_writable(self) -> bool {
        self.0.contains(Events::WRITABLE)
    }

    /// Whether this includes errors.
    pub const fn is_error(self) -> bool {
        self.0.contains(Events::ERROR)
    }

    /// Whether this includes urgent data.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const fn is_priority(self) -> bool {
        self.0.contains(Events::PRIORITY)
    }

    /// Both interests. It is `|` for a `const`.
    #[must_use = "this returns a new interest"]
    pub const fn add(self, other: Interest) -> Interest {
        Interest(self.0.union(other.0))
    }

    /// This interest without `other`, or `None` if that leaves nothing.
    #[must_use = "this returns a new interest"]
    pub fn remove(self, other: Interest) -> Option<Interest> {
        Some(Interest(self.0 - other.0)).filter(|rest| !rest.0.is_empty())
    }

    /// The events that end a wait.
    #[inline]
    pub fn events(self) -> Events {
        let mut events = self.0;
        let reads = self.0.intersects(Events::READABLE | Events::PRIORITY);
        events.set(Events::READ_CLOSED, reads);
        events.set(Events::WRITE_CLOSED, self.is_writable());
        events
    }

    /// The events that one operation's `WouldBlock` rules out. If it claimed both directions, that
    /// would not say which to wait for.
    pub(crate) fn of_operation(self) -> io::Result<Events> {
        match (self.is_readable(), self.is_writable()) {
            (false, false) => Ok(self.0),
            (true, false) => Ok(self.0 | Direction::Read.into()),
            (false, true) => Ok(self.0 | Direction::Write.into()),
            (true, true) => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "an operation takes Interest::READABLE or Interest::WRITABLE, not both",
            )),
        }
    }

    /// The direction under which a dump lists the wait.
    pub fn direction(self) -> Direction {
        if self.is_writable() && !self.is_readable() {
            Direction::Write
        } else {
            Direction::Read
        }
    }
}

impl BitOr for Interest {
    type Output = Interest;

    fn bitor(self, other: Interest) -> Interest {
        self.add(other)
    }
}

impl BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Interest) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&names(self.0))
    }
}

/// What a descriptor was ready for. An operation may still report `WouldBlock`.
///
/// A closed or failed socket also counts as readable and writable: the operation tells the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(Events);

impl Ready {
    /// Nothing.
    pub const EMPTY: Ready = Ready(Events::empty());

    /// A read is worth trying.
    pub const READABLE: Ready = Ready(Events::READABLE);

    /// A write is worth trying.
    pub const WRITABLE: Ready = Ready(Events::WRITABLE);

    /// Nothing more will arrive, though some may be left to read.
    pub const READ_CLOSED: Ready = Ready(Events::READ_CLOSED);

    /// Nothing more can be sent.
    pub const WRITE_CLOSED: Ready = Ready(Events::WRITE_CLOSED);

    /// Urgent data has arrived.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Ready = Ready(Events::PRIORITY);

    /// An error is pending, or the socket's error queue has an entry.
    pub const ERROR: Ready = Ready(Events::ERROR);

    /// Every state that this platform has a constant for.
    pub const ALL: Ready = if cfg!(any(target_os = "linux", target_os = "android")) {
        Ready(Events::all())
    } else {
        Ready(Events::all().difference(Events::PRIORITY))
    };

    /// Whether this is [`EMPTY`](Self::EMPTY).
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether a read is worth trying, which it is at the end of the input too.
    pub fn is_readable(self) -> bool {
        self.0.intersects(Direction::Read.into())
    }

    /// Whether a write is worth trying, which it is at the end of the output too.
    pub fn is_writable(self) -> bool {
        self.0.intersects(Direction::Write.into())
    }

    /// Whether this includes [`READ_CLOSED`](Self::READ_CLOSED).
    pub fn is_read_closed(self) -> bool {
        self.0.contains(Events::READ_CLOSED)
    }

    /// Whether this includes [`WRITE_CLOSED`](Self::WRITE_CLOSED).
    pub fn is_write_closed(self) -> bool {
        self.0.contains(Events::WRITE_CLOSED)
    }

    /// Whether this includes [`PRIORITY`](Self::PRIORITY).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn is_priority(self) -> bool {
        self.0.contains(Events::PRIORITY)
    }

    /// Whether this includes [`ERROR`](Self::ERROR).
    pub fn is_error(self) -> bool {
        self.0.contains(Events::ERROR)
    }

    /// The part of `seen` that `interest` asks about.
    /// What a source's state says about `interest`.
    pub fn of(seen: Snapshot, interest: Interest) -> Ready {
        Ready(seen.events() & interest.events())
    }

    /// The same states, as the reactor names them.
    pub fn events(self) -> Events {
        self.0
    }
}

impl BitOr for Ready {
    type Output = Ready;

    fn bitor(self, other: Ready) -> Ready {
        Ready(self.0 | other.0)
    }
}

impl BitOrAssign for Ready {
    fn bitor_assign(&mut self, other: Ready) {
        self.0 |= other.0;
    }
}

impl BitAnd for Ready {
    type Output = Ready;

    fn bitand(self, other: Ready) -> Ready {
        Ready(self.0 & other.0)
    }
}

impl Sub for Ready {
    type Output = Ready;

    fn sub(self, other: Ready) -> Ready {
        Ready(self.0 - other.0)
    }
}

impl fmt::Debug for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ready({})", names(self.0))
    }
}

fn names(events: Events) -> String {
    let names: Vec<_> = events.iter_names().map(|(name, _)| name).collect();
    names.join(" | ")
}
