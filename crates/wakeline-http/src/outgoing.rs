//! The headers and the body that are sent for a request, at each redirect or retry.

use std::borrow::Cow;

use http::Method;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::Position;

use crate::client::Settings;
use crate::connect::authority;
use crate::error::{Error, ErrorKind, Result};
use crate::payload::{Payload, wrong_length};
use crate::proto::{self, Length};
use crate::{Body, Proxy, Request, redirect};

/// What a request asks for, and of whom.
pub(crate) struct Target<'a> {
    /// The value of `Host`, or of `:authority`.
    pub(crate) host: Cow<'a, [u8]>,
    /// The path and the query. `None` for CONNECT, which names only a host and a port.
    pub(crate) path: Option<&'a str>,
}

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
    pub(crate) fn new(request: Request) -> Self {
        Self {
            request,
            body_spent: false,
            body_dropped: false,
            left_origin: false,
        }
    }

    /// Whether the request may be sent again when its fate is unknown (RFC 9110 §9.2.2).
    pub(crate) fn can_retry(&self) -> bool {
        self.request.method.is_idempotent() && !self.body_spent
    }

    /// Whether the request tells the server that it is the connection's last (RFC 9112 §9.6).
    pub(crate) fn closes(&self, defaults: &HeaderMap) -> bool {
        let closes = |headers| proto::has_token(headers, header::CONNECTION, "close");
        closes(&self.request.headers) || closes(defaults)
    }

    /// A copy of the body, or the body itself if it is a stream.
    pub(crate) fn payload(&mut self) -> Result<Payload> {
        let declared = self.declared_length()?;
        let body = match self.request.body.as_ref().map(Body::try_clone) {
            Some(None) => {
                self.body_spent = true;
                self.request.body.take()
            }
            copy => copy.flatten(),
        };
        let body = body.unwrap_or_default();
        // RFC 9110 §8.6: a length of zero is sent only where the method expects a body.
        let expects_body = matches!(
            self.request.method,
            Method::POST | Method::PUT | Method::PATCH
        );
        let length = match (declared, body.length()) {
            (Some(declared), Some(size)) if declared != size => {
                return Err(wrong_length(declared, size));
            }
            (None, Some(0)) if !expects_body && !self.body_spent => Length::NoBody,
            (declared, size) => declared.or(size).map_or(Length::Unknown, Length::Known),
        };
        Ok(Payload::new(body, length))
    }

    /// Takes back a stream that a failed attempt did not use.
    pub(crate) fn restore(&mut self, unused: Option<Body>) {
        if self.body_spent && unused.is_some() {
            self.request.body = unused;
            self.body_spent = false;
        }
    }

    fn declared_length(&self) -> Result<Option<u64>> {
        if self.body_dropped {
            return Ok(None);
        }
        proto::content_length(&self.request.headers)
            .map_err(|error| Error::new(ErrorKind::Builder, error.to_string()))
    }

    /// The value that is sent for `name`, if the request or the client's defaults set one.
    fn header<'a>(&'a self, settings: &'a Settings, name: HeaderName) -> Option<&'a HeaderValue> {
        let maps = [&self.request.headers, &settings.headers];
        let map = maps.into_iter().find(|map| proto::has_field(map, &name))?;
        map.get(&name).filter(|value| self.may_send(&name, value))
    }

    pub(crate) fn target<'a>(&'a self, settings: &'a Settings) -> Target<'a> {
        let url = &self.request.url;
        if self.request.method == Method::CONNECT {
            let host = authority(url).into_bytes().into();
            return Target { host, path: None };
        }
        let host = match self.header(settings, header::HOST) {
            Some(host) => host.as_bytes(),
            None => url[Position::BeforeHost..Position::AfterPort].as_bytes(),
        };
        Target {
            host: host.into(),
            path: Some(&url[Position::BeforePath..Position::AfterQuery]),
        }
    }

    /// Calls `send` with each header, but for `Host` and the framing. `forwarder` is the proxy that
    /// reads them, if the request does not go through a tunnel.
    pub(crate) fn for_each_header(
        &self,
        settings: &Settings,
        forwarder: Option<&Proxy>,
        mut send: impl FnMut(&HeaderName, &HeaderValue),
    ) -> Result<()> {
        if let Some(proxy) = forwarder
            && self.header(settings, header::PROXY_AUTHORIZATION).is_none()
            && let Some(credentials) = proxy.authorization()?
        {
            send(&header::PROXY_AUTHORIZATION, &credentials);
        }
        // The far end of a tunnel is the server, unless it is asked for another tunnel.
        let is_tunnelled = || {
            forwarder.is_none()
                && self.request.method != Method::CONNECT
                && settings.proxy_for(&self.request.url).is_some()
        };
        let mut send = |name: &HeaderName, value: &HeaderValue| {
            if name != header::HOST && !(name == header::PROXY_AUTHORIZATION && is_tunnelled()) {
                send(name, value);
            }
        };
        let own = &self.request.headers;
        for (name, value) in own {
            if self.may_send(name, value) {
                send(name, value);
            }
        }
        // A range of compressed bytes could not be decompressed (RFC 9110 §14.1.2).
        let has_range = self.header(settings, header::RANGE).is_some();
        for (name, value) in &settings.headers {
            if own.contains_key(name) || !self.may_send(name, value) {
                continue;
            }
            if has_range && name == header::ACCEPT_ENCODING {
                send(name, &HeaderValue::from_static("identity"));
            } else {
                send(name, value);
            }
        }
        if let Some(codings) = &settings.accept_encoding
            && !has_range
            && self.header(settings, header::ACCEPT_ENCODING).is_none()
        {
            send(&header::ACCEPT_ENCODING, codings);
        }
        #[cfg(feature = "cookies")]
        if let Some(store) = &settings.cookies
            && self.header(settings, header::COOKIE).is_none()
            && let Some(cookies) = store.0.cookies(&self.request.url)
        {
            send(&header::COOKIE, &cookies);
        }
        Ok(())
    }

    fn may_send(&self, name: &HeaderName, value: &HeaderValue) -> bool {
        // The framing is written from the body itself, so that the two cannot disagree.
        let is_framing = name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING;
        let leaks = self.left_origin && (value.is_sensitive() || redirect::is_for_origin(name));
        let is_stale = self.body_dropped && redirect::is_about_body(name);
        !(is_framing || leaks || is_stale)
    }
}
