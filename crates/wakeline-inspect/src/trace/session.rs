//! One round of traces: requested, delivered by the workers, and collected.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_core::wait::trace;
use wakeline_core::{Task, TaskId};

use super::recorder::{Found, Recorder};

/// How often a waiting session looks for tasks that were cancelled, and so will deliver nothing.
const RECHECK: Duration = Duration::from_millis(20);

static OPEN: Mutex<Vec<Arc<Inbox>>> = Mutex::new(Vec::new());

/// By task: its leaves, or `None` if its poll did not come in time. A task that was no longer
/// suspended when it was asked has no entry.
pub(crate) type Polls = HashMap<TaskId, Option<Vec<Found>>>;

#[derive(Default)]
struct Inbox {
    state: Mutex<State>,
    complete: Condvar,
}

#[derive(Default)]
struct State {
    awaited: HashMap<TaskId, Task>,
    polls: Polls,
}

pub(crate) struct Session(Arc<Inbox>);

impl Session {
    /// Queues each of `tasks` for a traced poll.
    pub(crate) fn begin(tasks: &[Task]) -> Self {
        let session = Self(Arc::default());
        lock(&OPEN).push(session.0.clone());
        for task in tasks {
            lock(&session.0.state)
                .awaited
                .insert(task.id(), task.clone());
            if !trace::request(task, &Recorder) {
                lock(&session.0.state).awaited.remove(&task.id());
            }
        }
        session
    }

    /// Waits up to `timeout` for the polls.
    pub(crate) fn finish(self, timeout: Duration) -> Polls {
        let start = Instant::now();
        let mut state = lock(&self.0.state);
        while let Some(left) = timeout.checked_sub(start.elapsed())
            && !state.awaited.values().all(Task::is_finished)
        {
            let waited = self.0.complete.wait_timeout(state, left.min(RECHECK));
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        let State { awaited, mut polls } = std::mem::take(&mut *state);
        drop(state);
        drop(self);
        let late = awaited.values().filter(|task| !task.is_finished());
        polls.extend(late.map(|task| (task.id(), None)));
        polls
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        lock(&OPEN).retain(|inbox| !Arc::ptr_eq(inbox, &self.0));
    }
}

pub(super) fn wants(task: TaskId) -> bool {
    let awaits = |inbox: &Arc<Inbox>| lock(&inbox.state).awaited.contains_key(&task);
    lock(&OPEN).iter().any(awaits)
}

/// Called during the task's poll, so no reference that is dropped here is its last.
pub(super) fn deliver(task: TaskId, leaves: Vec<Found>) {
    for inbox in lock(&OPEN).iter() {
        let mut state = lock(&inbox.state);
        if state.awaited.remove(&task).is_some() {
            state.polls.insert(task, Some(leaves.clone()));
            if state.awaited.is_empty() {
                inbox.complete.notify_one();
            }
        }
    }
}
