//! Simulated time, and what is going to happen in it. A time is nanoseconds since the start.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::chaos::Fault;
use crate::net::SocketId;
use crate::net::udp::Datagram;
use crate::world::HostId;

/// About 36 years. The sum of a few such times still fits a reactor's clock.
const LONGEST: u64 = 1 << 60;

pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().min(LONGEST.into()) as u64
}

pub(crate) enum Event {
    /// The host has a timer that is due, or tasks that were put off.
    Wake(HostId),
    /// The oldest segment that this socket has in flight reaches the other host.
    Segment(SocketId),
    /// TCP gives up on this socket's connection.
    TcpTimeout(SocketId),
    Datagram(Box<Datagram>),
    /// ICMP's "port unreachable" reaches this UDP socket.
    Refusal(SocketId),
    Chaos(Fault),
}

/// An event's time, and its place among those of that time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub(crate) u64, u64);

#[derive(Default)]
pub(crate) struct EventQueue {
    events: BTreeMap<Key, Event>,
    scheduled: u64,
}

impl EventQueue {
    pub(crate) fn schedule(&mut self, at: u64, event: Event) -> Key {
        self.scheduled += 1;
        let key = Key(at, self.scheduled);
        self.events.insert(key, event);
        key
    }

    /// An event that nobody needs any more must not stay, or a stuck simulation would wait for it.
    pub(crate) fn cancel(&mut self, key: Option<Key>) {
        key.and_then(|key| self.events.remove(&key));
    }

    pub(crate) fn next_time(&self) -> Option<u64> {
        self.events.first_key_value().map(|(key, _)| key.0)
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.events.pop_first().map(|(_, event)| event)
    }
}
