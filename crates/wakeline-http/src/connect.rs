//! Opening a connection: DNS, TCP, a proxy's tunnel and TLS.

use std::collections::HashMap;
use std::future::poll_fn;
use std::net::SocketAddr;

use bytes::Bytes;
use http::Method;
use url::{Host, Url};
use wakeline_io::net::TcpStream;

use crate::dns::{Name, Resolve};
use crate::error::{Error, ErrorKind, Result};
use crate::proto::{HeadReader, Length, RequestHead};
use crate::proxy::Proxy;
use crate::transport::{Connection, Transport};
use crate::watch::{Phase, Watch};

/// Opens connections.
pub(crate) struct Connector {
    pub(crate) resolver: Box<dyn Resolve>,
    pub(crate) overrides: HashMap<String, Vec<SocketAddr>>,
    pub(crate) nodelay: bool,
    #[cfg(feature = "__tls")]
    pub(crate) tls: crate::tls::Tls,
}

impl Connector {
    /// A connection that can carry requests for `url`. All the steps share `watch`'s time.
    pub(crate) async fn connect(
        &self,
        url: &Url,
        proxy: Option<&Proxy>,
        max_head_size: usize,
        mut watch: Watch,
    ) -> Result<Connection> {
        let (first, first_name) = match proxy {
            Some(proxy) => (
                proxy.url()?,
                format!("the proxy {}", authority(proxy.url()?)),
            ),
            None => (url, authority(url)),
        };
        let addresses = self.resolve(first, &mut watch).await?;
        let stream = self.dial(&addresses, proxy.map(|_| first_name.as_str()));
        let stream = watch.limit(Phase::Connect(&first_name), stream).await?;
        let peer = stream.peer_addr().ok();
        let mut transport = Transport::Tcp(stream);
        transport = self.secure(transport, first, &mut watch).await?;
        if let Some(proxy) = proxy
            && url.scheme() == "https"
        {
            let tunnel = open_tunnel(&mut transport, url, proxy, max_head_size);
            watch.limit(Phase::Tunnel(&first_name), tunnel).await?;
            transport = self.secure(transport, url, &mut watch).await?;
        }
        let transport = Box::new(transport);
        Ok(Connection { transport, peer })
    }

    async fn resolve(&self, url: &Url, watch: &mut Watch) -> Result<Vec<SocketAddr>> {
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
                watch.limit(Phase::Resolve(name), lookup).await?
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

    async fn dial(&self, addresses: &[SocketAddr], proxy: Option<&str>) -> Result<TcpStream> {
        let failed = |cause| match proxy {
            Some(proxy) => Error::caused(ErrorKind::Connect, proxy, cause),
            None => Error::from_io(ErrorKind::Connect, cause),
        };
        let stream = TcpStream::connect(addresses).await.map_err(failed)?;
        stream.set_nodelay(self.nodelay).map_err(failed)?;
        Ok(stream)
    }

    /// Adds TLS if `url` asks for it.
    #[cfg(feature = "__tls")]
    async fn secure(&self, plain: Transport, url: &Url, watch: &mut Watch) -> Result<Transport> {
        if url.scheme() != "https" {
            return Ok(plain);
        }
        let name = authority(url);
        let handshake = self.tls.handshake(plain, url, &name);
        watch.limit(Phase::Handshake(&name), handshake).await
    }

    #[cfg(not(feature = "__tls"))]
    async fn secure(&self, plain: Transport, url: &Url, _: &mut Watch) -> Result<Transport> {
        crate::into_url::check_scheme(url).map(|()| plain)
    }
}

fn port(url: &Url) -> u16 {
    url.port_or_known_default()
        .expect("HTTP has a default port")
}

/// `host:port`, with the port even if it is the default.
fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), port(url))
}

/// Asks a proxy to relay the connection to `url`'s host (RFC 9110 §9.3.6).
async fn open_tunnel(
    transport: &mut Transport,
    url: &Url,
    proxy: &Proxy,
    max_head_size: usize,
) -> Result<()> {
    let target = authority(url);
    let doing = format!(
        "open a tunnel through the proxy {}",
        authority(proxy.url()?)
    );
    let refused = |why: &str| Error::new(ErrorKind::Connect, format!("{doing}: {why}"));
    let broken = |cause| Error::caused(ErrorKind::Connect, &doing, cause);

    let mut head = RequestHead::new(&Method::CONNECT, &target);
    head.field("host", &target);
    if let Some(credentials) = proxy.credentials() {
        head.field("proxy-authorization", credentials);
    }
    let mut frame = head.finish(Length::NoBody, Bytes::new());
    let sent = poll_fn(|cx| transport.poll_send(cx, &mut frame, || {}));
    sent.await.map_err(broken)?;

    let mut reader = HeadReader::new(max_head_size);
    loop {
        let input = poll_fn(|cx| transport.poll_receive(cx));
        let mut input = input.await.map_err(broken)?;
        if input.is_empty() {
            return Err(refused("it closed the connection"));
        }
        let head = reader.read(&mut input);
        match head.map_err(|fault| refused(&fault.to_string()))? {
            None => {}
            Some(head) if !head.status.is_success() => {
                return Err(refused(&format!("it answered {}", head.status)));
            }
            // In TLS the client speaks first, so these bytes are not the server's.
            Some(_) if !input.is_empty() => return Err(refused("it sent data after its answer")),
            Some(_) => return Ok(()),
        }
    }
}
