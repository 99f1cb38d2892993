//! [`Notify`] and its futures.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Poll, Waker};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use crate::raw::primitives::{AtomicUsize, const_fn};
use crate::raw::{BriefLock, Deferred, Ticket, WaitQueue};

/// Wakes one waiting task, or all of them. It carries no data.
///
/// [`notify_one`](Self::notify_one) with nobody waiting leaves a permit, at most one, which the
/// next waiter takes. So a notification that comes just before the wait is not lost.
///
/// ```
/// # use wakeline_sync::Notify;
/// # futures::executor::block_on(async {
/// let work_arrived = Notify::new();
/// work_arrived.notify_one();
/// work_arrived.notified().await;
/// # });
/// ```
pub struct Notify {
    /// The calls of `notify_waiters` so far. It changes only under the lock.
    round: AtomicUsize,
    state: BriefLock<State>,
}

struct State {
    permit: bool,
    waiters: WaitQueue,
    /// The waiters that were chosen and have not finished. One that is dropped passes that on.
    chosen: BTreeMap<Ticket, Choice>,
}

#[derive(Clone, Copy)]
enum Choice {
    Oldest,
    Newest,
}

impl State {
    fn choose(&mut self, choice: Choice, deferred: &mut Deferred) {
        let chosen = match choice {
            Choice::Oldest => self.waiters.wake_front(deferred),
            Choice::Newest => self.waiters.wake_back(deferred),
        };
        match chosen {
            Some(ticket) => _ = self.chosen.insert(ticket, choice),
            None => self.permit = true,
        }
    }
}

impl Notify {
    /// A `Notify` with no permit.
    pub fn new() -> Self {
        Self::const_new()
    }

    const_fn! {
        /// [`new`](Self::new), for a `static`.
        pub fn const_new() -> Self {
            Self {
                round: AtomicUsize::new(0),
                state: BriefLock::new(State { permit: false, waiters: WaitQueue::new(), chosen: BTreeMap::new() }),
            }
        }
    }

    /// Waits for a notification.
    ///
    /// The future hears [`notify_waiters`](Self::notify_waiters) from the moment it is made. It
    /// joins the queue for [`notify_one`](Self::notify_one) when it is first polled or
    /// [enabled](Notified::enable).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses its place in the queue. If it had been chosen but had not
    /// finished, the notification goes to another waiter or becomes the permit.
    pub fn notified(&self) -> Notified<'_> {
        Notified(Waiter::new(self))
    }

    /// [`notified`](Self::notified), for a future that borrows nothing. It is as cancel safe.
    pub fn notified_owned(self: Arc<Self>) -> OwnedNotified {
        OwnedNotified(Waiter::new(self))
    }

    /// Wakes the task that has waited longest, or leaves a permit.
    pub fn notify_one(&self) {
        self.state
            .with(|state, deferred| state.choose(Choice::Oldest, deferred));
    }

    /// Wakes the task that began to wait last, or leaves a permit.
    pub fn notify_last(&self) {
        self.state
            .with(|state, deferred| state.choose(Choice::Newest, deferred));
    }

    /// Completes every [`Notified`] that exists, polled or not. It leaves no permit.
    pub fn notify_waiters(&self) {
        self.state.with(|state, deferred| {
            self.round.fetch_add(1, Release);
            state.waiters.wake_all(deferred);
        });
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

wakeline_util::opaque_debug!(Notify);

#[derive(Debug)]
struct Waiter<P: Deref<Target = Notify>> {
    notify: P,
    round: usize,
    ticket: Option<Ticket>,
    done: bool,
}

impl<P: Deref<Target = Notify>> Waiter<P> {
    fn new(notify: P) -> Self {
        Self {
            round: notify.round.load(Acquire),
            notify,
            ticket: None,
            done: false,
        }
    }

    /// Takes a notification and returns true, or waits in the queue.
    fn advance(&mut self, waker: Option<&Waker>) -> bool {
        let Notify { round, state } = &*self.notify;
        let step = |state: &mut State, deferred: &mut Deferred| {
            let chosen = (self.ticket).is_some_and(|ticket| state.chosen.remove(&ticket).is_some());
            if chosen || round.load(Acquire) != self.round || mem::take(&mut state.permit) {
                self.ticket = None;
                return true;
            }
            if waker.is_some() || self.ticket.is_none() {
                let waker = waker.unwrap_or(Waker::noop());
                state.waiters.wait(&mut self.ticket, waker, deferred);
            }
            false
        };
        self.done = self.done || state.with(step);
        self.done
    }

    /// Joins the queue for a task that has to yield first, because its budget is spent. A stored
    /// permit becomes this waiter's, but is passed on if the waiter is dropped.
    #[cold]
    fn enqueue(&mut self, waker: &Waker) {
        self.notify.state.with(|state, deferred| {
            if !self.done && self.ticket.is_none() && self.notify.round.load(Acquire) == self.round
            {
                self.ticket = Some(state.waiters.push((), waker));
                if mem::take(&mut state.permit) {
                    state.choose(Choice::Oldest, deferred);
                }
            }
        });
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if budget::poll_proceed(cx).is_pending() {
            self.enqueue(cx.waker());
        } else if self.advance(Some(cx.waker())) {
            budget::spend();
            return Poll::Ready(());
        } else {
            wait::note(Wait::NOTIFY);
        }
        Poll::Pending
    }
}

impl<P: Deref<Target = Notify>> Drop for Waiter<P> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.notify
                .state
                .with(|state, deferred| match state.chosen.remove(&ticket) {
                    Some(choice) => state.choose(choice, deferred),
                    None => state.waiters.remove(ticket, deferred),
                });
        }
    }
}

/// The future of [`Notify::notified`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Notified<'a>(Waiter<&'a Notify>);

/// The future of [`Notify::notified_owned`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct OwnedNotified(Waiter<Arc<Notify>>);

macro_rules! notified_methods {
    ($future:ty) => {
        impl $future {
            /// Joins the queue for [`Notify::notify_one`] without waiting, and returns whether the
            /// future is already complete.
            ///
            /// With several consumers, enable the future before looking for work. Otherwise two
            /// notifications that come between the look and the wait merge into one permit.
            pub fn enable(mut self: Pin<&mut Self>) -> bool {
                self.0.advance(None)
            }
        }

        impl Future for $future {
            type Output = ();

            fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
                self.0.poll(cx)
            }
        }
    };
}

notified_methods!(Notified<'_>);
notified_methods!(OwnedNotified);
