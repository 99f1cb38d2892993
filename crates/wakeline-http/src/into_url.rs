//! From what callers write to URLs that can be requested.

use std::cell::Cell;
use std::net::Ipv6Addr;

use url::{Host, Position, Url};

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
    match parse_after_last(text) {
        Ok(url) if url.has_host() => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(invalid(text, "it must start with http:// or https://"))
        }
        Err(cause) => Err(invalid(text, cause)),
    }
}

/// The same as `Url::parse`, but quicker when the origin is that of the thread's last URL.
///
/// Most of a parse goes to the host, and most requests go where the one before went. It saves about
/// 6% of the processor time of a small request.
fn parse_after_last(text: &str) -> Result<Url, url::ParseError> {
    thread_local! {
        static LAST_ORIGIN: Cell<Option<Url>> = const { Cell::new(None) };
    }
    let mut origin = LAST_ORIGIN.try_with(Cell::take).ok().flatten();
    let url = match origin
        .as_ref()
        .and_then(|url| Some((url, path_on(url, text)?)))
    {
        Some((origin, path)) => origin.join(path),
        None => Url::parse(text).inspect(|url| origin = bare_origin(url)),
    };
    // A thread that is exiting has no next URL.
    let _ = LAST_ORIGIN.try_with(|last| last.set(origin));
    url
}

/// What follows `origin` in `text`, if that can only be read as a path.
fn path_on<'a>(origin: &Url, text: &'a str) -> Option<&'a str> {
    let path = text.strip_prefix(&origin[..Position::BeforePath])?;
    let after_slash = path.strip_prefix('/')?;
    (!after_slash.starts_with(['/', '\\'])).then_some(path)
}

/// `scheme://host:port/`, so that no secret outlives its request.
fn bare_origin(url: &Url) -> Option<Url> {
    let is_plain = url.scheme().starts_with("http") && !url.authority().contains('@');
    is_plain.then(|| url.join("/").ok())?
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_origin_never_changes_what_a_url_means() {
        let origins = [
            "http://a.test",
            "http://a.test:81",
            "https://[::1]",
            "http://u:p@a.test",
            "httpx://a",
        ];
        let parts = [
            "/", "/", "\\", ".", "..", "%2e", "?", "#", "@", ":", "1", "b", "C|", " ", "é", "\0",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for origin in origins {
            for _ in 0..2000 {
                parse_after_last(&format!("{origin}/earlier/path?query#fragment")).unwrap();
                let rest = (0..rng.usize(..7)).map(|_| parts[rng.usize(..parts.len())]);
                let text = origin.to_owned() + &String::from_iter(rest);
                assert_eq!(parse_after_last(&text), Url::parse(&text), "{text:?}");
            }
        }
    }
}
