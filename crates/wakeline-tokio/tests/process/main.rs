//! What a runtime does to its process: threads, signals, forks, hooks, shutdown, exit and panics.
//!
//! This source is built twice: here on the drop-in, and by `wakeline-testkit` on the real tokio.
//! Both have to pass the same assertions. It has no libtest, whose threads would be in the way: each
//! scenario is the `main` of a process of its own.

#[cfg(target_os = "linux")]
mod destructors;
#[cfg(target_os = "linux")]
mod forks;
#[cfg(target_os = "linux")]
mod harness;
#[cfg(target_os = "linux")]
mod messages;
#[cfg(target_os = "linux")]
mod shutdown;
#[cfg(target_os = "linux")]
mod system;
#[cfg(target_os = "linux")]
mod threads;

fn main() {
    #[cfg(target_os = "linux")]
    harness::run(
        &[
            threads::ALL,
            forks::ALL,
            shutdown::ALL,
            destructors::ALL,
            messages::ALL,
        ]
        .concat(),
    );
}
