//! The built-in cookie store.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;

use cookie_store::{Cookie, CookieDomain};
use http::HeaderValue;
use url::Url;
use wakeline_core::util::lock;

use super::CookieStore;

/// RFC 6265 §6.1 asks for at least 4,096 bytes per cookie, and 50 cookies per domain.
const MAX_SIZE: usize = 8192;
const MAX_PER_SITE: usize = 180;

/// Keeps cookies in memory, and gives each only to the hosts and paths that it belongs to.
///
/// It ignores a cookie for a public suffix, such as `co.uk` or `github.io`, and one of over 8 KiB.
/// A site, which is a registrable domain with its subdomains, keeps 180 cookies. One more replaces
/// an earlier one.
#[derive(Default)]
pub struct Jar {
    /// One store per site, since a store looks at all its domains for each request.
    sites: Mutex<HashMap<String, cookie_store::CookieStore>>,
}

impl Jar {
    /// Adds `cookie` as if `url` had sent it in `Set-Cookie`. An invalid one is ignored.
    pub fn add_cookie_str(&self, cookie: &str, url: &Url) {
        let has_controls = cookie.contains(|c: char| c.is_ascii_control() && c != '\t');
        if cookie.len() > MAX_SIZE || has_controls {
            return;
        }
        let (Some(site), Ok(cookie)) = (site_of(url), Cookie::parse(cookie, url)) else {
            return;
        };
        // The domain is a suffix of the host, so one that is shorter than the site is public.
        if matches!(&cookie.domain, CookieDomain::Suffix(domain) if domain.len() < site.len()) {
            return;
        }
        let mut sites = lock(&self.sites);
        let store = sites.entry(site.to_owned()).or_default();
        // It fails for a cookie that has expired, and replaces none.
        let _ = store.insert(cookie.into_owned(), url);
        evict(store);
        if store.iter_any().next().is_none() {
            sites.remove(site);
        }
    }
}

impl CookieStore for Jar {
    fn set_cookies(&self, cookie_headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        for cookie in cookie_headers.filter_map(|value| str::from_utf8(value.as_bytes()).ok()) {
            self.add_cookie_str(cookie, url);
        }
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        let sites = lock(&self.sites);
        let mut cookies = sites.get(site_of(url)?)?.matches(url);
        // §5.4: longer paths come first.
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let pairs = cookies
            .iter()
            .map(|it| format!("{}={}", it.name(), it.value()));
        let header = HeaderValue::from_bytes(Vec::from_iter(pairs).join("; ").as_bytes());
        header.ok().filter(|header| !header.is_empty())
    }
}

wakeline_util::opaque_debug!(Jar);

/// The registrable domain of `url`'s host. An address or a public suffix is a site of its own.
fn site_of(url: &Url) -> Option<&str> {
    url.domain().and_then(psl::domain_str).or(url.host_str())
}

/// Removes an expired cookie if there is one, and else the first of a store that is too full.
fn evict(store: &mut cookie_store::CookieStore) {
    let expired = store.iter_any().find(|cookie| cookie.is_expired());
    let is_too_full = store.iter_any().count() > MAX_PER_SITE;
    let surplus = expired.or(store.iter_any().next().filter(|_| is_too_full));
    if let Some(cookie) = surplus {
        let (domain, path) = (String::from(&cookie.domain), String::from(&cookie.path));
        let name = cookie.name().to_owned();
        store.remove(&domain, &path, &name);
    }
}
