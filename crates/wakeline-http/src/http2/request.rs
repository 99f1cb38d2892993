//! The head of a request (RFC 9113 §8.3.1).

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Uri, Version};
use url::Position;

use crate::client::Settings;
use crate::connect::authority;
use crate::error::{Error, ErrorKind, Result};
use crate::outgoing::Outgoing;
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
    outgoing.for_each_header(settings, &mut append);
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

/// A `Host` header becomes `:authority`, which it must not contradict.
fn target(outgoing: &Outgoing, settings: &Settings) -> Result<Uri> {
    let url = &outgoing.request.url;
    let target = match outgoing.header(settings, header::HOST) {
        _ if outgoing.request.method == Method::CONNECT => {
            authority(url).parse().map_err(Into::into)
        }
        None => url[..Position::AfterQuery].parse().map_err(Into::into),
        Some(host) => Uri::builder()
            .scheme(url.scheme())
            .authority(host.as_bytes())
            .path_and_query(&url[Position::BeforePath..Position::AfterQuery])
            .build(),
    };
    target.map_err(|cause| Error::caused(ErrorKind::Url, "write the URL for HTTP/2", cause))
}

/// §8.2.2 forbids the headers that are specific to an HTTP/1 connection.
fn is_allowed(name: &HeaderName, value: &HeaderValue) -> bool {
    match name.as_str() {
        "connection" | "host" | "keep-alive" | "proxy-connection" | "upgrade" => false,
        "te" => value == "trailers",
        _ => true,
    }
}
