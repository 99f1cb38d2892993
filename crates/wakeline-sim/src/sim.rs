//! The simulation's loop: run what is ready, then jump to the next event.

use std::cell::Cell;
use std::net::IpAddr;
use std::panic::{self, Location};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, thread};

use wakeline_core::TaskBuilder;
use wakeline_core::util::lock;

use crate::builder::Config;
use crate::history::{Life, Log};
use crate::host::{Host, Main, ReadyList, Signals};
use crate::queue::{Event, nanos};
use crate::trace::Trace;
use crate::world::{HostId, Node, Random, Shared, World};
use crate::{History, Result, ToIpAddr, overrides};

/// The time that [`Sim::step`] lets pass when nothing is going to happen.
const IDLE_STEP: Duration = Duration::from_millis(1);

/// Hosts, the network between them, and the clock. [`Builder`](crate::Builder) makes one.
///
/// If it is dropped by a panic, it prints its [`report`](Self::report).
pub struct Sim<'a> {
    pub(crate) world: Shared,
    pub(crate) members: Vec<Member<'a>>,
    ready: ReadyList,
    running_clients: usize,
    trace: Option<Trace>,
    pub(crate) has_reported: Cell<bool>,
    pub(crate) held_report: Cell<String>,
    _entropy: overrides::Entropy,
}

pub(crate) struct Member<'a> {
    pub(crate) host: Host,
    /// Makes the main future for each start. A client has none.
    program: Option<Rc<dyn Fn() -> Main + 'a>>,
    location: &'static Location<'static>,
    /// Chaos has crashed it, and will restart it.
    pub(crate) awaits_restart: bool,
}

impl Member<'_> {
    pub(crate) fn is_client(&self) -> bool {
        self.program.is_none()
    }
}

impl<'a> Sim<'a> {
    pub(crate) fn new(config: Config, seed: u64) -> Self {
        let trace = Trace::from_environment().filter(|_| config.is_traced);
        let log = Log::new(config.records, trace.is_some());
        let mut world = World::new(config, seed, log);
        world.schedule_fault(1);
        Self {
            _entropy: overrides::Entropy::set(world.rng.next()),
            world: Arc::new(Mutex::new(world)),
            members: Vec::new(),
            ready: ReadyList::default(),
            running_clients: 0,
            trace,
            has_reported: Cell::new(false),
            held_report: Cell::default(),
        }
    }

    /// Adds a host, which runs the future that `host` makes, and a new one after each restart.
    ///
    /// When that future ends, the host's other tasks are cancelled, as when `main` returns.
    ///
    /// # Panics
    ///
    /// If the name is taken, or the process has no descriptors left. A host takes four.
    #[track_caller]
    pub fn host<F, Fut>(&mut self, addr: impl ToIpAddr, host: F)
    where
        F: Fn() -> Fut + 'a,
        Fut: Future<Output = Result> + 'static,
    {
        let id = self.add(&addr, Some(Rc::new(move || Box::pin(host()))));
        self.restart(id);
    }

    /// Adds a host that runs once, and whose end [`run`](Self::run) waits for.
    ///
    /// # Panics
    ///
    /// As [`host`](Self::host) does.
    #[track_caller]
    pub fn client<F>(&mut self, addr: impl ToIpAddr, client: F)
    where
        F: Future<Output = Result> + 'static,
    {
        let id = self.add(&addr, None);
        self.start(id, || Box::pin(client));
        self.running_clients += 1;
    }

    #[track_caller]
    fn add(&mut self, addr: &impl ToIpAddr, program: Option<Rc<dyn Fn() -> Main + 'a>>) -> HostId {
        let (id, mut world) = (self.members.len(), lock(&self.world));
        let (name, ip) = world.names.register(addr, id);
        let (signals, added_at) = (Signals::new(id, self.ready.clone()), world.now);
        let host = Host::new(self.world.clone(), id, signals.clone());
        let (ports, last_ephemeral, notifications) = Default::default();
        let disk_latency = world.config.disk_latency;
        world.nodes.push(Node {
            disk: Arc::default(),
            disk_latency,
            skew: 0,
            name,
            ip,
            added_at,
            signals,
            ports,
            last_ephemeral,
            notifications,
        });
        let location = Location::caller();
        self.members.push(Member {
            host,
            program,
            location,
            awaits_restart: false,
        });
        id
    }

    fn start(&mut self, id: HostId, main: impl FnOnce() -> Main) {
        let member = &mut self.members[id];
        member.host.start(
            TaskBuilder::new().name("main").location(member.location),
            main,
        );
    }

    #[track_caller]
    pub(crate) fn restart(&mut self, id: HostId) {
        let program = self.members[id].program.clone();
        let program = program.expect("a client cannot be restarted: add it with `Sim::host`");
        self.members[id].awaits_restart = false;
        self.start(id, &*program);
    }

    /// Kills a host's program, and with a `power_loss` its kernel too. Returns what its disk lost.
    pub(crate) fn take_down(&mut self, id: HostId, power_loss: Option<Random>) -> Vec<String> {
        let disk = lock(&self.world).nodes[id].disk.clone();
        let losses = disk.crash(power_loss);
        self.stop(id, power_loss.map_or(Life::Killed, |_| Life::Crashed));
        losses.unwrap_or_else(|error| panic!("could not crash a simulated disk: {error}"))
    }

    fn stop(&mut self, id: HostId, how: Life) {
        let member = &mut self.members[id];
        self.running_clients -= usize::from(member.is_client() && member.host.is_running());
        member.awaits_restart = false;
        member.host.stop(how);
    }

    /// Runs until every client has finished.
    ///
    /// # Errors
    ///
    /// The error that a host or client returned, after printing the [`report`](Self::report). Or
    /// an error that includes the report, if the simulation is stuck or has run out of time.
    ///
    /// # Panics
    ///
    /// If a task panics.
    pub fn run(&mut self) -> Result {
        while self.running_clients > 0 {
            match self.next_time() {
                Some(at) => self.advance_within_limit(at)?,
                None => {
                    return Err(self.failure(
                        "the simulation is stuck: no task is ready, and no timer or packet is due",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Jumps to the next event, and runs all that happens at that instant. If there is none, lets
    /// 1 ms pass, since the caller may yet repair a link. Returns whether every client has finished.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), except that it is never stuck.
    pub fn step(&mut self) -> Result<bool> {
        let at = self
            .next_time()
            .unwrap_or_else(|| nanos(self.elapsed() + IDLE_STEP));
        self.advance_within_limit(at)?;
        Ok(self.running_clients == 0)
    }

    /// Runs for exactly `duration`, whether or not the clients finish.
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step).
    pub fn run_for(&mut self, duration: Duration) -> Result {
        let end = nanos(self.elapsed().saturating_add(duration));
        while let Some(at) = self.next_time().filter(|&at| at < end) {
            self.advance_within_limit(at)?;
        }
        self.advance_within_limit(end)
    }

    fn next_time(&self) -> Option<u64> {
        let world = lock(&self.world);
        if lock(&self.ready).is_empty() {
            world.queue.next_time()
        } else {
            Some(world.now)
        }
    }

    fn advance_within_limit(&mut self, at: u64) -> Result {
        let mut world = lock(&self.world);
        let limit = world.config.duration;
        if at > limit && self.running_clients > 0 {
            world.now = world.now.max(limit);
            drop(world);
            let limit = Duration::from_nanos(limit);
            return Err(self.failure(&format!(
                "the clients did not finish within the `simulation_duration` of {limit:?}"
            )));
        }
        world.now = at;
        drop(world);
        self.settle(at)
    }

    /// Handles the events that are due and runs the hosts that are ready, in a seeded order.
    fn settle(&mut self, now: u64) -> Result {
        loop {
            let (mut world, mut ready) = (lock(&self.world), lock(&self.ready));
            let is_due = world.queue.next_time().is_some_and(|at| at <= now);
            let choice = match ready.len() + usize::from(is_due) {
                0 => return Ok(()),
                1 => 0,
                choices => world.rng.index(choices),
            };
            if choice < ready.len() {
                let host = ready.swap_remove(choice);
                drop((world, ready));
                self.take_turn(host, now)?;
                continue;
            }
            drop(ready);
            // An event for a socket that has gone fails, and has no effect.
            let _ = match world.queue.pop().expect("an event is due") {
                Event::Segment(socket) => world.on_segment(socket),
                Event::TcpTimeout(socket) => world.on_tcp_timeout(socket),
                Event::Datagram(datagram) => world.on_datagram(datagram),
                Event::Refusal(socket) => world.on_refusal(socket),
                Event::Wake(host) => {
                    world.nodes[host].signals.mark_ready();
                    continue;
                }
                Event::Chaos(fault) => {
                    drop(world);
                    self.apply(fault);
                    continue;
                }
            };
        }
    }

    fn take_turn(&mut self, id: HostId, now: u64) -> Result {
        let host = &mut self.members[id].host;
        let (outcome, panicked) = (host.take_turn(now), host.signals.take_panic());
        let name = || lock(&self.world).nodes[id].name.clone();
        let result = match outcome {
            Some(Err(error)) if error.is_panic() => {
                self.print_report(&format!("{:?} panicked", name()));
                panic::resume_unwind(error.into_panic())
            }
            Some(Err(cancelled)) => Some(Err(cancelled.into())),
            Some(Ok(result)) => Some(result),
            None => None,
        };
        if let Some(location) = panicked.filter(|_| !lock(&self.world).config.allows_panics) {
            panic!(
                "a task of {:?} panicked, which was spawned at {location}",
                name()
            );
        }
        let Some(result) = result else {
            return Ok(());
        };
        if let Err(error) = &result {
            self.print_report(&format!("{:?} failed: {error}", name()));
        }
        self.stop(
            id,
            if result.is_ok() {
                Life::Finished
            } else {
                Life::Failed
            },
        );
        result
    }

    /// The simulated time since the simulation began.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(lock(&self.world).now)
    }

    /// The simulated date, as the time since 1970.
    pub fn since_epoch(&self) -> Duration {
        lock(&self.world).date()
    }

    /// The seed that dictates this run.
    pub fn seed(&self) -> u64 {
        lock(&self.world).seed
    }

    /// See [`random`](crate::random).
    pub fn random(&self) -> u64 {
        lock(&self.world).user_rng.next()
    }

    /// The address of a host, which need not have been added yet.
    #[track_caller]
    pub fn lookup(&self, addr: impl ToIpAddr) -> IpAddr {
        lock(&self.world).names.assign(&addr)
    }

    /// The name of the host at `addr`.
    pub fn reverse_lookup(&self, addr: IpAddr) -> Option<String> {
        lock(&self.world).name_at(addr)
    }

    /// Whether the host has started, and has neither ended nor crashed since.
    #[track_caller]
    pub fn is_host_running(&self, addr: impl ToIpAddr) -> bool {
        self.members[lock(&self.world).names.host(&addr)]
            .host
            .is_running()
    }

    /// All that has happened so far.
    ///
    /// # Panics
    ///
    /// Unless [`record_history`](crate::Builder::record_history) is on.
    #[track_caller]
    pub fn history(&self) -> History {
        let world = lock(&self.world);
        assert!(
            world.config.records,
            "`Sim::history` needs `Builder::record_history(true)`"
        );
        History::of(&world)
    }
}

impl Drop for Sim<'_> {
    fn drop(&mut self) {
        if thread::panicking() && !self.has_reported.get() {
            self.print_report("the test panicked");
        }
        self.trace
            .iter()
            .for_each(|trace| trace.save(&lock(&self.world)));
        (0..self.members.len()).for_each(|id| self.stop(id, Life::Crashed));
        for node in &lock(&self.world).nodes {
            node.disk.discard();
        }
    }
}

impl fmt::Debug for Sim<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim")
            .field("seed", &self.seed())
            .field("elapsed", &self.elapsed())
            .field("hosts", &self.members.len())
            .finish_non_exhaustive()
    }
}
