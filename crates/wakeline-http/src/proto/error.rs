//! What can be wrong with a response.

/// Why a response cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("the response does not start with an HTTP/1 status line: {0}")]
    StatusLine(Excerpt),
    #[error("the response has a malformed header line: {0}")]
    HeaderLine(Excerpt),
    #[error("invalid Content-Length {0}")]
    ContentLength(Excerpt),
    #[error("conflicting Content-Length values {0} and {1}")]
    ConflictingLengths(u64, u64),
    #[error("unsupported Transfer-Encoding {0}")]
    TransferCoding(Excerpt),
    #[error("an HTTP/1.0 response cannot have a Transfer-Encoding")]
    TransferCodingInHttp10,
    #[error("invalid chunk size: unexpected {0}")]
    ChunkSize(Excerpt),
    #[error("invalid chunk size: it does not fit in 64 bits")]
    ChunkOverflow,
    #[error("a chunk is longer than its size says")]
    ChunkEnd,

    #[error("the response is truncated: the connection closed inside its head")]
    TruncatedHead,
    #[error("the body is truncated: the connection closed with {0} bytes to go")]
    TruncatedBody(u64),
    #[error("the body is truncated: the connection closed before the last chunk")]
    TruncatedChunks,
    #[error("the body may be truncated: it has no length, and TLS ended without close_notify")]
    TruncatedTls,

    #[error("the response head is larger than the limit of {0} bytes")]
    HeadTooLarge(usize),
    #[error("the response has more header names than the limit of a header map")]
    TooManyHeaders,
    #[error("a chunk's size line or the trailers are larger than the limit of {0} bytes")]
    ChunkMetadataTooLarge(usize),
    #[error("the body is compressed more times than the limit of {0}")]
    TooManyCodings(usize),
    #[error("the body is compressed in layers that inflate far beyond what they yield")]
    ExcessiveExpansion,

    #[error("the {0} body is corrupt: {1}")]
    Corrupt(&'static str, String),
    #[error("the {0} body is truncated")]
    TruncatedCoding(&'static str),
}

/// The start of some bytes from the server, shown quoted and escaped so that they stay text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{}\"", .0.escape_ascii())]
pub(crate) struct Excerpt(Vec<u8>);

impl From<&[u8]> for Excerpt {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes[..bytes.len().min(60)].to_vec())
    }
}
