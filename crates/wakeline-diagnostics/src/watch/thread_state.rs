//! Telling a thread that blocks or computes from one that only waits for a core.

use std::fs;
use std::time::Duration;

/// The unit of the times in `/proc`, which the kernel's ABI fixes.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(super) struct ThreadState {
    /// It runs, or could.
    is_runnable: bool,
    cpu_time: Duration,
}

impl ThreadState {
    /// `None` where there is no `/proc`.
    pub(super) fn of(thread: u32) -> Option<Self> {
        if cfg!(any(miri, not(target_os = "linux"))) {
            return None;
        }
        Self::parse(&fs::read_to_string(format!("/proc/self/task/{thread}/stat")).ok()?)
    }

    /// See proc_pid_stat(5). The second field, the thread's name, may contain anything.
    fn parse(stat: &str) -> Option<Self> {
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let is_runnable = fields.next()? == "R";
        let user: u32 = fields.nth(10)?.parse().ok()?;
        let system: u32 = fields.next()?.parse().ok()?;
        Some(Self {
            is_runnable,
            cpu_time: CLOCK_TICK * user + CLOCK_TICK * system,
        })
    }

    /// How much of the time that has `passed` since `before` was the thread's own doing.
    pub(super) fn share_of(self, passed: Duration, before: Self) -> Duration {
        if self.is_runnable {
            self.cpu_time.saturating_sub(before.cpu_time)
        } else {
            passed
        }
    }
}

#[test]
fn a_thread_that_waits_for_a_core_is_charged_only_for_what_it_ran() {
    let read = |state, user| {
        let stat = format!("7 (a) S b) {state} 1 7 7 0 -1 64 5 0 0 0 {user} 3 0 0 20 0 4");
        ThreadState::parse(&stat).unwrap()
    };
    let share = |now: ThreadState| now.share_of(CLOCK_TICK * 50, read('R', 10));
    assert_eq!(share(read('R', 10)), Duration::ZERO);
    assert_eq!(share(read('R', 12)), CLOCK_TICK * 2);
    assert_eq!(share(read('S', 10)), CLOCK_TICK * 50);
}
