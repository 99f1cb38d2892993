//! Faults that the seed chooses.

use std::time::Duration;

use wakeline_core::util::lock;

use crate::Sim;
use crate::history::Life;
use crate::net::link::Change;
use crate::queue::{Event, nanos};
use crate::world::{HostId, World};

/// Which faults [`Builder::chaos`](crate::Builder::chaos) applies, and how often.
///
/// A fault cuts one link in one or both directions, cuts one host off from all others, or crashes
/// a host that is not a client. Each ends by itself, and several may overlap.
#[derive(Clone, Debug)]
#[must_use]
pub struct Chaos {
    interval: u64,
    longest: u64,
    until: u64,
    partitions: bool,
    crashes: bool,
}

impl Chaos {
    /// Partitions and crashes, one per second on average, each of up to a second.
    pub fn new() -> Self {
        let second = nanos(Duration::from_secs(1));
        Self {
            interval: second,
            longest: second,
            until: u64::MAX,
            partitions: true,
            crashes: true,
        }
    }

    /// Sets the mean time between the starts of two faults.
    ///
    /// # Panics
    ///
    /// If it is under a microsecond.
    #[track_caller]
    pub fn interval(mut self, mean: Duration) -> Self {
        assert!(
            mean >= Duration::from_micros(1),
            "faults must be at least 1µs apart"
        );
        self.interval = nanos(mean);
        self
    }

    /// Sets the longest that a fault lasts.
    pub fn max_fault_duration(mut self, longest: Duration) -> Self {
        self.longest = nanos(longest);
        self
    }

    /// Starts no fault after this time, so that a test can check that the system recovers.
    pub fn until(mut self, elapsed: Duration) -> Self {
        self.until = nanos(elapsed);
        self
    }

    /// Sets whether links are cut.
    pub fn partitions(mut self, enable: bool) -> Self {
        self.partitions = enable;
        self
    }

    /// Sets whether hosts crash and restart.
    pub fn crashes(mut self, enable: bool) -> Self {
        self.crashes = enable;
        self
    }
}

impl Default for Chaos {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) enum Fault {
    Begin,
    Repair(Vec<(HostId, HostId)>),
    Restart(HostId),
}

impl World {
    pub(crate) fn schedule_fault(&mut self) {
        if let Some(chaos) = &self.config.chaos {
            let at = self.now + 1 + self.rng.below(2 * chaos.interval);
            if at <= chaos.until {
                self.queue.schedule(at, Event::Chaos(Fault::Begin));
            }
        }
    }

    fn choose_links(&mut self) -> Vec<(HostId, HostId)> {
        let count = self.nodes.len();
        let one = self.rng.index(count);
        let other = (one + 1 + self.rng.index(count - 1)) % count;
        match self.rng.below(3) {
            0 => vec![(one, other)],
            1 => vec![(one, other), (other, one)],
            _ => (0..count)
                .filter(|&host| host != one)
                .flat_map(|host| [(one, host), (host, one)])
                .collect(),
        }
    }
}

impl Sim<'_> {
    pub(crate) fn apply(&mut self, fault: Fault) {
        match fault {
            Fault::Begin => self.begin_fault(),
            Fault::Repair(links) => {
                let mut world = lock(&self.world);
                links
                    .into_iter()
                    .for_each(|(from, to)| world.change_link(from, to, Change::ChaosRepair));
            }
            // Unless the test has crashed or restarted it meanwhile.
            Fault::Restart(host) if self.members[host].awaits_restart => self.restart(host),
            Fault::Restart(_) => {}
        }
    }

    fn begin_fault(&mut self) {
        let mut world = lock(&self.world);
        let Some(chaos) = world.config.chaos.clone() else {
            return;
        };
        world.schedule_fault();
        let ends = world.now + world.rng.below(chaos.longest + 1);
        let can_crash = |&host: &HostId| {
            let member = &self.members[host];
            chaos.crashes && !member.is_client() && member.host.is_running()
        };
        let victims: Vec<_> = (0..self.members.len()).filter(can_crash).collect();
        let can_partition = chaos.partitions && self.members.len() > 1;

        if can_partition && (victims.is_empty() || world.rng.below(3) > 0) {
            let links = world.choose_links();
            links
                .iter()
                .for_each(|&(from, to)| world.change_link(from, to, Change::ChaosPartition));
            world
                .queue
                .schedule(ends, Event::Chaos(Fault::Repair(links)));
        } else if let Some(&victim) = victims.get(world.rng.index(victims.len())) {
            world
                .queue
                .schedule(ends, Event::Chaos(Fault::Restart(victim)));
            drop(world);
            self.stop(victim, Life::Crashed);
            self.members[victim].awaits_restart = true;
        }
    }
}
