//! A hint to the cache. It reads nothing, so it has no invariant.

/// Asks the processor to start fetching the task, or anything else, at `address`.
#[doc(hidden)]
#[inline]
pub fn prefetch(address: *const ()) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    for offset in [0, 64] {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let line = address.cast::<i8>().wrapping_add(offset);
        // SAFETY: the target has the instruction, which never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) };
    }
    let _ = address;
}
