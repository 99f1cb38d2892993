//! What a dump with await traces shows on the waits of a request.

use std::fmt;

use http::Method;
use url::{Position, Url};

use crate::Request;

/// Leaves out the credentials, the query and the fragment, which may be secrets.
pub(crate) enum Label<'a> {
    Request(&'a Method, &'a Url),
    ResponseBody(&'a Url),
}

impl<'a> Label<'a> {
    pub(crate) fn of(request: &'a Request) -> Self {
        Self::Request(&request.method, &request.url)
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, url) = match self {
            Self::Request(method, url) => (method.as_str(), url),
            Self::ResponseBody(url) => ("the body of", url),
        };
        let rest = &url[Position::BeforeHost..Position::AfterPath];
        write!(f, "{what} {}://{rest}", url.scheme())
    }
}
