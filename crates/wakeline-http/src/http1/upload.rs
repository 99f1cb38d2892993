//! Writing a request.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{Method, header};
use url::Position;

use crate::client::Settings;
use crate::connect::authority;
use crate::error::{Error, Result};
use crate::outgoing::Outgoing;
use crate::payload::{Payload, Piece};
use crate::proto::{Frame, Length, RequestHead};
use crate::timeouts::{Phase, RequestTimer};
use crate::transport::Transport;

/// What is left to send of a request.
pub(super) struct Upload {
    frame: Frame,
    /// Asked for more only once `frame` has gone, which is the back-pressure.
    payload: Option<Box<Payload>>,
    pub(super) has_body: bool,
    pub(super) written: u64,
}

/// Why an upload stopped short.
pub(super) enum Stopped {
    /// The server may have answered before it closed, so reading goes on.
    Connection(io::Error),
    Body(Error),
}

impl Upload {
    pub(super) fn new(outgoing: &mut Outgoing, settings: &Settings) -> Result<Self> {
        let head = request_head(outgoing, settings)?;
        let mut payload = outgoing.payload()?;
        let (length, data) = (payload.length, payload.take_bytes());
        Ok(Self {
            payload: data.is_none().then(|| Box::new(payload)),
            frame: head.finish(length, data.unwrap_or_default()),
            has_body: length != Length::NoBody,
            written: 0,
        })
    }

    #[inline]
    pub(super) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        timer: &mut RequestTimer,
    ) -> Poll<Result<(), Stopped>> {
        loop {
            let sent = transport.poll_send(cx, &mut self.frame, |count| {
                self.written += count as u64;
                timer.progress();
            });
            ready!(sent).map_err(Stopped::Connection)?;
            let Some(payload) = &mut self.payload else {
                return Poll::Ready(Ok(()));
            };
            timer.check_total(Phase::Upload).map_err(Stopped::Body)?;
            let is_chunked = payload.length == Length::Unknown;
            self.frame = match ready!(payload.poll_next(cx)).map_err(Stopped::Body)? {
                // An empty chunk would end the body.
                Piece::Data(data) if is_chunked && !data.is_empty() => Frame::chunk(data),
                Piece::Data(data) => Frame::plain(data),
                Piece::End(trailers) => {
                    self.payload = None;
                    match is_chunked {
                        true => Frame::last_chunk(trailers.as_ref()),
                        false => Frame::plain(Bytes::new()),
                    }
                }
            };
        }
    }
}

fn request_head(outgoing: &Outgoing, settings: &Settings) -> Result<RequestHead> {
    let (method, url) = (&outgoing.request.method, &outgoing.request.url);
    let forwarder = settings.proxy_for(url).filter(|proxy| proxy.forwards(url));
    // RFC 9112 §3.2.3: CONNECT names a host and a port. §3.2.2: a proxy is given the whole URL.
    let tunnel = (method == Method::CONNECT).then(|| authority(url));
    let start = forwarder.map_or(Position::BeforePath, |_| Position::BeforeScheme);
    let (target, host) = match &tunnel {
        Some(authority) => (&**authority, &**authority),
        None => (
            &url[start..Position::AfterQuery],
            &url[Position::BeforeHost..Position::AfterPort],
        ),
    };
    let mut head = RequestHead::new(method, target);
    if outgoing.header(settings, header::HOST).is_none() {
        head.field("host", host);
    }
    outgoing.for_each_header(settings, |name, value| head.field(name.as_str(), value));
    if let Some(proxy) = forwarder
        && (outgoing.header(settings, header::PROXY_AUTHORIZATION)).is_none()
        && let Some(credentials) = proxy.authorization()?
    {
        head.field("proxy-authorization", credentials);
    }
    Ok(head)
}
