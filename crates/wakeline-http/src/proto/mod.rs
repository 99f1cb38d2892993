//! HTTP/1.1 as RFC 9110 and RFC 9112 define it, free of I/O: bytes in, values out.
//!
//! A response passes through three stages, each of which takes input split at any byte:
//! [`HeadReader`] finds the final head, a [`Deframer`] finds the body and its end, and a
//! [`Decoder`] undoes compression. Section numbers in this module are RFC 9112's unless another
//! RFC is named.
//!
//! Nothing here names the rest of the crate, so the fuzz target compiles this folder alone.

mod chunked;
mod decode;
mod error;
mod fields;
mod framing;
mod head;
mod request;

#[cfg(test)]
mod tests;
#[cfg(any(test, fuzzing))]
pub(crate) mod whole;

pub(crate) use decode::{Accepted, Decoder};
pub(crate) use error::ParseError;
pub(crate) use fields::{content_length, has_field, has_token};
pub(crate) use framing::{BodyInfo, Deframer, Framing, Persistence};
pub(crate) use head::{Head, HeadReader};
pub(crate) use request::{Frame, Length, RequestHead};
