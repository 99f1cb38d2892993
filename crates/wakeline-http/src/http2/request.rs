//! The head of a request (RFC 9113 §8.3.1).

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Uri, Version};

use crate::client::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::outgoing::{Outgoing, Target};
use crate::proto::Length;

pub(super) fn head(
    outgoing: &Outgoing,
    settings: &Settings,
    length: Length,
) -> Result<http::Request<()>> {
    let mut headers = HeaderMap::new();
    let mut is_full = false;
    let mut append = |name: &HeaderName, value: &HeaderValue| {
        if is_allowed(name, value) {
            is_full |= headers.try_append(name, value.clone()).is_err();
        }
    };
    outgoing.for_each_header(settings, None, &mut append)?;
    if let Length::Known(length) = length {
        append(&header::CONTENT_LENGTH, &length.into());
    }
    if is_full {
        let message = "the request has more header names than the limit of a header map";
        return Err(Error::new(ErrorKind::Builder, message));
    }
    let mut head = http::Request::new(());
    *head.uri_mut() = target(outgoing, settings)?;
    *head.method_mut() = outgoing.request.method.clone();
    *head.version_mut() = Version::HTTP_2;
    *head.headers_mut() = headers;
    Ok(head)
}

fn target(outgoing: &Outgoing, settings: &Settings) -> Result<Uri> {
    let Target { host, path } = outgoing.target(settings);
    let mut target = Uri::builder().authority(&*host);
    if let Some(path) = path {
        target = target
            .scheme(outgoing.request.url.scheme())
            .path_and_query(path);
    }
    target
        .build()
        .map_err(|cause| Error::caused(ErrorKind::Url, "write the URL for HTTP/2", cause))
}

/// Leaves out the fields that HTTP/2 cannot carry.
pub(super) fn trailers(mut fields: HeaderMap) -> HeaderMap {
    let forbidden = fields
        .iter()
        .filter(|(name, value)| !is_allowed(name, value));
    for name in Vec::from_iter(forbidden.map(|(name, _)| name.clone())) {
        fields.remove(name);
    }
    fields
}

/// §8.2.2 forbids the headers that are specific to an HTTP/1 connection.
fn is_allowed(name: &HeaderName, value: &HeaderValue) -> bool {
    match name.as_str() {
        "connection" | "keep-alive" | "proxy-connection" | "upgrade" => false,
        "te" => value == "trailers",
        _ => true,
    }
}
