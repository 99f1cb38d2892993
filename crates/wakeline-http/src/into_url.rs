//! From what callers write to URLs that can be requested.

use std::net::Ipv6Addr;

use url::{Host, Url};

use crate::error::{BoxError, Error, ErrorKind, Result};

/// A [`Url`], or text that parses as one. This trait is sealed.
pub trait IntoUrl: sealed::Parse {}

pub(crate) mod sealed {
    pub trait Parse {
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

fn parse(text: &str) -> Result<Url> {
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
        Err(_) => Host::parse(host).map_err(|cause| {
            let doing = format!("invalid host {:?}", redact(host));
            Error::caused(ErrorKind::Url, doing, cause)
        })?,
    };
    let scheme = if port == 443 { "https" } else { "http" };
    let path = path.strip_prefix('/').unwrap_or(path);
    parse(&format!("{scheme}://{host}:{port}/{path}"))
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
    let doing = format!("invalid URL {:?}", redact(text));
    Error::caused(ErrorKind::Url, doing, cause)
}

/// Hides whatever could be a password in text that did not parse as a URL.
pub(crate) fn redact(text: &str) -> String {
    let Some((before, after)) = text.rsplit_once('@') else {
        return text.to_owned();
    };
    let is_scheme_end =
        |&(at, _): &(usize, &str)| before[at..].starts_with("://") && !before[..at].contains(':');
    let mut colons = before.match_indices(':');
    match colons.find(|colon| !is_scheme_end(colon)) {
        Some((at, _)) => format!("{}:***@{after}", &before[..at]),
        None => text.to_owned(),
    }
}
