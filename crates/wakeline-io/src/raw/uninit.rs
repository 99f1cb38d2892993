//! The unsafe code of the helpers: mostly reads into memory that was not initialised first.
//!
//! Invariants:
//!
//! 1. A reader is safe code, and may replace the [`ReadBuf`] that it is given with another. What it
//!    reports counts only if the buffer's address is unchanged, which [`read_checked`] sees to.
//! 2. No reader makes an initialised byte uninitialised: that is [`ReadBuf`]'s own invariant.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::task::{Context, Poll};

use super::{FillFn, ReadBuf};

#[inline]
fn read_checked<T>(buf: &mut ReadBuf<'_>, read: impl FnOnce(&mut ReadBuf<'_>) -> T) -> T {
    let start = buf.filled().as_ptr();
    let capacity = buf.capacity();
    let result = read(buf);
    let same = buf.filled().as_ptr() == start && buf.capacity() <= capacity;
    assert!(same, "a reader replaced the ReadBuf that it was given");
    result
}

/// Lets `read` fill the next chunk of `buf`. If it succeeds, advances `buf` and returns by how much.
///
/// # Panics
///
/// If `read` exchanges its buffer for another.
#[cfg(feature = "bytes")]
#[inline]
pub fn read_into_chunk<T>(
    buf: &mut (impl bytes::BufMut + ?Sized),
    read: impl FnOnce(&mut ReadBuf<'_>) -> Poll<io::Result<T>>,
) -> Poll<io::Result<(usize, T)>> {
    // SAFETY: invariant 2.
    let mut chunk = ReadBuf::uninit(unsafe { buf.chunk_mut().as_uninit_slice_mut() });
    let poll = read_checked(&mut chunk, read);
    let len = chunk.filled().len();
    poll.map_ok(|output| {
        // SAFETY: invariant 1: the first `len` bytes of the chunk are filled, and so initialised.
        unsafe { buf.advance_mut(len) };
        (len, output)
    })
}

/// Lets `read` fill at most `limit` bytes of `buf`, and returns how many it did.
///
/// # Panics
///
/// If `read` exchanges its buffer for another.
pub fn read_at_most(
    buf: &mut ReadBuf<'_>,
    limit: usize,
    read: impl FnOnce(&mut ReadBuf<'_>) -> Poll<io::Result<()>>,
) -> Poll<io::Result<usize>> {
    let mut part = buf.take(limit);
    let poll = read_checked(&mut part, read);
    let len = part.filled().len();
    let initialized = part.initialized().len();
    // SAFETY: invariant 1: `part` was the start of the unfilled bytes.
    unsafe { buf.assume_init(initialized) };
    poll.map_ok(|()| {
        buf.advance(len);
        len
    })
}

/// The least room that a read to the end offers.
const MIN_READ: usize = 32;

/// Appends to a vector, and remembers how much of its spare capacity is initialised. A reader that
/// zeroes what it is offered then zeroes each byte once, and not at every read.
#[derive(Debug)]
pub(super) struct Appender<V> {
    vec: V,
    /// How many bytes past the length are initialised. Nothing else can reach the vector meanwhile.
    spare_initialized: usize,
    has_grown: bool,
}

/// A vector that only its [`Appender`] can reach.
pub(super) trait Exclusive {
    fn vec(&mut self) -> &mut Vec<u8>;
}

impl Exclusive for Vec<u8> {
    fn vec(&mut self) -> &mut Vec<u8> {
        self
    }
}

impl Exclusive for &mut Vec<u8> {
    fn vec(&mut self) -> &mut Vec<u8> {
        self
    }
}

impl<V> Appender<V> {
    pub(super) fn new(vec: V) -> Self {
        Self {
            vec,
            spare_initialized: 0,
            has_grown: false,
        }
    }

    /// Reads once, and returns how many bytes that appended.
    pub(super) fn poll_append(
        &mut self,
        read: impl FnOnce(&mut ReadBuf<'_>) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<usize>>
    where
        V: Exclusive,
    {
        let vec = self.vec.vec();
        let capacity = vec.capacity();
        if capacity - vec.len() < MIN_READ {
            self.spare_initialized = 0;
            if !self.has_grown {
                // The caller may have reserved exactly enough, so look for the end before growing.
                let mut probe = [MaybeUninit::uninit(); MIN_READ];
                let mut probe = ReadBuf::uninit(&mut probe);
                return read_checked(&mut probe, read).map_ok(|()| {
                    vec.extend_from_slice(probe.filled());
                    self.has_grown = vec.capacity() > capacity;
                    probe.filled().len()
                });
            }
            vec.reserve(MIN_READ);
        }
        let mut spare = ReadBuf::uninit(vec.spare_capacity_mut());
        // SAFETY: an earlier read initialised these. The vector has not moved since: the count is
        // zeroed before it grows.
        unsafe { spare.assume_init(self.spare_initialized) };
        let poll = read_checked(&mut spare, read);
        let len = match poll {
            Poll::Ready(Ok(())) => spare.filled().len(),
            _ => 0,
        };
        self.spare_initialized = spare.initialized().len() - len;
        // SAFETY: invariant 1: the first `len` spare bytes are filled, and so initialised.
        unsafe { vec.set_len(vec.len() + len) };
        poll.map_ok(|()| len)
    }
}

impl Appender<Vec<u8>> {
    pub(super) fn take(&mut self) -> Vec<u8> {
        std::mem::replace(self, Self::new(Vec::new())).vec
    }
}

/// Polls for the buffered bytes with `fill`, and gives up the reader once they come.
///
/// The borrow checker cannot see that a pending poll borrows nothing. The safe way round, to ask a
/// second time, would read again at the end of a stream, which blocks on a terminal.
pub(super) fn poll_fill_buf_once<'a, R: ?Sized>(
    slot: &mut Option<&'a mut R>,
    cx: &mut Context<'_>,
    fill: FillFn<R>,
) -> Poll<io::Result<&'a [u8]>> {
    let reader: *mut R = slot.take().expect("fill_buf was polled after it finished");
    // SAFETY: it was a `&'a mut R`, and this is the only reference made from it so far.
    let poll = fill(unsafe { &mut *reader }, cx);
    if poll.is_pending() {
        // SAFETY: `fill` works for any lifetime, so it can keep the reference only in its result.
        // A pending one holds none.
        *slot = Some(unsafe { &mut *reader });
    }
    poll
}
