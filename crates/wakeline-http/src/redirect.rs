//! Following redirects (RFC 9110 §15.4).

use http::header::{self, HeaderName};
use http::{Method, StatusCode};
use percent_encoding::{CONTROLS, percent_encode};
use url::Url;

use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::into_url::{check_scheme, redact};
use crate::outgoing::Outgoing;
use crate::proto::Head;

/// How many redirects a client follows. The default is 10.
#[derive(Clone, Debug)]
pub struct Policy {
    limit: Option<usize>,
}

impl Policy {
    /// Follows up to `max` redirects for a request. One more is an error.
    pub fn limited(max: usize) -> Self {
        Self { limit: Some(max) }
    }

    /// Follows none: a redirect is returned like any other response.
    pub fn none() -> Self {
        Self { limit: None }
    }

    /// Where the response from `from` leads, after `followed` earlier redirects. `None` if it is the answer.
    pub(crate) fn target(&self, head: &Head, from: &Url, followed: usize) -> Result<Option<Url>> {
        if !matches!(head.status.as_u16(), 301..=303 | 307 | 308) {
            return Ok(None);
        }
        let location = head.headers.get(header::LOCATION);
        let (Some(limit), Some(location)) = (self.limit, location) else {
            return Ok(None);
        };
        if followed == limit {
            let message = format!("too many redirects: gave up after {limit}");
            return Err(Error::new(ErrorKind::Redirect, message));
        }
        // Servers send raw bytes in any charset. Encoded one by one, they go back unchanged.
        let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
        let failed = |cause: BoxError| {
            let doing = format!("follow the redirect to {:?}", redact(&location));
            Error::caused(ErrorKind::Redirect, doing, cause)
        };
        let mut url = from.join(&location).map_err(|e| failed(e.into()))?;
        check_scheme(&url).map_err(|e| failed(e.into()))?;
        if url.fragment().is_none() {
            // RFC 9110 §10.2.2: the fragment is inherited.
            url.set_fragment(from.fragment());
        }
        Ok(Some(url))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::limited(10)
    }
}

/// Turns `outgoing` into the request that a redirect with `status` asks for.
pub(crate) fn follow(outgoing: &mut Outgoing, status: StatusCode, target: Url) -> Result<()> {
    let request = &mut outgoing.request;
    let becomes_get = match status.as_u16() {
        301 | 302 => request.method == Method::POST,
        303 => request.method != Method::HEAD,
        _ => false,
    };
    if becomes_get {
        request.method = Method::GET;
        request.body = None;
        outgoing.body_spent = false;
        outgoing.body_dropped = true;
    } else if outgoing.body_spent {
        let message = format!("cannot follow {status}: a streamed body can be sent only once");
        return Err(Error::new(ErrorKind::Redirect, message));
    }
    outgoing.left_origin |= target.origin() != request.url.origin();
    request.url = target;
    // Credentials that a server puts in `Location` are not the caller's to send.
    crate::auth::take_from_url(&mut request.url);
    Ok(())
}

/// Whether a header is meant only for the origin that the caller named.
pub(crate) fn is_for_origin(name: &HeaderName) -> bool {
    use header::{AUTHORIZATION, COOKIE, HOST, PROXY_AUTHORIZATION};
    [AUTHORIZATION, COOKIE, HOST, PROXY_AUTHORIZATION].contains(name) || name == "cookie2"
}

/// Whether a header makes sense only beside a body.
pub(crate) fn is_about_body(name: &HeaderName) -> bool {
    let name = name.as_str();
    name.starts_with("content-") || matches!(name, "digest" | "expect" | "last-modified")
}
