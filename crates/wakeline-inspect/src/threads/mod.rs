//! Reading the stack of another thread of this process, without changing what that thread does.
//!
//! A signal would make some calls fail with `EINTR`, so a thread that sleeps gets none. The kernel
//! says where it sleeps, and its stack stands still. Only a thread that computes is interrupted.
//! Either way the stack is copied, and the copy is unwound on the calling thread.

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod bodies;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
#[allow(unsafe_code)]
mod interrupt;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod linux;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
#[allow(unsafe_code)]
mod modules;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod unwind;

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
pub(crate) use {bodies::bodies_around, linux::sample};

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
pub(crate) fn sample(_: u32) -> Option<wakeline_diagnostics::Sample> {
    None
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
pub(crate) fn bodies_around(_: usize) -> Option<Vec<(String, u32)>> {
    None
}
