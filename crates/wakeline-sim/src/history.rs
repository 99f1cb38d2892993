//! The record of what happened, for reports, traces and comparing two runs.

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::panic::Location;

use crate::Result;
use crate::net::link::Change;
use crate::world::{HostId, World};

/// How many network events a report shows.
const RECENT: usize = 24;
/// How many events a trace holds.
const TRACED: usize = 200_000;
/// How many of a packet's first bytes are kept.
const PREVIEW: usize = 24;
/// How many events are shown before a difference.
const CONTEXT: usize = 6;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) at: u64,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Packet(Packet),
    Link {
        from: HostId,
        to: HostId,
        change: Change,
    },
    /// A connection from the first host to the second.
    TimedOut(HostId, HostId),
    Host(HostId, Life),
    /// With the place where the task was spawned.
    Poll(HostId, &'static Location<'static>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Life {
    Started,
    Finished,
    Failed,
    Crashed,
    Killed,
    Paused,
    Resumed,
    Skewed,
}

#[derive(Clone, Copy)]
pub(crate) struct Packet {
    pub(crate) hosts: (HostId, HostId),
    pub(crate) ports: (u16, u16),
    pub(crate) sent: u64,
    pub(crate) content: Content,
    pub(crate) fate: Fate,
}

#[derive(Clone, Copy)]
pub(crate) enum Content {
    Control(&'static str),
    Tcp(Summary),
    Udp(Summary),
}

#[derive(Clone, Copy)]
pub(crate) struct Summary {
    len: usize,
    start: [u8; PREVIEW],
    /// Of bytes that the preview does not show whole, and only in a full history.
    digest: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Delivered,
    Lost,
    Refused,
    Overflowed,
}

/// A line in the report's list of faults.
pub(crate) struct FaultNote {
    pub(crate) at: u64,
    /// `None` if the test applied it.
    pub(crate) number: Option<u32>,
    pub(crate) text: String,
    pub(crate) losses: Vec<String>,
}

pub(crate) struct Log {
    pub(crate) faults: Vec<FaultNote>,
    pub(crate) lost_packets: u64,
    recent: VecDeque<Entry>,
    /// The first `capacity` events.
    pub(crate) all: Vec<Entry>,
    capacity: usize,
    pub(crate) omitted: usize,
}

impl Log {
    pub(crate) fn new(is_history: bool, is_traced: bool) -> Self {
        let capacity = if is_history {
            usize::MAX
        } else {
            TRACED * usize::from(is_traced)
        };
        Self {
            recent: VecDeque::with_capacity(RECENT),
            faults: Vec::new(),
            lost_packets: 0,
            all: Vec::new(),
            capacity,
            omitted: 0,
        }
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        if let Kind::Packet(packet) = &entry.kind {
            self.lost_packets += u64::from(packet.fate == Fate::Lost);
        }
        if self.all.len() < self.capacity {
            self.all.push(entry);
        } else {
            self.omitted += 1;
        }
        if !matches!(entry.kind, Kind::Poll(..)) {
            if self.recent.len() == RECENT {
                self.recent.pop_front();
            }
            self.recent.push_back(entry);
        }
    }

    pub(crate) fn fault_lines(&self) -> String {
        let mut lines = String::new();
        for fault in &self.faults {
            let source = fault
                .number
                .map_or("the test".to_owned(), |it| format!("#{it}"));
            let _ = writeln!(lines, "  {} {source}: {}", Time(fault.at), fault.text);
            for loss in &fault.losses {
                let _ = writeln!(lines, "      {loss}");
            }
        }
        if self.lost_packets > 0 {
            let _ = writeln!(lines, "  packets lost: {}", self.lost_packets);
        }
        lines
    }

    pub(crate) fn recent(&self) -> impl Iterator<Item = &Entry> {
        self.recent.iter()
    }

    pub(crate) fn summarise(&self, bytes: &[u8]) -> Summary {
        let (len, mut start) = (bytes.len(), [0; PREVIEW]);
        start[..len.min(PREVIEW)].copy_from_slice(&bytes[..len.min(PREVIEW)]);
        let digest =
            (self.capacity == usize::MAX && len > PREVIEW).then(|| fnv(bytes.iter().copied()));
        Summary { len, start, digest }
    }
}

/// FNV-1a. Unlike std's hasher, it is the same in every release.
fn fnv(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A simulated time, in seconds.
pub(crate) struct Time(pub(crate) u64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{:09}s",
            self.0 / 1_000_000_000,
            self.0 % 1_000_000_000
        )
    }
}

impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.content {
            Content::Control(name) => f.write_str(name)?,
            Content::Tcp(bytes) => write!(f, "TCP {bytes}")?,
            Content::Udp(bytes) => write!(f, "UDP {bytes}")?,
        }
        f.write_str(match self.fate {
            Fate::Delivered => "",
            Fate::Lost => ", lost",
            Fate::Refused => ", to a closed port",
            Fate::Overflowed => ", dropped from a full queue",
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "\"{}\"",
            self.start[..self.len.min(PREVIEW)].escape_ascii()
        )?;
        if self.len > PREVIEW {
            write!(f, "... {} bytes", self.len)?;
        }
        self.digest
            .map_or(Ok(()), |digest| write!(f, " #{digest:016x}"))
    }
}

impl Entry {
    pub(crate) fn line(&self, world: &World) -> String {
        format!("{} {}", Time(self.at), self.text(world))
    }

    pub(crate) fn text(&self, world: &World) -> String {
        // Escaped, so that a name cannot forge a line.
        let name = |host: HostId| world.nodes[host].name.escape_debug();
        match self.kind {
            Kind::Packet(packet @ Packet { hosts, ports, .. }) => {
                format!(
                    "{}:{} -> {}:{} {packet}",
                    name(hosts.0),
                    ports.0,
                    name(hosts.1),
                    ports.1
                )
            }
            Kind::Link { from, to, change } => {
                format!("{} -> {} {change}", name(from), name(to))
            }
            Kind::TimedOut(from, to) => {
                format!("{} -> {} connection timed out", name(from), name(to))
            }
            Kind::Host(host, Life::Started) => format!("{} started", name(host)),
            Kind::Host(host, Life::Finished) => format!("{} finished", name(host)),
            Kind::Host(host, Life::Failed) => format!("{} failed", name(host)),
            Kind::Host(host, Life::Crashed) => format!("{} crashed", name(host)),
            Kind::Host(host, Life::Killed) => format!("{} killed", name(host)),
            Kind::Host(host, Life::Paused) => format!("{} paused", name(host)),
            Kind::Host(host, Life::Resumed) => format!("{} resumed", name(host)),
            Kind::Host(host, Life::Skewed) => format!("{} has its wall clock moved", name(host)),
            Kind::Poll(host, location) => {
                format!("{} polls a task spawned at {location}", name(host))
            }
        }
    }
}

/// Every packet, fault and poll of a run, with its time. `Display` prints one per line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History(Vec<String>);

impl History {
    pub(crate) fn of(world: &World) -> Self {
        Self(
            world
                .log
                .all
                .iter()
                .map(|entry| entry.line(world))
                .collect(),
        )
    }

    /// Only an error's first line counts: a report has task ids, which differ from run to run.
    pub(crate) fn ending_with(mut self, result: &Result) -> Self {
        self.0.push(match result {
            Ok(()) => "the test passed".to_owned(),
            Err(error) => format!(
                "the test failed: {}",
                error.to_string().lines().next().unwrap_or("")
            ),
        });
        self
    }

    /// The events, as text for people to read. Its wording may change between releases.
    pub fn events(&self) -> &[String] {
        &self.0
    }

    /// A hash of the events, to compare runs in different processes of one build.
    pub fn digest(&self) -> u64 {
        fnv(self.0.iter().flat_map(|event| event.bytes().chain([b'\n'])))
    }

    /// Describes the first event in which `other` differs.
    pub(crate) fn difference(&self, other: &History) -> Option<String> {
        let index =
            (0..self.0.len().max(other.0.len())).find(|&at| self.0.get(at) != other.0.get(at))?;
        let mut text = format!("at event {index}:");
        for event in &self.0[index.saturating_sub(CONTEXT)..index] {
            write!(text, "\n    both: {event}").ok()?;
        }
        for (run, history) in [(" first", self), ("second", other)] {
            write!(
                text,
                "\n  {run}: {}",
                history.0.get(index).map_or("nothing more", String::as_str)
            )
            .ok()?;
        }
        Some(text)
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|event| writeln!(f, "{event}"))
    }
}
