//! Reading into the uninitialised part of a `ReadBuf` or a `BufMut`.
//!
//! # Invariants
//!
//! 1. A [`Buffer`] writes only initialised bytes, and `into_filled` returns those at its start.
//! 2. Each `read` here is given one `Buffer`, and does not exchange it for another.

#![allow(unsafe_code)]

use wakeline_io::raw::Buffer;

use crate::io::ReadBuf;

/// Lets `read` fill the rest of `buf`, and advances `buf` past what it read.
#[inline]
pub(super) fn fill<R>(buf: &mut ReadBuf<'_>, read: impl FnOnce(&mut Buffer<'_>) -> R) -> R {
    // SAFETY: invariant 1: nothing becomes uninitialised.
    let mut buffer = Buffer::from(unsafe { buf.unfilled_mut() });
    let result = read(&mut buffer);
    let len = buffer.into_filled().len();
    // SAFETY: invariants 1 and 2.
    unsafe { buf.assume_init(len) };
    buf.advance(len);
    result
}

/// Like [`fill`], for the next chunk of `buf`.
#[cfg(feature = "io-util")]
pub(super) fn fill_buf<R>(
    buf: &mut impl bytes::BufMut,
    read: impl FnOnce(&mut Buffer<'_>) -> R,
) -> R {
    // SAFETY: invariant 1: nothing becomes uninitialised.
    let mut buffer = Buffer::from(unsafe { buf.chunk_mut().as_uninit_slice_mut() });
    let result = read(&mut buffer);
    let len = buffer.into_filled().len();
    // SAFETY: invariants 1 and 2.
    unsafe { buf.advance_mut(len) };
    result
}
