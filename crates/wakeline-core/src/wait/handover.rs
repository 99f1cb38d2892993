//! To whom a task may have passed a value. Nothing sees a guard move, so this is how deadlock
//! detection knows whether the task that took one can be assumed to have it still.

use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::context::with_task;
use crate::util::lock;
use crate::{Task, TaskId};

/// The handovers that a task remembers.
const KEPT: usize = 8;

static RECORDINGS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, handovers and the holders of locks are recorded throughout the process.
#[derive(Debug)]
pub struct Recording(());

impl Recording {
    /// Starts to record.
    pub fn start() -> Self {
        RECORDINGS.fetch_add(1, Relaxed);
        Self(())
    }

    /// Whether any exists.
    #[inline]
    pub fn is_on() -> bool {
        RECORDINGS.load(Relaxed) != 0
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDINGS.fetch_sub(1, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Log {
    count: usize,
    recipients: [Option<TaskId>; KEPT],
}

/// Starts the current task's log if need be, and returns the position of its next entry.
pub fn position() -> Option<usize> {
    with_task(|task| lock(task.labels().notes_or_init()).handovers.count)
}

/// Says that the current task passes a value to a task, or with `None` to anybody.
#[inline]
pub fn note(recipient: Option<TaskId>) {
    #[cold]
    fn append(task: &Task, recipient: Option<TaskId>) {
        if let Some(notes) = task.labels().notes() {
            let log = &mut lock(notes).handovers;
            log.recipients[log.count % KEPT] = recipient;
            log.count = log.count.wrapping_add(1);
        }
    }
    if Recording::is_on() {
        with_task(|task| append(task, recipient));
    }
}

/// The tasks to which `task` has passed values from `position` on, if all are known.
pub fn since(task: &Task, position: usize) -> Option<Vec<TaskId>> {
    let log = &lock(task.labels().notes()?).handovers;
    let count = Some(log.count.wrapping_sub(position)).filter(|&count| count <= KEPT)?;
    let recipient = |offset| log.recipients[position.wrapping_add(offset) % KEPT];
    (0..count).map(recipient).collect()
}
