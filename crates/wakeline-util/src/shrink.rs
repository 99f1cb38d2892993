//! When a buffer gives its memory back after a burst.

use std::collections::VecDeque;

/// A buffer of up to this many bytes is kept, so that steady traffic never allocates.
const KEEP_BYTES: usize = 16 * 1024;
/// The same for large items, of which few would fit.
const KEEP_ITEMS: usize = 8;

/// How many items of type `T` a buffer keeps room for, however few it holds.
const fn kept<T>() -> usize {
    match KEEP_BYTES.checked_div(size_of::<T>()) {
        Some(fitting) if fitting > KEEP_ITEMS => fitting,
        Some(_) => KEEP_ITEMS,
        None => usize::MAX,
    }
}

/// The capacity to shrink a buffer of `T` to, if it is large and under a quarter full.
///
/// That leaves it half full, so the cost of moving items is constant for each one added.
#[inline]
pub fn shrink_target<T>(len: usize, capacity: usize) -> Option<usize> {
    (capacity > const { kept::<T>() } && len < capacity / 4).then(|| kept::<T>().max(len * 2))
}

/// Applies [`shrink_target`] to a collection.
pub trait Shrink {
    /// Call it after taking items out.
    fn shrink_if_sparse(&mut self);
}

impl<T> Shrink for Vec<T> {
    #[inline]
    fn shrink_if_sparse(&mut self) {
        if let Some(target) = shrink_target::<T>(self.len(), self.capacity()) {
            seldom(|| self.shrink_to(target));
        }
    }
}

impl<T> Shrink for VecDeque<T> {
    #[inline]
    fn shrink_if_sparse(&mut self) {
        if let Some(target) = shrink_target::<T>(self.len(), self.capacity()) {
            seldom(|| self.shrink_to(target));
        }
    }
}

/// Keeps `code` out of the paths that check for it.
#[cold]
#[inline(never)]
fn seldom(code: impl FnOnce()) {
    code();
}
