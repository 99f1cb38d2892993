//! A channel for one value, such as the reply to a request.
//!
//! ```
//! # use wakeline_sync::oneshot;
//! # futures::executor::block_on(async {
//! let (sender, receiver) = oneshot::channel();
//! std::thread::spawn(move || sender.send("done"));
//! assert_eq!(receiver.await, Ok("done"));
//! # });
//! ```

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use wakeline_core::wait::Wait;
use wakeline_diagnostics::records::{self, Call, Kind};

use self::error::{RecvError, TryRecvError};
use crate::raw::{Deferred, End, block_on, pair, poll_leaf};

pub mod error {
    //! The errors of a oneshot channel.

    /// No value will come: the sender was dropped, or the receiver was closed first.
    #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
    #[error("channel closed")]
    pub struct RecvError(pub(super) ());

    /// Why [`try_recv`](super::Receiver::try_recv) has no value.
    #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
    pub enum TryRecvError {
        /// It may still come.
        #[error("channel empty")]
        Empty,
        /// It never will, or it was already received.
        #[error("channel closed")]
        Closed,
    }
}

/// Makes a channel for one value. Await the receiver itself, which fails if the sender is dropped
/// unused.
///
/// ```
/// # use wakeline_sync::oneshot;
/// # futures::executor::block_on(async {
/// let (reply, answer) = oneshot::channel();
/// reply.send(200).unwrap();
/// assert_eq!(answer.await, Ok(200));
/// # });
/// ```
#[inline]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let [sender, receiver] = pair(State::Open {
        receiver: None,
        rare: None,
    });
    Call::prepare(receiver.address());
    (Sender(sender), Receiver(receiver))
}

/// The value takes the place of the wakers, which keeps the channel small.
enum State<T> {
    Open {
        receiver: Option<Waker>,
        rare: Option<Box<Rare>>,
    },
    Sent(T),
    Closed,
}

/// What few channels need.
#[derive(Default)]
struct Rare {
    /// That of a wait for `closed`.
    sender: Option<Waker>,
    call: Option<Call>,
}

impl<T> State<T> {
    /// The sender's last step. Returns false if the receiver had closed the channel.
    #[inline]
    fn finish_sending(&mut self, deferred: &mut Deferred) -> bool {
        let Self::Open { receiver, rare } = self else {
            return false;
        };
        deferred.wake(receiver.take());
        if let Some(rare) = rare.take() {
            rare.call.into_iter().for_each(Call::answer);
            deferred.discard(rare.sender);
        }
        true
    }

    /// Refuses a value from now on, but keeps one that has come.
    fn close(&mut self, deferred: &mut Deferred) {
        if let Self::Open { receiver, rare } = self {
            deferred.wake(rare.take().and_then(|rare| rare.sender));
            deferred.discard(receiver.take());
            *self = Self::Closed;
        }
    }

    /// Ends the channel and gives up its value. It must not be open.
    #[inline]
    fn take(&mut self) -> Option<T> {
        match mem::replace(self, Self::Closed) {
            Self::Sent(value) => Some(value),
            _ => None,
        }
    }
}

/// Sends the value. Dropping it instead gives the receiver an error.
pub struct Sender<T>(End<State<T>>);

const SENDER_IS_LIVE: &str = "a sender leaves only when it is consumed";

impl<T> Sender<T> {
    /// Sends `value` without waiting, or hands it back if the receiver is closed or dropped.
    #[inline]
    pub fn send(mut self, value: T) -> Result<(), T> {
        let sent = self.0.leave(|state, deferred| {
            if !state.finish_sending(deferred) {
                return Err(value);
            }
            *state = State::Sent(value);
            Ok(())
        });
        sent.expect(SENDER_IS_LIVE)
    }

    /// Whether the receiver is closed or dropped.
    pub fn is_closed(&self) -> bool {
        let closed = self.0.with(|state, _| matches!(state, State::Closed));
        closed.expect(SENDER_IS_LIVE)
    }

    /// Waits until the receiver is closed or dropped, so that work which nobody wants can stop. It
    /// is cancel safe.
    pub async fn closed(&mut self) {
        poll_fn(|cx| self.poll_closed(cx)).await;
    }

    /// One poll of [`closed`](Self::closed). Only the latest waker is woken.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        poll_leaf(cx, Wait::CHANNEL_CLOSE, |cx| {
            let closed = self.0.with(|state, deferred| {
                let State::Open { rare, .. } = state else {
                    return Poll::Ready(());
                };
                deferred.refresh(&mut rare.get_or_insert_default().sender, cx.waker());
                Poll::Pending
            });
            closed.expect(SENDER_IS_LIVE)
        })
    }
}

impl<T> Drop for Sender<T> {
    #[inline]
    fn drop(&mut self) {
        self.0.leave(|state, deferred| {
            state.finish_sending(deferred);
            *state = State::Closed;
        });
    }
}

/// A future of the value.
///
/// # Cancel safety
///
/// Awaiting `&mut receiver` is cancel safe: the value stays in the channel until a poll returns it.
///
/// # Panics
///
/// If it is polled after it has finished.
pub struct Receiver<T>(End<State<T>>);

impl<T> Receiver<T> {
    /// Makes a later `send` fail. A value that was already sent can still be received.
    pub fn close(&mut self) {
        self.0.with(State::close);
    }

    /// Whether it has returned its value or its error, and so must not be polled again.
    pub fn is_terminated(&self) -> bool {
        self.0.has_left()
    }

    /// Whether no value is waiting to be received.
    pub fn is_empty(&self) -> bool {
        self.0.with(|state, _| matches!(state, State::Sent(_))) != Some(true)
    }

    /// Takes the value if it has come. Any result but `Empty` finishes the receiver.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        let value = self.0.leave_when(|state, _| match state {
            State::Open { .. } => Poll::Pending,
            ended => Poll::Ready(ended.take()),
        });
        match value {
            Some(Poll::Ready(Some(value))) => Ok(value),
            Some(Poll::Pending) => Err(TryRecvError::Empty),
            _ => Err(TryRecvError::Closed),
        }
    }

    /// Waits for the value, blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_recv(self) -> Result<T, RecvError> {
        block_on("receiver", self)
    }
}

impl<T> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let address = self.0.address();
        let mut call = None;
        let outcome = poll_leaf(cx, Wait::CHANNEL_RECEIVE, |cx| {
            let value = self.0.leave_when(|state, deferred| match state {
                State::Open { receiver, rare } => {
                    if let Some(made) = Call::begin(address, cx.waker()) {
                        rare.get_or_insert_default().call = Some(made);
                    }
                    call = rare
                        .as_ref()
                        .and_then(|rare| rare.call.as_ref().map(Call::channel));
                    deferred.refresh(receiver, cx.waker());
                    Poll::Pending
                }
                ended => Poll::Ready(ended.take().ok_or(RecvError(()))),
            });
            value.expect("a oneshot receiver was polled after it finished")
        });
        if let Some(channel) = call {
            records::describe(|| (channel, "for a reply".into()));
            return outcome;
        }
        records::describe_receive::<T, _>(Kind::Oneshot, address, outcome)
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        let _unreceived = self.0.leave(|state, deferred| {
            state.close(deferred);
            state.take()
        });
    }
}

wakeline_util::opaque_debug!(Sender<T>, Receiver<T>);
