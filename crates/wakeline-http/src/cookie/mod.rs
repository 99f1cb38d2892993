//! Cookies (RFC 6265).
//!
//! ```
//! use std::sync::Arc;
//!
//! use wakeline_http::cookie::{CookieStore, Jar};
//! use wakeline_http::{Client, Url};
//!
//! let (jar, url) = (Arc::new(Jar::default()), Url::parse("https://shop.test/")?);
//! jar.add_cookie_str("theme=dark; Path=/", &url);
//! assert_eq!(jar.cookies(&url).unwrap(), "theme=dark");
//! let client = Client::builder().cookie_provider(jar).build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod jar;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cookie_store::RawCookie;
use http::header::{HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

pub use jar::Jar;

/// Where a client keeps cookies. It is called for each request and response, redirects included.
pub trait CookieStore: Send + Sync {
    /// Takes the `Set-Cookie` values of a response from `url`.
    fn set_cookies(&self, cookie_headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url);

    /// The `Cookie` header for a request to `url`. A request that has its own does not ask.
    fn cookies(&self, url: &Url) -> Option<HeaderValue>;
}

/// A client's store.
pub(crate) struct Provider(pub(crate) Arc<dyn CookieStore>);

impl Provider {
    pub(crate) fn store(&self, headers: &HeaderMap, url: &Url) {
        if headers.contains_key(SET_COOKIE) {
            (self.0).set_cookies(&mut headers.get_all(SET_COOKIE).iter(), url);
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// A `Set-Cookie` header, from [`Response::cookies`](crate::Response::cookies).
pub struct Cookie<'a>(RawCookie<'a>);

impl<'a> Cookie<'a> {
    pub(crate) fn parse(header: &'a HeaderValue) -> Option<Self> {
        let text = str::from_utf8(header.as_bytes()).ok()?;
        RawCookie::parse(text).ok().map(Self)
    }

    /// The name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The value, as it was sent.
    pub fn value(&self) -> &str {
        self.0.value()
    }

    /// Whether it has the attribute `HttpOnly`.
    pub fn http_only(&self) -> bool {
        self.0.http_only() == Some(true)
    }

    /// Whether it has the attribute `Secure`.
    pub fn secure(&self) -> bool {
        self.0.secure() == Some(true)
    }

    /// Whether `SameSite` is `Lax`.
    pub fn same_site_lax(&self) -> bool {
        self.0.same_site().is_some_and(|it| it.is_lax())
    }

    /// Whether `SameSite` is `Strict`.
    pub fn same_site_strict(&self) -> bool {
        self.0.same_site().is_some_and(|it| it.is_strict())
    }

    /// The attribute `Path`.
    pub fn path(&self) -> Option<&str> {
        self.0.path()
    }

    /// The attribute `Domain`, without a leading dot.
    pub fn domain(&self) -> Option<&str> {
        self.0.domain()
    }

    /// The attribute `Max-Age`. A negative one is zero.
    pub fn max_age(&self) -> Option<Duration> {
        Some(self.0.max_age()?.try_into().unwrap_or_default())
    }

    /// The attribute `Expires`.
    pub fn expires(&self) -> Option<SystemTime> {
        self.0.expires_datetime().map(Into::into)
    }
}

/// Leaves out the value, which is often a secret.
impl fmt::Debug for Cookie<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cookie")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
