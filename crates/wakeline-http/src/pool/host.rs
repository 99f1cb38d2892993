//! The limit on the connections to one origin.

use std::future::poll_fn;
use std::mem;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::Poll;

use wakeline_sync::{OwnedSemaphorePermit, Semaphore};

use super::{ConnectionPool, IdleConnection, IdleEntry};
use crate::error::Result;
use crate::http1::Http1Connection;
use crate::timeouts::{Phase, RequestTimer, Timeouts, yield_to_timeouts};

pub(super) struct Host {
    pool: Weak<ConnectionPool>,
    origin: Arc<str>,
    permits: Arc<Semaphore>,
    /// Changes whenever one of the host's HTTP/1 connections does anything.
    progress: AtomicUsize,
    #[cfg(feature = "http2")]
    pub(super) sharing: std::sync::Mutex<super::multiplex::Sharing>,
}

impl Host {
    pub(super) fn new(pool: &Arc<ConnectionPool>, origin: Arc<str>) -> Self {
        Self {
            pool: Arc::downgrade(pool),
            origin,
            permits: Semaphore::new(pool.limits.per_host.min(Semaphore::MAX_PERMITS)).into(),
            progress: AtomicUsize::new(0),
            #[cfg(feature = "http2")]
            sharing: Default::default(),
        }
    }

    /// Waits for a permit. A long queue is no error, so it times out only if no connection moves.
    async fn queue(&self, limit: usize, timeouts: &Timeouts) -> Result<OwnedSemaphorePermit> {
        let mut permit = pin!(self.permits.clone().acquire_owned());
        let mut timer = RequestTimer::new(*timeouts);
        let mut seen = self.progress.load(Relaxed);
        let permit = poll_fn(|cx| {
            if let Poll::Ready(permit) = permit.as_mut().poll(cx) {
                return Poll::Ready(Ok(permit.expect("the pool closes no semaphore")));
            }
            let expired = timer.poll_expired_sampling(cx, Phase::Pool(limit), || {
                let progress = self.progress.load(Relaxed);
                mem::replace(&mut seen, progress) != progress
            });
            expired.map(Err)
        })
        .await?;
        yield_to_timeouts().await;
        Ok(permit)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.forget(&self.origin);
        }
    }
}

/// The right to open a connection to a host, or to use one of its HTTP/1 connections.
pub(crate) struct Permit {
    pub(super) pool: Arc<ConnectionPool>,
    pub(super) host: Arc<Host>,
    _permit: OwnedSemaphorePermit,
}

impl Permit {
    /// Waits in order of arrival.
    pub(super) async fn acquire(
        pool: &Arc<ConnectionPool>,
        host: Arc<Host>,
        timeouts: &Timeouts,
    ) -> Result<Self> {
        let permit = match host.permits.clone().try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => Box::pin(host.queue(pool.limits.per_host, timeouts)).await?,
        };
        Ok(Self {
            pool: pool.clone(),
            host,
            _permit: permit,
        })
    }

    /// The count only has to change, so a race that loses increments does no harm.
    pub(crate) fn progress(&self) {
        let count = &self.host.progress;
        count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// The host's most recently used connection on which the server has neither closed nor sent.
    pub(super) fn take_idle(&self) -> Option<Http1Connection> {
        let is_own = |entry: &IdleEntry| {
            Arc::ptr_eq(&entry.host, &self.host)
                && matches!(entry.connection, IdleConnection::Http1(_))
        };
        loop {
            let entry = self.pool.take_idle(is_own)?;
            let is_expired = self
                .pool
                .is_expired(&entry, self.pool.limits.idle_timeout.now());
            match entry.connection {
                IdleConnection::Http1(it) if !is_expired && it.transport.is_idle() => {
                    return Some(it);
                }
                _ => {}
            }
        }
    }

    /// Keeps `connection` for the next request, and then frees the permit for it.
    pub(crate) fn release(self, mut connection: Http1Connection) {
        if !connection.transport.has_unread_input() {
            self.pool
                .add_idle(&self.host, IdleConnection::Http1(connection));
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.progress();
    }
}
