//! The connection pool: a limit on the connections to each host, and the idle ones.

mod expiry;
mod host;
#[cfg(feature = "http2")]
mod multiplex;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use url::{Position, Url};
use wakeline_core::util::lock;
use wakeline_util::Shrink;

pub(crate) use host::Permit;
#[cfg(feature = "http2")]
pub(crate) use multiplex::Lease;

use self::expiry::Expiry;
use self::host::Host;
use crate::Client;
use crate::connect::{Connected, Protocols};
use crate::error::Result;
use crate::http1::Http1Connection;
use crate::retry::Attempts;
use crate::timeouts::{RequestTimer, TimeLimit, Timeouts};

/// A connection for one request.
pub(crate) enum Checkout {
    Http1(Http1Connection, Permit),
    #[cfg(feature = "http2")]
    Http2(Lease, crate::http2::Slot),
}

/// A connection, which may have no stream to spare.
enum Found {
    Http1(Http1Connection, Permit),
    #[cfg(feature = "http2")]
    Http2(Lease),
}

/// Waits until a request for `url` can be written at once. One that is dropped here is never sent.
pub(crate) async fn checkout(
    client: &Client,
    url: &Url,
    attempts: &mut Attempts,
    timeouts: &Timeouts,
) -> Result<Checkout> {
    Ok(match find(client, url, attempts, timeouts).await? {
        Found::Http1(connection, permit) => Checkout::Http1(connection, permit),
        #[cfg(feature = "http2")]
        Found::Http2(lease) => {
            let slot = lease.reserve_stream(timeouts).await?;
            Checkout::Http2(lease, slot)
        }
    })
}

async fn find(
    client: &Client,
    url: &Url,
    attempts: &mut Attempts,
    timeouts: &Timeouts,
) -> Result<Found> {
    let permit = match attempts.permit.take() {
        Some(permit) => permit,
        None => {
            let pool = &client.0.pool;
            let host = pool.host(&url[..Position::BeforePath]);
            #[cfg(feature = "http2")]
            if attempts.protocols.may_use_http2(url)
                && let Some(shared) = multiplex::find(client, &host, url, timeouts).await?
            {
                return Ok(shared);
            }
            let permit = Permit::acquire(pool, host, timeouts).await?;
            if let Some(connection) = permit.take_idle() {
                return Ok(Found::Http1(connection, permit));
            }
            permit
        }
    };
    // Boxed, so that a request on a pooled connection doesn't carry this state.
    Box::pin(open(client, url, attempts.protocols, permit, timeouts)).await
}

async fn open(
    client: &Client,
    url: &Url,
    protocols: Protocols,
    permit: Permit,
    timeouts: &Timeouts,
) -> Result<Found> {
    let settings = &client.0.settings;
    let timer = RequestTimer::new(Timeouts {
        stall: settings.connect_timeout,
        ..*timeouts
    });
    let connecting = client.0.connector.connect(url, protocols, settings, timer);
    Ok(match connecting.await? {
        Connected::Http1(connection) => Found::Http1(connection, permit),
        #[cfg(feature = "http2")]
        Connected::Http2(connection) => Found::Http2(multiplex::share(&permit, connection)),
    })
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolLimits {
    pub(crate) per_host: usize,
    pub(crate) idle_per_host: usize,
    pub(crate) idle: usize,
    pub(crate) idle_timeout: TimeLimit,
}

pub(crate) struct ConnectionPool {
    limits: PoolLimits,
    state: Mutex<State>,
}

/// Dropping a host takes the lock, so nothing is dropped while it is held.
#[derive(Default)]
struct State {
    /// By origin: `scheme://host:port`. A host lives while it has requests or idle connections.
    hosts: BTreeMap<Arc<str>, Weak<Host>>,
    /// The idle connections of all hosts, oldest first. The newest is reused, the oldest expires.
    idle: VecDeque<IdleEntry>,
    expiry: Expiry,
}

struct IdleEntry {
    host: Arc<Host>,
    connection: IdleConnection,
    since: Instant,
}

enum IdleConnection {
    Http1(Http1Connection),
    /// Requests find it through its host. The entry keeps it open.
    #[cfg(feature = "http2")]
    Http2(Arc<crate::http2::Http2Connection>),
}

impl ConnectionPool {
    pub(crate) fn new(limits: PoolLimits) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { limits, state })
    }

    fn host(self: &Arc<Self>, origin: &str) -> Arc<Host> {
        let hosts = &mut lock(&self.state).hosts;
        if let Some(host) = hosts.get(origin).and_then(Weak::upgrade) {
            return host;
        }
        let origin = Arc::<str>::from(origin);
        let host = Arc::new(Host::new(self, origin.clone()));
        hosts.insert(origin, Arc::downgrade(&host));
        host
    }

    /// Removes the entry of a host that has been dropped, unless a new one has replaced it.
    fn forget(&self, origin: &str) {
        let hosts = &mut lock(&self.state).hosts;
        if hosts
            .get(origin)
            .is_some_and(|host| host.strong_count() == 0)
        {
            hosts.remove(origin);
        }
    }

    /// Removes the newest idle connection that is `wanted`.
    fn take_idle(&self, wanted: impl FnMut(&IdleEntry) -> bool) -> Option<IdleEntry> {
        let idle = &mut lock(&self.state).idle;
        let entry = idle.remove(idle.iter().rposition(wanted)?);
        idle.shrink_if_sparse();
        entry
    }

    /// Keeps `connection` for a later request, and closes the oldest if that passes a limit.
    fn add_idle(self: &Arc<Self>, host: &Arc<Host>, connection: IdleConnection) {
        let limits = self.limits;
        let entry = IdleEntry {
            host: host.clone(),
            connection,
            since: limits.idle_timeout.now(),
        };
        let mut state = lock(&self.state);
        let idle = &mut state.idle;
        idle.push_back(entry);
        let is_own = |entry: &IdleEntry| Arc::ptr_eq(&entry.host, host);
        let own = || idle.iter().filter(|entry| is_own(entry)).count();
        let surplus = if idle.len() > limits.idle_per_host && own() > limits.idle_per_host {
            idle.iter().position(is_own)
        } else {
            (idle.len() > limits.idle).then_some(0)
        };
        let surplus = surplus.and_then(|oldest| idle.remove(oldest));
        let needs_timer = matches!(state.expiry, Expiry::Off);
        drop(state);
        drop(surplus);
        if needs_timer {
            self.expire();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_hosts_shrinks_after_a_burst() {
        let client = Client::builder().no_proxy().build().unwrap();
        let pool = &client.0.pool;
        let mut hosts = Vec::from_iter((0..50_000).map(|n| pool.host(&format!("http://{n}.test"))));
        hosts.truncate(4);
        assert_eq!(lock(&pool.state).hosts.len(), 4);
    }
}
