//! Proxies, and the variables that name them.

use std::env;

use http::HeaderValue;
use url::Url;

use crate::NoProxy;
use crate::auth::{self, Credentials};
use crate::connect::authority;
use crate::error::{Error, ErrorKind, Result};
use crate::into_url::{self, IntoUrl, check_scheme};

/// The port that curl assumes for a SOCKS proxy, and for a plain one that names none.
const CURL_PROXY_PORT: u16 = 1080;

/// A proxy, and the requests that go through it. Its URL may hold credentials.
///
/// As in the proxy variables, an address with no scheme is an `http` proxy, whose default port is
/// then 1080.
///
/// | scheme | the proxy |
/// |---|---|
/// | `http`, `https` | forwards `http` requests, and tunnels `https` ones with CONNECT |
/// | `socks5` | tunnels to an address that the client has resolved. Needs the feature `socks` |
/// | `socks5h` | the same, but resolves the name itself |
///
/// ```
/// use wakeline_http::{Client, NoProxy, Proxy};
///
/// let proxy = Proxy::all("http://proxy.test:3128")?
///     .basic_auth("me", "secret")
///     .no_proxy(NoProxy::from_string("localhost, 10.0.0.0/8"));
/// let client = Client::builder().proxy(proxy).build()?;
/// # Ok::<(), wakeline_http::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Proxy {
    /// The scheme of the requests that it takes. `None` for both.
    scheme: Option<&'static str>,
    /// An unusable variable fails the requests that it covers: they must not go out directly.
    url: Result<Url>,
    /// Set for a SOCKS proxy, whose `url` then has the scheme `http`.
    pub(crate) socks: Option<SocksDns>,
    credentials: Option<Credentials>,
    /// Sent in place of the credentials.
    authorization: Option<HeaderValue>,
    except: Option<NoProxy>,
}

/// Who resolves a host's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SocksDns {
    Local,
    Remote,
}

impl Proxy {
    /// A proxy for `http` URLs.
    pub fn http<U: IntoUrl>(url: U) -> Result<Self> {
        Self::given(Some("http"), url.as_ref())
    }

    /// A proxy for `https` URLs.
    pub fn https<U: IntoUrl>(url: U) -> Result<Self> {
        Self::given(Some("https"), url.as_ref())
    }

    /// A proxy for all URLs.
    pub fn all<U: IntoUrl>(url: U) -> Result<Self> {
        Self::given(None, url.as_ref())
    }

    /// Sets the credentials for the proxy. Servers behind it never see them.
    #[must_use]
    pub fn basic_auth(mut self, user: &str, password: &str) -> Self {
        self.credentials = Some(Credentials::new(user, password));
        self
    }

    /// Sets `Proxy-Authorization` for an HTTP proxy, in place of basic authentication.
    #[must_use]
    pub fn custom_http_auth(mut self, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.authorization = Some(value);
        self
    }

    /// Sets the hosts that bypass this proxy.
    #[must_use]
    pub fn no_proxy(mut self, except: Option<NoProxy>) -> Self {
        self.except = except;
        self
    }

    fn new(scheme: Option<&'static str>, mut url: Result<Url>) -> Self {
        let credentials = url.as_ref().ok().and_then(Credentials::of);
        url.iter_mut().for_each(auth::remove_from);
        let socks = match url.as_ref().map(Url::scheme) {
            Ok("socks5") => Some(SocksDns::Local),
            Ok("socks5h") => Some(SocksDns::Remote),
            _ => None,
        };
        let url = url.and_then(|url| match socks {
            Some(_) => socks_address(&url),
            None => check_scheme(&url).map(|()| url),
        });
        Self {
            scheme,
            url,
            socks,
            credentials,
            authorization: None,
            except: None,
        }
    }

    fn given(scheme: Option<&'static str>, text: &str) -> Result<Self> {
        let has_scheme = text.contains("://");
        let default_port = if has_scheme { 80 } else { CURL_PROXY_PORT };
        let proxy = Self::new(scheme, parse(text, default_port));
        proxy.url()?;
        Ok(proxy)
    }

    /// The proxies that the environment names, most specific first.
    pub(crate) fn from_env() -> Vec<Self> {
        let variables: [(_, &[_]); 3] = [
            (Some("http"), &["http_proxy"]),
            (Some("https"), &["https_proxy", "HTTPS_PROXY"]),
            (None, &["all_proxy", "ALL_PROXY"]),
        ];
        let proxies = variables.into_iter().filter_map(|(scheme, names)| {
            let (name, value) = first_variable(names)?;
            let mut proxy = Self::new(scheme, parse(&value, CURL_PROXY_PORT));
            let doing = format!("use the proxy in {name}");
            let unusable = |cause| Error::quoting(ErrorKind::Connect, &doing, &value, cause);
            proxy.url = proxy.url.map_err(unusable);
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

    /// How errors name it.
    pub(crate) fn name(&self) -> Result<String> {
        Ok(format!("the proxy {}", authority(self.url()?)))
    }

    /// Whether an HTTP/1 request for `url` is given to the proxy, and not sent through a tunnel.
    pub(crate) fn forwards(&self, url: &Url) -> bool {
        self.socks.is_none() && url.scheme() == "http"
    }

    #[cfg(feature = "socks")]
    pub(crate) fn credentials(&self) -> Option<&Credentials> {
        self.credentials.as_ref()
    }

    /// The value of `Proxy-Authorization`.
    pub(crate) fn authorization(&self) -> Result<Option<HeaderValue>> {
        match &self.authorization {
            Some(value) => Ok(Some(value.clone())),
            None => self
                .credentials
                .as_ref()
                .map(Credentials::basic)
                .transpose(),
        }
    }
}

/// The host and port of a SOCKS URL, as an `http` URL: only those have their hosts parsed.
fn socks_address(url: &Url) -> Result<Url> {
    if !cfg!(feature = "socks") {
        let message = format!("a {} proxy needs the feature `socks`", url.scheme());
        return Err(Error::new(ErrorKind::Url, message));
    }
    let host = url.host_str().unwrap_or_default();
    let port = url.port();
    into_url::parse(&format!(
        "http://{host}:{}",
        port.unwrap_or(CURL_PROXY_PORT)
    ))
}

/// The name and value of the first of these variables that is set and not empty.
pub(crate) fn first_variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| {
        let value = match name {
            // Like curl, never `HTTP_PROXY`: under CGI, a request's `Proxy` header sets it. Windows
            // ignores case in a look-up, but keeps it in the list.
            "http_proxy" => env::vars_os().find_map(|(key, value)| (key == name).then_some(value)),
            _ => env::var_os(name),
        };
        let value = value.filter(|value| !value.is_empty())?;
        Some((name, value.to_string_lossy().into_owned()))
    })
}

/// Reads `[scheme://][user:password@]host[:port]`. `default_port` is for the scheme `http`.
fn parse(text: &str, default_port: u16) -> Result<Url> {
    let text = text.trim();
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let mut url = into_url::parse(&format!("{scheme}://{rest}"))?;
    // A URL forgets a port that is its scheme's default, so ask again with a scheme that has none.
    if url.scheme() == "http"
        && into_url::parse(&format!("proxy://{rest}"))?
            .port()
            .is_none()
    {
        url.set_port(Some(default_port))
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
            let url = super::parse(value, super::CURL_PROXY_PORT).unwrap();
            assert_eq!(url.port_or_known_default(), Some(port), "{value}");
        }
    }
}
