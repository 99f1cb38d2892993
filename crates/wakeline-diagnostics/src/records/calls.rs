//! A wait for a reply from the task that receives from a channel.
//!
//! Nothing sees what is inside a message. A task is taken to *call* a channel if, in one poll, it
//! makes a oneshot channel, next sends a message, and then waits on that oneshot.

use std::cell::Cell;
use std::sync::Arc;
use std::task::Waker;

use wakeline_core::{TaskId, context};

use super::{Name, Record, Recording};

/// A task, and the count of its polls.
pub(super) type PollId = (TaskId, u32);

pub(super) fn current_poll() -> Option<PollId> {
    context::with_task(|task| (task.id(), task.polls()))
}

/// A message that has followed the making of a oneshot channel.
struct Sent {
    poll: PollId,
    oneshot: usize,
    record: Arc<Record>,
    position: u64,
}

thread_local! {
    /// The address of the latest oneshot channel, until the next send.
    static MADE: Cell<Option<(PollId, usize)>> = const { Cell::new(None) };
    static SENT: Cell<Option<Sent>> = const { Cell::new(None) };
}

/// Says that the current task has sent the message at `position` of `record`'s channel.
pub(super) fn note_send(record: &Record, position: u64) {
    if let Some((poll, oneshot)) = MADE.take()
        && Some(poll) == current_poll()
    {
        // Now, since the channel may be gone by the time that the caller waits.
        record.list();
        let sent = Sent {
            poll,
            oneshot,
            record: record.share(),
            position,
        };
        let _ = SENT.try_with(|slot| slot.set(Some(sent)));
    }
}

/// Lists the caller as waiting for the channel's receiver, until it is dropped.
pub struct Call {
    record: Arc<Record>,
    position: u64,
}

impl Call {
    /// Says that the current task has made the oneshot channel at this address.
    #[inline]
    pub fn prepare(oneshot: usize) {
        if Recording::is_on() {
            MADE.set(current_poll().map(|poll| (poll, oneshot)));
        }
    }

    /// Says that the current task waits on that oneshot channel. Returns the call, if this is one.
    #[inline]
    pub fn begin(oneshot: usize, waker: &Waker) -> Option<Self> {
        if Recording::is_on() {
            Self::begin_if_sent(oneshot, waker)
        } else {
            None
        }
    }

    #[cold]
    fn begin_if_sent(oneshot: usize, waker: &Waker) -> Option<Self> {
        let Sent {
            poll,
            oneshot: made,
            record,
            position,
        } = SENT.try_with(Cell::take).ok()??;
        (Some(poll) == current_poll() && made == oneshot).then(|| {
            record.called(position, waker);
            Self { record, position }
        })
    }

    /// The name of the channel that was called.
    pub fn channel(&self) -> Name {
        self.record.name()
    }

    /// Says that the current task replies, or drops the means to.
    pub fn answer(self) {
        self.record.answered();
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.record.stopped_calling(self.position);
    }
}

wakeline_util::opaque_debug!(Call);
