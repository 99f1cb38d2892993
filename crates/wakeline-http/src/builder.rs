//! Configuring a client.

use std::collections::HashMap;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, HeaderMap, HeaderValue, USER_AGENT};

use crate::client::{Client, Settings, Shared};
use crate::connect::Connector;
use crate::dns::{self, Resolve};
use crate::error::{Error, ErrorKind, Result};
use crate::pool::{Limits, Pool};
use crate::proto::Accepted;
use crate::request::header_value;
#[cfg(feature = "__tls")]
use crate::tls::{Certificate, Identity};
use crate::{Proxy, redirect};

const DEFAULT_USER_AGENT: &str = concat!("wakeline/", env!("CARGO_PKG_VERSION"));

/// Configures a [`Client`]. Each method names its default.
///
/// `Duration::MAX` turns a time limit off, and `usize::MAX` any other limit.
#[must_use = "a builder does nothing until `build` is called"]
pub struct ClientBuilder {
    settings: Settings,
    connector: Connector,
    pool: Limits,
    proxies_from_env: bool,
    error: Option<Error>,
}

impl ClientBuilder {
    /// A builder with the defaults.
    pub fn new() -> Self {
        let headers = [(USER_AGENT, DEFAULT_USER_AGENT), (ACCEPT, "*/*")];
        let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
        Self {
            settings: Settings {
                headers: HeaderMap::from_iter(headers),
                accepted: Accepted::ALL,
                redirect: redirect::Policy::default(),
                proxies: Vec::new(),
                connect_timeout: Duration::from_secs(10),
                read_timeout: Duration::from_secs(30),
                timeout: None,
                max_head_size: 256 << 10,
                max_body_size: 256 << 20,
            },
            connector: Connector {
                resolver: Box::new(dns::System),
                overrides: HashMap::new(),
                nodelay: true,
                #[cfg(feature = "__tls")]
                tls: Default::default(),
            },
            // A busy host and the idle list together take half of the usual 1,024 descriptors.
            pool: Limits {
                per_host: 256,
                idle_per_host: usize::MAX,
                idle: 256,
                idle_timeout: Some(Duration::from_secs(90)),
            },
            proxies_from_env: true,
            error: None,
        }
    }

    /// The client, or the first invalid setting.
    pub fn build(mut self) -> Result<Client> {
        match self.error.take() {
            Some(error) => Err(error),
            None => Ok(self.finish()),
        }
    }

    pub(crate) fn finish(mut self) -> Client {
        if self.proxies_from_env {
            self.settings.proxies = Proxy::from_env();
        }
        Client(Arc::new(Shared {
            settings: self.settings,
            connector: self.connector,
            pool: Pool::new(self.pool),
        }))
    }

    /// Sets `User-Agent`. Default: `wakeline/` and the version.
    pub fn user_agent<V>(mut self, value: V) -> Self
    where
        HeaderValue: TryFrom<V, Error: Into<http::Error>>,
    {
        match header_value(&USER_AGENT, value) {
            Ok(value) => drop(self.settings.headers.insert(USER_AGENT, value)),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
        self
    }

    /// Sets headers for the requests that have none of the same name.
    pub fn default_headers(mut self, headers: HeaderMap) -> Self {
        self.settings.headers.extend(headers);
        self
    }

    /// Whether to ask for gzip, and decompress it. Default: yes.
    pub fn gzip(mut self, enable: bool) -> Self {
        self.settings.accepted.gzip = enable;
        self
    }

    /// Whether to ask for deflate, and decompress it. Default: yes.
    pub fn deflate(mut self, enable: bool) -> Self {
        self.settings.accepted.deflate = enable;
        self
    }

    /// Sets how many redirects are followed. Default: 10.
    pub fn redirect(mut self, policy: redirect::Policy) -> Self {
        self.settings.redirect = policy;
        self
    }

    /// Adds a proxy. The first that takes a URL is used, and the environment is ignored.
    ///
    /// Default: `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, as curl reads them.
    pub fn proxy(mut self, proxy: Proxy) -> Self {
        self.settings.proxies.push(proxy);
        self.proxies_from_env = false;
        self
    }

    /// Forgets the proxies so far, and ignores the environment.
    pub fn no_proxy(mut self) -> Self {
        self.settings.proxies.clear();
        self.proxies_from_env = false;
        self
    }

    /// Limits the time to open a connection: DNS, TCP, a tunnel and TLS together. Default: 10 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.settings.connect_timeout = timeout;
        self
    }

    /// Limits each wait in which no byte is sent or received. Default: 30 s.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.settings.read_timeout = timeout;
        self
    }

    /// Sets a total deadline, from a request's first poll until the last byte of the last
    /// response has arrived. Only this stops a server that sends a byte now and then.
    /// Default: none.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Limits the size of a response's head, with any interim responses before it. The same limit
    /// holds for a chunk's extensions and for the trailers. Default: 256 KiB.
    pub fn max_head_size(mut self, bytes: usize) -> Self {
        self.settings.max_head_size = bytes;
        self
    }

    /// Limits what `bytes`, `text` and `json` collect, counted after decompression. Streaming has
    /// no limit. Default: 256 MiB.
    pub fn max_body_size(mut self, bytes: usize) -> Self {
        self.settings.max_body_size = bytes;
        self
    }

    /// Limits the connections to one scheme, host and port. Further requests wait in order.
    /// Zero is an error. Default: 256.
    pub fn pool_max_per_host(mut self, connections: usize) -> Self {
        if connections == 0 {
            let error = Error::new(ErrorKind::Builder, "`pool_max_per_host` must be at least 1");
            self.error.get_or_insert(error);
        }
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
        self.pool.idle_timeout = timeout.into();
        self
    }

    /// Whether to set `TCP_NODELAY`. Default: yes.
    pub fn tcp_nodelay(mut self, enable: bool) -> Self {
        self.connector.nodelay = enable;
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
        let name = name.to_ascii_lowercase();
        self.connector.overrides.insert(name, addresses.to_vec());
        self
    }
}

#[cfg(feature = "__tls")]
impl ClientBuilder {
    /// Trusts one more root, beside the system's.
    pub fn add_root_certificate(self, root: Certificate) -> Self {
        self.tls_certs_merge([root])
    }

    /// Trusts more roots, beside the system's.
    pub fn tls_certs_merge(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.connector.tls.roots.extend(roots);
        self
    }

    /// Trusts these roots, and the others given to this builder, in place of the system's.
    pub fn tls_certs_only(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.connector.tls.without_system_roots = true;
        self.tls_certs_merge(roots)
    }

    /// Sets the certificate to show to servers that ask for one.
    pub fn identity(mut self, identity: Identity) -> Self {
        self.connector.tls.identity = Some(identity);
        self
    }
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("settings", &self.settings)
            .field("pool", &self.pool)
            .finish_non_exhaustive()
    }
}
