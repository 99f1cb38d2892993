//! The built-in cookie store (RFC 6265 §5.3 and §5.4).

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::SystemTime;

use http::HeaderValue;
use url::{Host, Url};
use wakeline_core::util::lock;

use super::CookieStore;
use super::set_cookie::SetCookie;
use crate::into_url::is_within;

/// §6.1 asks for at least 4,096 bytes per cookie, and 50 cookies per domain.
const MAX_SIZE: usize = 8192;
const MAX_PER_SITE: usize = 180;

/// Keeps cookies in memory, and gives each only to the hosts and paths that it belongs to.
///
/// It ignores a cookie for a public suffix, such as `co.uk` or `github.io`, and one of over 8 KiB.
/// A site, which is a registrable domain with its subdomains, keeps 180 cookies. One more replaces
/// the one that was least recently used.
#[derive(Default)]
pub struct Jar {
    sites: Mutex<HashMap<String, Site>>,
}

#[derive(Default)]
struct Site {
    /// Oldest first.
    cookies: Vec<Stored>,
    /// Counts the times that cookies were set or sent.
    uses: u64,
}

struct Stored {
    name: Vec<u8>,
    value: Vec<u8>,
    domain: String,
    is_host_only: bool,
    path: Vec<u8>,
    is_secure: bool,
    is_http_only: bool,
    expires: Option<SystemTime>,
    last_use: u64,
}

impl Jar {
    /// Adds `cookie` as if `url` had sent it in `Set-Cookie`. An invalid one is ignored.
    pub fn add_cookie_str(&self, cookie: &str, url: &Url) {
        self.add(cookie.as_bytes(), url);
    }

    fn add(&self, header: &[u8], url: &Url) {
        let now = SystemTime::now();
        let (Some(name), Some(cookie)) = (site_of(url), Stored::new(header, url, now)) else {
            return;
        };
        let mut sites = lock(&self.sites);
        let site = sites.entry(name.to_owned()).or_default();
        site.insert(cookie, now);
        if site.cookies.is_empty() {
            sites.remove(name);
        }
    }
}

impl CookieStore for Jar {
    fn set_cookies(&self, cookie_headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        cookie_headers.for_each(|header| self.add(header.as_bytes(), url));
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        let now = SystemTime::now();
        let mut sites = lock(&self.sites);
        let site = sites.get_mut(site_of(url)?)?;
        site.uses += 1;
        let live = site.cookies.iter_mut().filter(|it| !it.has_expired(now));
        let mut cookies = Vec::from_iter(live.filter(|cookie| cookie.goes_to(url)));
        // §5.4: longer paths come first, and then older cookies.
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let mut header = Vec::new();
        for cookie in cookies {
            cookie.last_use = site.uses;
            header.extend([&b"; "[..], &cookie.name, b"=", &cookie.value].concat());
        }
        HeaderValue::from_bytes(header.strip_prefix(b"; ")?).ok()
    }
}

wakeline_util::opaque_debug!(Jar);

impl Site {
    /// A cookie that has expired only removes the one that it replaces.
    fn insert(&mut self, mut cookie: Stored, now: SystemTime) {
        self.uses += 1;
        cookie.last_use = self.uses;
        self.cookies.retain(|it| !it.has_expired(now));
        let is_same = |old: &Stored| {
            old.name == cookie.name && old.domain == cookie.domain && old.path == cookie.path
        };
        match (
            self.cookies.iter().position(is_same),
            cookie.has_expired(now),
        ) {
            (Some(old), true) => drop(self.cookies.remove(old)),
            (Some(old), false) => self.cookies[old] = cookie,
            (None, true) => {}
            (None, false) => self.cookies.push(cookie),
        }
        if self.cookies.len() > MAX_PER_SITE {
            // Of those that were last sent together, a session's cookie is kept the longest.
            let worth = |it: &Stored| (it.last_use, it.is_http_only || it.is_secure);
            let least = (0..self.cookies.len()).min_by_key(|&index| worth(&self.cookies[index]));
            self.cookies.remove(least.expect("the site has cookies"));
        }
    }
}

impl Stored {
    /// `None` if the cookie is invalid, or `url` may not set it.
    fn new(header: &[u8], url: &Url, now: SystemTime) -> Option<Self> {
        let is_control = |&byte: &u8| byte.is_ascii_control() && byte != b'\t';
        if header.len() > MAX_SIZE || header.iter().any(is_control) {
            return None;
        }
        let cookie = SetCookie::parse(header)?;
        let host = url.host_str()?;
        let named = cookie.domain.filter(|domain| !domain.is_empty());
        let domain = str::from_utf8(named.unwrap_or(host.as_bytes())).ok()?;
        let domain = domain.to_ascii_lowercase();
        // A suffix of the host that is shorter than its site is public, or is part of an address.
        if !is_within(host, &domain) || domain.len() < site_of(url)?.len() {
            return None;
        }
        let path = cookie.path.filter(|path| path.starts_with(b"/"));
        Some(Self {
            name: cookie.name.to_vec(),
            value: cookie.value.to_vec(),
            domain,
            is_host_only: named.is_none(),
            path: path.unwrap_or(default_path(url).as_bytes()).to_vec(),
            is_secure: cookie.secure,
            is_http_only: cookie.http_only,
            expires: cookie
                .max_age
                .map_or(cookie.expires, |age| now.checked_add(age)),
            last_use: 0,
        })
    }

    fn has_expired(&self, now: SystemTime) -> bool {
        self.expires.is_some_and(|at| at <= now)
    }

    fn goes_to(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let is_for_host =
            host == self.domain || (!self.is_host_only && is_within(host, &self.domain));
        let is_below = |rest: &[u8]| matches!(rest, [] | [b'/', ..]) || self.path.ends_with(b"/");
        let rest = url.path().as_bytes().strip_prefix(&self.path[..]);
        is_for_host && rest.is_some_and(is_below) && (!self.is_secure || is_secure(url))
    }
}

/// The registrable domain of `url`'s host. An address or a public suffix is a site of its own.
fn site_of(url: &Url) -> Option<&str> {
    url.domain().and_then(psl::domain_str).or(url.host_str())
}

/// §5.1.4: the directory of the request's path.
fn default_path(url: &Url) -> &str {
    match url.path().rsplit_once('/') {
        Some((directory, _)) if directory.starts_with('/') => directory,
        _ => "/",
    }
}

fn is_secure(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    is_loopback || matches!(url.scheme(), "https" | "wss")
}
