//! The unsafe code of the utilities: mostly reads into memory that was not initialised first.
//!
//! Invariants:
//!
//! 1. A reader is safe code, and may replace the [`ReadBuf`] that it is given with another. What it
//!    reports counts only if the buffer's address is unchanged, which [`read_checked`] sees to.
//! 2. No reader makes an initialised byte uninitialised: that is [`ReadBuf`]'s own invariant.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BufMut;

use crate::io::{AsyncBufRead, AsyncRead, ReadBuf};

fn read_checked<R: AsyncRead + ?Sized>(
    reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
) -> Poll<io::Result<()>> {
    let (start, capacity) = (buf.filled().as_ptr(), buf.capacity());
    let poll = reader.poll_read(cx, buf);
    let same = buf.filled().as_ptr() == start && buf.capacity() <= capacity;
    assert!(same, "a reader replaced the ReadBuf that it was given");
    poll
}

/// Reads into the next chunk of `buf`, and advances it.
pub(super) fn read_into_chunk<R: AsyncRead + ?Sized>(
    reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    buf: &mut (impl BufMut + ?Sized),
) -> Poll<io::Result<usize>> {
    // SAFETY: invariant 2.
    let mut chunk = ReadBuf::uninit(unsafe { buf.chunk_mut().as_uninit_slice_mut() });
    let poll = read_checked(reader, cx, &mut chunk);
    let len = chunk.filled().len();
    poll.map_ok(|()| {
        // SAFETY: invariant 1: the first `len` bytes of the chunk are filled, and so initialised.
        unsafe { buf.advance_mut(len) };
        len
    })
}

/// Reads at most `limit` bytes into `buf`.
pub(super) fn read_at_most<R: AsyncRead + ?Sized>(
    reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    limit: usize,
) -> Poll<io::Result<usize>> {
    let mut part = buf.take(limit);
    let poll = read_checked(reader, cx, &mut part);
    let (len, initialized) = (part.filled().len(), part.initialized().len());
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
    pub(super) fn poll_append<R: AsyncRead + ?Sized>(
        &mut self,
        reader: Pin<&mut R>,
        cx: &mut Context<'_>,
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
                return read_checked(reader, cx, &mut probe).map_ok(|()| {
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
        let poll = read_checked(reader, cx, &mut spare);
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

/// Polls for the buffered bytes, and gives up the reader once they come.
///
/// The borrow checker cannot see that a pending poll borrows nothing. The safe way round, to ask a
/// second time, would read again at the end of a stream, which blocks on a terminal.
pub(super) fn poll_fill_buf_once<'a, R: AsyncBufRead + Unpin + ?Sized>(
    slot: &mut Option<&'a mut R>,
    cx: &mut Context<'_>,
) -> Poll<io::Result<&'a [u8]>> {
    let reader: *mut R = slot.take().expect("fill_buf was polled after it finished");
    // SAFETY: it was a `&'a mut R`, and this is the only reference made from it so far.
    let poll = Pin::new(unsafe { &mut *reader }).poll_fill_buf(cx);
    if poll.is_pending() {
        // SAFETY: a pending poll holds no borrow, so the reference above is dead.
        *slot = Some(unsafe { &mut *reader });
    }
    poll
}
