//! From a caller's request to the message that is sent for it, once for each hop or retry.

use bytes::Bytes;
use http::Method;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::Position;

use crate::body::Content;
use crate::client::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::{self, Length, RequestHead};
use crate::upload::{Upload, wrong_length};
use crate::{Proxy, Request, redirect};

/// A request, with what has happened to it so far.
///
/// Headers are filtered as they are written, so that the rules for redirects cover the client's
/// default headers as well as the request's own.
pub(crate) struct Outgoing {
    pub(crate) request: Request,
    /// The body was a stream, and has been used.
    pub(crate) body_spent: bool,
    /// A redirect made this a GET.
    pub(crate) body_dropped: bool,
    /// A redirect led to another scheme, host or port. Coming back does not undo it.
    pub(crate) left_origin: bool,
}

impl Outgoing {
    pub(crate) fn new(mut request: Request) -> Self {
        request.move_credentials();
        Self {
            request,
            body_spent: false,
            body_dropped: false,
            left_origin: false,
        }
    }

    /// Whether the request may be sent again when its fate is unknown (RFC 9110 §9.2.2).
    pub(crate) fn can_retry(&self) -> bool {
        let body = self.request.body.as_ref();
        self.request.method.is_idempotent()
            && !self.body_spent
            && body.is_none_or(|body| body.as_bytes().is_some())
    }

    /// Whether the request tells the server that it is the connection's last (RFC 9112 §9.6).
    pub(crate) fn closes(&self, defaults: &HeaderMap) -> bool {
        let closes = |headers| proto::has_token(headers, header::CONNECTION, "close");
        closes(&self.request.headers) || closes(defaults)
    }

    pub(crate) fn upload(&mut self, settings: &Settings, proxy: Option<&Proxy>) -> Result<Upload> {
        let head = self.head(settings, proxy);
        let declared = self.declared_length()?;
        let body = &mut self.request.body;
        let copy = body.as_ref().and_then(crate::Body::try_clone);
        let data = match copy.or_else(|| body.take()).map(|body| body.0) {
            Some(Content::Stream(stream)) => {
                self.body_spent = true;
                let length = declared.map_or(Length::Chunked, Length::Known);
                let frame = head.finish(length, Bytes::new());
                return Ok(Upload::new(frame, Some(stream), length));
            }
            Some(Content::Bytes(data)) => data,
            None => Bytes::new(),
        };
        // RFC 9110 §8.6: a length of zero is sent only where the method expects a body.
        let expects_body = matches!(
            self.request.method,
            Method::POST | Method::PUT | Method::PATCH
        );
        let length = match (declared, data.len() as u64) {
            (Some(declared), size) if declared != size => return Err(wrong_length(declared, size)),
            (None, 0) if !expects_body => Length::NoBody,
            (_, size) => Length::Known(size),
        };
        Ok(Upload::new(head.finish(length, data), None, length))
    }

    fn declared_length(&self) -> Result<Option<u64>> {
        if self.body_dropped {
            return Ok(None);
        }
        proto::content_length(&self.request.headers)
            .map_err(|fault| Error::new(ErrorKind::Builder, fault.to_string()))
    }

    fn head(&self, settings: &Settings, proxy: Option<&Proxy>) -> RequestHead {
        let Request {
            method,
            url,
            headers,
            ..
        } = &self.request;
        let forwarder = proxy.filter(|_| url.scheme() == "http");
        // RFC 9112 §3.2.2: a proxy that forwards is given the whole URL.
        let start = forwarder.map_or(Position::BeforePath, |_| Position::BeforeScheme);
        let mut head = RequestHead::new(method, &url[start..Position::AfterQuery]);

        let defaults = &settings.headers;
        let has = |name: HeaderName| {
            let value = headers.get(&name).or_else(|| defaults.get(&name));
            value.is_some_and(|value| self.may_send(&name, value))
        };
        if !has(header::HOST) {
            head.field("host", &url[Position::BeforeHost..Position::AfterPort]);
        }
        let defaults = defaults
            .iter()
            .filter(|(name, _)| !headers.contains_key(*name));
        for (name, value) in headers.iter().chain(defaults) {
            if self.may_send(name, value) {
                head.field(name.as_str(), value);
            }
        }
        // A range of compressed bytes could not be decompressed.
        if let Some(codings) = settings.accepted.header()
            && !has(header::ACCEPT_ENCODING)
            && !has(header::RANGE)
        {
            head.field("accept-encoding", codings);
        }
        if let Some(credentials) = forwarder.and_then(Proxy::credentials)
            && !has(header::PROXY_AUTHORIZATION)
        {
            head.field("proxy-authorization", credentials);
        }
        head
    }

    fn may_send(&self, name: &HeaderName, value: &HeaderValue) -> bool {
        // The framing is written from the body itself, so that the two cannot disagree.
        let is_framing = name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING;
        let leaks = self.left_origin && (value.is_sensitive() || redirect::is_for_origin(name));
        let is_stale = self.body_dropped && redirect::is_about_body(name);
        !(is_framing || leaks || is_stale)
    }
}
