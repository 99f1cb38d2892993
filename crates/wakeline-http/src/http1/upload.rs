//! Writing a request.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use url::Position;

use crate::Body;
use crate::client::Settings;
use crate::error::{Error, Result};
use crate::outgoing::{Outgoing, Target};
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
        let length = payload.length;
        let data = payload.take_bytes();
        Ok(Self {
            payload: data.is_none().then(|| Box::new(payload)),
            frame: head.finish(length, data.unwrap_or_default()),
            has_body: length != Length::NoBody,
            written: 0,
        })
    }

    pub(super) fn is_open_ended(&self) -> bool {
        self.payload.as_deref().is_some_and(Payload::is_open_ended)
    }

    pub(super) fn into_unused_body(self) -> Option<Body> {
        self.payload?.into_unused()
    }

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
                    if is_chunked {
                        Frame::last_chunk(trailers.as_ref())
                    } else {
                        Frame::plain(Bytes::new())
                    }
                }
            };
        }
    }
}

fn request_head(outgoing: &Outgoing, settings: &Settings) -> Result<RequestHead> {
    let url = &outgoing.request.url;
    let forwarder = settings.proxy_for(url).filter(|proxy| proxy.forwards(url));
    let Target { host, path } = outgoing.target(settings);
    // RFC 9112 §3.2.3: CONNECT names a host and a port. §3.2.2: a proxy is given the whole URL.
    let target = match (path, forwarder) {
        (None, _) => &host,
        (Some(_), Some(_)) => url[..Position::AfterQuery].as_bytes(),
        (Some(path), None) => path.as_bytes(),
    };
    let mut head = RequestHead::new(&outgoing.request.method, target);
    head.field("host", &host);
    let field = |name: &HeaderName, value: &HeaderValue| head.field(name.as_str(), value);
    outgoing.for_each_header(settings, forwarder, field)?;
    Ok(head)
}
