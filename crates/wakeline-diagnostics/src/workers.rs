//! How long a worker has been busy, and how long in one poll.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_core::{Polling, Task};

use crate::{TaskInfo, WarningKind, Warnings};

/// How long a worker has been busy. It reads the clock at each park and unpark, not at each poll.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct BusyTime(Mutex<(Duration, Option<Instant>)>);

impl BusyTime {
    pub fn set_busy(&self, busy: bool) {
        let (total, since) = &mut *lock(&self.0);
        let now = Instant::now();
        *total += since.map_or(Duration::ZERO, |since| now - since);
        *since = busy.then_some(now);
    }

    pub fn total(&self) -> Duration {
        let (total, since) = &*lock(&self.0);
        *total + since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// The poll that a worker was in when it was last looked at, and for how long it has been seen.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct PollWatch {
    poll: Option<Polling>,
    running_for: Duration,
    warned: bool,
}

impl PollWatch {
    /// Warns, once, of a `poll` that has been seen for too long. `tasks` visits the live tasks.
    pub fn check(
        &mut self,
        poll: Option<Polling>,
        passed: Duration,
        tasks: impl FnOnce(&mut dyn FnMut(Task)),
        warnings: &Warnings,
    ) {
        let Some(stuck) = poll.filter(|_| poll == self.poll) else {
            *self = Self {
                poll,
                ..Self::default()
            };
            return;
        };
        self.running_for += passed;
        if !self.warned && self.running_for >= warnings.long_poll {
            self.warned = true;
            let mut info = TaskInfo::in_first_poll(stuck);
            tasks(&mut |task| {
                if task.id() == stuck.id {
                    info = TaskInfo::of(&task, true, Instant::now());
                }
            });
            warnings.tell(WarningKind::LongPoll, vec![info]);
        }
    }
}
