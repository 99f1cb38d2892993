//! Helper threads, which take none of the program's signals.
//!
//! The kernel gives a process's signal to any thread that has not blocked it. A program that blocks
//! `SIGTERM` for a `signalfd` would be killed through a thread that it never knew of.

use std::thread;

use wakeline_core::ThreadStarter;

/// Starts threads for wakeline's own work, with signals blocked from their first instruction.
///
/// Threads that run the program's tasks and jobs come from a
/// [`ThreadPool`](crate::thread_pool::ThreadPool) instead. One that a helper asks for gets the mask
/// of the thread that started the helper.
pub fn helper(name: &'static str) -> ThreadStarter {
    ThreadStarter::new(move |body| {
        mask::start_helper(body, |body| {
            thread::Builder::new().name(name.into()).spawn(body)
        })
    })
}

/// The id of the calling thread under `/proc/self/task`, or `u32::MAX` where there is none.
pub fn system_id() -> u32 {
    #[cfg(all(target_os = "linux", not(miri)))]
    #[allow(unsafe_code)]
    // SAFETY: the call takes no argument, and changes nothing.
    return unsafe { libc::syscall(libc::SYS_gettid) } as u32;
    #[cfg(not(all(target_os = "linux", not(miri))))]
    u32::MAX
}

pub(crate) use mask::as_program;

type Body = Box<dyn FnOnce() + Send>;

#[cfg(not(unix))]
mod mask {
    pub(super) fn start_helper<R>(body: super::Body, start: impl FnOnce(super::Body) -> R) -> R {
        start(body)
    }

    pub(crate) fn as_program<R>(start: impl FnOnce() -> R) -> R {
        start()
    }
}

/// A new thread inherits its creator's mask, so the creator takes that mask for the moment.
///
/// # Invariants
///
/// 1. A `sigset_t` is plain data, valid when zeroed. The calls here touch only the sets that they
///    are given and the calling thread's mask.
#[cfg(unix)]
#[allow(unsafe_code)]
mod mask {
    use std::cell::Cell;
    use std::{mem, ptr};

    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, sigset_t};

    use super::Body;

    thread_local! {
        /// On a helper, the mask of the program's thread from which it descends.
        static PROGRAM: Cell<Option<sigset_t>> = const { Cell::new(None) };
    }

    pub(super) fn start_helper<R>(body: Body, start: impl FnOnce(Body) -> R) -> R {
        let own = Restore::after_setting(&asynchronous_signals());
        let program = PROGRAM.get().unwrap_or(own.0);
        start(Box::new(move || {
            PROGRAM.set(Some(program));
            body();
        }))
    }

    /// Calls `start`, whose threads inherit the program's mask even if this thread is a helper.
    pub(crate) fn as_program<R>(start: impl FnOnce() -> R) -> R {
        let _own = PROGRAM.get().as_ref().map(Restore::after_setting);
        start()
    }

    /// All but those that a thread raises by its own fault. Blocked, these would kill the process
    /// without running a crash handler.
    fn asynchronous_signals() -> sigset_t {
        // SAFETY: invariant 1.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigfillset(&mut set);
            for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
                libc::sigdelset(&mut set, fault);
            }
            set
        }
    }

    /// The mask that the thread gets back when this is dropped.
    struct Restore(sigset_t);

    impl Restore {
        fn after_setting(mask: &sigset_t) -> Self {
            // SAFETY: invariant 1.
            unsafe {
                let mut previous = mem::zeroed();
                libc::pthread_sigmask(libc::SIG_SETMASK, mask, &mut previous);
                Self(previous)
            }
        }
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: invariant 1.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
        }
    }
}
