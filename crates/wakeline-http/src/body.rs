//! The body of a request.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::TryStream;
use futures_io::AsyncRead;

use crate::error::BoxError;

/// How much [`Body::wrap_reader`] asks its reader for at a time.
const READ_SIZE: usize = 64 * 1024;

/// The body of a request: bytes in memory, or a stream.
///
/// A stream is polled only as fast as the server takes its data. It is sent in chunks, unless the
/// request has a `Content-Length` header. It can be sent only once, so a request that has one is
/// never retried, and fails at a redirect that would send it again.
#[derive(Debug)]
pub struct Body(pub(crate) Content);

#[derive(Debug)]
pub(crate) enum Content {
    Bytes(Bytes),
    Stream(Source),
}

type Next = Poll<Option<Result<Bytes, BoxError>>>;
type PollNext = dyn FnMut(&mut Context<'_>) -> Next + Send;

/// A caller's stream. The mutex is never locked: it makes the stream `Sync`.
pub(crate) struct Source(Mutex<Box<PollNext>>);

impl Source {
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Next {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)(cx)
    }
}

impl fmt::Debug for Source {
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
        Self::from_poll(move |cx| {
            let next = stream.as_mut().try_poll_next(cx);
            next.map_ok(Bytes::from).map_err(Into::into)
        })
    }

    /// A body made of everything that `reader` gives, such as a file.
    pub fn wrap_reader(reader: impl AsyncRead + Send + 'static) -> Self {
        let mut reader = Box::pin(reader);
        let mut buffer = vec![0; READ_SIZE];
        Self::from_poll(move |cx| {
            let read = ready!(reader.as_mut().poll_read(cx, &mut buffer))?;
            Poll::Ready((read > 0).then(|| Ok(Bytes::copy_from_slice(&buffer[..read]))))
        })
    }

    fn from_poll(poll: impl FnMut(&mut Context<'_>) -> Next + Send + 'static) -> Self {
        Self(Content::Stream(Source(Mutex::new(Box::new(poll)))))
    }

    /// The bytes, unless this is a stream.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            Content::Bytes(bytes) => Some(bytes),
            Content::Stream(_) => None,
        }
    }

    pub(crate) fn try_clone(&self) -> Option<Self> {
        match &self.0 {
            Content::Bytes(bytes) => Some(bytes.clone().into()),
            Content::Stream(_) => None,
        }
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
