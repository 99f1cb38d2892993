//! What few tasks have: a name that changes, and a log of handovers.
//!
//! A *handover* is a moment at which a task may have passed a value to another. Nothing sees a guard
//! move, so this is how deadlock detection knows whether the task that took one still has it.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::{fmt, mem};
use std::sync::MutexGuard;

use crate::labels::Rest;
use crate::{Labels, TaskId, lock};

/// The handovers that a task remembers.
const KEPT: usize = 8;

static RECORDINGS: AtomicUsize = AtomicUsize::new(0);

/// A name that a task has set for itself. It is formatted only when it is shown.
pub type OwnName = Arc<dyn fmt::Display + Send + Sync>;

#[derive(Default)]
pub(crate) struct Notes {
    name: Option<OwnName>,
    handovers: usize,
    recipients: [Option<TaskId>; KEPT],
}

impl Labels {
    fn notes(&self) -> Option<MutexGuard<'_, Notes>> {
        self.rest.get()?.notes.get().map(lock)
    }

    fn notes_or_init(&self) -> MutexGuard<'_, Notes> {
        let rest = self.rest.get_or_init(Rest::default);
        lock(rest.notes.get_or_init(Box::default))
    }

    /// The name that the task has set for itself.
    pub fn own_name(&self) -> Option<OwnName> {
        self.notes()?.name.clone()
    }

    /// Sets that name, and returns the one before.
    pub fn replace_own_name(&self, name: Option<OwnName>) -> Option<OwnName> {
        mem::replace(&mut self.notes_or_init().name, name)
    }

    /// Starts the log of handovers if need be, and returns the position of its next entry.
    pub fn handover_position(&self) -> usize {
        self.notes_or_init().handovers
    }

    /// Logs a handover to a task, or with `None` to anybody, if the log was started.
    #[cold]
    pub fn note_handover(&self, recipient: Option<TaskId>) {
        if let Some(mut notes) = self.notes() {
            let position = notes.handovers;
            notes.recipients[position % KEPT] = recipient;
            notes.handovers = position.wrapping_add(1);
        }
    }

    /// The recipients of the handovers from `position` on, if all are known.
    pub fn handovers_since(&self, position: usize) -> Option<Vec<TaskId>> {
        let notes = self.notes()?;
        let count = Some(notes.handovers.wrapping_sub(position)).filter(|&count| count <= KEPT)?;
        let recipient = |offset| notes.recipients[position.wrapping_add(offset) % KEPT];
        (0..count).map(recipient).collect()
    }
}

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
