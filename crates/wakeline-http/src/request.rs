//! Requests.

use std::time::Duration;

use http::header::{AUTHORIZATION, HeaderMap};
use http::{Method, Version};
use url::{Position, Url};

use crate::Body;
use crate::auth::{self, Credentials};
use crate::error::{Error, ErrorKind, Result};
use crate::into_url::sealed::Parse;

/// A request that [`Client::execute`](crate::Client::execute) can send.
///
/// It converts to and from the `http` crate's:
///
/// ```
/// use wakeline_http::{Body, Request};
///
/// let request = Request::try_from(http::Request::put("http://db.test/key").body("value")?)?;
/// assert_eq!(request.url().path(), "/key");
/// assert_eq!(http::Request::<Body>::try_from(request)?.method(), "PUT");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Body>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) read_timeout: Option<Duration>,
    pub(crate) version: Version,
}

impl Request {
    /// A request with no body. Credentials in the URL move to an `Authorization` header.
    pub fn new(method: Method, url: Url) -> Self {
        let mut request = Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
            timeout: None,
            read_timeout: None,
            version: Version::HTTP_11,
        };
        // Invalid ones stay in the URL, and are reported when the request is sent.
        let _ = request.move_credentials();
        request
    }

    pub(crate) fn move_credentials(&mut self) -> Result<()> {
        if let Some(credentials) = Credentials::of(&self.url) {
            self.headers.insert(AUTHORIZATION, credentials.basic()?);
            auth::remove_from(&mut self.url);
        }
        Ok(())
    }

    /// The method.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The method, to change.
    pub fn method_mut(&mut self) -> &mut Method {
        &mut self.method
    }

    /// The URL.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The URL, to change.
    pub fn url_mut(&mut self) -> &mut Url {
        &mut self.url
    }

    /// The headers, without the client's defaults.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The headers, to change.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.headers
    }

    /// The body.
    pub fn body(&self) -> Option<&Body> {
        self.body.as_ref()
    }

    /// The body, to change.
    pub fn body_mut(&mut self) -> &mut Option<Body> {
        &mut self.body
    }

    /// This request's own total deadline.
    pub fn timeout(&self) -> Option<&Duration> {
        self.timeout.as_ref()
    }

    /// This request's own total deadline, to change.
    pub fn timeout_mut(&mut self) -> &mut Option<Duration> {
        &mut self.timeout
    }

    /// This request's own limit on a wait without progress.
    pub fn read_timeout(&self) -> Option<&Duration> {
        self.read_timeout.as_ref()
    }

    /// This request's own limit on a wait without progress, to change.
    pub fn read_timeout_mut(&mut self) -> &mut Option<Duration> {
        &mut self.read_timeout
    }

    /// See [`RequestBuilder::version`](crate::RequestBuilder::version).
    pub fn version(&self) -> Version {
        self.version
    }

    /// The version, to change.
    pub fn version_mut(&mut self) -> &mut Version {
        &mut self.version
    }

    /// A copy, unless the body is a stream.
    pub fn try_clone(&self) -> Option<Self> {
        let body = match &self.body {
            Some(body) => Some(body.try_clone()?),
            None => None,
        };
        Some(Self {
            method: self.method.clone(),
            url: self.url.clone(),
            headers: self.headers.clone(),
            body,
            ..*self
        })
    }
}

/// The URI must be absolute. The extensions are dropped.
impl<T: Into<Body>> TryFrom<http::Request<T>> for Request {
    type Error = Error;

    fn try_from(request: http::Request<T>) -> Result<Self> {
        let (head, body) = request.into_parts();
        let mut request = Self::new(head.method, head.uri.to_string().parse_url()?);
        request.headers.extend(head.headers);
        request.version = head.version;
        request.body = Some(body.into());
        Ok(request)
    }
}

/// The timeouts and the URL's fragment are dropped.
impl TryFrom<Request> for http::Request<Body> {
    type Error = Error;

    fn try_from(request: Request) -> Result<Self> {
        let mut converted = Self::new(request.body.unwrap_or_default());
        *converted.uri_mut() = request.url[..Position::AfterQuery]
            .parse::<http::Uri>()
            .map_err(|cause| Error::caused(ErrorKind::Url, "convert the URL to a URI", cause))?;
        *converted.method_mut() = request.method;
        *converted.version_mut() = request.version;
        *converted.headers_mut() = request.headers;
        Ok(converted)
    }
}
