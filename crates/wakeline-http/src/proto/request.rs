//! Requests as bytes: the request line (§3), the fields (§5) and the body's framing (§6, §7.1).
//!
//! No line break can be smuggled in. A `Method`, a `HeaderName` and a `HeaderValue` cannot hold
//! one, and the target comes from a parsed URL, which has them percent-encoded.

use std::io::{Cursor, IoSlice, Write};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use http::{HeaderMap, Method};

/// How a request's body is delimited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    NoBody,
    Known(u64),
    /// Chunked, in HTTP/1.1.
    Unknown,
}

/// A request head that is being written.
#[derive(Debug)]
pub(crate) struct RequestHead(Vec<u8>);

impl RequestHead {
    pub(crate) fn new(method: &Method, target: impl AsRef<[u8]>) -> Self {
        let mut head = Self(Vec::with_capacity(512));
        head.put([
            method.as_str().as_bytes(),
            b" ",
            target.as_ref(),
            b" HTTP/1.1\r\n",
        ]);
        head
    }

    pub(crate) fn field(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.put([name.as_bytes(), b": ", value.as_ref(), b"\r\n"]);
    }

    /// Ends the head. `data` is as much of the body as can leave in the same write.
    pub(crate) fn finish(mut self, length: Length, data: Bytes) -> Frame {
        match length {
            Length::NoBody => {}
            Length::Known(length) => self.field("content-length", length.to_string()),
            Length::Unknown => self.field("transfer-encoding", "chunked"),
        }
        self.put([b"\r\n"]);
        Frame::new(self.0, data, b"")
    }

    fn put<const N: usize>(&mut self, parts: [&[u8]; N]) {
        for part in parts {
            self.0.extend_from_slice(part);
        }
    }
}

/// Body data between its framing, to be sent in one vectored write without a copy.
#[derive(Debug)]
pub(crate) struct Frame(Chain<Chain<Cursor<Vec<u8>>, Bytes>, &'static [u8]>);

impl Frame {
    fn new(before: Vec<u8>, data: Bytes, after: &'static [u8]) -> Self {
        Self(Cursor::new(before).chain(data).chain(after))
    }

    /// Part of a body of known length.
    pub(crate) fn plain(data: Bytes) -> Self {
        Self::new(Vec::new(), data, b"")
    }

    /// One chunk, which must not be empty.
    pub(crate) fn chunk(data: Bytes) -> Self {
        let mut size = Vec::new();
        write!(size, "{:x}\r\n", data.len()).expect("a Vec takes any write");
        Self::new(size, data, b"\r\n")
    }

    /// The end of a chunked body.
    pub(crate) fn last_chunk(trailers: Option<&HeaderMap>) -> Self {
        let mut end = RequestHead(b"0\r\n".into());
        for (name, value) in trailers.into_iter().flatten() {
            end.field(name.as_str(), value);
        }
        end.finish(Length::NoBody, Bytes::new())
    }

    pub(crate) fn is_sent(&self) -> bool {
        !self.0.has_remaining()
    }

    /// Lends the parts that are still to be sent to `write`.
    pub(crate) fn with_unsent<R>(&self, write: impl FnOnce(&[IoSlice<'_>]) -> R) -> R {
        let mut parts = [IoSlice::new(&[]); 3];
        let count = self.0.chunks_vectored(&mut parts);
        write(&parts[..count])
    }

    pub(crate) fn advance(&mut self, sent: usize) {
        self.0.advance(sent);
    }
}
