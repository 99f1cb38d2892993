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

use crate::wrapper::Window;

/// Lets `read` fill the start of `cursor`.
#[inline]
pub(super) fn fill(
    mut cursor: ReadBufCursor<'_>,
    window: &mut Window,
    read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
) -> Poll<io::Result<()>> {
    // SAFETY: invariant 1: we write zeros, and through a `&mut [u8]` the reader can write only
    // initialised bytes.
    let room = unsafe { cursor.as_mut() };
    let len = window.within(room.len());
    let offered = &mut room[..len];
    offered.fill(MaybeUninit::new(0));
    // SAFETY: invariant 2: the slice was just zeroed, and `MaybeUninit<u8>` has the layout of `u8`.
    let offered = unsafe { &mut *(offered as *mut [MaybeUninit<u8>] as *mut [u8]) };

    let count = ready!(read(offered))?;
    if count > len {
        let reason = format!("a reader claimed to have put {count} bytes in a buffer of {len}");
        return Poll::Ready(Err(io::Error::other(reason)));
    }
    // SAFETY: invariant 3: `count` is at most `len`, and that many bytes are initialised.
    unsafe { cursor.advance(count) };
    window.record(count);
    Poll::Ready(Ok(()))
}
