//! Conversions between a response and the `http` crate's.

use std::mem;
use std::task::{Poll, ready};

use http_body::Frame;
use url::Url;

use crate::builder::MAX_BODY_SIZE;
use crate::download::Download;
use crate::proto::Head;
use crate::response::Reply;
use crate::{Body, Response};

/// Carries a response's URL in the extensions of an `http::Response`.
#[derive(Clone)]
struct ResponseUrl(Url);

/// Gives an `http::Response` the URL that it has once it is converted to a [`Response`].
pub trait ResponseBuilderExt {
    /// Sets the URL.
    #[must_use]
    fn url(self, url: Url) -> Self;
}

impl ResponseBuilderExt for http::response::Builder {
    fn url(self, url: Url) -> Self {
        self.extension(ResponseUrl(url))
    }
}

/// The body is not decompressed. Without [`ResponseBuilderExt::url`], the URL is
/// `http://unknown.invalid/`.
impl<T: Into<Body>> From<http::Response<T>> for Response {
    fn from(response: http::Response<T>) -> Self {
        let (mut parts, body) = response.into_parts();
        let url = match parts.extensions.remove() {
            Some(ResponseUrl(url)) => url,
            None => Url::parse("http://unknown.invalid/").expect("it is a valid URL"),
        };
        let reply = Box::new(Reply {
            head: Head {
                version: parts.version,
                status: parts.status,
                headers: parts.headers,
            },
            body: Download::from_body(body.into()),
            extensions: parts.extensions,
            peer: None,
            max_body_size: MAX_BODY_SIZE,
        });
        Self { url, reply }
    }
}

impl From<Response> for http::Response<Body> {
    fn from(mut response: Response) -> Self {
        let mut head = http::Response::new(());
        *head.status_mut() = response.status();
        *head.version_mut() = response.version();
        *head.headers_mut() = mem::take(response.headers_mut());
        *head.extensions_mut() = mem::take(response.extensions_mut());
        head.extensions_mut()
            .insert(ResponseUrl(response.url.clone()));
        head.map(|()| response.into())
    }
}

/// Streams the response's body and trailers, as the body of another request for instance.
impl From<Response> for Body {
    fn from(mut response: Response) -> Self {
        let taken = response.reply.body.taken;
        let left = response
            .content_length()
            .map(|length| length.saturating_sub(taken));
        Self::from_poll(left, move |cx| {
            let data = ready!(response.poll_chunk(cx))?.map(Frame::data);
            let trailers = &mut response.reply.body.remainder.trailers;
            let frame = data.or_else(|| Some(Frame::trailers(*trailers.take()?)));
            Poll::Ready(frame.map(Ok))
        })
    }
}
