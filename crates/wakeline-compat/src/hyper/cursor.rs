//! Reading straight into hyper's buffer. This is all the unsafe code of the crate.
//!
//! # Invariants
//!
//! 1. Only initialised bytes are written to the cursor, so none that it had becomes uninitialised.
//! 2. A reader sees only bytes that were zeroed here. It may be any safe code, and may look at them.
//! 3. The cursor advances only over those bytes, whatever count the reader claims.

use std::io;
use std::mem::MaybeUninit;
use std::task::{Poll, ready};

use hyper::rt::ReadBufCursor;

use crate::read_buffer::{check_count, read_indirectly};

/// Lets `read` fill the start of `cursor`: in place, unless that has more room than `max_zeroed`.
#[inline]
pub(super) fn fill(
    mut cursor: ReadBufCursor<'_>,
    max_zeroed: usize,
    read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
) -> Poll<io::Result<()>> {
    let len = cursor.remaining();
    if len > max_zeroed {
        return read_indirectly(len, read, |data| cursor.put_slice(data)).map_ok(drop);
    }
    // SAFETY: invariant 1: we write zeros, and through a `&mut [u8]` the reader can write only
    // initialised bytes.
    let offered = unsafe { &mut cursor.as_mut()[..len] };
    offered.fill(MaybeUninit::new(0));
    // SAFETY: invariant 2: the slice was just zeroed, and `MaybeUninit<u8>` has the layout of `u8`.
    let offered = unsafe { &mut *(offered as *mut [MaybeUninit<u8>] as *mut [u8]) };

    let count = ready!(read(offered))?;
    check_count(count, len)?;
    // SAFETY: invariant 3: `count` is at most `len`, and that many bytes are initialised.
    unsafe { cursor.advance(count) };
    Poll::Ready(Ok(()))
}
