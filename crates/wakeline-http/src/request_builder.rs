//! Building a request.

use std::fmt::Display;
use std::time::Duration;

use http::Version;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;

use crate::auth::Credentials;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::{Body, Client, HttpFuture, Request};

/// Builds a [`Request`]. The first invalid setting is reported by `send` or `build`.
///
/// ```
/// let request = wakeline_http::Client::new()
///     .post("http://db.test/search")
///     .query(&[("page", 2)])
///     .bearer_auth("token")
///     .form(&[("text", "a & b")])
///     .build()?;
/// assert_eq!(request.url().as_str(), "http://db.test/search?page=2");
/// assert_eq!(request.body().unwrap().as_bytes().unwrap(), b"text=a+%26+b");
/// # Ok::<(), wakeline_http::Error>(())
/// ```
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

    /// A builder that starts from `request`.
    pub fn from_parts(client: Client, request: Request) -> Self {
        Self::new(client, Ok(request))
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

    /// Sets `Authorization` for basic authentication. A colon in `user` is an error.
    pub fn basic_auth<U: Display, P: Display>(self, user: U, password: Option<P>) -> Self {
        let password = password.map(|text| text.to_string()).unwrap_or_default();
        self.change(|request| {
            let value = Credentials::new(user.to_string(), password).basic()?;
            request.headers.insert(AUTHORIZATION, value);
            Ok(())
        })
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

    /// Sets the body to a multipart form, and `Content-Type` to match.
    #[cfg(feature = "multipart")]
    pub fn multipart(self, form: crate::multipart::Form) -> Self {
        self.change(|request| {
            let media_type = format!("multipart/form-data; boundary={}", form.boundary());
            request
                .headers
                .insert(CONTENT_TYPE, header_value(&CONTENT_TYPE, media_type)?);
            request.body = Some(form.into_body());
            Ok(())
        })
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

    /// Limits each wait without progress, in place of
    /// [the client's limit](crate::ClientBuilder::read_timeout).
    ///
    /// ```no_run
    /// # async fn example(client: wakeline_http::Client) -> wakeline_http::Result<()> {
    /// // An event stream may be quiet for any length of time.
    /// let request = client.get("http://localhost/events").read_timeout(std::time::Duration::MAX);
    /// let mut events = request.send().await?;
    /// while let Some(chunk) = events.chunk().await? {
    ///     println!("{chunk:?}");
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn read_timeout(self, timeout: Duration) -> Self {
        self.set(|request| request.read_timeout = Some(timeout))
    }

    /// With `HTTP_2`, the request fails unless its connection uses HTTP/2. With `HTTP_11`, the
    /// default, or with `HTTP_10`, it uses HTTP/1.1 or HTTP/2 as the connection does.
    pub fn version(self, version: Version) -> Self {
        self.set(|request| request.version = version)
    }

    /// The client and the request.
    pub fn build_split(self) -> (Client, Result<Request>) {
        (self.client, self.request)
    }

    /// The request, to inspect or to send later.
    pub fn build(self) -> Result<Request> {
        self.request
    }

    /// Sends the request, once the future is polled. See [`HttpFuture`] for cancel safety.
    pub fn send(self) -> HttpFuture {
        HttpFuture::start(Some(self.client), self.request)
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
