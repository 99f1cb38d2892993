//! The faults that a test applies from outside the hosts.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wakeline_core::util::lock;

use crate::builder::{bandwidth, probability};
use crate::net::link::{Change, LinkConfig};
use crate::queue::nanos;
use crate::world::{HostId, Random, World};
use crate::{DiskState, Sim, ToIpAddr, ToIpAddrs};

impl World {
    /// Each way from one of `from` to another host among `to`.
    #[track_caller]
    fn pairs(&self, from: &impl ToIpAddrs, to: &impl ToIpAddrs) -> Vec<(HostId, HostId)> {
        let (from, to) = (self.names.hosts(from), self.names.hosts(to));
        let pairs = from
            .iter()
            .flat_map(|&from| to.iter().map(move |&to| (from, to)));
        pairs.filter(|(from, to)| from != to).collect()
    }

    #[track_caller]
    pub(crate) fn change_one_way(
        &mut self,
        from: &impl ToIpAddrs,
        to: &impl ToIpAddrs,
        change: Change,
    ) {
        self.change_links(from, to, false, change);
    }

    #[track_caller]
    pub(crate) fn change_both_ways(
        &mut self,
        a: &impl ToIpAddrs,
        b: &impl ToIpAddrs,
        change: Change,
    ) {
        self.change_links(a, b, true, change);
    }

    #[track_caller]
    fn change_links(
        &mut self,
        a: &impl ToIpAddrs,
        b: &impl ToIpAddrs,
        both_ways: bool,
        change: Change,
    ) {
        let links = self.describe_links(&self.names.hosts(a), &self.names.hosts(b), both_ways);
        self.note_fault(None, format!("{links} is {change}"), Vec::new());
        for (from, to) in self.pairs(a, b) {
            self.change_link(from, to, change);
            if both_ways {
                self.change_link(to, from, change);
            }
        }
    }
}

/// Each of these panics if it is given a host that the simulation does not have.
impl Sim<'_> {
    /// Cuts the power of each host. It is [killed](Self::kill), and its disk may lose or tear
    /// whatever was not synced. For a machine that falls silent, [`partition`](Self::partition) it
    /// as well.
    #[track_caller]
    pub fn crash(&mut self, addrs: impl ToIpAddrs) {
        let hosts = lock(&self.world).names.hosts(&addrs);
        for host in hosts {
            self.strike(host, true);
        }
    }

    /// Kills the program of each host, as `SIGKILL` does. Its connections are reset, and its ports
    /// refuse. Its tasks are dropped, but their destructors reach neither network nor disk. The
    /// disk keeps all that the program had written, though a later crash may still lose it.
    #[track_caller]
    pub fn kill(&mut self, addrs: impl ToIpAddrs) {
        let hosts = lock(&self.world).names.hosts(&addrs);
        for host in hosts {
            self.strike(host, false);
        }
    }

    fn strike(&mut self, host: HostId, loses_power: bool) {
        let power_loss = loses_power.then(|| Random::new(lock(&self.world).power_rng.next()));
        let losses = self.take_down(host, power_loss);
        let mut world = lock(&self.world);
        let verb = if loses_power {
            "loses power"
        } else {
            "is killed"
        };
        let text = format!("{} {verb}", world.list_names(&[host]));
        world.note_fault(None, text, losses);
    }

    /// Makes the disk of each host full, failing, or healthy again.
    #[track_caller]
    pub fn set_disk_state(&self, addrs: impl ToIpAddrs, state: DiskState) {
        let mut world = lock(&self.world);
        for host in world.names.hosts(&addrs) {
            world.nodes[host].disk.set_state(state);
            let text = format!("the disk of {} is {state:?}", world.list_names(&[host]));
            world.note_fault(None, text, Vec::new());
        }
    }

    /// Sets the [`max_disk_latency`](crate::Builder::max_disk_latency) of each host.
    #[track_caller]
    pub fn set_max_disk_latency(&self, addrs: impl ToIpAddrs, value: Duration) {
        let mut world = lock(&self.world);
        for host in world.names.hosts(&addrs) {
            world.nodes[host].disk_latency = nanos(value);
        }
    }

    /// Where the machine keeps what a host has at `path`, so that a test can read it. The place
    /// lasts until the host crashes or the simulation is dropped.
    ///
    /// # Errors
    ///
    /// If `path` can't be followed, as through a loop of symbolic links.
    #[track_caller]
    pub fn real_path(&self, addr: impl ToIpAddr, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let world = lock(&self.world);
        world.nodes[world.names.host(&addr)]
            .disk
            .place(path.as_ref())
    }

    /// Starts the program of each host anew, after a [`crash`](Self::crash) if it is running.
    ///
    /// # Panics
    ///
    /// For a client, which has no function to make its future again.
    #[track_caller]
    pub fn bounce(&mut self, addrs: impl ToIpAddrs) {
        let hosts = lock(&self.world).names.hosts(&addrs);
        for host in hosts {
            if self.members[host].host.is_running() {
                self.strike(host, true);
            }
            self.restart(host);
        }
    }

    /// See [`partition`](crate::partition).
    #[track_caller]
    pub fn partition(&self, a: impl ToIpAddrs, b: impl ToIpAddrs) {
        lock(&self.world).change_both_ways(&a, &b, Change::Partition);
    }

    /// See [`partition_oneway`](crate::partition_oneway).
    #[track_caller]
    pub fn partition_oneway(&self, from: impl ToIpAddrs, to: impl ToIpAddrs) {
        lock(&self.world).change_one_way(&from, &to, Change::Partition);
    }

    /// See [`repair`](crate::repair).
    #[track_caller]
    pub fn repair(&self, a: impl ToIpAddrs, b: impl ToIpAddrs) {
        lock(&self.world).change_both_ways(&a, &b, Change::Repair);
    }

    /// See [`repair_oneway`](crate::repair_oneway).
    #[track_caller]
    pub fn repair_oneway(&self, from: impl ToIpAddrs, to: impl ToIpAddrs) {
        lock(&self.world).change_one_way(&from, &to, Change::Repair);
    }

    /// See [`hold`](crate::hold).
    #[track_caller]
    pub fn hold(&self, a: impl ToIpAddrs, b: impl ToIpAddrs) {
        lock(&self.world).change_both_ways(&a, &b, Change::Hold);
    }

    /// See [`release`](crate::release).
    #[track_caller]
    pub fn release(&self, a: impl ToIpAddrs, b: impl ToIpAddrs) {
        lock(&self.world).change_both_ways(&a, &b, Change::Release);
    }

    /// Makes every packet between `a` and `b` take exactly `value`.
    #[track_caller]
    pub fn set_link_latency(&self, a: impl ToIpAddrs, b: impl ToIpAddrs, value: Duration) {
        let value = nanos(value);
        self.configure(&a, &b, |link| {
            (link.min_latency, link.max_latency) = (value, value)
        });
    }

    /// Sets the most time that a packet takes between `a` and `b`.
    #[track_caller]
    pub fn set_link_max_message_latency(
        &self,
        a: impl ToIpAddrs,
        b: impl ToIpAddrs,
        value: Duration,
    ) {
        let value = nanos(value);
        self.configure(&a, &b, |link| {
            (link.min_latency, link.max_latency) = (link.min_latency.min(value), value)
        });
    }

    /// Sets the [`bandwidth`](crate::Builder::bandwidth) between `a` and `b`.
    #[track_caller]
    pub fn set_link_bandwidth(&self, a: impl ToIpAddrs, b: impl ToIpAddrs, bytes_per_second: u64) {
        let value = Some(bandwidth(bytes_per_second));
        self.configure(&a, &b, |link| link.bandwidth = value);
    }

    /// Sets the [`fail_rate`](crate::Builder::fail_rate) between `a` and `b`.
    #[track_caller]
    pub fn set_link_fail_rate(&mut self, a: impl ToIpAddrs, b: impl ToIpAddrs, value: f64) {
        let value = probability(value);
        self.configure(&a, &b, |link| link.fail_rate = value);
    }

    #[track_caller]
    fn configure(&self, a: &impl ToIpAddrs, b: &impl ToIpAddrs, change: impl Fn(&mut LinkConfig)) {
        let mut world = lock(&self.world);
        for (a, b) in world.pairs(a, b) {
            change(&mut world.link(a, b).config);
            change(&mut world.link(b, a).config);
        }
    }
}
