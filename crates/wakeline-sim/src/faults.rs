//! The faults that a test applies from outside the hosts.

use std::time::Duration;

use wakeline_core::util::lock;

use crate::builder::{bandwidth, probability};
use crate::history::Life;
use crate::net::link::{Change, LinkConfig};
use crate::queue::nanos;
use crate::world::{HostId, World};
use crate::{Sim, ToIpAddrs};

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
        for (from, to) in self.pairs(from, to) {
            self.change_link(from, to, change);
        }
    }

    #[track_caller]
    pub(crate) fn change_both_ways(
        &mut self,
        a: &impl ToIpAddrs,
        b: &impl ToIpAddrs,
        change: Change,
    ) {
        self.change_one_way(a, b, change);
        self.change_one_way(b, a, change);
    }
}

/// Each of these panics if it is given a host that the simulation does not have.
impl Sim<'_> {
    /// Kills the program of each host. Its tasks are dropped, its connections are reset, and its
    /// ports refuse. For a machine that falls silent, [`partition`](Self::partition) it as well.
    #[track_caller]
    pub fn crash(&mut self, addrs: impl ToIpAddrs) {
        let hosts = lock(&self.world).names.hosts(&addrs);
        hosts
            .into_iter()
            .for_each(|host| self.stop(host, Life::Crashed));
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
