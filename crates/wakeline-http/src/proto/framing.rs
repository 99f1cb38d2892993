//! Where a body ends (§6.3), and whether the connection outlives it (§9.3).

use std::mem;

use bytes::{Bytes, BytesMut};
use http::header::{CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, Method, StatusCode, Version};

use super::chunked::{Chunked, split_up_to};
use super::fields::{content_length, has_token, members};
use super::inflate::{Accepted, Coding, Inflater};
use super::{Fault, Head};

/// How to read the body that follows a head.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) deframer: Deframer,
    pub(crate) inflater: Inflater,
    /// Whether the connection can carry another request after this body.
    pub(crate) keep_alive: bool,
    /// The size of the decoded body, if the head tells it.
    pub(crate) length: Option<u64>,
}

impl Plan {
    /// Applies the rules of §6.3 in their order. `limit` bounds chunk extensions and trailers.
    ///
    /// If the content will be decompressed, the headers that describe it compressed are removed.
    pub(crate) fn new(
        method: &Method,
        head: &mut Head,
        accepted: Accepted,
        limit: usize,
    ) -> Result<Self, Fault> {
        let leaves_http = head.status == StatusCode::SWITCHING_PROTOCOLS
            || (method == Method::CONNECT && head.status.is_success());
        let mut keep_alive = !leaves_http && is_persistent(head);
        if leaves_http || method == Method::HEAD || matches!(head.status.as_u16(), 204 | 304) {
            return Ok(Self {
                deframer: Deframer::Length(0),
                inflater: Inflater::default(),
                keep_alive,
                length: Some(0),
            });
        }

        let (mut codings, mut chunked) = (Vec::new(), false);
        if head.headers.contains_key(TRANSFER_ENCODING) {
            if head.version == Version::HTTP_10 {
                return Err(Fault::TransferCodingInHttp10);
            }
            (codings, chunked) = transfer_codings(&head.headers)?;
            // Something on the path may have believed the length, and lost its place.
            keep_alive &= !head.headers.contains_key(CONTENT_LENGTH);
        }
        let deframer = if chunked || !codings.is_empty() {
            head.headers.remove(CONTENT_LENGTH);
            chunked.then(|| Deframer::Chunked(Chunked::new(limit)))
        } else {
            content_length(&head.headers)?.map(Deframer::Length)
        };
        keep_alive &= deframer.is_some();

        // Content codings were applied first.
        let transfer = mem::replace(&mut codings, take_content_codings(head, accepted));
        codings.extend(transfer);
        Ok(Self {
            length: match deframer {
                Some(Deframer::Length(length)) if codings.is_empty() => Some(length),
                _ => None,
            },
            deframer: deframer.unwrap_or(Deframer::UntilClose),
            inflater: Inflater::new(&codings)?,
            keep_alive,
        })
    }
}

fn is_persistent(head: &Head) -> bool {
    !has_token(&head.headers, CONNECTION, "close")
        && (head.version == Version::HTTP_11 || has_token(&head.headers, CONNECTION, "keep-alive"))
}

/// The compressions in `Transfer-Encoding`, as applied, and whether `chunked` follows them.
fn transfer_codings(headers: &HeaderMap) -> Result<(Vec<Coding>, bool), Fault> {
    let (mut codings, mut chunked) = (Vec::new(), false);
    for name in members(headers, TRANSFER_ENCODING).filter(|name| !is_identity(name)) {
        match Coding::named(name) {
            Some(coding) if !chunked => codings.push(coding),
            None if !chunked && name.eq_ignore_ascii_case(b"chunked") => chunked = true,
            _ => return Err(Fault::TransferCoding(name.into())),
        }
    }
    Ok((codings, chunked))
}

/// The codings in `Content-Encoding`, if all can be undone. Otherwise that is left to the caller.
fn take_content_codings(head: &mut Head, accepted: Accepted) -> Vec<Coding> {
    // RFC 9110 §14.1.2: a range is a slice of the compressed bytes.
    if head.status == StatusCode::PARTIAL_CONTENT || !head.headers.contains_key(CONTENT_ENCODING) {
        return Vec::new();
    }
    let codings: Vec<_> = members(&head.headers, CONTENT_ENCODING)
        .filter(|name| !is_identity(name))
        .map(|name| Coding::named(name).filter(|&coding| accepted.includes(coding)))
        .collect::<Option<_>>()
        .unwrap_or_default();
    if !codings.is_empty() {
        head.headers.remove(CONTENT_ENCODING);
        head.headers.remove(CONTENT_LENGTH);
    }
    codings
}

/// RFC 2616's name for no coding, which old servers still send.
fn is_identity(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"identity")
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
    /// The data that came before a fault is returned with it.
    pub(crate) fn take(&mut self, input: &mut Bytes) -> (Bytes, Result<(), Fault>) {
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

    /// Says whether the body is whole, now that the connection has ended (§8).
    ///
    /// An end is not `clean` if TLS had no close_notify: anybody could have forged it (§9.8).
    pub(crate) fn end(&self, clean: bool) -> Result<(), Fault> {
        match self {
            Self::Length(left @ 1..) => Err(Fault::TruncatedBody(*left)),
            Self::Chunked(chunked) if !chunked.has_last_chunk() => Err(Fault::TruncatedChunks),
            Self::UntilClose if !clean => Err(Fault::TruncatedTls),
            _ => Ok(()),
        }
    }
}

/// One chunk is handed on as it is. Several are joined, so that tiny chunks cost no poll each.
fn take_chunks(chunked: &mut Chunked, input: &mut Bytes) -> (Bytes, Result<(), Fault>) {
    let (mut first, mut joined) = (Bytes::new(), BytesMut::new());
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
