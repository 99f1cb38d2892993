//! The settings of the pool, of sockets and of DNS.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::ClientBuilder;
use crate::connect::Protocols;
use crate::dns::Resolve;
use crate::timeouts::TimeLimit;

impl ClientBuilder {
    /// Never uses HTTP/2.
    pub fn http1_only(mut self) -> Self {
        self.connector.protocols = Protocols::Http1;
        self
    }

    /// Limits the connections to one scheme, host and port. Further requests wait in order.
    /// Zero is an error. Default: 256.
    pub fn pool_max_per_host(mut self, connections: usize) -> Self {
        self.require(connections > 0, "`pool_max_per_host` must be at least 1");
        self.pool.per_host = connections;
        self
    }

    /// Limits the idle connections to one host. Zero turns reuse off. Default: no limit of its own.
    pub fn pool_max_idle_per_host(mut self, connections: usize) -> Self {
        self.pool.idle_per_host = connections;
        self
    }

    /// Limits the idle connections to all hosts together. The oldest is closed. Default: 256.
    pub fn pool_max_idle(mut self, connections: usize) -> Self {
        self.pool.idle = connections;
        self
    }

    /// Sets how long a connection may be idle before it is closed. Default: 90 s.
    pub fn pool_idle_timeout<D: Into<Option<Duration>>>(mut self, timeout: D) -> Self {
        self.pool.idle_timeout = TimeLimit::runtime(timeout.into().unwrap_or(Duration::MAX));
        self
    }

    /// Whether to set `TCP_NODELAY`. Default: yes.
    pub fn tcp_nodelay(mut self, enable: bool) -> Self {
        self.connector.tcp.nodelay = enable;
        self
    }

    /// Turns on TCP keep-alive, with the first probe after this much silence. It is counted in
    /// whole seconds, from 1 to 32,767. Default: off.
    pub fn tcp_keepalive<D: Into<Option<Duration>>>(mut self, idle: D) -> Self {
        self.connector.tcp.keepalive = idle.into();
        self
    }

    /// Sets the time between keep-alive probes. Default: the system's.
    pub fn tcp_keepalive_interval<D: Into<Option<Duration>>>(mut self, interval: D) -> Self {
        self.connector.tcp.keepalive_interval = interval.into();
        self
    }

    /// Sets how many unanswered keep-alive probes end a connection. Default: the system's.
    pub fn tcp_keepalive_retries<C: Into<Option<u32>>>(mut self, retries: C) -> Self {
        self.connector.tcp.keepalive_retries = retries.into();
        self
    }

    /// Connects from this address, and so only to addresses of its family. Default: any.
    pub fn local_address<T: Into<Option<IpAddr>>>(mut self, address: T) -> Self {
        self.connector.tcp.local_address = address.into();
        self
    }

    /// Sends every request to the Unix socket at `path`, with no DNS and no proxy. The URL still
    /// sets `Host`, and whether TLS is used.
    ///
    /// ```no_run
    /// # async fn example() -> wakeline_http::Result<()> {
    /// let client = wakeline_http::Client::builder().unix_socket("/run/app.sock").build()?;
    /// let version = client.get("http://app/version").send().await?.text().await?;
    /// # Ok(())
    /// # }
    /// ```
    #[cfg(unix)]
    pub fn unix_socket(mut self, path: impl AsRef<std::path::Path>) -> Self {
        self.connector.unix_socket = Some(path.as_ref().into());
        self
    }

    /// Replaces the resolver. Default: the system's.
    pub fn dns_resolver<R: Resolve + 'static>(mut self, resolver: R) -> Self {
        self.connector.resolver = Box::new(resolver);
        self
    }

    /// Fixes the address of one name. Its port counts as in [`Resolve::resolve`].
    pub fn resolve(self, name: &str, address: SocketAddr) -> Self {
        self.resolve_to_addrs(name, &[address])
    }

    /// Fixes the addresses of one name. Their ports count as in [`Resolve::resolve`].
    pub fn resolve_to_addrs(mut self, name: &str, addresses: &[SocketAddr]) -> Self {
        let name = crate::into_url::canonical_name(name);
        self.connector.overrides.insert(name, addresses.to_vec());
        self
    }
}
