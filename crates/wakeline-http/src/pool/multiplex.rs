//! Sharing one HTTP/2 connection between the requests to a host.

use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared, WeakShared};
use url::Url;
use wakeline_core::util::lock;

use super::host::{Host, Permit};
use super::{ConnectionPool, Found, IdleConnection, IdleEntry};
use crate::Client;
use crate::connect::authority;
use crate::error::Result;
use crate::http2::Http2Connection;
use crate::timeouts::{Phase, RequestTimer, TimeLimit, Timeouts};

/// Resolves to a new connection, for the first of its waiters to take.
type Connecting = BoxFuture<'static, Result<Arc<Mutex<Option<Found>>>>>;

/// What a host has for its requests to share.
#[derive(Default)]
pub(super) enum Sharing {
    #[default]
    Nothing,
    /// Requests wait for one connection attempt, until it shows which protocol the server speaks.
    /// Each of them polls it, so it does not depend on the one that started it.
    Connecting(WeakShared<Connecting>),
    Http2(Weak<Http2Connection>),
    /// The server chose HTTP/1.1, so each request needs a connection of its own.
    Http1,
}

/// The host's HTTP/2 connection, or a new connection. `None` if the host speaks only HTTP/1.1.
pub(super) async fn find(
    client: &Client,
    host: &Arc<Host>,
    url: &Url,
    timeouts: &Timeouts,
) -> Result<Option<Found>> {
    loop {
        // Declared first, so that a retired connection is dropped after the lock is released.
        let mut current = None;
        let connecting = {
            let mut sharing = lock(&host.sharing);
            let mut connecting = None;
            match &*sharing {
                Sharing::Nothing => {}
                Sharing::Connecting(attempt) => connecting = attempt.upgrade(),
                Sharing::Http2(connection) => current = connection.upgrade(),
                Sharing::Http1 => return Ok(None),
            }
            if let Some(connection) = current.take_if(|it| it.accepts_streams()) {
                drop(sharing);
                let lease = Lease::new(&client.0.pool, host, connection);
                return Ok(Some(Found::Http2(lease)));
            }
            connecting.unwrap_or_else(|| {
                let attempt = connect(client.clone(), host.clone(), url.clone()).shared();
                *sharing = Sharing::Connecting(attempt.downgrade().expect("it is unpolled"));
                attempt
            })
        };
        drop(current);
        if let Some(found) = Box::pin(wait_for(connecting, url, timeouts)).await? {
            return Ok(Some(found));
        }
    }
}

/// The attempt has the connect timeout, and each of its waiters its own total deadline.
async fn wait_for(
    connecting: Shared<Connecting>,
    url: &Url,
    timeouts: &Timeouts,
) -> Result<Option<Found>> {
    let stall = TimeLimit::real_time(Duration::MAX);
    let mut timer = RequestTimer::new(Timeouts { stall, ..*timeouts });
    let outcome = timer
        .limit(Phase::Connect(&authority(url)), connecting)
        .await?;
    Ok(lock(&outcome).take())
}

fn connect(client: Client, host: Arc<Host>, url: Url) -> Connecting {
    Box::pin(async move {
        let timeouts = &Timeouts {
            total: None,
            stall: client.0.settings.connect_timeout,
        };
        let outcome = async {
            let permit = Permit::acquire(&client.0.pool, host.clone(), timeouts).await?;
            super::open(
                &client,
                &url,
                client.0.connector.protocols,
                permit,
                timeouts,
            )
            .await
        };
        let outcome = outcome.await;
        match outcome {
            Ok(Found::Http2(_)) => {}
            Ok(Found::Http1(..)) => *lock(&host.sharing) = Sharing::Http1,
            Err(_) => *lock(&host.sharing) = Sharing::Nothing,
        }
        Ok(Arc::new(Mutex::new(Some(outcome?))))
    })
}

/// Makes a new connection the one that its host's requests share.
pub(super) fn share(permit: &Permit, connection: Http2Connection) -> Lease {
    let lease = Lease::new(&permit.pool, &permit.host, Arc::new(connection));
    *lock(&permit.host.sharing) = Sharing::Http2(Arc::downgrade(&lease.connection));
    lease
}

/// One request's share of an HTTP/2 connection. A connection with no lease is idle.
pub(crate) struct Lease {
    pool: Arc<ConnectionPool>,
    host: Arc<Host>,
    connection: Arc<Http2Connection>,
}

impl Lease {
    fn new(pool: &Arc<ConnectionPool>, host: &Arc<Host>, connection: Arc<Http2Connection>) -> Self {
        let lease = Self {
            pool: pool.clone(),
            host: host.clone(),
            connection,
        };
        if lease.connection.add_user() == 1 {
            lease.remove_idle_entry();
        }
        lease
    }

    fn remove_idle_entry(&self) {
        self.pool.take_idle(|entry: &IdleEntry| {
            matches!(&entry.connection, IdleConnection::Http2(it) if Arc::ptr_eq(it, &self.connection))
        });
    }
}

impl Deref for Lease {
    type Target = Http2Connection;

    fn deref(&self) -> &Http2Connection {
        &self.connection
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.connection.remove_user() > 0 {
            return;
        }
        // A race with a new lease can leave an entry for a busy connection. That is harmless: an
        // entry that expires drops only its own reference.
        self.remove_idle_entry();
        if self.connection.accepts_streams() {
            let idle = IdleConnection::Http2(self.connection.clone());
            self.pool.add_idle(&self.host, idle);
        }
    }
}
