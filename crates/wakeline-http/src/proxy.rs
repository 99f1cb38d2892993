//! Proxies, and the variables that name them.

use std::env;

use http::HeaderValue;
use url::Url;

use crate::error::{Error, ErrorKind, Result};
use crate::into_url::{IntoUrl, check_scheme, redact};
use crate::{NoProxy, auth};

/// The port that curl assumes for a plain proxy whose variable names none.
const CURL_PROXY_PORT: u16 = 1080;

/// An HTTP proxy, and the requests that go through it.
///
/// It forwards `http` requests, and tunnels `https` ones with CONNECT. Its own URL may be `http`
/// or `https`, and may hold credentials.
#[derive(Clone, Debug)]
pub struct Proxy {
    /// The scheme of the requests that it takes. `None` for both.
    scheme: Option<&'static str>,
    /// An unusable variable fails the requests that it covers: they must not go out directly.
    url: Result<Url>,
    credentials: Option<HeaderValue>,
    except: Option<NoProxy>,
}

impl Proxy {
    /// A proxy for `http` URLs.
    pub fn http<U: IntoUrl>(url: U) -> Result<Self> {
        Self::new(Some("http"), url.parse_url()).checked()
    }

    /// A proxy for `https` URLs.
    pub fn https<U: IntoUrl>(url: U) -> Result<Self> {
        Self::new(Some("https"), url.parse_url()).checked()
    }

    /// A proxy for all URLs.
    pub fn all<U: IntoUrl>(url: U) -> Result<Self> {
        Self::new(None, url.parse_url()).checked()
    }

    /// Sets the credentials for the proxy. Servers behind it never see them.
    #[must_use]
    pub fn basic_auth(mut self, user: &str, password: &str) -> Self {
        self.credentials = Some(auth::basic(user.as_bytes(), password.as_bytes()));
        self
    }

    /// Sets the hosts that bypass this proxy.
    #[must_use]
    pub fn no_proxy(mut self, except: Option<NoProxy>) -> Self {
        self.except = except;
        self
    }

    fn new(scheme: Option<&'static str>, mut url: Result<Url>) -> Self {
        Self {
            scheme,
            credentials: url.as_mut().ok().and_then(auth::take_from_url),
            url: url.and_then(|url| check_scheme(&url).map(|()| url)),
            except: None,
        }
    }

    fn checked(self) -> Result<Self> {
        self.url()?;
        Ok(self)
    }

    /// The proxies that the environment names, most specific first.
    pub(crate) fn from_env() -> Vec<Self> {
        // Like curl, not `HTTP_PROXY`: under CGI, a request's `Proxy` header sets it.
        let variables: [(_, &[_]); 3] = [
            (Some("http"), &["http_proxy"]),
            (Some("https"), &["https_proxy", "HTTPS_PROXY"]),
            (None, &["all_proxy", "ALL_PROXY"]),
        ];
        let proxies = variables.into_iter().filter_map(|(scheme, names)| {
            let (name, value) = first_variable(names)?;
            let mut proxy = Self::new(scheme, parse_as_curl(value.trim()));
            let doing = format!("use the proxy in {name}={}", redact(&value));
            proxy.url = proxy
                .url
                .map_err(|e| Error::caused(ErrorKind::Connect, doing, e));
            Some(proxy.no_proxy(NoProxy::from_env()))
        });
        proxies.collect()
    }

    pub(crate) fn takes(&self, url: &Url) -> bool {
        let excepted = |list: &NoProxy| url.host().is_some_and(|host| list.matches(&host));
        self.scheme.is_none_or(|scheme| scheme == url.scheme())
            && !self.except.as_ref().is_some_and(excepted)
    }

    pub(crate) fn url(&self) -> Result<&Url> {
        self.url.as_ref().map_err(Error::clone)
    }

    pub(crate) fn credentials(&self) -> Option<&HeaderValue> {
        self.credentials.as_ref()
    }
}

/// The name and value of the first of these variables that is set and not empty.
pub(crate) fn first_variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| {
        let value = env::var_os(name).filter(|value| !value.is_empty())?;
        Some((name, value.to_string_lossy().into_owned()))
    })
}

/// Reads `[scheme://][user:password@]host[:port]`.
fn parse_as_curl(value: &str) -> Result<Url> {
    use crate::into_url::sealed::Parse;
    let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
    let mut url = format!("{scheme}://{rest}").parse_url()?;
    // A URL forgets a port that is its scheme's default, so ask again with a scheme that has none.
    if url.scheme() == "http" && format!("proxy://{rest}").parse_url()?.port().is_none() {
        url.set_port(Some(CURL_PROXY_PORT))
            .expect("an HTTP URL can have a port");
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_without_a_port_means_curls_default() {
        let cases = [
            ("p.test", 1080),
            ("http://p.test/", 1080),
            ("a:b@p.test:80", 80),
            ("https://p.test", 443),
        ];
        for (value, port) in cases {
            let url = super::parse_as_curl(value).unwrap();
            assert_eq!(url.port_or_known_default(), Some(port), "{value}");
        }
    }
}
