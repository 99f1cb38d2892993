//! What the ends of an mpsc channel share.
//!
//! The queue, the count of free places and the receiver's waker are under one lock, so a send or a
//! receive takes it once. That also settles a race with `close`: a message is queued or handed back.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use wakeline_core::wait::Wait;

use super::error::{SendError, TryRecvError, TrySendError};
use crate::raw::{Census, Deferred, Event, Lock, Permits, Turn, buffer, poll_leaf};
use crate::{AcquireError, TryAcquireError};

pub(super) struct Channel<T> {
    state: Lock<State<T>>,
    pub(super) senders: Census,
    pub(super) capacity: usize,
    closing: Event,
}

pub(super) struct State<T> {
    pub(super) queue: VecDeque<T>,
    /// One permit for each free place. Closing the channel closes these.
    pub(super) room: Permits,
    /// Places held by `Permit`s, which can still send after a `close`.
    reserved: usize,
    receiver: Option<Waker>,
    receiver_gone: bool,
}

impl<T> State<T> {
    #[inline]
    pub(super) fn push(&mut self, message: T, deferred: &mut Deferred) {
        self.queue.push_back(message);
        deferred.wake(self.receiver.take());
    }

    pub(super) fn reserve(&mut self, places: usize) {
        self.reserved += places;
    }

    /// Offers the places of `count` messages that were just taken to the senders.
    #[inline]
    pub(super) fn vacate(&mut self, count: usize, deferred: &mut Deferred) {
        buffer::trim(&mut self.queue);
        self.room.release(count, deferred);
    }
}

impl<T> Channel<T> {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            state: Lock::new(State {
                queue: VecDeque::new(),
                room: Permits::new(capacity),
                reserved: 0,
                receiver: None,
                receiver_gone: false,
            }),
            senders: Census::new(),
            capacity,
            closing: Event::new(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.state.peek(|state| state.queue.len())
    }

    pub(super) fn room(&self) -> usize {
        self.state.peek(|state| state.room.free())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.peek(|state| state.room.is_closed())
    }

    pub(super) async fn closed(&self) {
        let closed = || self.is_closed().then_some(());
        self.closing.until(Wait::CHANNEL_SEND, closed).await;
    }

    pub(super) fn send_unbounded(&self, message: T) -> Result<(), SendError<T>> {
        self.state.with(|state, deferred| {
            if state.room.is_closed() {
                return Err(SendError(message));
            }
            state.push(message, deferred);
            Ok(())
        })
    }

    pub(super) fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.state.with(|state, deferred| {
            if let Err(cause) = state.room.try_acquire(1) {
                return Err(TrySendError::new(cause, message));
            }
            state.push(message, deferred);
            Ok(())
        })
    }

    pub(super) fn try_reserve(&self, places: usize) -> Result<(), TryAcquireError> {
        (self.state).peek(|state| (state.room.try_acquire(places)).map(|()| state.reserve(places)))
    }

    /// Fills a reserved place. With the receiver gone, the message is dropped.
    pub(super) fn send_reserved(&self, message: T) {
        let _unwanted = self.state.with(|state, deferred| {
            state.reserved -= 1;
            if state.receiver_gone {
                return Some(message);
            }
            state.push(message, deferred);
            None
        });
    }

    pub(super) fn unreserve(&self, places: usize) {
        self.state.with(|state, deferred| {
            state.reserved -= places;
            state.room.release(places, deferred);
            if self.is_finished(state) {
                deferred.wake(state.receiver.take());
            }
        });
    }

    pub(super) fn drop_sender(&self) {
        if self.senders.remove_strong() {
            self.state
                .with(|state, deferred| deferred.wake(state.receiver.take()));
        }
    }

    /// Whether nothing more can be queued.
    fn is_finished(&self, state: &State<T>) -> bool {
        self.senders.strong() == 0 || (state.room.is_closed() && state.reserved == 0)
    }

    /// Lets `take` at the queue. If it finds nothing and more may come, leaves `waker` there.
    #[inline]
    pub(super) fn receive<R>(
        &self,
        waker: Option<&Waker>,
        take: impl FnOnce(&mut State<T>, &mut Deferred) -> Option<R>,
    ) -> Result<R, TryRecvError> {
        self.state.with(|state, deferred| {
            if let Some(taken) = take(state, deferred) {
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
        self.state
            .with(|state, deferred| state.room.close(deferred));
        self.closing.wake_all();
    }

    pub(super) fn drop_receiver(&self) {
        let _unreceived = self.state.with(|state, deferred| {
            state.room.close(deferred);
            state.receiver_gone = true;
            deferred.discard(state.receiver.take());
            let unreceived = mem::take(&mut state.queue);
            state.vacate(unreceived.len().min(self.capacity), deferred);
            unreceived
        });
        self.closing.wake_all();
    }
}

/// A sender's place in the queue for room. Dropping it passes on the room that it had been given.
pub(super) struct Request<'a, T> {
    channel: &'a Channel<T>,
    places: usize,
    turn: Option<Turn>,
}

impl<'a, T> Request<'a, T> {
    pub(super) fn new(channel: &'a Channel<T>, places: usize) -> Self {
        Self {
            channel,
            places,
            turn: None,
        }
    }

    #[cold]
    fn cancel(&mut self) {
        self.channel.state.with(|state, deferred| {
            state.room.cancel(&mut self.turn, self.places, deferred);
        });
    }

    /// Once there is room, lets `fill` use it without letting go of the lock.
    #[inline]
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        fill: impl FnOnce(&mut State<T>, &mut Deferred),
    ) -> Poll<Result<(), AcquireError>> {
        poll_leaf(cx, Wait::CHANNEL_SEND, |cx| {
            self.channel.state.with(|state, deferred| {
                (state.room)
                    .poll_acquire(&mut self.turn, self.places, cx.waker(), deferred)
                    .map_ok(|()| fill(state, deferred))
            })
        })
    }
}

impl<T> Drop for Request<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.turn.is_some() {
            self.cancel();
        }
    }
}
