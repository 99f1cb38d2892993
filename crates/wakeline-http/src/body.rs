//! The body of a request.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use bytes::Bytes;
use futures_core::TryStream;
use futures_io::AsyncRead;
use http_body::{Frame, SizeHint};

use crate::error::{BoxError, Error, ErrorKind};

/// How much [`Body::wrap_reader`] asks its reader for at a time.
const READ_SIZE: usize = 64 * 1024;

/// The body of a request: bytes in memory, or a stream.
///
/// A stream is polled only as fast as the server takes its data. It is sent in chunks, unless its
/// length is known or the request has a `Content-Length` header. Once it has been polled, its
/// request is never retried, and fails at a redirect that would send it again.
///
/// ```
/// use wakeline_http::Body;
///
/// assert_eq!(Body::from("text").as_bytes(), Some(&b"text"[..]));
///
/// let lines = ["one\n", "two\n"].map(Ok::<_, std::io::Error>);
/// assert_eq!(Body::wrap_stream(futures::stream::iter(lines)).as_bytes(), None);
/// ```
#[derive(Debug)]
pub struct Body(Content);

#[derive(Debug)]
enum Content {
    Bytes(Bytes),
    /// Bodies to be sent one after another.
    #[cfg_attr(not(feature = "multipart"), expect(dead_code))]
    Chain(VecDeque<Body>),
    Stream(Stream),
}

type Next = Poll<Option<Result<Frame<Bytes>, BoxError>>>;
type PollNext = dyn FnMut(&mut Context<'_>) -> Next + Send;

struct Stream {
    /// The mutex is never locked: it makes the stream `Sync`.
    poll_next: Mutex<Box<PollNext>>,
    /// How many bytes are still to come, if that is known.
    length: Option<u64>,
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Body {
    /// A body made of the items of `stream`. An error from the stream fails the request.
    pub fn wrap_stream<S>(stream: S) -> Self
    where
        S: TryStream + Send + 'static,
        S::Error: Into<BoxError>,
        Bytes: From<S::Ok>,
    {
        let mut stream = Box::pin(stream);
        Self::from_poll(None, move |cx| {
            let next = stream.as_mut().try_poll_next(cx).map_err(Into::into);
            next.map_ok(|data| Frame::data(data.into()))
        })
    }

    /// A body made of everything that `reader` gives, such as a file.
    pub fn wrap_reader(reader: impl AsyncRead + Send + 'static) -> Self {
        let mut reader = Box::pin(reader);
        let mut buffer = Vec::new();
        Self::from_poll(None, move |cx| {
            // Not allocated before the first read, since a form may hold many files.
            buffer.resize(READ_SIZE, 0);
            let read = ready!(reader.as_mut().poll_read(cx, &mut buffer))?;
            let data = Bytes::copy_from_slice(&buffer[..read]);
            Poll::Ready((read > 0).then(|| Ok(Frame::data(data))))
        })
    }

    /// Wraps an [`http_body::Body`], such as hyper's or axum's, with its length and its trailers.
    pub fn wrap<B>(body: B) -> Self
    where
        B: http_body::Body<Data: Into<Bytes>, Error: Into<BoxError>> + Send + 'static,
    {
        if body.is_end_stream() {
            return Self::default();
        }
        let mut body = Box::pin(body);
        Self::from_poll(body.size_hint().exact(), move |cx| {
            let next = body.as_mut().poll_frame(cx).map_err(Into::into);
            next.map_ok(|frame| frame.map_data(Into::into))
        })
    }

    pub(crate) fn from_poll(
        length: Option<u64>,
        poll: impl FnMut(&mut Context<'_>) -> Next + Send + 'static,
    ) -> Self {
        let poll_next = Mutex::new(Box::new(poll) as _);
        Self(Content::Stream(Stream { poll_next, length }))
    }

    #[cfg(feature = "multipart")]
    pub(crate) fn chain(bodies: VecDeque<Self>) -> Self {
        Self(Content::Chain(bodies))
    }

    /// The bytes, unless this is a stream or a multipart form.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            Content::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Takes all the data at once, if it is in one buffer.
    pub(crate) fn take_bytes(&mut self) -> Option<Bytes> {
        match &mut self.0 {
            Content::Bytes(bytes) => Some(mem::take(bytes)),
            _ => None,
        }
    }

    pub(crate) fn length(&self) -> Option<u64> {
        match &self.0 {
            Content::Bytes(bytes) => Some(bytes.len() as u64),
            Content::Chain(bodies) => bodies
                .iter()
                .try_fold(0_u64, |sum, body| sum.checked_add(body.length()?)),
            Content::Stream(stream) => stream.length,
        }
    }

    pub(crate) fn try_clone(&self) -> Option<Self> {
        Some(Self(match &self.0 {
            Content::Bytes(bytes) => Content::Bytes(bytes.clone()),
            Content::Chain(bodies) => {
                Content::Chain(bodies.iter().map(Self::try_clone).collect::<Option<_>>()?)
            }
            Content::Stream(_) => return None,
        }))
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Next {
        match &mut self.0 {
            Content::Bytes(bytes) if bytes.is_empty() => Poll::Ready(None),
            Content::Bytes(bytes) => Poll::Ready(Some(Ok(Frame::data(mem::take(bytes))))),
            Content::Chain(bodies) => {
                while let Some(body) = bodies.front_mut() {
                    match ready!(body.poll_next(cx)?) {
                        Some(frame) if frame.is_data() => return Poll::Ready(Some(Ok(frame))),
                        // A part's trailers are not those of the whole.
                        Some(_) | None => drop(bodies.pop_front()),
                    }
                }
                Poll::Ready(None)
            }
            Content::Stream(Stream { poll_next, length }) => {
                let poll_next = poll_next.get_mut().unwrap_or_else(PoisonError::into_inner);
                let next = ready!(poll_next(cx)?);
                if let Some(data) = next.as_ref().and_then(Frame::data_ref) {
                    *length = length.map(|left| left.saturating_sub(data.len() as u64));
                }
                Poll::Ready(next.map(Ok))
            }
        }
    }
}

impl Default for Body {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        self.poll_next(cx).map_err(|cause| match cause.downcast() {
            Ok(ours) => *ours,
            Err(cause) => Error::caused(ErrorKind::Body, "read the body", cause),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.as_bytes().is_some_and(<[u8]>::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        self.length().map(SizeHint::with_exact).unwrap_or_default()
    }
}

macro_rules! body_from {
    ($($type:ty),*) => {$(
        impl From<$type> for Body {
            fn from(bytes: $type) -> Self {
                Self(Content::Bytes(bytes.into()))
            }
        }
    )*};
}

body_from!(Bytes, Vec<u8>, String, &'static [u8], &'static str);

/// Streams the file from its current position.
#[cfg(feature = "stream")]
impl From<wakeline_io::fs::File> for Body {
    fn from(file: wakeline_io::fs::File) -> Self {
        Self::wrap_reader(file)
    }
}
