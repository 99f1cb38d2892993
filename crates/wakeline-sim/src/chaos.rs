//! Faults that the seed chooses.

use std::time::Duration;

use wakeline_core::util::lock;

use crate::Sim;
use crate::history::{self, Life, Time};
use crate::net::link::Change;
use crate::queue::{Event, nanos};
use crate::world::{HostId, Random, World};

/// Which faults [`Builder::chaos`](crate::Builder::chaos) applies, and how often.
///
/// Each fault ends by itself, and several may overlap. Only partitions strike a client. The faults
/// depend on the seed and on which hosts there are, so a changed program meets the same ones.
///
/// ```
/// use std::time::Duration;
/// use wakeline_sim::{Builder, Chaos};
///
/// let chaos = Chaos::new()
///     .interval(Duration::from_millis(300))
///     .until(Duration::from_secs(5))
///     .pauses(true)
///     .clock_skew(Duration::from_secs(2));
/// Builder::new().chaos(chaos);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Chaos {
    interval: u64,
    longest: u64,
    until: u64,
    partitions: bool,
    crashes: bool,
    kills: bool,
    pauses: bool,
    skew: u64,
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
            kills: false,
            pauses: false,
            skew: 0,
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

    /// Sets whether links are cut: one link in one or both directions, all those of one host, or
    /// those between a minority of the hosts and the majority, while clients reach both.
    pub fn partitions(mut self, enable: bool) -> Self {
        self.partitions = enable;
        self
    }

    /// Sets whether hosts [lose power](Sim::crash) and restart.
    pub fn crashes(mut self, enable: bool) -> Self {
        self.crashes = enable;
        self
    }

    /// Sets whether programs are [killed](Sim::kill) and restart. By default they are not.
    pub fn kills(mut self, enable: bool) -> Self {
        self.kills = enable;
        self
    }

    /// Sets whether programs stand still, as under `SIGSTOP`, while their time passes and their
    /// sockets take packets. By default they do not.
    pub fn pauses(mut self, enable: bool) -> Self {
        self.pauses = enable;
        self
    }

    /// Sets the most by which a fault puts a host's wall clock ahead or back. The default is 0.
    ///
    /// [`since_epoch`](crate::since_epoch) reads that clock, and so does `SystemTime::now` with the
    /// feature `override-libc`. Timers do not.
    pub fn clock_skew(mut self, most: Duration) -> Self {
        self.skew = nanos(most);
        self
    }
}

impl Default for Chaos {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Cut,
    Split,
    Crash,
    Kill,
    Pause,
    Skew,
}

pub(crate) enum Fault {
    /// The fault of this number, from 1, is due.
    Begin(u32),
    Repair(Vec<(HostId, HostId)>),
    Restart(HostId),
    Resume(HostId),
    /// Takes a skew, in nanoseconds, off the host's wall clock.
    Unskew(HostId, i64),
}

impl World {
    /// Only this and [`Sim::begin_fault`] draw from `chaos_rng`, once each for every fault. So a
    /// fault depends on nothing but the seed, its number, and which hosts have been added.
    pub(crate) fn schedule_fault(&mut self, number: u32) {
        if let Some(chaos) = &self.config.chaos {
            let at = self.now + 1 + self.chaos_rng.below(2 * chaos.interval);
            if at <= chaos.until {
                self.queue.schedule(at, Event::Chaos(Fault::Begin(number)));
            }
        }
    }

    fn skew(&mut self, host: HostId, nanos: i64) {
        self.record(history::Kind::Host(host, Life::Skewed));
        self.nodes[host].skew = self.nodes[host].skew.wrapping_add(nanos);
    }
}

/// Two groups of hosts, and whether the links back from the second are cut too.
struct Sides(Vec<HostId>, Vec<HostId>, bool);

impl Sides {
    fn cut(hosts: usize, rng: &mut Random) -> Self {
        let one = rng.index(hosts);
        let other = (one + 1 + rng.index(hosts - 1)) % hosts;
        match rng.below(3) {
            0 => Self(vec![one], vec![other], false),
            1 => Self(vec![one], vec![other], true),
            _ => Self(
                vec![one],
                (0..hosts).filter(|&it| it != one).collect(),
                true,
            ),
        }
    }

    /// The largest minority, and the rest.
    fn split(mut servers: Vec<HostId>, rng: &mut Random) -> Self {
        let size = (servers.len() - 1) / 2;
        let minority = (0..size).map(|_| servers.remove(rng.index(servers.len())));
        Self(minority.collect(), servers, true)
    }
}

impl Sim<'_> {
    pub(crate) fn apply(&mut self, fault: Fault) {
        match fault {
            Fault::Begin(number) => self.begin_fault(number),
            Fault::Repair(links) => {
                let mut world = lock(&self.world);
                for (from, to) in links {
                    world.change_link(from, to, Change::ChaosRepair);
                }
            }
            // Unless the test has crashed or restarted it meanwhile.
            Fault::Restart(host) if self.members[host].awaits_restart => self.restart(host),
            Fault::Restart(_) => {}
            Fault::Resume(host) => {
                lock(&self.world).record(history::Kind::Host(host, Life::Resumed));
                self.members[host].host.resume();
            }
            Fault::Unskew(host, nanos) => lock(&self.world).skew(host, -nanos),
        }
    }

    fn begin_fault(&mut self, number: u32) {
        let mut world = lock(&self.world);
        let mut rng = Random::new(world.chaos_rng.next());
        world.schedule_fault(number + 1);
        let only = world.config.only_faults.as_ref();
        let is_wanted = only.is_none_or(|only| only.0.contains(&number));
        let Some(chaos) = world.config.chaos.clone().filter(|_| is_wanted) else {
            return;
        };
        let hosts = self.members.len();
        let servers: Vec<_> = (0..hosts)
            .filter(|&it| !self.members[it].is_client())
            .collect();
        let Some(kind) = chaos.choose(hosts, servers.len(), &mut rng) else {
            return;
        };
        let lasts = rng.below(chaos.longest + 1);
        let victim = servers.get(rng.index(servers.len())).copied().unwrap_or(0);
        let name = world.list_names(&[victim]);
        let mut losses = Vec::new();

        let (text, end) = match kind {
            Kind::Cut => world.partition(Sides::cut(hosts, &mut rng)),
            Kind::Split => world.partition(Sides::split(servers, &mut rng)),
            Kind::Crash | Kind::Kill if !self.members[victim].host.is_running() => return,
            Kind::Crash | Kind::Kill => {
                let power_loss = matches!(kind, Kind::Crash).then_some(rng);
                drop(world);
                losses = self.take_down(victim, power_loss);
                self.members[victim].awaits_restart = true;
                world = lock(&self.world);
                let verb = power_loss.map_or("is killed, and down", |_| "loses power");
                (format!("{name} {verb}"), Fault::Restart(victim))
            }
            Kind::Pause => {
                world.record(history::Kind::Host(victim, Life::Paused));
                self.members[victim].host.pause();
                (format!("{name} is paused"), Fault::Resume(victim))
            }
            Kind::Skew => {
                let nanos = rng.below(2 * chaos.skew + 1) as i64 - chaos.skew as i64;
                world.skew(victim, nanos);
                let way = if nanos < 0 { "behind" } else { "ahead" };
                let size = Time(nanos.unsigned_abs());
                let text = format!("the wall clock of {name} is {size} {way}");
                (text, Fault::Unskew(victim, nanos))
            }
        };
        world.note_fault(Some(number), format!("{text} for {}", Time(lasts)), losses);
        let ends = world.now + lasts;
        world.queue.schedule(ends, Event::Chaos(end));
    }
}

impl World {
    /// Returns a description, and the event that ends it.
    fn partition(&mut self, Sides(from, to, both_ways): Sides) -> (String, Fault) {
        let pairs = from.iter().flat_map(|&a| to.iter().map(move |&b| (a, b)));
        let back = pairs.clone().filter(|_| both_ways).map(|(a, b)| (b, a));
        let links: Vec<_> = pairs.chain(back).collect();
        for &(from, to) in &links {
            self.change_link(from, to, Change::ChaosPartition);
        }
        let links_named = self.describe_links(&from, &to, both_ways);
        (
            format!("{links_named} is partitioned"),
            Fault::Repair(links),
        )
    }
}

impl Chaos {
    /// One of the kinds that are on, and that there are enough hosts for.
    fn choose(&self, hosts: usize, servers: usize, rng: &mut Random) -> Option<Kind> {
        let cuts = self.partitions && hosts > 1;
        let kinds = [
            (Kind::Cut, cuts),
            if servers > 2 {
                (Kind::Split, cuts)
            } else {
                (Kind::Cut, cuts)
            },
            (Kind::Crash, self.crashes && servers > 0),
            (Kind::Kill, self.kills && servers > 0),
            (Kind::Pause, self.pauses && servers > 0),
            (Kind::Skew, self.skew > 0 && servers > 0),
        ];
        let possible: Vec<_> = kinds.iter().filter(|(_, is_on)| *is_on).collect();
        possible
            .get(rng.index(possible.len()))
            .map(|(kind, _)| *kind)
    }
}
