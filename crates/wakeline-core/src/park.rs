//! Where an executor meets a reactor.

use std::boxed::Box;
use std::task::Waker;
use std::time::{Duration, Instant};

/// A source of wakes that an executor's thread waits in when it has nothing to poll.
///
/// The executor lets one thread at a time into [`park`](Self::park).
pub trait Park: Send + Sync + 'static {
    /// Waits for an outside event, an [`unpark`](Self::unpark) or the timeout, and calls the wakers
    /// that are due. May return early. A timeout of zero only looks.
    fn park(&self, timeout: Option<Duration>);

    /// Makes the current or else the next waiting [`park`](Self::park) return. Any thread may
    /// call it.
    fn unpark(&self);

    /// Calls the wakers that are due and that the calling worker can find with no system call. A
    /// busy worker of a pool calls it between its turns at [`park`](Self::park), and several may
    /// at once.
    fn maintain(&self) {}

    /// Says that no task is ready, before a park. A paused clock jumps ahead here.
    fn on_idle(&self) -> Idle {
        Idle::Wait
    }

    /// Says that the executor is shutting down, and that each worker has dropped the tasks that it
    /// could. Any that are left are blocking a thread, perhaps for an event of this source's.
    fn on_shutdown(&self) {}

    /// Asks this source to show `listener` the waker of each leaf that waits in it from now on.
    /// Returns whether it will. The listener returns soon, and calls no waker.
    ///
    /// From that, an executor can tell when it first needs a thread to wait here in its stead.
    fn show_waiters(&self, _listener: Box<dyn Fn(&Waker) + Send + Sync>) -> bool {
        false
    }

    /// Whether this source's clock is paused. Real time then has no say in the order of tasks.
    fn is_paused(&self) -> bool {
        false
    }

    /// The time on the clock that this source's timers follow.
    fn now(&self) -> Instant {
        Instant::now()
    }
}

/// What an executor with no ready task can expect of its [`Park`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Idle {
    /// Something happened: look for ready tasks again.
    Progress,
    /// An event may yet come: park.
    Wait,
    /// No timer, socket or blocking job is outstanding. Only another thread could wake a task.
    Stalled,
}
