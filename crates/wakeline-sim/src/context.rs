//! What the code inside a host can ask of its simulation.

use std::cell::RefCell;
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use wakeline_core::util::lock;

use crate::net::link::Change;
use crate::world::{HostId, Shared};
use crate::{ToIpAddr, ToIpAddrs, overrides};

thread_local! {
    static CURRENT: RefCell<Option<(Shared, HostId)>> = const { RefCell::new(None) };
}

/// Keeps a host as its thread's.
pub(crate) struct Entered {
    previous: Option<(Shared, HostId)>,
    _overrides: overrides::Host,
}

pub(crate) fn enter(world: &Shared, host: HostId, now: u64) -> Entered {
    Entered {
        previous: CURRENT.replace(Some((world.clone(), host))),
        _overrides: overrides::Host::enter(world, host, now),
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.previous.take());
    }
}

pub(crate) fn try_current() -> Option<(Shared, HostId)> {
    CURRENT.try_with(|current| current.borrow().clone()).ok()?
}

#[track_caller]
fn current() -> (Shared, HostId) {
    try_current()
        .expect("this is only possible inside a simulated host: outside, use the methods of `Sim`")
}

/// Whether the caller runs inside a simulated host.
///
/// The other functions of this module panic where it is false, unless they return an `Option`.
pub fn in_simulation() -> bool {
    try_current().is_some()
}

/// The simulated time since this host was added.
#[track_caller]
pub fn elapsed() -> Duration {
    let (world, host) = current();
    let world = lock(&world);
    Duration::from_nanos(world.now - world.nodes[host].added_at)
}

/// The simulated time since the simulation began.
pub fn sim_elapsed() -> Option<Duration> {
    Some(Duration::from_nanos(lock(&try_current()?.0).now))
}

/// The date on this host's wall clock, as the time since 1970. [`Chaos`](crate::Chaos) can skew it.
pub fn since_epoch() -> Option<Duration> {
    let (world, host) = try_current()?;
    Some(lock(&world).date_at(host))
}

/// The simulation's seed.
#[track_caller]
pub fn seed() -> u64 {
    lock(&current().0).seed
}

/// A number that the seed dictates. It can seed a generator of the caller's.
#[track_caller]
pub fn random() -> u64 {
    lock(&current().0).user_rng.next()
}

/// A number in `range` that the seed dictates.
///
/// # Panics
///
/// If the range is empty.
#[track_caller]
pub fn random_range(range: Range<u64>) -> u64 {
    assert!(!range.is_empty(), "there is no number in {range:?}");
    range.start + lock(&current().0).user_rng.below(range.end - range.start)
}

/// The address of a host.
///
/// # Panics
///
/// If there is no such host. So do the functions that change links.
#[track_caller]
pub fn lookup(addr: impl ToIpAddr) -> IpAddr {
    let (world, _) = current();
    let world = lock(&world);
    world.nodes[world.names.host(&addr)].ip
}

/// The name of the host at `addr`.
pub fn reverse_lookup(addr: IpAddr) -> Option<String> {
    lock(&try_current()?.0).name_at(addr)
}

/// Loses every packet between `a` and `b`, until [`repair`]. TCP retransmits, and in the end
/// times out.
#[track_caller]
pub fn partition(a: impl ToIpAddrs, b: impl ToIpAddrs) {
    lock(&current().0).change_both_ways(&a, &b, Change::Partition);
}

/// Like [`partition`], in one direction.
#[track_caller]
pub fn partition_oneway(from: impl ToIpAddrs, to: impl ToIpAddrs) {
    lock(&current().0).change_one_way(&from, &to, Change::Partition);
}

/// Ends a [`partition`].
#[track_caller]
pub fn repair(a: impl ToIpAddrs, b: impl ToIpAddrs) {
    lock(&current().0).change_both_ways(&a, &b, Change::Repair);
}

/// Like [`repair`], in one direction.
#[track_caller]
pub fn repair_oneway(from: impl ToIpAddrs, to: impl ToIpAddrs) {
    lock(&current().0).change_one_way(&from, &to, Change::Repair);
}

/// Keeps every packet between `a` and `b` in flight, until [`release`]. None is lost.
#[track_caller]
pub fn hold(a: impl ToIpAddrs, b: impl ToIpAddrs) {
    lock(&current().0).change_both_ways(&a, &b, Change::Hold);
}

/// Ends a [`hold`], and delivers what it kept.
#[track_caller]
pub fn release(a: impl ToIpAddrs, b: impl ToIpAddrs) {
    lock(&current().0).change_both_ways(&a, &b, Change::Release);
}
