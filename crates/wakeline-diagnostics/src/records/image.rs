//! Telling a `static` from the heap and the stacks.

/// Whether `address` is in the loaded image of the program, or of one of its libraries. It takes the
/// dynamic loader's lock, so it is not for a worker.
#[cfg(all(unix, not(miri)))]
#[allow(unsafe_code)]
pub(super) fn contains(address: usize) -> bool {
    let mut found = std::mem::MaybeUninit::uninit();
    // SAFETY: the call only compares the address, and `found` has room for what it writes.
    unsafe { libc::dladdr(std::ptr::without_provenance(address), found.as_mut_ptr()) != 0 }
}

#[cfg(not(all(unix, not(miri))))]
pub(super) fn contains(_: usize) -> bool {
    false
}
