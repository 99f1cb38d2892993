//! Requests, and their builder.

use std::fmt::Display;
use std::time::Duration;

use http::Method;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use url::Url;

use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::{Body, Client, HttpFuture, auth};

/// A request that [`Client::execute`] can send.
#[derive(Debug)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Body>,
    pub(crate) timeout: Option<Duration>,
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
        };
        request.move_credentials();
        request
    }

    pub(crate) fn move_credentials(&mut self) {
        if let Some(credentials) = auth::take_from_url(&mut self.url) {
            self.headers.insert(AUTHORIZATION, credentials);
        }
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
            timeout: self.timeout,
        })
    }
}

/// Builds a [`Request`]. The first invalid setting is reported by `send` or `build`.
#[derive(Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct RequestBuilder {
    client: Client,
    request: Result<Request>,
}

impl RequestBuilder {
    pub(crate) fn new(client: Client, request: Result<Request>) -> Self {
        Self { client, request }
    }

    fn change(mut self, change: impl FnOnce(&mut Request) -> Result<()>) -> Self {
        if let Ok(request) = &mut self.request
            && let Err(error) = change(request)
        {
            self.request = Err(error.with_url(request.url.clone()));
        }
        self
    }

    fn set(mut self, set: impl FnOnce(&mut Request)) -> Self {
        if let Ok(request) = &mut self.request {
            set(request);
        }
        self
    }

    /// Adds a header, beside any of the same name. A line break in it is an error.
    pub fn header<K, V>(self, name: K, value: V) -> Self
    where
        HeaderName: TryFrom<K, Error: Into<http::Error>>,
        HeaderValue: TryFrom<V, Error: Into<http::Error>>,
    {
        self.change(|request| {
            let name = HeaderName::try_from(name).map_err(|e| invalid("add a header", e.into()))?;
            let value = header_value(&name, value)?;
            let appended = request.headers.try_append(name, value);
            appended.map(drop).map_err(|e| invalid("add a header", e))
        })
    }

    /// Sets these headers, in place of any of the same names.
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.set(|request| request.headers.extend(headers))
    }

    /// Sets `Authorization` for basic authentication.
    pub fn basic_auth<U: Display, P: Display>(self, user: U, password: Option<P>) -> Self {
        let password = password.map(|text| text.to_string()).unwrap_or_default();
        let value = auth::basic(user.to_string().as_bytes(), password.as_bytes());
        self.set(|request| drop(request.headers.insert(AUTHORIZATION, value)))
    }

    /// Sets `Authorization` to a bearer token.
    pub fn bearer_auth<T: Display>(self, token: T) -> Self {
        self.change(|request| {
            let mut value = header_value(&AUTHORIZATION, format!("Bearer {token}"))?;
            value.set_sensitive(true);
            request.headers.insert(AUTHORIZATION, value);
            Ok(())
        })
    }

    /// Appends pairs to the URL's query: a slice of tuples, a map or a struct.
    pub fn query<T: Serialize + ?Sized>(self, pairs: &T) -> Self {
        self.change(|Request { url, .. }| {
            let mut query = url.query_pairs_mut();
            let written = pairs.serialize(serde_urlencoded::Serializer::new(&mut query));
            written.map_err(|cause| invalid("encode the query", cause))?;
            drop(query);
            if url.query() == Some("") {
                url.set_query(None);
            }
            Ok(())
        })
    }

    /// Sets the body.
    pub fn body<T: Into<Body>>(self, body: T) -> Self {
        self.set(|request| request.body = Some(body.into()))
    }

    /// Sets the body to a URL-encoded form, and `Content-Type` unless it is set.
    pub fn form<T: Serialize + ?Sized>(self, pairs: &T) -> Self {
        let body = serde_urlencoded::to_string(pairs).map_err(|e| invalid("encode the form", e));
        self.typed_body("application/x-www-form-urlencoded", body)
    }

    /// Sets the body to JSON, and `Content-Type` unless it is set.
    #[cfg(feature = "json")]
    pub fn json<T: Serialize + ?Sized>(self, value: &T) -> Self {
        let body = serde_json::to_string(value).map_err(|e| invalid("encode the JSON", e));
        self.typed_body("application/json", body)
    }

    fn typed_body(self, media_type: &'static str, body: Result<String>) -> Self {
        self.change(|request| {
            request.body = Some(body?.into());
            let header = request.headers.entry(CONTENT_TYPE);
            header.or_insert(HeaderValue::from_static(media_type));
            Ok(())
        })
    }

    /// Sets a total deadline in place of [the client's](crate::ClientBuilder::timeout).
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(|request| request.timeout = Some(timeout))
    }

    /// The request, to inspect or to send later.
    pub fn build(self) -> Result<Request> {
        self.request
    }

    /// Sends the request, once the future is polled. See [`HttpFuture`] for cancel safety.
    pub fn send(self) -> HttpFuture {
        HttpFuture::start(self.client, self.request)
    }

    /// A copy, unless the body is a stream or a setting was invalid.
    pub fn try_clone(&self) -> Option<Self> {
        let request = self.request.as_ref().ok()?.try_clone()?;
        Some(Self::new(self.client.clone(), Ok(request)))
    }
}

/// Converts a value. The error names the header but not the value, which may be a secret.
pub(crate) fn header_value<V>(name: &HeaderName, value: V) -> Result<HeaderValue>
where
    HeaderValue: TryFrom<V, Error: Into<http::Error>>,
{
    HeaderValue::try_from(value).map_err(|cause| {
        let doing = format!("the header {name} holds a line break or another control character");
        invalid(doing, cause.into())
    })
}

fn invalid(doing: impl Display, cause: impl Into<BoxError>) -> Error {
    Error::caused(ErrorKind::Builder, doing, cause)
}
