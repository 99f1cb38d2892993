//! Tunnels through an HTTP proxy (RFC 9110 §9.3.6).

use std::future::poll_fn;

use bytes::Bytes;
use http::Method;
use http::header::{PROXY_AUTHORIZATION, USER_AGENT};
use url::Url;

use super::authority;
use crate::client::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::{HeadReader, Length, RequestHead};
use crate::proxy::Proxy;
use crate::transport::Transport;

/// Asks a proxy to relay the connection to `url`'s host.
pub(super) async fn open(
    transport: &mut Transport,
    url: &Url,
    proxy: &Proxy,
    settings: &Settings,
) -> Result<()> {
    let target = authority(url);
    let doing = format!("open a tunnel through {}", proxy.name()?);
    let refused = |why: &str| Error::new(ErrorKind::Connect, format!("{doing}: {why}"));
    let broken = |cause| Error::caused(ErrorKind::Connect, &doing, cause);

    let mut head = RequestHead::new(&Method::CONNECT, &target);
    head.field("host", &target);
    // The client's other default headers are for the server.
    if let Some(agent) = settings.headers.get(USER_AGENT) {
        head.field("user-agent", agent);
    }
    let default = settings.headers.get(PROXY_AUTHORIZATION).cloned();
    if let Some(credentials) = default.or(proxy.authorization()?) {
        head.field("proxy-authorization", credentials);
    }
    let mut frame = head.finish(Length::NoBody, Bytes::new());
    let sent = poll_fn(|cx| transport.poll_send(cx, &mut frame, drop));
    sent.await.map_err(broken)?;

    let mut reader = HeadReader::new(settings.max_head_size);
    loop {
        let input = poll_fn(|cx| transport.poll_receive(cx));
        let mut input = input.await.map_err(broken)?;
        if input.is_empty() {
            return Err(refused("it closed the connection"));
        }
        let head = reader.read(&mut input);
        match head.map_err(|error| refused(&error.to_string()))? {
            None => {}
            Some(head) if !head.status.is_success() => {
                return Err(refused(&format!("it answered {}", head.status)));
            }
            // In TLS the client speaks first, so these bytes are not the server's.
            Some(_) if url.scheme() == "https" && !input.is_empty() => {
                return Err(refused("it sent data after its answer"));
            }
            Some(_) => {
                // An HTTP/2 server does not wait for the client to speak.
                transport.put_back(input);
                return Ok(());
            }
        }
    }
}
