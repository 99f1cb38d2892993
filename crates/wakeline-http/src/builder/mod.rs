//! Configuring a client.

mod connections;
#[cfg(feature = "http2")]
mod http2;
#[cfg(feature = "__tls")]
mod tls;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, HeaderMap, HeaderValue, USER_AGENT};

use crate::client::{Client, Settings, Shared};
use crate::connect::Connector;
use crate::error::{Error, ErrorKind, Result};
use crate::pool::{ConnectionPool, PoolLimits};
use crate::proto::Accepted;
use crate::request_builder::header_value;
use crate::timeouts::TimeLimit;
use crate::{Proxy, redirect};

const DEFAULT_USER_AGENT: &str = concat!("wakeline/", env!("CARGO_PKG_VERSION"));
pub(crate) const MAX_BODY_SIZE: usize = 256 << 20;

/// Configures a [`Client`]. Each method names its default.
///
/// `Duration::MAX` turns a time limit off, and `usize::MAX` any other limit. A time limit that is
/// set here follows a paused clock, and a default one does not.
///
/// ```
/// use std::time::Duration;
///
/// let client = wakeline_http::Client::builder()
///     .user_agent("reporter/1.0")
///     .timeout(Duration::from_secs(60))
///     .max_body_size(1 << 20)
///     .build()?;
/// # Ok::<(), wakeline_http::Error>(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct ClientBuilder {
    settings: Settings,
    connector: Connector,
    pool: PoolLimits,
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
                accept_encoding: None,
                #[cfg(feature = "cookies")]
                cookies: None,
                redirect: redirect::Policy::default(),
                sends_referer: false,
                https_only: false,
                proxies: Vec::new(),
                connect_timeout: TimeLimit::real_time(Duration::from_secs(10)),
                read_timeout: TimeLimit::real_time(Duration::from_secs(30)),
                timeout: None,
                max_head_size: 256 << 10,
                max_body_size: MAX_BODY_SIZE,
            },
            connector: Connector::new(),
            // A busy host and the idle list together take half of the usual 1,024 descriptors.
            pool: PoolLimits {
                per_host: 256,
                idle_per_host: usize::MAX,
                idle: 256,
                idle_timeout: TimeLimit::real_time(Duration::from_secs(90)),
            },
            proxies_from_env: true,
            error: None,
        }
    }

    /// The client, or the first invalid setting.
    pub fn build(mut self) -> Result<Client> {
        #[cfg(feature = "__tls")]
        self.require(
            !self.connector.tls.versions().is_empty(),
            "neither TLS 1.2 nor 1.3 is allowed",
        );
        match self.error.take() {
            Some(error) => Err(error),
            None => Ok(self.finish()),
        }
    }

    pub(crate) fn finish(mut self) -> Client {
        if self.proxies_from_env {
            self.settings.proxies = Proxy::from_env();
        }
        #[cfg(unix)]
        if self.connector.unix_socket.is_some() {
            self.settings.proxies.clear();
        }
        self.settings.accept_encoding = self.settings.accepted.header();
        Client(Arc::new(Shared {
            settings: self.settings,
            connector: self.connector,
            pool: ConnectionPool::new(self.pool),
        }))
    }

    fn require(&mut self, is_valid: bool, message: &str) {
        if !is_valid {
            self.error
                .get_or_insert_with(|| Error::new(ErrorKind::Builder, message));
        }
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
    pub fn gzip(self, enable: bool) -> Self {
        self.accept("gzip", enable)
    }

    /// Turns gzip off.
    pub fn no_gzip(self) -> Self {
        self.accept("gzip", false)
    }

    /// Whether to ask for deflate, and decompress it. Default: yes.
    pub fn deflate(self, enable: bool) -> Self {
        self.accept("deflate", enable)
    }

    /// Turns deflate off.
    pub fn no_deflate(self) -> Self {
        self.accept("deflate", false)
    }

    /// Whether to ask for brotli, and decompress it. Default: yes.
    #[cfg(feature = "brotli")]
    pub fn brotli(self, enable: bool) -> Self {
        self.accept("br", enable)
    }

    /// Turns brotli off, whether or not its feature is on.
    pub fn no_brotli(self) -> Self {
        self.accept("br", false)
    }

    /// Whether to ask for zstd, and decompress it. Default: yes.
    #[cfg(feature = "zstd")]
    pub fn zstd(self, enable: bool) -> Self {
        self.accept("zstd", enable)
    }

    /// Turns zstd off, whether or not its feature is on.
    pub fn no_zstd(self) -> Self {
        self.accept("zstd", false)
    }

    fn accept(mut self, coding: &str, enable: bool) -> Self {
        self.settings.accepted.set(coding, enable);
        self
    }

    /// Whether to keep cookies, in a [`Jar`](crate::cookie::Jar) of the client's own. Default: no.
    #[cfg(feature = "cookies")]
    pub fn cookie_store(mut self, enable: bool) -> Self {
        use crate::cookie::{Jar, Provider};
        self.settings.cookies = enable.then(|| Provider(Arc::new(Jar::default())));
        self
    }

    /// Keeps cookies in `store`, which the caller and other clients may share.
    #[cfg(feature = "cookies")]
    pub fn cookie_provider<C: crate::cookie::CookieStore + 'static>(
        mut self,
        store: Arc<C>,
    ) -> Self {
        self.settings.cookies = Some(crate::cookie::Provider(store));
        self
    }

    /// Whether to refuse `http` URLs, also as the targets of redirects. Default: no.
    pub fn https_only(mut self, enable: bool) -> Self {
        self.settings.https_only = enable;
        self
    }

    /// Whether a redirected request names the previous URL in `Referer`. Default: no.
    pub fn referer(mut self, enable: bool) -> Self {
        self.settings.sends_referer = enable;
        self
    }

    /// Sets which redirects are followed. Default: up to 10.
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
        self.settings.connect_timeout = TimeLimit::runtime(timeout);
        self
    }

    /// Limits each wait in which no byte is sent or received. Default: 30 s.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.settings.read_timeout = TimeLimit::runtime(timeout);
        self
    }

    /// Sets a total deadline, from a request's first poll until the last response has arrived and
    /// has been decompressed.
    /// Only this stops a server that sends a byte now and then.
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
