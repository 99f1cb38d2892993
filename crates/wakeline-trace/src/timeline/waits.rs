//! What a poll has left its task waiting on.

use std::fmt;

use wakeline_core::Task;
use wakeline_core::wait::Wait;

const KEPT: usize = 3;

/// The most telling of a task's waits.
#[derive(Clone, Copy)]
pub(super) struct Waits {
    kept: [Wait; KEPT],
    len: u8,
    has_more: bool,
}

/// A server's task waits on its socket and its shutdown whatever else it does, so those come last.
fn rank(wait: Wait) -> u8 {
    const TIMER: Wait = Wait::timer(0);
    match wait.kind() {
        Wait::MUTEX | Wait::RWLOCK | Wait::SEMAPHORE | Wait::CHANNEL_SEND => 0,
        TIMER => 2,
        Wait::SOCKET_READ | Wait::ACCEPT | Wait::DESCRIPTOR_READ => 3,
        Wait::CHANNEL_CLOSE | Wait::CANCELLATION | Wait::SIGNAL => 4,
        _ => 1,
    }
}

impl Waits {
    const NONE: Self = Self {
        kept: [Wait::FOREVER; KEPT],
        len: 0,
        has_more: false,
    };

    #[inline]
    pub(super) fn of(task: &Task) -> Self {
        let mut waits = Self::NONE;
        for wait in task.waits_in_full() {
            if let Some(free) = waits.kept.get_mut(usize::from(waits.len)) {
                *free = wait;
                waits.len += 1;
                continue;
            }
            waits.has_more = true;
            let least = waits.kept.iter_mut().max_by_key(|kept| rank(**kept));
            if let Some(least) = least.filter(|kept| rank(**kept) > rank(wait)) {
                *least = wait;
            }
        }
        waits
    }

    fn in_order(&self) -> Vec<Wait> {
        let mut waits = self.kept[..self.len.into()].to_vec();
        waits.sort_by_key(|&wait| rank(wait));
        waits
    }

    pub(super) fn first(&self) -> Option<Wait> {
        self.in_order().first().copied()
    }
}

/// `mutex 3, timer, socket read 9 and more`. A number is that of a lock or channel in dumps, a
/// socket's descriptor, or a task's id.
impl fmt::Display for Waits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.len == 0 {
            return f.write_str("a future");
        }
        for (wait, separator) in self.in_order().into_iter().zip(["", ", ", ", "]) {
            write!(f, "{separator}{wait}")?;
            wait.subject()
                .iter()
                .try_for_each(|subject| write!(f, " {subject}"))?;
        }
        f.write_str(if self.has_more { " and more" } else { "" })
    }
}
