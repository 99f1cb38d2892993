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

mod date;
mod jar;
mod set_cookie;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::{HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

pub use jar::Jar;

use self::set_cookie::SetCookie;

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
            self.0
                .set_cookies(&mut headers.get_all(SET_COOKIE).iter(), url);
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// A `Set-Cookie` header, from [`Response::cookies`](crate::Response::cookies).
pub struct Cookie<'a>(SetCookie<'a>);

impl<'a> Cookie<'a> {
    pub(crate) fn parse(header: &'a HeaderValue) -> Option<Self> {
        SetCookie::parse(str::from_utf8(header.as_bytes()).ok()?.as_bytes()).map(Self)
    }

    /// The name.
    pub fn name(&self) -> &str {
        text(self.0.name)
    }

    /// The value, as it was sent.
    pub fn value(&self) -> &str {
        text(self.0.value)
    }

    /// Whether it has the attribute `HttpOnly`.
    pub fn http_only(&self) -> bool {
        self.0.http_only
    }

    /// Whether it has the attribute `Secure`.
    pub fn secure(&self) -> bool {
        self.0.secure
    }

    /// Whether `SameSite` is `Lax`.
    pub fn same_site_lax(&self) -> bool {
        self.0.same_site.eq_ignore_ascii_case(b"lax")
    }

    /// Whether `SameSite` is `Strict`.
    pub fn same_site_strict(&self) -> bool {
        self.0.same_site.eq_ignore_ascii_case(b"strict")
    }

    /// The attribute `Path`.
    pub fn path(&self) -> Option<&str> {
        self.0.path.map(text)
    }

    /// The attribute `Domain`, without a leading dot.
    pub fn domain(&self) -> Option<&str> {
        self.0.domain.map(text)
    }

    /// The attribute `Max-Age`. A negative one is zero.
    pub fn max_age(&self) -> Option<Duration> {
        self.0.max_age
    }

    /// The attribute `Expires`.
    pub fn expires(&self) -> Option<SystemTime> {
        self.0.expires
    }
}

fn text(part: &[u8]) -> &str {
    str::from_utf8(part).expect("the header is UTF-8, and was split at ASCII characters")
}

/// Leaves out the value, which is often a secret.
impl fmt::Debug for Cookie<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cookie")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
