//! The one error type.

use std::error::Error as StdError;
use std::sync::Arc;
use std::{fmt, io};

use http::StatusCode;
use url::Url;

use crate::proto::ParseError;

/// A `Result` whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, as a caller's stream or resolver may return it.
pub(crate) type BoxError = Box<dyn StdError + Send + Sync>;

/// Why a request failed.
///
/// Its message is complete: it names the URL, without any password, what was being done, and the
/// cause. [`source`](StdError::source) gives the cause as a value, such as an [`io::Error`].
///
/// ```
/// use wakeline_http::{Client, ErrorKind};
///
/// let error = Client::new().get("example.test").build().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Url);
/// assert!(error.to_string().ends_with("it must start with http:// or https://"));
/// ```
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    url: Option<Url>,
    message: String,
    /// What replaces a `message` that quotes a URL, when the URL is removed.
    discreet_message: Option<String>,
    /// Whether it came before the head of a response.
    while_sending: bool,
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URL is malformed, or its scheme is neither `http` nor `https`.
    Url,
    /// A header, query, form, certificate or other setting is invalid.
    Builder,
    /// The host's name did not resolve.
    Dns,
    /// No connection could be made, to the host or through the proxy.
    Connect,
    /// TLS failed: a bad certificate, for instance.
    Tls,
    /// A time limit passed.
    Timeout,
    /// The connection broke, or closed before any response.
    Network,
    /// The response is malformed or truncated.
    Protocol,
    /// The response is larger than a limit allows.
    Limit,
    /// A redirect cannot be followed, or there were too many.
    Redirect,
    /// The request's body failed, or its length was not the declared one.
    Body,
    /// The body's compression or JSON is invalid.
    Decode,
    /// [`Response::error_for_status`](crate::Response::error_for_status) met this status.
    Status(StatusCode),
    /// [`Response::upgrade`](crate::Response::upgrade) was called, but the server did not upgrade.
    Upgrade,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            kind,
            url: None,
            message: message.into(),
            discreet_message: None,
            while_sending: false,
            source: None,
        }))
    }

    /// An error that reads "`doing`: `cause`".
    pub(crate) fn caused(
        kind: ErrorKind,
        doing: impl fmt::Display,
        cause: impl Into<BoxError>,
    ) -> Self {
        let cause = cause.into();
        let mut error = Self::new(kind, format!("{doing}: {cause}"));
        if let Some(inner) = ours(&*cause) {
            let inner = inner.clone().without_url();
            error.0.discreet_message = Some(format!("{doing}: {}", inner.0.message));
        }
        error.0.source = Some(cause.into());
        error
    }

    /// An error that reads "`doing` "`text`": `cause`", where `text` was meant to be a URL.
    pub(crate) fn quoting(
        kind: ErrorKind,
        doing: &str,
        text: &str,
        cause: impl Into<BoxError>,
    ) -> Self {
        let cause = cause.into();
        let message = format!("{doing} {:?}: {cause}", redact(text));
        let mut error = Self::caused(kind, doing, cause);
        let unquoted = std::mem::replace(&mut error.0.message, message);
        error.0.discreet_message.get_or_insert(unquoted);
        error
    }

    /// An error whose cause says what was being done.
    pub(crate) fn from_io(kind: ErrorKind, cause: io::Error) -> Self {
        let mut error = Self::new(kind, cause.to_string());
        error.0.source = Some(Arc::new(cause));
        error
    }

    /// A failed read or write on an open connection.
    pub(crate) fn transport(doing: &str, cause: io::Error) -> Self {
        #[cfg(feature = "__tls")]
        if crate::tls::cause_of(&cause).is_some() {
            return crate::tls::failure(doing, cause);
        }
        Self::caused(ErrorKind::Network, doing, cause)
    }

    pub(crate) fn while_sending(mut self) -> Self {
        self.0.while_sending = true;
        self
    }

    #[cfg(feature = "http2")]
    pub(crate) fn is_network(&self) -> bool {
        self.kind() == ErrorKind::Network
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The URL that failed: after redirects, the last one. It has no password.
    pub fn url(&self) -> Option<&Url> {
        self.0.url.as_ref()
    }

    /// The URL, to change: to remove a secret from its query, say.
    pub fn url_mut(&mut self) -> Option<&mut Url> {
        self.0.url.as_mut()
    }

    /// Sets the URL that the error names. A password in it is removed.
    #[must_use]
    pub fn with_url(mut self, mut url: Url) -> Self {
        // This fails only for URLs that cannot have a password.
        let _ = url.set_password(None);
        self.0.url = Some(url);
        self
    }

    /// Removes the URL, which may hold a secret, and any other that the message quotes: an invalid
    /// one, or the target of a redirect.
    #[must_use]
    pub fn without_url(mut self) -> Self {
        self.0.url = None;
        if let Some(message) = self.0.discreet_message.take() {
            self.0.message = message;
        }
        if let Some(inner) = self.source().and_then(ours) {
            self.0.source = Some(Arc::new(inner.clone().without_url()));
        }
        self
    }

    /// The status, if the error came from `error_for_status`.
    pub fn status(&self) -> Option<StatusCode> {
        match self.kind() {
            ErrorKind::Status(status) => Some(status),
            _ => None,
        }
    }

    /// Whether the error came from `error_for_status`.
    pub fn is_status(&self) -> bool {
        self.status().is_some()
    }

    /// Whether the request or client could not be built: [`ErrorKind::Url`] or `Builder`.
    pub fn is_builder(&self) -> bool {
        matches!(self.kind(), ErrorKind::Url | ErrorKind::Builder)
    }

    /// Whether a valid request got no response: it failed while connecting, sending or waiting.
    pub fn is_request(&self) -> bool {
        self.0.while_sending && !self.is_builder() && !self.is_redirect()
    }

    /// Whether the kind is [`ErrorKind::Upgrade`].
    pub fn is_upgrade(&self) -> bool {
        self.kind() == ErrorKind::Upgrade
    }

    /// Whether no usable connection was made: [`ErrorKind::Dns`], `Connect` or `Tls`.
    pub fn is_connect(&self) -> bool {
        use ErrorKind::{Connect, Dns, Tls};
        matches!(self.kind(), Dns | Connect | Tls)
    }

    /// Whether the kind is [`ErrorKind::Dns`].
    pub fn is_dns(&self) -> bool {
        self.kind() == ErrorKind::Dns
    }

    /// Whether the kind is [`ErrorKind::Timeout`].
    pub fn is_timeout(&self) -> bool {
        self.kind() == ErrorKind::Timeout
    }

    /// Whether the kind is [`ErrorKind::Redirect`].
    pub fn is_redirect(&self) -> bool {
        self.kind() == ErrorKind::Redirect
    }

    /// Whether the kind is [`ErrorKind::Body`].
    pub fn is_body(&self) -> bool {
        self.kind() == ErrorKind::Body
    }

    /// Whether the kind is [`ErrorKind::Decode`].
    pub fn is_decode(&self) -> bool {
        self.kind() == ErrorKind::Decode
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        use ParseError::*;
        let kind = match error {
            HeadTooLarge(_)
            | ExcessiveExpansion
            | TooManyHeaders
            | ChunkMetadataTooLarge(_)
            | TooManyCodings(_) => ErrorKind::Limit,
            Corrupt(..) | TruncatedCoding(_) => ErrorKind::Decode,
            _ => ErrorKind::Protocol,
        };
        let mut converted = Self::new(kind, error.to_string());
        // The line that these quote may be a `Location`, or an echo of the request.
        if matches!(error, StatusLine(_) | HeaderLine(_)) {
            converted.0.discreet_message = Some("the response head is malformed".into());
        }
        converted
    }
}

/// The error of another request behind `cause`, as when a response is sent on as a body.
fn ours<'a>(cause: &'a (dyn StdError + 'static)) -> Option<&'a Error> {
    let inner = match cause.downcast_ref::<io::Error>() {
        // Its `source` skips the error that it wraps.
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => cause.source(),
    };
    cause.downcast_ref().or_else(|| ours(inner?))
}

/// Hides whatever could be a password, a query or a fragment in text that may not parse as a URL.
fn redact(text: &str) -> String {
    let (text, hidden) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
    let scheme_end = text.find("://").filter(|&at| !text[..at].contains(':'));
    let start = scheme_end.map_or(0, |at| at + "://".len());
    let colon = text[start..].find(':').map(|at| start + at);
    let ending = hidden.get(..1).map(|mark| format!("{mark}***"));
    let ending = ending.unwrap_or_default();
    match (colon, text.rfind('@')) {
        // The mark may be part of a password.
        (Some(colon), _) if hidden.contains('@') => format!("{}:***", &text[..colon]),
        (Some(colon), Some(at)) if colon < at => {
            format!("{}:***{}{ending}", &text[..colon], &text[at..])
        }
        _ => format!("{text}{ending}"),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(url) = self.url() {
            write!(f, "{url}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.kind())
            .field("url", &self.url().map(Url::as_str))
            .field("message", &self.0.message)
            .finish()
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
