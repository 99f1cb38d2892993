//! Reading into uninitialised memory through `futures-io`, which takes only initialised memory.
//!
//! A reader must be offered all of the caller's room, since it may deliver a packet at a time and
//! discard what does not fit. Zeroing that room before every read would cost far more than a short
//! read does, so a read can go through a per-thread buffer, of which only the bytes that were read are
//! copied and zeroed again.

use std::cell::Cell;
use std::io::{self, IoSliceMut, Read};
use std::task::{Poll, ready};

/// The most that one read is offered. No socket delivers a packet this large.
const MAX_OFFERED: usize = 16 << 20;

/// After a longer read the buffer is freed, so a thread keeps at most this much resident.
const MAX_KEPT: usize = 1 << 20;

thread_local! {
    static ZEROS: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Offers `room` zeros to `read`, and passes the bytes that it read to `deliver`.
pub(crate) fn read_indirectly(
    room: usize,
    read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
    deliver: impl FnOnce(&[u8]),
) -> Poll<io::Result<usize>> {
    let room = room.min(MAX_OFFERED);
    let mut zeros = ZEROS.try_with(Cell::take).unwrap_or_default();
    if zeros.len() < room {
        // Not `resize`: freshly allocated zeros take no memory until they are written.
        zeros = vec![0; room.next_power_of_two()];
    }
    let outcome = read(&mut zeros[..room]);
    if let Poll::Ready(Ok(count)) = outcome {
        check_count(count, room)?;
        deliver(&zeros[..count]);
        if count > MAX_KEPT {
            return outcome;
        }
        zeros[..count].fill(0);
    }
    // A thread that is exiting has no use for the buffer.
    let _ = ZEROS.try_with(|slot| slot.set(zeros));
    outcome
}

/// A vectored read from a reader that has none, with the room of all the slices.
pub(crate) fn read_scattered(
    slices: &mut [IoSliceMut<'_>],
    read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
) -> Poll<io::Result<usize>> {
    if let [only] = slices {
        return read(only);
    }
    let room = slices.iter().map(|slice| slice.len()).sum();
    let mut copied = Ok(0);
    ready!(read_indirectly(room, read, |mut data| {
        copied = data.read_vectored(slices);
    }))?;
    Poll::Ready(copied)
}

/// Refuses a count that a reader cannot have read.
pub(crate) fn check_count(count: usize, room: usize) -> io::Result<()> {
    if count > room {
        let reason = format!("a reader claimed to have put {count} bytes in a buffer of {room}");
        return Err(io::Error::other(reason));
    }
    Ok(())
}
