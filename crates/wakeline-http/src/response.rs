//! Responses.

use std::fmt;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use futures_core::Stream;
use http::header::CONTENT_TYPE;
use http::{Extensions, HeaderMap, StatusCode, Version};
use url::Url;
use wakeline_core::wait::with_label;

use crate::download::Download;
use crate::error::{Error, ErrorKind, Result};
use crate::label::Label;
use crate::proto::Head;
use crate::upgrade::Upgraded;

/// A response whose head has arrived. The body is read as it is asked for.
///
/// Dropping it before the body has arrived closes its HTTP/1 connection, or resets its HTTP/2
/// stream. If the status is a 2xx, the rest of a request body of known length is sent first.
///
/// It converts to and from the `http` crate's, which is a way to make one in a test:
///
/// ```
/// use wakeline_http::Response;
///
/// let response = Response::from(http::Response::new("hello"));
/// assert_eq!(response.content_length(), Some(5));
/// assert_eq!(futures::executor::block_on(response.text())?, "hello");
/// # Ok::<(), wakeline_http::Error>(())
/// ```
pub struct Response {
    pub(crate) url: Url,
    /// Boxed, because a response is moved many times on its way to the caller.
    pub(crate) reply: Box<Reply>,
}

/// What a server sent for one request, which may be a redirect.
pub(crate) struct Reply {
    pub(crate) head: Head,
    pub(crate) body: Download,
    pub(crate) extensions: Extensions,
    pub(crate) peer: Option<SocketAddr>,
    pub(crate) max_body_size: usize,
}

impl Response {
    /// The status. 404 and 500 are responses too: see [`error_for_status`](Self::error_for_status).
    pub fn status(&self) -> StatusCode {
        self.reply.head.status
    }

    /// The version of HTTP that the server spoke.
    pub fn version(&self) -> Version {
        self.reply.head.version
    }

    /// The headers. A body that is decompressed loses `Content-Encoding` and `Content-Length`.
    pub fn headers(&self) -> &HeaderMap {
        &self.reply.head.headers
    }

    /// The headers, to change.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.reply.head.headers
    }

    /// The trailers, once [`chunk`](Self::chunk) has returned `None`.
    pub fn trailers(&self) -> Option<&HeaderMap> {
        self.reply.body.remainder.trailers.as_deref()
    }

    /// The cookies that this response sets, without those that do not parse.
    #[cfg(feature = "cookies")]
    pub fn cookies(&self) -> impl Iterator<Item = crate::cookie::Cookie<'_>> {
        let values = self.headers().get_all(http::header::SET_COOKIE).iter();
        values.filter_map(crate::cookie::Cookie::parse)
    }

    /// Values that middleware has attached. The client attaches none.
    pub fn extensions(&self) -> &Extensions {
        &self.reply.extensions
    }

    /// The extensions, to change.
    pub fn extensions_mut(&mut self) -> &mut Extensions {
        &mut self.reply.extensions
    }

    /// The URL that answered: after redirects, the last one.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The address of the server, or of the proxy.
    pub fn remote_addr(&self) -> Option<SocketAddr> {
        self.reply.peer
    }

    /// The size that the body was declared to have. `None` if it is chunked or compressed.
    pub fn content_length(&self) -> Option<u64> {
        self.reply.body.length
    }

    /// Turns a status from 400 to 599 into an error.
    pub fn error_for_status(self) -> Result<Self> {
        self.error_for_status_ref()?;
        Ok(self)
    }

    /// As [`error_for_status`](Self::error_for_status), but leaves the body to be read.
    pub fn error_for_status_ref(&self) -> Result<&Self> {
        let status = self.status();
        if status.is_client_error() || status.is_server_error() {
            let message = format!("the server answered {status}");
            return Err(self.named(Error::new(ErrorKind::Status(status), message)));
        }
        Ok(self)
    }

    /// The next piece of the body, which is never empty, or `None` at its end.
    ///
    /// There is no limit on the total. HTTP/1 reads nothing ahead of the caller, and HTTP/2 at most
    /// the stream's window.
    ///
    /// ```no_run
    /// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
    /// use std::io::Write;
    ///
    /// let mut response = wakeline_http::get("http://localhost/large").await?.error_for_status()?;
    /// while let Some(chunk) = response.chunk().await? {
    ///     std::io::stdout().write_all(&chunk)?;
    /// }
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Cancel safety
    ///
    /// Safe: a call that is dropped loses no data.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        poll_fn(|cx| self.poll_chunk(cx)).await
    }

    /// The body as a stream of [`chunk`](Self::chunk)s. It ends after an error.
    pub fn bytes_stream(self) -> impl Stream<Item = Result<Bytes>> + Send + Sync + Unpin {
        Chunks(Some(self))
    }

    /// The whole body, up to [`max_body_size`](crate::ClientBuilder::max_body_size).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future drops the response, and what was read of it.
    pub async fn bytes(mut self) -> Result<Bytes> {
        self.collect().await
    }

    /// The whole body as text: decoded by its BOM, else by the charset in `Content-Type`, else as
    /// UTF-8. Malformed sequences become U+FFFD.
    ///
    /// The limit and the cancel safety are those of [`bytes`](Self::bytes).
    pub async fn text(self) -> Result<String> {
        self.text_with_charset("utf-8").await
    }

    /// As [`text`](Self::text), with `default` for a body that has neither BOM nor charset.
    pub async fn text_with_charset(mut self, default: &str) -> Result<String> {
        let encoding = self.charset().or_else(|| encoding_named(default));
        let body = self.collect().await?;
        Ok(encoding.unwrap_or(UTF_8).decode(&body).0.into_owned())
    }

    /// The whole body, parsed as JSON.
    ///
    /// The limit and the cancel safety are those of [`bytes`](Self::bytes).
    #[cfg(feature = "json")]
    pub async fn json<T: serde::de::DeserializeOwned>(mut self) -> Result<T> {
        let body = self.collect().await?;
        // RFC 8259 §8.1 lets a parser ignore a BOM.
        let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body);
        serde_json::from_slice(body)
            .map_err(|cause| self.named(Error::caused(ErrorKind::Decode, "decode JSON", cause)))
    }

    /// The connection, after an HTTP/1.1 server has answered 101, or has accepted a `CONNECT`.
    pub async fn upgrade(mut self) -> Result<Upgraded> {
        let upgraded = self.reply.body.remainder.upgraded.take();
        upgraded.map(|upgraded| *upgraded).ok_or_else(|| {
            let status = self.status();
            let version = self.version();
            let message =
                format!("the connection was not upgraded: the answer is {version:?} {status}");
            self.named(Error::new(ErrorKind::Upgrade, message))
        })
    }

    fn charset(&self) -> Option<&'static Encoding> {
        let media_type = self.headers().get(CONTENT_TYPE)?.as_bytes();
        // Split by hand: media-type parsers refuse the spacing that servers send.
        String::from_utf8_lossy(media_type)
            .split(';')
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .and_then(|(_, label)| encoding_named(label.trim().trim_matches('"')))
    }

    /// Memory grows with what arrives, never with what `Content-Length` claims.
    async fn collect(&mut self) -> Result<Bytes> {
        self.check_size(self.content_length().unwrap_or(0))?;
        let mut first = Bytes::new();
        let mut joined = Vec::new();
        let mut size = 0;
        while let Some(chunk) = self.chunk().await? {
            size += chunk.len() as u64;
            self.check_size(size)?;
            if first.is_empty() {
                first = chunk;
                continue;
            }
            if joined.is_empty() {
                joined.extend_from_slice(&first);
            }
            joined.extend_from_slice(&chunk);
        }
        if joined.is_empty() {
            return Ok(first);
        }
        Ok(joined.into())
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.reply.max_body_size;
        if size > limit as u64 {
            let message = format!(
                "the body is larger than the limit of {limit} bytes: \
                 raise `max_body_size`, or stream it with `chunk`"
            );
            return Err(self.named(Error::new(ErrorKind::Limit, message)));
        }
        Ok(())
    }

    pub(crate) fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        with_label(&Label::ResponseBody(&self.url), || {
            self.reply.body.poll_chunk(cx)
        })
        .map_err(|error| self.named(error))
    }

    fn named(&self, error: Error) -> Error {
        error.with_url(self.url.clone())
    }
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

impl Drop for Response {
    fn drop(&mut self) {
        self.reply.body.discard();
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("url", &self.url.as_str())
            .field("status", &self.status())
            .field("headers", self.headers())
            .finish_non_exhaustive()
    }
}

struct Chunks(Option<Response>);

impl Stream for Chunks {
    type Item = Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(response) = &mut self.0 else {
            return Poll::Ready(None);
        };
        let next = ready!(response.poll_chunk(cx)).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.0 = None;
        }
        Poll::Ready(next)
    }
}
