//! The settings of a simulation.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use crate::net::link::LinkConfig;
use crate::queue::nanos;
use crate::shrink::Selection;
use crate::{Chaos, Sim};

/// Sets up a [`Sim`].
#[derive(Clone, Debug)]
pub struct Builder(pub(crate) Config);

/// Times are in nanoseconds.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) seed: Option<u64>,
    pub(crate) duration: u64,
    pub(crate) epoch: SystemTime,
    pub(crate) link: LinkConfig,
    pub(crate) tcp_buffer: usize,
    pub(crate) tcp_timeout: u64,
    pub(crate) udp_capacity: usize,
    pub(crate) chaos: Option<Chaos>,
    /// The faults of chaos that are applied, if not all.
    pub(crate) only_faults: Option<Selection>,
    pub(crate) disk_latency: u64,
    pub(crate) threads: Option<NonZero<usize>>,
    /// A sweep prints the report, if this seed turns out to be the lowest that fails.
    pub(crate) holds_report: bool,
    /// `WAKELINE_TRACE` applies.
    pub(crate) is_traced: bool,
    pub(crate) allows_panics: bool,
    pub(crate) records: bool,
}

impl Builder {
    /// The default settings, which each method states.
    pub fn new() -> Self {
        Self(Config {
            seed: None,
            duration: nanos(Duration::from_secs(10)),
            epoch: SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600),
            link: LinkConfig {
                min_latency: 0,
                max_latency: nanos(Duration::from_millis(100)),
                bandwidth: None,
                fail_rate: 0.0,
                duplicate_rate: 0.0,
            },
            tcp_buffer: 1 << 20,
            // Linux's, with `tcp_retries2` at its default of 15.
            tcp_timeout: nanos(Duration::from_millis(924_600)),
            udp_capacity: 256,
            chaos: None,
            only_faults: None,
            disk_latency: nanos(Duration::from_millis(1)),
            threads: None,
            holds_report: false,
            is_traced: true,
            allows_panics: false,
            records: false,
        })
    }

    /// Fixes every choice that the simulation makes. Without it the seed is `WAKELINE_SEED`, or
    /// else random.
    pub fn rng_seed(&mut self, value: u64) -> &mut Self {
        self.0.seed = Some(value);
        self
    }

    /// The simulated time by which the clients have to finish. The default is 10 s.
    pub fn simulation_duration(&mut self, value: Duration) -> &mut Self {
        self.0.duration = nanos(value);
        self
    }

    /// The date at which the simulation starts. The default is 2026-01-01, 00:00 UTC.
    ///
    /// `SystemTime::now` follows it only with the feature `override-libc`.
    pub fn epoch(&mut self, value: SystemTime) -> &mut Self {
        self.0.epoch = value;
        self
    }

    /// The least time that a packet takes between two hosts. The default is 0.
    pub fn min_message_latency(&mut self, value: Duration) -> &mut Self {
        self.0.link.min_latency = nanos(value);
        self
    }

    /// The most time that a packet takes between two hosts. The default is 100 ms.
    ///
    /// Short latencies are likelier: the mean is a fifth of the way from the least to the most.
    pub fn max_message_latency(&mut self, value: Duration) -> &mut Self {
        self.0.link.max_latency = nanos(value);
        self
    }

    /// What each link carries in each direction. By default there is no limit.
    ///
    /// # Panics
    ///
    /// If it is 0.
    #[track_caller]
    pub fn bandwidth(&mut self, bytes_per_second: u64) -> &mut Self {
        self.0.link.bandwidth = Some(bandwidth(bytes_per_second));
        self
    }

    /// The chance that a packet is lost. TCP sends it again, and UDP does not. The default is 0.
    ///
    /// # Panics
    ///
    /// If it is not between 0 and 1.
    #[track_caller]
    pub fn fail_rate(&mut self, value: f64) -> &mut Self {
        self.0.link.fail_rate = probability(value);
        self
    }

    /// The chance that a UDP datagram arrives twice. The default is 0.
    ///
    /// # Panics
    ///
    /// If it is not between 0 and 1.
    #[track_caller]
    pub fn duplicate_rate(&mut self, value: f64) -> &mut Self {
        self.0.link.duplicate_rate = probability(value);
        self
    }

    /// How many bytes a TCP writer may be ahead of its reader. The default is 1 MiB.
    ///
    /// # Panics
    ///
    /// If it is 0.
    #[track_caller]
    pub fn tcp_buffer_size(&mut self, bytes: usize) -> &mut Self {
        assert!(bytes > 0, "`tcp_buffer_size` must not be 0");
        self.0.tcp_buffer = bytes;
        self
    }

    /// How long TCP retransmits before it fails with `TimedOut`. The default is Linux's, 924.6 s.
    /// A connect gives up after this time or 127 s, whichever is less.
    pub fn tcp_timeout(&mut self, value: Duration) -> &mut Self {
        self.0.tcp_timeout = nanos(value);
        self
    }

    /// How many datagrams a UDP socket queues before it drops new ones. The default is 256.
    pub fn udp_capacity(&mut self, value: usize) -> &mut Self {
        self.0.udp_capacity = value;
        self
    }

    /// The most time that a change to a file, or a sync, takes. The default is 1 ms.
    ///
    /// A crash can fall between two such calls only if they take time.
    pub fn max_disk_latency(&mut self, value: Duration) -> &mut Self {
        self.0.disk_latency = nanos(value);
        self
    }

    /// How many seeds [`for_each_seed`](Self::for_each_seed) runs at once. The default is one for
    /// each core, and for each 256 descriptors that the process may have.
    ///
    /// # Panics
    ///
    /// If it is 0.
    #[track_caller]
    pub fn threads(&mut self, count: usize) -> &mut Self {
        self.0.threads = Some(NonZero::new(count).expect("`threads` must not be 0"));
        self
    }

    /// Applies seeded faults throughout the run.
    pub fn chaos(&mut self, chaos: Chaos) -> &mut Self {
        self.0.chaos = Some(chaos);
        self
    }

    /// Leaves the panic of a spawned task to its `JoinHandle`. By default it fails the simulation,
    /// so that no assertion goes unnoticed.
    pub fn allow_task_panics(&mut self, allow: bool) -> &mut Self {
        self.0.allows_panics = allow;
        self
    }

    /// Keeps every event for [`Sim::history`]. By default only the last few are kept.
    pub fn record_history(&mut self, record: bool) -> &mut Self {
        self.0.records = record;
        self
    }

    /// A simulation with no host yet.
    ///
    /// # Panics
    ///
    /// If the least latency is above the most, or a `WAKELINE_*` variable is malformed.
    #[track_caller]
    pub fn build<'a>(&self) -> Sim<'a> {
        self.build_with(self.seed())
    }

    #[track_caller]
    pub(crate) fn build_with<'a>(&self, seed: u64) -> Sim<'a> {
        assert!(
            self.0.link.min_latency <= self.0.link.max_latency,
            "`min_message_latency` is above `max_message_latency`"
        );
        let mut config = self.0.clone();
        config.only_faults = config.only_faults.or_else(|| variable("WAKELINE_FAULTS"));
        Sim::new(config, seed)
    }

    #[track_caller]
    pub(crate) fn seed(&self) -> u64 {
        let chosen = self.0.seed.or_else(|| variable("WAKELINE_SEED"));
        chosen.unwrap_or_else(|| RandomState::new().hash_one(0))
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    wakeline_util::env::parse(name).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub(crate) fn probability(value: f64) -> f64 {
    assert!(
        (0.0..=1.0).contains(&value),
        "a rate must be between 0 and 1, and {value} is not"
    );
    value
}

#[track_caller]
pub(crate) fn bandwidth(bytes_per_second: u64) -> u64 {
    assert!(
        bytes_per_second > 0,
        "a bandwidth must not be 0: to stop a link, use `hold`"
    );
    bytes_per_second
}
