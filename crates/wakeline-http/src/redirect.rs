//! Following redirects (RFC 9110 §15.4).

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use http::header::{self, HeaderName};
use http::{Method, StatusCode};
use percent_encoding::{CONTROLS, percent_encode};
use url::{Position, Url};

use crate::auth;
use crate::client::Settings;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::into_url::check_target;
use crate::outgoing::Outgoing;
use crate::proto::Head;

/// Which redirects a client follows. The default is up to 10 per request.
///
/// ```
/// use wakeline_http::{Client, redirect::Policy};
///
/// let same_host = Policy::custom(|attempt| {
///     if attempt.url().host() == attempt.previous()[0].host() {
///         Policy::default().redirect(attempt)
///     } else {
///         attempt.stop()
///     }
/// });
/// let client = Client::builder().redirect(same_host).build()?;
/// # Ok::<(), wakeline_http::Error>(())
/// ```
#[derive(Clone)]
pub struct Policy(Rule);

type Decide = AssertUnwindSafe<Box<dyn Fn(Attempt<'_>) -> Action + Send + Sync>>;

#[derive(Clone)]
enum Rule {
    None,
    Limited(usize),
    Custom(Arc<Decide>),
}

impl Policy {
    /// Follows up to `max` redirects for a request. One more is an error.
    pub fn limited(max: usize) -> Self {
        Self(Rule::Limited(max))
    }

    /// Follows none: a redirect is returned like any other response.
    pub fn none() -> Self {
        Self(Rule::None)
    }

    /// Asks `decide` about each redirect. Only it limits their number.
    pub fn custom<T>(decide: T) -> Self
    where
        T: Fn(Attempt<'_>) -> Action + Send + Sync + 'static,
    {
        Self(Rule::Custom(Arc::new(AssertUnwindSafe(Box::new(decide)))))
    }

    /// What this policy decides, for a custom policy that builds on it.
    pub fn redirect(&self, attempt: Attempt<'_>) -> Action {
        match &self.0 {
            Rule::None => attempt.stop(),
            Rule::Limited(max) if attempt.previous.len() <= *max => attempt.follow(),
            Rule::Limited(max) => {
                let message = format!("too many redirects: gave up after {max}");
                Action(Err(Error::new(ErrorKind::Redirect, message)))
            }
            Rule::Custom(decide) => (decide.0)(attempt),
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::limited(10)
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Rule::None => f.write_str("Policy::none()"),
            Rule::Limited(max) => write!(f, "Policy::limited({max})"),
            Rule::Custom(_) => f.write_str("Policy::custom(..)"),
        }
    }
}

/// A redirect that a [`Policy`] is asked about.
#[derive(Debug)]
pub struct Attempt<'a> {
    status: StatusCode,
    url: &'a Url,
    previous: &'a [Url],
}

/// What a [`Policy`] has decided. An [`Attempt`] makes one.
#[derive(Debug)]
pub struct Action(Result<bool>);

impl Attempt<'_> {
    /// The status of the redirect.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// Where it leads.
    pub fn url(&self) -> &Url {
        self.url
    }

    /// The URLs requested so far, in order. There is at least one.
    pub fn previous(&self) -> &[Url] {
        self.previous
    }

    /// Follows the redirect.
    pub fn follow(self) -> Action {
        Action(Ok(true))
    }

    /// Returns the redirect as the response.
    pub fn stop(self) -> Action {
        Action(Ok(false))
    }

    /// Fails the request, with `error` as the source.
    pub fn error<E: Into<BoxError>>(self, error: E) -> Action {
        Action(Err(Error::caused(
            ErrorKind::Redirect,
            "the redirect was refused",
            error,
        )))
    }
}

/// The redirects of one request.
pub(crate) struct Redirects<'a> {
    settings: &'a Settings,
    previous: Vec<Url>,
}

impl<'a> Redirects<'a> {
    pub(crate) fn new(settings: &'a Settings) -> Self {
        let previous = Vec::new();
        Self { settings, previous }
    }

    /// If `head` is a redirect to follow, turns `outgoing` into the request that it asks for.
    pub(crate) fn follow(&mut self, head: &Head, outgoing: &mut Outgoing) -> Result<bool> {
        let status = head.status;
        let policy = &self.settings.redirect;
        if !matches!(status.as_u16(), 301..=303 | 307 | 308) || matches!(policy.0, Rule::None) {
            return Ok(false);
        }
        let Some(location) = head.headers.get(header::LOCATION) else {
            return Ok(false);
        };
        // Servers send raw bytes in any charset. Encoded one by one, they go back unchanged.
        let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
        let failed = |cause: BoxError| {
            Error::quoting(ErrorKind::Redirect, "follow the redirect", &location, cause)
        };
        let from = &outgoing.request.url;
        let mut url = from.join(&location).map_err(|e| failed(e.into()))?;
        // Credentials that a server puts in `Location` are not the caller's to send.
        auth::remove_from(&mut url);
        if url.fragment().is_none() {
            // RFC 9110 §10.2.2: the fragment is inherited.
            url.set_fragment(from.fragment());
        }
        self.previous.push(from.clone());
        let attempt = Attempt {
            status,
            url: &url,
            previous: &self.previous,
        };
        if !policy.redirect(attempt).0? {
            return Ok(false);
        }
        check_target(&url, self.settings.https_only).map_err(|e| failed(e.into()))?;
        change_method(outgoing, status)?;
        let from = std::mem::replace(&mut outgoing.request.url, url);
        outgoing.left_origin |= from.origin() != outgoing.request.url.origin();
        if self.settings.sends_referer {
            set_referer(&mut outgoing.request, &from);
        }
        Ok(true)
    }
}

fn change_method(outgoing: &mut Outgoing, status: StatusCode) -> Result<()> {
    let request = &mut outgoing.request;
    let becomes_get = match status.as_u16() {
        301 | 302 => request.method == Method::POST,
        303 => request.method != Method::HEAD,
        _ => false,
    };
    if becomes_get {
        request.method = Method::GET;
        request.body = None;
        outgoing.body_spent = false;
        outgoing.body_dropped = true;
    } else if outgoing.body_spent {
        let message = format!("cannot follow {status}: a streamed body can be sent only once");
        return Err(Error::new(ErrorKind::Redirect, message));
    }
    Ok(())
}

/// RFC 9110 §10.1.3: never from `https` to `http`, and without the fragment.
fn set_referer(request: &mut crate::Request, from: &Url) {
    request.headers.remove(header::REFERER);
    let is_downgrade = from.scheme() == "https" && request.url.scheme() == "http";
    if !is_downgrade && let Ok(value) = from[..Position::AfterQuery].parse() {
        request.headers.insert(header::REFERER, value);
    }
}

/// Whether a header is meant only for the origin that the caller named.
pub(crate) fn is_for_origin(name: &HeaderName) -> bool {
    use header::{AUTHORIZATION, COOKIE, HOST, PROXY_AUTHORIZATION};
    [AUTHORIZATION, COOKIE, HOST, PROXY_AUTHORIZATION].contains(name) || name == "cookie2"
}

/// Whether a header makes sense only beside a body.
pub(crate) fn is_about_body(name: &HeaderName) -> bool {
    let name = name.as_str();
    name.starts_with("content-") || matches!(name, "digest" | "expect" | "last-modified")
}
