//! From what callers write to URLs that can be requested.

use std::net::Ipv6Addr;

use url::{Host, Url};

use crate::error::{BoxError, Error, ErrorKind, Result};

/// A [`Url`], or text that parses as one. This trait is sealed.
pub trait IntoUrl: sealed::Parse {}

pub(crate) mod sealed {
    pub trait Parse: AsRef<str> {
        fn parse_url(self) -> crate::Result<url::Url>;
    }
}

macro_rules! into_url {
    ($($type:ty => $parse:expr),* $(,)?) => {$(
        impl IntoUrl for $type {}

        impl sealed::Parse for $type {
            fn parse_url(self) -> Result<Url> {
                $parse(self)
            }
        }
    )*};
}

into_url! {
    Url => Ok,
    &Url => |url: &Url| Ok(url.clone()),
    &str => parse,
    &String => parse,
    String => |text: String| parse(&text),
}

pub(crate) fn parse(text: &str) -> Result<Url> {
    // The parser would drop these in silence, and so ask for another resource than was named.
    if memchr::memchr3(b'\r', b'\n', b'\t', text.trim_ascii().as_bytes()).is_some() {
        return Err(invalid(text, "it holds a line break or a tab"));
    }
    match Url::parse(text) {
        Ok(url) if url.has_host() => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(invalid(text, "it must start with http:// or https://"))
        }
        Err(cause) => Err(invalid(text, cause)),
    }
}

/// The URL of `path` on a server. Each part is checked alone, so none can change another.
pub(crate) fn from_parts(host: &str, path: &str, port: u16) -> Result<Url> {
    let host = match host.parse::<Ipv6Addr>() {
        Ok(address) => Host::Ipv6(address),
        Err(_) => Host::parse(host)
            .map_err(|cause| Error::quoting(ErrorKind::Url, "invalid host", host, cause))?,
    };
    let scheme = if port == 443 { "https" } else { "http" };
    let path = path.strip_prefix('/').unwrap_or(path);
    parse(&format!("{scheme}://{host}:{port}/{path}"))
}

/// Refuses a URL that this client may not request.
pub(crate) fn check_target(url: &Url, https_only: bool) -> Result<()> {
    if https_only && url.scheme() != "https" {
        return Err(Error::new(
            ErrorKind::Url,
            "the client is set to `https_only`",
        ));
    }
    check_scheme(url)
}

/// Refuses a URL that this build cannot request.
pub(crate) fn check_scheme(url: &Url) -> Result<()> {
    match url.scheme() {
        "http" => Ok(()),
        "https" if cfg!(feature = "__tls") => Ok(()),
        "https" => {
            let message = "https needs the feature `tls` or `tls-ring`";
            Err(Error::new(ErrorKind::Tls, message))
        }
        other => {
            let message = format!("the scheme {other:?} is not supported, only http and https");
            Err(Error::new(ErrorKind::Url, message))
        }
    }
}

fn invalid(text: &str, cause: impl Into<BoxError>) -> Error {
    Error::quoting(ErrorKind::Url, "invalid URL", text, cause)
}

/// A host's name as a URL holds it: in lower case, and in Punycode if it is not ASCII.
pub(crate) fn canonical_name(name: &str) -> String {
    match Host::parse(name) {
        Ok(Host::Domain(name)) => name,
        _ => name.to_ascii_lowercase(),
    }
}

/// Whether `host` is `domain`, or a name under it.
pub(crate) fn is_within(host: &str, domain: &str) -> bool {
    let labels = host.strip_suffix(domain);
    labels.is_some_and(|labels| labels.is_empty() || labels.ends_with('.'))
}
