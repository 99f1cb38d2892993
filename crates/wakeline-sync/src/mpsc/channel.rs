//! What the ends of an mpsc channel share.
//!
//! The queue, the count of free slots and the receiver's waker are under one lock, so a send or a
//! receive takes it once. That also settles a race with `close`: a message is queued or handed back.

use std::collections::VecDeque;
use std::mem;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Poll, Waker};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};
use wakeline_diagnostics::records::{self, Kind, Name, Slot};
use wakeline_util::Shrink;

use super::error::{SendError, TryRecvError, TrySendError};
use crate::raw::primitives::{AtomicBool, AtomicUsize};
use crate::raw::{BriefLock, Deferred, Event, Permits, SenderCount, Ticket};
use crate::{AcquireError, TryAcquireError};

pub(super) struct Channel<T> {
    state: BriefLock<State<T>>,
    /// A summary of `state`, stored before each unlock. Threads that retry a `try_` method in a loop
    /// read only these, and so leave the lock to those that can make progress.
    len: AtomicUsize,
    free: AtomicUsize,
    is_closed: AtomicBool,
    pub(super) senders: SenderCount,
    pub(super) capacity: usize,
    closing: Event,
    made_at: &'static Location<'static>,
    record: Slot,
}

pub(super) struct State<T> {
    pub(super) queue: VecDeque<T>,
    /// One permit for each free slot. Closing the channel closes these.
    pub(super) permits: Permits,
    /// Slots held by `Permit`s, which can still send after a `close`.
    reserved: usize,
    receiver: Option<Waker>,
    receiver_gone: bool,
    /// Counts the messages sent, for the record.
    sent: u64,
}

impl<T> State<T> {
    #[inline]
    pub(super) fn push(&mut self, message: T, deferred: &mut Deferred) {
        self.sent += 1;
        self.queue.push_back(message);
        deferred.wake(self.receiver.take());
    }

    pub(super) fn reserve(&mut self, slots: usize) {
        self.reserved += slots;
    }

    /// Offers the slots of `count` messages that were just taken to the senders.
    #[inline]
    pub(super) fn release(&mut self, count: usize, deferred: &mut Deferred) {
        self.queue.shrink_if_sparse();
        self.permits.release(count, deferred);
    }
}

impl<T> Channel<T> {
    #[track_caller]
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        let channel = Arc::new(Self {
            state: BriefLock::new(State {
                queue: VecDeque::new(),
                permits: Permits::new(capacity),
                reserved: 0,
                receiver: None,
                receiver_gone: false,
                sent: 0,
            }),
            len: AtomicUsize::new(0),
            free: AtomicUsize::new(capacity),
            is_closed: AtomicBool::new(false),
            senders: SenderCount::new(),
            capacity,
            closing: Event::new(),
            made_at: Location::caller(),
            record: Slot::new(),
        });
        if let Some(record) = channel.record.get_or_start(|| channel.name()) {
            record.made_receiver();
        }
        channel
    }

    fn name(&self) -> Name {
        Name::of_channel::<T>(Kind::Mpsc).made_at(self.made_at)
    }

    /// Records that the receiver, polled with `waker`, has taken `count` messages.
    #[inline]
    pub(super) fn note_receive(&self, waker: Option<&Waker>, count: usize) {
        if let Some(record) = self.record.get() {
            record.received(waker, count);
        }
    }

    /// Names the channel in a traced poll that waits `to` send or receive.
    #[inline]
    pub(super) fn describe(&self, to: &str) {
        records::describe(move || {
            let state = match self.capacity {
                0 => format!("to {to}, unbounded"),
                capacity => format!("to {to}, {} of {capacity} queued", self.len()),
            };
            (self.record.name(self.name()), state)
        });
    }

    /// Runs a `step` that may change the state.
    #[inline]
    fn with<R>(&self, step: impl FnOnce(&mut State<T>, &mut Deferred) -> R) -> R {
        self.state.with(|state, deferred| {
            let outcome = step(state, deferred);
            self.summarise(state);
            outcome
        })
    }

    #[inline]
    fn summarise(&self, state: &State<T>) {
        // In this order, so that whoever finds the channel full also finds its messages.
        self.len.store(state.queue.len(), Release);
        self.free.store(state.permits.free(), Release);
        if let Some(record) = self.record.get_or_start(|| self.name()) {
            record.set_served(state.permits.granted());
            record.set_sent(state.sent, state.queue.len());
        }
    }

    /// Fails, without the lock, if the channel is closed or has none of the `slots` wanted.
    #[inline]
    fn check_capacity(&self, slots: usize) -> Result<(), TryAcquireError> {
        // In this order: a channel that was full, and is still open, was both at once.
        let is_full = slots > 0 && self.free.load(Acquire) == 0;
        match (self.is_closed(), is_full) {
            (true, _) => Err(TryAcquireError::Closed),
            (false, true) => Err(TryAcquireError::NoPermits),
            (false, false) => Ok(()),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    /// Under the lock, so that it is no older than a `len` or a close that the caller has seen.
    pub(super) fn free_slots(&self) -> usize {
        self.state.peek(|state| state.permits.free())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Acquire)
    }

    pub(super) async fn closed(&self) {
        let closed = || self.is_closed().then_some(());
        self.closing.until(Wait::CHANNEL_CLOSE, closed).await;
    }

    pub(super) fn send_unbounded(&self, message: T) -> Result<(), SendError<T>> {
        self.with(|state, deferred| {
            if state.permits.is_closed() {
                return Err(SendError(message));
            }
            state.push(message, deferred);
            Ok(())
        })
    }

    pub(super) fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        if let Err(cause) = self.check_capacity(1) {
            return Err(TrySendError::new(cause, message));
        }
        self.with(|state, deferred| {
            if let Err(cause) = state.permits.try_acquire(1) {
                return Err(TrySendError::new(cause, message));
            }
            state.push(message, deferred);
            Ok(())
        })
    }

    pub(super) fn try_reserve(&self, slots: usize) -> Result<(), TryAcquireError> {
        self.check_capacity(slots)?;
        self.with(|state, _| (state.permits.try_acquire(slots)).map(|()| state.reserve(slots)))
    }

    /// Fills a reserved slot. With the receiver gone, the message is dropped.
    pub(super) fn send_reserved(&self, message: T) {
        let _unwanted = self.with(|state, deferred| {
            state.reserved -= 1;
            if state.receiver_gone {
                return Some(message);
            }
            state.push(message, deferred);
            None
        });
    }

    pub(super) fn unreserve(&self, slots: usize) {
        self.with(|state, deferred| {
            state.reserved -= slots;
            state.permits.release(slots, deferred);
            if self.is_finished(state) {
                deferred.wake(state.receiver.take());
            }
        });
    }

    pub(super) fn drop_sender(&self) {
        if self.senders.remove_strong() {
            self.with(|state, deferred| deferred.wake(state.receiver.take()));
        }
    }

    /// Whether nothing more can be queued.
    fn is_finished(&self, state: &State<T>) -> bool {
        self.senders.strong() == 0 || (state.permits.is_closed() && state.reserved == 0)
    }

    /// Lets `take` at the queue. If it finds nothing and more may come, leaves `waker` there.
    #[inline]
    pub(super) fn receive<R>(
        &self,
        waker: Option<&Waker>,
        take: impl FnOnce(&mut State<T>, &mut Deferred) -> Option<R>,
    ) -> Result<R, TryRecvError> {
        if waker.is_none() && self.is_empty() && !self.is_closed() && self.senders.strong() > 0 {
            return Err(TryRecvError::Empty);
        }
        self.state.with(|state, deferred| {
            if let Some(taken) = take(state, deferred) {
                self.summarise(state);
                return Ok(taken);
            }
            if self.is_finished(state) {
                return Err(TryRecvError::Disconnected);
            }
            if let Some(waker) = waker {
                deferred.refresh(&mut state.receiver, waker);
            }
            Err(TryRecvError::Empty)
        })
    }

    pub(super) fn close(&self) {
        self.with(|state, deferred| self.close_with(state, deferred));
        self.closing.wake_all();
    }

    fn close_with(&self, state: &mut State<T>, deferred: &mut Deferred) {
        state.permits.close(deferred);
        self.is_closed.store(true, Release);
    }

    pub(super) fn drop_receiver(&self) {
        let _unreceived = self.with(|state, deferred| {
            self.close_with(state, deferred);
            state.receiver_gone = true;
            deferred.discard(state.receiver.take());
            let unreceived = mem::take(&mut state.queue);
            state.release(unreceived.len().min(self.capacity), deferred);
            unreceived
        });
        self.closing.wake_all();
        if let Some(record) = self.record.get() {
            record.dropped_receiver();
        }
    }
}

/// A sender's wait for slots. Dropping it passes on those that it had been given.
pub(super) struct Request<'a, T> {
    channel: &'a Channel<T>,
    slots: usize,
    ticket: Option<Ticket>,
}

impl<'a, T> Request<'a, T> {
    pub(super) fn new(channel: &'a Channel<T>, slots: usize) -> Self {
        Self {
            channel,
            slots,
            ticket: None,
        }
    }

    #[inline]
    fn stopped_waiting(&self, ticket: Option<Ticket>) {
        if ticket.is_some()
            && let Some(record) = self.channel.record.get()
        {
            record.stopped_waiting(ticket.map(Ticket::number));
        }
    }

    #[cold]
    fn cancel(&mut self) {
        self.stopped_waiting(self.ticket);
        self.channel.with(|state, deferred| {
            state.permits.cancel(&mut self.ticket, self.slots, deferred);
        });
    }

    /// Once there is room, lets `fill` use it without letting go of the lock.
    #[inline]
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        fill: impl FnOnce(&mut State<T>, &mut Deferred),
    ) -> Poll<Result<(), AcquireError>> {
        if budget::poll_proceed(cx).is_pending() {
            self.enqueue(cx);
            return Poll::Pending;
        }
        let ticket = self.ticket;
        let outcome = self.channel.with(|state, deferred| {
            state
                .permits
                .poll_acquire(&mut self.ticket, self.slots, cx.waker(), deferred)
                .map_ok(|()| fill(state, deferred))
        });
        match outcome {
            Poll::Ready(_) => {
                self.stopped_waiting(ticket);
                budget::spend();
            }
            Poll::Pending => {
                let slot = &self.channel.record;
                if let Some(record) = slot.get() {
                    record.waiting(self.ticket.map(Ticket::number), self.slots, cx.waker());
                }
                wait::note(slot.label(Wait::CHANNEL_SEND));
                self.channel.describe("send");
            }
        }
        outcome
    }

    #[cold]
    fn enqueue(&mut self, cx: &Context<'_>) {
        let before = self.ticket;
        self.channel.with(|state, deferred| {
            state
                .permits
                .enqueue(&mut self.ticket, self.slots, cx.waker(), deferred);
        });
        if self.ticket != before {
            self.stopped_waiting(before);
        }
    }
}

impl<T> Drop for Request<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.cancel();
        }
    }
}
