//! Giving a queue's memory back after a burst.

use std::collections::VecDeque;

/// A buffer of up to this many bytes is kept, so that steady traffic never allocates.
const KEEP_BYTES: usize = 16 * 1024;

/// The same for large messages, of which few would fit.
const KEEP_MESSAGES: usize = 8;

/// Shrinks a large `queue` that is under a quarter full. Call it after taking messages out.
///
/// It is left half full, so the cost of moving messages is constant for each one sent.
#[inline]
pub(crate) fn trim<T>(queue: &mut VecDeque<T>) {
    let keep = const {
        match KEEP_BYTES.checked_div(size_of::<T>()) {
            Some(fitting) if fitting > KEEP_MESSAGES => fitting,
            Some(_) => KEEP_MESSAGES,
            None => usize::MAX,
        }
    };
    if queue.capacity() > keep && queue.len() < queue.capacity() / 4 {
        shrink(queue, keep);
    }
}

#[cold]
fn shrink<T>(queue: &mut VecDeque<T>, keep: usize) {
    queue.shrink_to(keep.max(queue.len() * 2));
}
