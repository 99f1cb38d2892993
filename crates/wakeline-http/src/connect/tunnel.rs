//! Tunnels through an HTTP proxy (RFC 9110 §9.3.6).

use std::future::poll_fn;

use bytes::Bytes;
use http::Method;
use url::Url;

use super::authority;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::{HeadReader, Length, RequestHead};
use crate::proxy::Proxy;
use crate::transport::Transport;

/// Asks a proxy to relay the connection to `url`'s host.
pub(super) async fn open(
    transport: &mut Transport,
    url: &Url,
    proxy: &Proxy,
    max_head_size: usize,
) -> Result<()> {
    let target = authority(url);
    let doing = format!("open a tunnel through {}", proxy.name()?);
    let refused = |why: &str| Error::new(ErrorKind::Connect, format!("{doing}: {why}"));
    let broken = |cause| Error::caused(ErrorKind::Connect, &doing, cause);

    let mut head = RequestHead::new(&Method::CONNECT, &target);
    head.field("host", &target);
    if let Some(credentials) = proxy.authorization()? {
        head.field("proxy-authorization", credentials);
    }
    let mut frame = head.finish(Length::NoBody, Bytes::new());
    let sent = poll_fn(|cx| transport.poll_send(cx, &mut frame, drop));
    sent.await.map_err(broken)?;

    let mut reader = HeadReader::new(max_head_size);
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
            // The client speaks first, so these bytes are not the server's.
            Some(_) if !input.is_empty() => return Err(refused("it sent data after its answer")),
            Some(_) => return Ok(()),
        }
    }
}
