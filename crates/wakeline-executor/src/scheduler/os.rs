//! What the system knows of a worker's thread: whether it computes, sleeps or waits for a core.
//!
//! Only Linux is asked. Elsewhere every slow poll is taken to compute.

use std::time::Duration;

pub(crate) use imp::{Thread, machine_cores};

/// What a thread has used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(super) cpu_time: Duration,
    /// How often it has given up its core of its own accord.
    pub(super) sleeps: u64,
}

impl Usage {
    /// This thread's.
    pub(super) fn so_far() -> Option<Self> {
        imp::usage()
    }

    /// What this thread has used since `before`.
    pub(super) fn since(before: Self) -> Option<Self> {
        Self::so_far().map(|now| Self {
            cpu_time: now.cpu_time.saturating_sub(before.cpu_time),
            sleeps: now.sleeps.saturating_sub(before.sleeps),
        })
    }
}

/// # Invariants
///
/// 1. Each call writes only to the value that it is given, which is plain data, valid when zeroed.
#[cfg(all(target_os = "linux", not(wakeline_loom), not(miri)))]
#[allow(unsafe_code)]
mod imp {
    use std::time::Duration;
    use std::{fs, mem};

    use super::Usage;

    /// Names a thread. Once that has ended, the answers are `None` or another thread's.
    #[derive(Clone, Copy)]
    pub(crate) struct Thread {
        id: libc::c_long,
        clock: libc::clockid_t,
    }

    impl Thread {
        pub(crate) fn current() -> Option<Self> {
            let mut clock = 0;
            // SAFETY: invariant 1. The calling thread is alive.
            let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
            // SAFETY: it takes no argument, and touches no memory.
            let id = unsafe { libc::syscall(libc::SYS_gettid) };
            (error == 0).then_some(Self { id, clock })
        }

        pub(crate) fn cpu_time(self) -> Option<Duration> {
            read_clock(self.clock)
        }

        /// Whether it is neither on a core nor waiting for one. See `proc_pid_stat(5)`.
        pub(crate) fn is_asleep(self) -> Option<bool> {
            let stat = fs::read(format!("/proc/self/task/{}/stat", self.id)).ok()?;
            let after_name = stat.iter().rposition(|&byte| byte == b')')?;
            stat.get(after_name + 2).map(|&state| state != b'R')
        }
    }

    fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
        // SAFETY: invariant 1.
        let time = unsafe {
            let mut time: libc::timespec = mem::zeroed();
            (libc::clock_gettime(clock, &mut time) == 0).then_some(time)?
        };
        Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// The times that `getrusage` gives may be a whole tick of the kernel's behind.
    pub(super) fn usage() -> Option<Usage> {
        // SAFETY: invariant 1.
        let usage = unsafe {
            let mut usage: libc::rusage = mem::zeroed();
            (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0).then_some(usage)?
        };
        Some(Usage {
            cpu_time: read_clock(libc::CLOCK_THREAD_CPUTIME_ID)?,
            sleeps: usage.ru_nvcsw as u64,
        })
    }

    /// The cores that this thread may run on, whatever quota its cgroup has.
    pub(crate) fn machine_cores() -> Option<usize> {
        // SAFETY: invariant 1.
        unsafe {
            let mut set: libc::cpu_set_t = mem::zeroed();
            let error = libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (error == 0).then(|| libc::CPU_COUNT(&set) as usize)
        }
    }
}

#[cfg(not(all(target_os = "linux", not(wakeline_loom), not(miri))))]
mod imp {
    use std::time::Duration;

    #[derive(Clone, Copy)]
    pub(crate) enum Thread {}

    impl Thread {
        pub(crate) fn current() -> Option<Self> {
            None
        }

        pub(crate) fn cpu_time(self) -> Option<Duration> {
            match self {}
        }

        pub(crate) fn is_asleep(self) -> Option<bool> {
            match self {}
        }
    }

    pub(super) fn usage() -> Option<super::Usage> {
        None
    }

    pub(crate) fn machine_cores() -> Option<usize> {
        None
    }
}
