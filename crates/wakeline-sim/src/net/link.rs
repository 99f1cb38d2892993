//! One direction between two hosts: how long a packet takes, and whether it gets through.

use std::{fmt, mem};

use crate::history::Kind;
use crate::queue::Event;
use crate::world::{HostId, Random, World};

/// Latencies are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinkConfig {
    pub(crate) min_latency: u64,
    pub(crate) max_latency: u64,
    /// Bytes per second.
    pub(crate) bandwidth: Option<u64>,
    pub(crate) fail_rate: f64,
    pub(crate) duplicate_rate: f64,
}

pub(crate) struct Link {
    pub(crate) config: LinkConfig,
    /// Its own, so that the traffic on other links does not change its delays and losses.
    pub(super) rng: Random,
    /// When the bytes that were sent so far will have left.
    busy_until: u64,
    partitioned: bool,
    /// Counted apart, so that chaos does not repair the test's own partition.
    chaos_partitions: u32,
    /// While the link is held: the arrivals that wait for its release.
    held: Option<Vec<Event>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Change {
    Partition,
    Repair,
    Hold,
    Release,
    ChaosPartition,
    ChaosRepair,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Change::Partition => "partitioned",
            Change::Repair => "repaired",
            Change::Hold => "held",
            Change::Release => "released",
            Change::ChaosPartition => "partitioned by chaos",
            Change::ChaosRepair => "repaired by chaos",
        })
    }
}

impl Link {
    pub(crate) fn is_cut(&self) -> bool {
        self.partitioned || self.chaos_partitions > 0
    }

    pub(crate) fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub(super) fn keep(&mut self, arrival: Event) {
        self.held.get_or_insert_default().push(arrival);
    }
}

impl World {
    pub(crate) fn link(&mut self, from: HostId, to: HostId) -> &mut Link {
        self.links.entry((from, to)).or_insert_with(|| Link {
            config: if from == to {
                LOOPBACK
            } else {
                self.config.link
            },
            rng: Random::stream(self.seed, (from as u64) << 32 | to as u64),
            busy_until: 0,
            partitioned: false,
            chaos_partitions: 0,
            held: None,
        })
    }

    /// The least of four uniform draws: mostly short, with a tail that reorders packets.
    pub(super) fn latency(&mut self, from: HostId, to: HostId) -> u64 {
        let LinkConfig {
            min_latency,
            max_latency,
            ..
        } = self.link(from, to).config;
        let draws = self.link(from, to).rng.next();
        let least = (0..4)
            .map(|draw| (draws >> (16 * draw)) as u16)
            .fold(u16::MAX, u16::min);
        let spread = u128::from(max_latency.saturating_sub(min_latency));
        min_latency + ((spread * u128::from(least)) >> 16) as u64
    }

    /// Queues `len` bytes behind what the link is sending, and returns when they will have left.
    pub(super) fn departure(&mut self, from: HostId, to: HostId, len: usize) -> u64 {
        let now = self.now;
        let link = self.link(from, to);
        let time = |bandwidth| (len as u64 * 1_000_000_000).div_ceil(bandwidth);
        link.busy_until = link.busy_until.max(now) + link.config.bandwidth.map_or(0, time);
        link.busy_until
    }

    /// Decides whether a packet that is due to arrive is lost.
    pub(super) fn loses(&mut self, from: HostId, to: HostId) -> bool {
        let link = self.link(from, to);
        let (is_cut, rate) = (link.is_cut(), link.config.fail_rate);
        is_cut || link.rng.chance(rate)
    }

    pub(crate) fn change_link(&mut self, from: HostId, to: HostId, change: Change) {
        self.record(Kind::Link { from, to, change });
        let link = self.link(from, to);
        match change {
            Change::Partition => link.partitioned = true,
            Change::Repair => link.partitioned = false,
            Change::ChaosPartition => link.chaos_partitions += 1,
            Change::ChaosRepair => link.chaos_partitions -= 1,
            Change::Hold => link.held = Some(link.held.take().unwrap_or_default()),
            Change::Release => {
                for arrival in mem::take(&mut link.held).into_iter().flatten() {
                    self.queue.schedule(self.now, arrival);
                }
            }
        }
        self.update_timeouts(from, to);
    }
}

/// A host's traffic to itself takes no time, and is never lost.
const LOOPBACK: LinkConfig = LinkConfig {
    min_latency: 0,
    max_latency: 0,
    bandwidth: None,
    fail_rate: 0.0,
    duplicate_rate: 0.0,
};
