//! A hash of the return addresses on this thread's stack.
//!
//! std's `Backtrace` can be compared only once its symbols have been looked up, which is too slow
//! to do for each of many like tasks. This asks the unwinder that std itself links.
//!
//! # Invariants
//!
//! 1. The declarations are those of the Itanium C++ ABI's `unwind.h`, and of Windows' `winnt.h`.
//! 2. The unwinder uses the pointers that it is given only until it returns.

/// `None` where the stack can't be read this way.
pub(super) fn of_this_stack() -> Option<u64> {
    let mut hash = None;
    platform::for_each_address(&mut |address| {
        let mixed = (hash.unwrap_or(0) ^ address as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        hash = Some(mixed ^ (mixed >> 29));
    });
    hash
}

// On 32-bit Arm, `_Unwind_GetIP` is a macro.
#[cfg(all(unix, not(target_arch = "arm"), not(miri)))]
mod platform {
    use std::ffi::{c_int, c_void};

    /// `_URC_NO_REASON`.
    const CONTINUE: c_int = 0;

    type Step = unsafe extern "C" fn(context: *mut c_void, argument: *mut c_void) -> c_int;

    unsafe extern "C" {
        fn _Unwind_Backtrace(step: Step, argument: *mut c_void) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
    }

    pub(super) fn for_each_address(mut visit: &mut dyn FnMut(usize)) {
        unsafe extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
            // SAFETY: invariant 2: `context` is the unwinder's, and `visit` is the local below,
            // which nothing else uses meanwhile.
            unsafe { (*visit.cast::<&mut dyn FnMut(usize)>())(_Unwind_GetIP(context)) };
            CONTINUE
        }
        // SAFETY: invariants 1 and 2.
        unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
    }
}

#[cfg(all(windows, not(miri)))]
mod platform {
    use std::ptr;

    const DEPTH: usize = 512;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn RtlCaptureStackBackTrace(skip: u32, most: u32, out: *mut usize, hash: *mut u32) -> u16;
    }

    pub(super) fn for_each_address(visit: &mut dyn FnMut(usize)) {
        let mut addresses = [0; DEPTH];
        let out = addresses.as_mut_ptr();
        // SAFETY: invariants 1 and 2: there is room for `DEPTH` addresses, and the hash is optional.
        let count = unsafe { RtlCaptureStackBackTrace(0, DEPTH as u32, out, ptr::null_mut()) };
        addresses.into_iter().take(count.into()).for_each(visit);
    }
}

#[cfg(any(miri, not(any(windows, all(unix, not(target_arch = "arm"))))))]
mod platform {
    pub(super) fn for_each_address(_: &mut dyn FnMut(usize)) {}
}
