//! Where a body ends (§6.3), and whether the connection outlives it (§9.3).

use std::mem;

use bytes::{Bytes, BytesMut};
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, Method, StatusCode, Version};

use super::chunked::{Chunked, split_up_to};
use super::decode::{Coding, is_identity};
use super::fields::{content_length, has_field, has_token, members};
use super::head::parse_sloppy_fields;
use super::{Head, HeadReader, ParseError};

/// What a head says of its body, in either protocol.
#[derive(Debug)]
pub(crate) struct BodyInfo {
    /// The size before any content coding is undone.
    pub(crate) length: Option<u64>,
    /// `false` if the headers describe a body that is not sent.
    pub(crate) exists: bool,
    /// In the order in which they were applied.
    pub(super) transfer_codings: Vec<Coding>,
}

impl BodyInfo {
    const NONE: Self = Self {
        length: Some(0),
        exists: false,
        transfer_codings: Vec::new(),
    };

    #[cfg(feature = "http2")]
    pub(crate) fn for_http2(is_head_request: bool, head: &Head) -> Result<Self, ParseError> {
        if is_head_request || has_no_content(head.status) {
            return Ok(Self::NONE);
        }
        Ok(Self {
            length: content_length(&head.headers)?,
            exists: true,
            transfer_codings: Vec::new(),
        })
    }
}

/// What becomes of a connection after a response. Of two, the greater applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Persistence {
    Reuse,
    /// The response declared the chunks of a body that it does not have, as §6.1 allows. Some
    /// servers then send the last chunk all the same.
    ReuseSkippingLastChunk,
    /// The client closes it.
    Discard,
    /// The server closes it.
    Close,
    /// It has left HTTP.
    Upgrade,
}

/// How to read the body that follows an HTTP/1 head.
#[derive(Debug)]
pub(crate) struct Framing {
    pub(crate) deframer: Deframer,
    pub(crate) persistence: Persistence,
    pub(crate) body: BodyInfo,
}

impl Framing {
    /// Applies the rules of §6.3 in their order, to the `head` that `reader` has read.
    pub(crate) fn new(
        method: &Method,
        head: &mut Head,
        reader: &HeadReader,
    ) -> Result<Self, ParseError> {
        let leaves_http = head.status == StatusCode::SWITCHING_PROTOCOLS
            || (method == Method::CONNECT && head.status.is_success());
        let mut persistence = match () {
            () if leaves_http => Persistence::Upgrade,
            () if !is_persistent(head) => Persistence::Close,
            () if reader.has_skipped_lines => Persistence::Discard,
            () => Persistence::Reuse,
        };
        let is_coded = has_field(&head.headers, &TRANSFER_ENCODING);
        if leaves_http || method == Method::HEAD || has_no_content(head.status) {
            if is_coded {
                // §6.1 forbids the field in a 204, so there is no telling what follows one.
                persistence = persistence.max(match head.status {
                    StatusCode::NO_CONTENT => Persistence::Discard,
                    _ => Persistence::ReuseSkippingLastChunk,
                });
            }
            return Ok(Self {
                deframer: Deframer::Length(0),
                persistence,
                body: BodyInfo::NONE,
            });
        }

        let mut codings = Vec::new();
        let mut times_chunked = 0;
        if is_coded {
            if head.version == Version::HTTP_10 {
                return Err(ParseError::TransferCodingInHttp10);
            }
            (codings, times_chunked) = transfer_codings(&head.headers)?;
            // An intermediary may have framed this message differently.
            if times_chunked > 1 || has_field(&head.headers, &CONTENT_LENGTH) {
                persistence = persistence.max(Persistence::Discard);
            }
        }
        if times_chunked > 0 || !codings.is_empty() {
            head.headers.remove(CONTENT_LENGTH);
        }
        let length = content_length(&head.headers)?;
        let deframer = match length {
            Some(length) => Deframer::Length(length),
            None if times_chunked > 0 => Deframer::Chunked(Chunked::new(reader.limit)),
            None => {
                persistence = Persistence::Close;
                Deframer::UntilClose
            }
        };
        let body = BodyInfo {
            length,
            exists: true,
            transfer_codings: codings,
        };
        Ok(Self {
            deframer,
            persistence,
            body,
        })
    }
}

fn has_no_content(status: StatusCode) -> bool {
    matches!(status.as_u16(), 204 | 304)
}

fn is_persistent(head: &Head) -> bool {
    !has_token(&head.headers, CONNECTION, "close")
        && (head.version == Version::HTTP_11 || has_token(&head.headers, CONNECTION, "keep-alive"))
}

/// The compressions in `Transfer-Encoding`, as applied, and how many times `chunked` follows them.
/// §6.1 lets a body be chunked only once, so a repeat is a proxy's copy of the field.
fn transfer_codings(headers: &HeaderMap) -> Result<(Vec<Coding>, usize), ParseError> {
    let mut codings = Vec::new();
    let mut times_chunked = 0;
    for name in members(headers, TRANSFER_ENCODING).filter(|name| !is_identity(name)) {
        match Coding::named(name) {
            Some(coding @ (Coding::Gzip | Coding::Deflate)) if times_chunked == 0 => {
                codings.push(coding)
            }
            None if name.eq_ignore_ascii_case(b"chunked") => times_chunked += 1,
            _ => return Err(ParseError::TransferCoding(name.into())),
        }
    }
    Ok((codings, times_chunked))
}

/// Separates a body from its framing, and from whatever follows it.
#[derive(Debug)]
pub(crate) enum Deframer {
    /// This many bytes are still to come.
    Length(u64),
    Chunked(Chunked),
    UntilClose,
}

impl Deframer {
    pub(crate) fn is_done(&self) -> bool {
        match self {
            Self::Length(left) => *left == 0,
            Self::Chunked(chunked) => chunked.is_done(),
            Self::UntilClose => false,
        }
    }

    /// Takes all of the body that `input` holds, and leaves only what follows the body's end.
    ///
    /// The data that came before an error is returned with it.
    pub(crate) fn take(&mut self, input: &mut Bytes) -> (Bytes, Result<(), ParseError>) {
        match self {
            Self::Length(left) => {
                let data = split_up_to(input, *left);
                *left -= data.len() as u64;
                (data, Ok(()))
            }
            Self::Chunked(chunked) => take_chunks(chunked, input),
            Self::UntilClose => (mem::take(input), Ok(())),
        }
    }

    /// Ends the body with the connection, or says that it is truncated (§8).
    ///
    /// An end is not `clean` if TLS had no close_notify: anybody could have forged it (§9.8).
    pub(crate) fn end(&mut self, clean: bool) -> Result<(), ParseError> {
        match self {
            Self::Length(left @ 1..) => return Err(ParseError::TruncatedBody(*left)),
            Self::Chunked(chunked) => chunked.end()?,
            Self::UntilClose if !clean => return Err(ParseError::TruncatedTls),
            _ => *self = Self::Length(0),
        }
        Ok(())
    }

    /// The trailers of a complete body, if there are any and they can be read.
    pub(crate) fn take_trailers(&mut self) -> Option<HeaderMap> {
        match self {
            Self::Chunked(chunked) if !chunked.trailers.is_empty() => {
                parse_sloppy_fields(&mem::take(&mut chunked.trailers), &mut false).ok()
            }
            _ => None,
        }
    }
}

/// One chunk is handed on as it is. Several are joined, so that tiny chunks cost no poll each.
fn take_chunks(chunked: &mut Chunked, input: &mut Bytes) -> (Bytes, Result<(), ParseError>) {
    let mut first = Bytes::new();
    let mut joined = BytesMut::new();
    let outcome = loop {
        match chunked.next(input) {
            Ok(Some(data)) if first.is_empty() => first = data,
            Ok(Some(data)) => {
                if joined.is_empty() {
                    joined.reserve(first.len() + data.len() + input.len());
                    joined.extend_from_slice(&first);
                }
                joined.extend_from_slice(&data);
            }
            end => break end.map(drop),
        }
    };
    if joined.is_empty() {
        return (first, outcome);
    }
    (joined.freeze(), outcome)
}
