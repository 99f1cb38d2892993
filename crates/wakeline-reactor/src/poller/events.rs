//! What a descriptor can be ready for.

/// Which way data moves. The two are waited for apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Reading, receiving and accepting.
    Read,
    /// Writing, sending and connecting.
    Write,
}

bitflags::bitflags! {
    /// A set of readiness events.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Events: u8 {
        /// A read is worth trying.
        const READABLE = 1 << 0;
        /// A write is worth trying.
        const WRITABLE = 1 << 1;
        /// Nothing more will arrive.
        const READ_CLOSED = 1 << 2;
        /// Nothing more can be sent.
        const WRITE_CLOSED = 1 << 3;
        /// Urgent data has arrived.
        const PRIORITY = 1 << 4;
        /// An error is pending, or the error queue has an entry.
        const ERROR = 1 << 5;
    }
}

impl Events {
    /// The end of either direction.
    pub const CLOSED: Events = Events::READ_CLOSED.union(Events::WRITE_CLOSED);

    /// An error makes both directions ready, since the next operation in either reports it.
    #[cfg(feature = "io")]
    pub(crate) fn of(event: &mio::event::Event) -> Events {
        let mut events = Events::empty();
        events.set(Events::READABLE, event.is_readable() || event.is_error());
        events.set(Events::WRITABLE, event.is_writable() || event.is_error());
        events.set(Events::READ_CLOSED, event.is_read_closed());
        events.set(Events::WRITE_CLOSED, event.is_write_closed());
        events.set(Events::PRIORITY, event.is_priority());
        events.set(Events::ERROR, event.is_error());
        events
    }

    /// The directions to register for these events.
    #[cfg(feature = "io")]
    #[inline]
    pub(crate) fn directions(self) -> mio::Interest {
        let wants = |direction: Direction| self.intersects(direction.into());
        match (wants(Direction::Read), wants(Direction::Write)) {
            (true, true) => mio::Interest::READABLE | mio::Interest::WRITABLE,
            (false, true) => mio::Interest::WRITABLE,
            (_, false) => mio::Interest::READABLE,
        }
    }
}

/// The events that make an operation in that direction worth trying.
impl From<Direction> for Events {
    #[inline]
    fn from(direction: Direction) -> Events {
        match direction {
            Direction::Read => Events::READABLE | Events::READ_CLOSED,
            Direction::Write => Events::WRITABLE | Events::WRITE_CLOSED,
        }
    }
}

#[cfg(all(test, feature = "io"))]
mod tests {
    use mio::Interest;

    use super::*;

    /// kqueue refuses a filter that the descriptor lacks.
    #[test]
    fn a_wait_in_one_direction_registers_only_that_one() {
        let [read, write] = [Direction::Read, Direction::Write].map(Events::from);
        assert_eq!(read.directions(), Interest::READABLE);
        assert_eq!(write.directions(), Interest::WRITABLE);
        assert_eq!(
            (read | write).directions(),
            Interest::READABLE | Interest::WRITABLE
        );
    }
}
