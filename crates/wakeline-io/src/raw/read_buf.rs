//! [`ReadBuf`].
//!
//! Invariants:
//!
//! 1. `filled <= initialized <= bytes.len()`.
//! 2. The first `initialized` bytes are initialised.
//! 3. No initialised byte is ever made uninitialised, so the owner of a `&mut [u8]` gets it back
//!    intact. The two methods that could allow it are unsafe.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::{fmt, ptr};

/// The destination of a read, which need not be initialised beforehand.
///
/// It tracks two prefixes of the buffer: the bytes that readers have *filled* with data, and the
/// bytes that are *initialised*, which include those.
pub struct ReadBuf<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    filled: usize,
    initialized: usize,
}

impl<'a> ReadBuf<'a> {
    /// An empty buffer over initialised memory.
    #[inline]
    pub fn new(buf: &'a mut [u8]) -> ReadBuf<'a> {
        let initialized = buf.len();
        // SAFETY: the two slices have one layout, and invariant 3 keeps `buf` initialised.
        let bytes = unsafe { &mut *(ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) };
        ReadBuf {
            bytes,
            filled: 0,
            initialized,
        }
    }

    /// An empty buffer over memory that may be uninitialised.
    #[inline]
    pub fn uninit(buf: &'a mut [MaybeUninit<u8>]) -> ReadBuf<'a> {
        ReadBuf {
            bytes: buf,
            filled: 0,
            initialized: 0,
        }
    }

    /// The length of the whole buffer.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.bytes.len()
    }

    /// How many more bytes can be filled.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.capacity() - self.filled
    }

    /// The data read so far.
    #[inline]
    pub fn filled(&self) -> &[u8] {
        &self.initialized()[..self.filled]
    }

    /// The data read so far, to change.
    #[inline]
    pub fn filled_mut(&mut self) -> &mut [u8] {
        let filled = self.filled;
        &mut self.initialized_mut()[..filled]
    }

    /// The initialised prefix, filled or not.
    #[inline]
    pub fn initialized(&self) -> &[u8] {
        // SAFETY: invariant 2.
        unsafe { &*(ptr::from_ref(&self.bytes[..self.initialized]) as *const [u8]) }
    }

    /// The initialised prefix, to change.
    #[inline]
    pub fn initialized_mut(&mut self) -> &mut [u8] {
        // SAFETY: invariant 2.
        unsafe { &mut *(ptr::from_mut(&mut self.bytes[..self.initialized]) as *mut [u8]) }
    }

    /// An empty buffer over at most `n` of the unfilled bytes. Filling it does not advance this one.
    #[inline]
    pub fn take(&mut self, n: usize) -> ReadBuf<'_> {
        let len = n.min(self.remaining());
        ReadBuf {
            initialized: len.min(self.initialized - self.filled),
            bytes: &mut self.bytes[self.filled..][..len],
            filled: 0,
        }
    }

    /// The whole buffer.
    ///
    /// # Safety
    ///
    /// The caller must not make any initialised byte uninitialised.
    #[inline]
    pub unsafe fn inner_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        self.bytes
    }

    /// The part after the filled bytes.
    ///
    /// # Safety
    ///
    /// The caller must not make any initialised byte uninitialised.
    #[inline]
    pub unsafe fn unfilled_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        &mut self.bytes[self.filled..]
    }

    /// The part after the filled bytes, zeroed where it was uninitialised.
    #[inline]
    pub fn initialize_unfilled(&mut self) -> &mut [u8] {
        self.initialize_unfilled_to(self.remaining())
    }

    /// The first `n` unfilled bytes, zeroed where they were uninitialised.
    ///
    /// # Panics
    ///
    /// If `n` is more than [`remaining`](Self::remaining).
    #[inline]
    #[track_caller]
    pub fn initialize_unfilled_to(&mut self, n: usize) -> &mut [u8] {
        let start = self.filled;
        let end = self.end_of_next(n);
        if self.initialized < end {
            self.bytes[self.initialized..end].fill(MaybeUninit::new(0));
            self.initialized = end;
        }
        &mut self.initialized_mut()[start..end]
    }

    /// Marks every byte as unfilled. Those that were initialised stay so.
    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    /// Marks `n` more bytes as filled.
    ///
    /// # Panics
    ///
    /// If they are not all initialised.
    #[inline]
    #[track_caller]
    pub fn advance(&mut self, n: usize) {
        self.set_filled(self.filled.saturating_add(n));
    }

    /// Marks exactly the first `n` bytes as filled.
    ///
    /// # Panics
    ///
    /// If they are not all initialised.
    #[inline]
    #[track_caller]
    pub fn set_filled(&mut self, n: usize) {
        let initialized = self.initialized;
        assert!(
            n <= initialized,
            "filled must not become larger than initialized: {n} bytes, with {initialized} initialized"
        );
        self.filled = n;
    }

    /// Records that the first `n` unfilled bytes are initialised.
    ///
    /// # Safety
    ///
    /// There must be that many, and they must be initialised.
    #[inline]
    pub unsafe fn assume_init(&mut self, n: usize) {
        self.initialized = self.initialized.max(self.filled + n);
    }

    /// Appends `buf` to the filled bytes.
    ///
    /// # Panics
    ///
    /// If it is longer than [`remaining`](Self::remaining).
    #[inline]
    #[track_caller]
    pub fn put_slice(&mut self, buf: &[u8]) {
        let end = self.end_of_next(buf.len());
        // SAFETY: the two slices have one layout, and this one is only read.
        let source = unsafe { &*(ptr::from_ref(buf) as *const [MaybeUninit<u8>]) };
        self.bytes[self.filled..end].copy_from_slice(source);
        self.initialized = self.initialized.max(end);
        self.filled = end;
    }

    /// The data read so far, for as long as the memory is borrowed.
    #[cfg(feature = "system")]
    #[inline]
    pub(crate) fn into_filled(self) -> &'a mut [u8] {
        // SAFETY: invariants 1 and 2.
        unsafe { &mut *(ptr::from_mut(&mut self.bytes[..self.filled]) as *mut [u8]) }
    }

    /// Where the first `n` unfilled bytes end.
    #[inline]
    #[track_caller]
    fn end_of_next(&self, n: usize) -> usize {
        let remaining = self.remaining();
        assert!(
            n <= remaining,
            "{n} bytes do not fit in a ReadBuf with room for {remaining}"
        );
        self.filled + n
    }
}

// SAFETY: `chunk_mut` is the unfilled part, whose length `remaining_mut` gives. An `UninitSlice`
// cannot write uninitialised bytes, which keeps invariant 3.
#[cfg(feature = "bytes")]
unsafe impl bytes::BufMut for ReadBuf<'_> {
    fn remaining_mut(&self) -> usize {
        self.remaining()
    }

    unsafe fn advance_mut(&mut self, cnt: usize) {
        self.filled = self.end_of_next(cnt);
        self.initialized = self.initialized.max(self.filled);
    }

    fn chunk_mut(&mut self) -> &mut bytes::buf::UninitSlice {
        bytes::buf::UninitSlice::uninit(&mut self.bytes[self.filled..])
    }
}

impl fmt::Debug for ReadBuf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadBuf")
            .field("filled", &self.filled)
            .field("initialized", &self.initialized)
            .field("capacity", &self.capacity())
            .finish()
    }
}
