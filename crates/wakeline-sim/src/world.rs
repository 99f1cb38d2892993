//! All that the hosts share: the time, the event queue, the names and the network.
//!
//! It sits behind one lock, because sockets are `Send`. No waker is called or dropped under that
//! lock: a socket's events are queued for its host, which delivers them in its turn.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use wakeline_core::random::Rng;
use wakeline_reactor::Events;

use crate::builder::Config;
use crate::disk::Disk;
use crate::history::{Entry, FaultNote, Kind, Log};
use crate::host::Signals;
use crate::names::Names;
use crate::net::link::Link;
use crate::net::{Protocol, Socket, SocketId};
use crate::queue::EventQueue;

pub(crate) type Shared = Arc<Mutex<World>>;

/// Hosts are numbered in the order in which they were added.
pub(crate) type HostId = usize;

pub(crate) struct World {
    pub(crate) config: Config,
    pub(crate) seed: u64,
    pub(crate) now: u64,
    pub(crate) rng: Random,
    /// For the code under test, so that its draws do not change the network's.
    pub(crate) user_rng: Random,
    /// For chaos, and for the power losses that the test causes, so that the program's behaviour
    /// changes neither.
    pub(crate) chaos_rng: Random,
    pub(crate) power_rng: Random,
    pub(crate) queue: EventQueue,
    pub(crate) names: Names,
    pub(crate) nodes: Vec<Node>,
    /// Each direction is a link of its own, made when it is first used.
    pub(crate) links: BTreeMap<(HostId, HostId), Link>,
    pub(crate) sockets: BTreeMap<SocketId, Box<Socket>>,
    pub(crate) last_socket: SocketId,
    pub(crate) log: Log,
}

/// A host, as the network sees it. It outlasts the host's crashes.
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) ip: IpAddr,
    pub(crate) added_at: u64,
    pub(crate) signals: Arc<Signals>,
    pub(crate) disk: Arc<Disk>,
    pub(crate) disk_latency: u64,
    /// How far its wall clock is ahead, in nanoseconds.
    pub(crate) skew: i64,
    pub(crate) ports: BTreeSet<(Protocol, u16, SocketId)>,
    pub(crate) last_ephemeral: u16,
    /// Readiness that its tasks have not been told of yet.
    pub(crate) notifications: Vec<(SocketId, Events)>,
}

impl World {
    pub(crate) fn new(config: Config, seed: u64, log: Log) -> Self {
        let mut rng = Random::new(seed);
        Self {
            config,
            seed,
            now: 0,
            user_rng: Random::new(rng.next()),
            chaos_rng: Random::new(rng.next()),
            power_rng: Random::new(rng.next()),
            rng,
            queue: EventQueue::default(),
            names: Names::default(),
            nodes: Vec::new(),
            links: BTreeMap::new(),
            sockets: BTreeMap::new(),
            last_socket: 0,
            log,
        }
    }

    pub(crate) fn record(&mut self, kind: Kind) {
        self.log.push(Entry { at: self.now, kind });
    }

    /// Adds a fault to the report's list, with what it did to a disk.
    pub(crate) fn note_fault(&mut self, number: Option<u32>, text: String, losses: Vec<String>) {
        let at = self.now;
        self.log.faults.push(FaultNote {
            at,
            number,
            text,
            losses,
        });
    }

    /// Escaped, so that a name cannot forge a line.
    pub(crate) fn list_names(&self, hosts: &[HostId]) -> String {
        let name = |&host: &HostId| self.nodes[host].name.escape_debug().to_string();
        hosts.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn describe_links(&self, from: &[HostId], to: &[HostId], both_ways: bool) -> String {
        let arrow = if both_ways { "<->" } else { "->" };
        format!("{} {arrow} {}", self.list_names(from), self.list_names(to))
    }

    /// The true date, as the time since 1970.
    pub(crate) fn date(&self) -> Duration {
        let start = self.config.epoch.duration_since(SystemTime::UNIX_EPOCH);
        start.unwrap_or_default() + Duration::from_nanos(self.now)
    }

    /// The date on a host's wall clock.
    pub(crate) fn date_at(&self, host: HostId) -> Duration {
        let skew = self.nodes[host].skew;
        let size = Duration::from_nanos(skew.unsigned_abs());
        if skew < 0 {
            self.date().saturating_sub(size)
        } else {
            self.date() + size
        }
    }

    /// Queues `events` for the tasks that wait on a socket.
    pub(crate) fn notify(&mut self, host: HostId, socket: SocketId, events: Events) {
        let node = &mut self.nodes[host];
        node.notifications.push((socket, events));
        node.signals.mark_ready();
    }
}

/// Seeded choices. They use only integers, so that a seed means the same on every platform.
#[derive(Clone, Copy)]
pub(crate) struct Random(Rng);

impl Random {
    pub(crate) const fn new(seed: u64) -> Self {
        Self(Rng::new(seed))
    }

    /// One of many streams that a seed has.
    pub(crate) fn stream(seed: u64, key: u64) -> Self {
        Self::new(Self::new(seed).next() ^ Self::new(!key).next())
    }

    pub(crate) fn next(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u64
    }

    pub(crate) fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        const SCALE: u64 = 1 << 53;
        probability > 0.0 && self.below(SCALE) < (probability * SCALE as f64) as u64
    }
}
