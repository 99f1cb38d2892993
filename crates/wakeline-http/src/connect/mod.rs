//! Opening a connection: DNS, TCP or a Unix socket, a proxy's tunnel, TLS and the choice of protocol.

#[cfg(feature = "socks")]
mod socks;
mod tcp;
mod tunnel;

use std::collections::HashMap;
use std::net::SocketAddr;

use url::{Host, Url};

pub(crate) use tcp::TcpOptions;

use crate::client::Settings;
use crate::dns::{self, Name, Resolve};
use crate::error::{Error, ErrorKind, Result};
use crate::http1::Http1Connection;
#[cfg(feature = "http2")]
use crate::http2::{Http2Connection, Http2Options};
use crate::proxy::Proxy;
use crate::timeouts::{Phase, RequestTimer};
use crate::transport::{Stream, Transport};

/// The versions of HTTP that a connection may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Protocols {
    Http1,
    /// HTTP/2 if TLS negotiates it.
    #[cfg(feature = "http2")]
    Either,
    #[cfg(feature = "http2")]
    Http2,
}

impl Protocols {
    #[cfg_attr(not(feature = "http2"), expect(unused_variables))]
    pub(crate) fn may_use_http2(self, url: &Url) -> bool {
        match self {
            Self::Http1 => false,
            #[cfg(feature = "http2")]
            Self::Http2 => true,
            #[cfg(feature = "http2")]
            Self::Either => url.scheme() == "https",
        }
    }
}

pub(crate) enum Connected {
    Http1(Http1Connection),
    #[cfg(feature = "http2")]
    Http2(Http2Connection),
}

/// Opens connections.
pub(crate) struct Connector {
    pub(crate) resolver: Box<dyn Resolve>,
    pub(crate) overrides: HashMap<String, Vec<SocketAddr>>,
    pub(crate) tcp: TcpOptions,
    #[cfg(unix)]
    pub(crate) unix_socket: Option<std::path::PathBuf>,
    pub(crate) protocols: Protocols,
    #[cfg(feature = "__tls")]
    pub(crate) tls: crate::tls::TlsSettings,
    #[cfg(feature = "http2")]
    pub(crate) http2: Http2Options,
}

impl Connector {
    pub(crate) fn new() -> Self {
        Self {
            resolver: Box::new(dns::System),
            overrides: HashMap::new(),
            tcp: TcpOptions::default(),
            #[cfg(unix)]
            unix_socket: None,
            #[cfg(feature = "http2")]
            protocols: Protocols::Either,
            #[cfg(not(feature = "http2"))]
            protocols: Protocols::Http1,
            #[cfg(feature = "__tls")]
            tls: Default::default(),
            #[cfg(feature = "http2")]
            http2: Http2Options::default(),
        }
    }

    /// A connection that can carry requests for `url`. All the steps share `timer`'s time.
    pub(crate) async fn connect(
        &self,
        url: &Url,
        protocols: Protocols,
        settings: &Settings,
        mut timer: RequestTimer,
    ) -> Result<Connected> {
        let timer = &mut timer;
        let plain = match settings.proxy_for(url) {
            None => self.dial(url, None, timer).await?,
            #[cfg(feature = "socks")]
            Some(proxy) if proxy.socks.is_some() => socks::connect(self, url, proxy, timer).await?,
            Some(proxy) => self.through(proxy, url, protocols, settings, timer).await?,
        };
        let peer = plain.peer_addr();
        let transport = self.secure(plain, url, protocols, timer).await?;
        #[cfg(feature = "http2")]
        if protocols == Protocols::Http2 || transport.negotiated_http2() {
            let start =
                Http2Connection::start(transport, peer, &self.http2, settings.max_head_size);
            let started = timer.limit(Phase::Connect(&authority(url)), start).await;
            return started.map(Connected::Http2);
        }
        Ok(Connected::Http1(Http1Connection::new(transport, peer)))
    }

    /// Connects to an HTTP proxy, and opens a tunnel unless it can forward the requests.
    async fn through(
        &self,
        proxy: &Proxy,
        url: &Url,
        protocols: Protocols,
        settings: &Settings,
        timer: &mut RequestTimer,
    ) -> Result<Transport> {
        let first = proxy.url()?;
        let name = proxy.name()?;
        let plain = self.dial(first, Some(&name), timer).await?;
        let mut transport = self.secure(plain, first, Protocols::Http1, timer).await?;
        if !proxy.forwards(url) || protocols.may_use_http2(url) {
            let tunnel = tunnel::open(&mut transport, url, proxy, settings);
            timer.limit(Phase::Tunnel(&name), tunnel).await?;
        }
        Ok(transport)
    }

    /// Opens a socket to `url`'s host. Errors name `proxy`, if that is what the host is.
    async fn dial(
        &self,
        url: &Url,
        proxy: Option<&str>,
        timer: &mut RequestTimer,
    ) -> Result<Transport> {
        let failed = |cause| match proxy {
            Some(proxy) => Error::caused(ErrorKind::Connect, proxy, cause),
            None => Error::from_io(ErrorKind::Connect, cause),
        };
        #[cfg(unix)]
        if let Some(path) = &self.unix_socket {
            let stream = async {
                wakeline_io::net::UnixStream::connect(path)
                    .await
                    .map_err(failed)
            };
            let name = path.display().to_string();
            let stream = timer.limit(Phase::Connect(&name), stream).await?;
            return Ok(Stream::Unix(stream).into());
        }
        let addresses = self.resolve(url, timer).await?;
        let stream = async { self.tcp.connect(&addresses).await.map_err(failed) };
        let name = proxy.map_or_else(|| authority(url), str::to_owned);
        let stream = timer.limit(Phase::Connect(&name), stream).await?;
        Ok(Stream::Tcp(stream).into())
    }

    async fn resolve(&self, url: &Url, timer: &mut RequestTimer) -> Result<Vec<SocketAddr>> {
        let port = port(url);
        let name = match url.host().expect("an HTTP URL has a host") {
            Host::Ipv4(address) => return Ok(vec![(address, port).into()]),
            Host::Ipv6(address) => return Ok(vec![(address, port).into()]),
            Host::Domain(name) => name,
        };
        let failed = |cause| Error::caused(ErrorKind::Dns, format!("resolve {name}"), cause);
        let mut addresses = match self.overrides.get(name) {
            Some(addresses) => addresses.clone(),
            None => {
                let lookup = self.resolver.resolve(Name(name.to_owned()));
                let lookup = async { Ok(lookup.await.map_err(failed)?.collect()) };
                timer.limit(Phase::Resolve(name), lookup).await?
            }
        };
        if addresses.is_empty() {
            return Err(failed("the name has no address".into()));
        }
        for address in &mut addresses {
            if url.port().is_some() || address.port() == 0 {
                address.set_port(port);
            }
        }
        Ok(addresses)
    }

    /// Adds TLS if `url` asks for it.
    #[cfg(feature = "__tls")]
    async fn secure(
        &self,
        plain: Transport,
        url: &Url,
        protocols: Protocols,
        timer: &mut RequestTimer,
    ) -> Result<Transport> {
        if url.scheme() != "https" {
            return Ok(plain);
        }
        let name = authority(url);
        let handshake = self.tls.handshake(plain, url, protocols, &name);
        timer.limit(Phase::Handshake(&name), handshake).await
    }

    #[cfg(not(feature = "__tls"))]
    async fn secure(
        &self,
        plain: Transport,
        url: &Url,
        _: Protocols,
        _: &mut RequestTimer,
    ) -> Result<Transport> {
        crate::into_url::check_scheme(url).map(|()| plain)
    }
}

fn port(url: &Url) -> u16 {
    url.port_or_known_default()
        .expect("HTTP has a default port")
}

/// `host:port`, with the port even if it is the default.
pub(crate) fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), port(url))
}
