//! Futures that run with no executor: whichever thread wakes one polls it.
//!
//! Sockets and timers are woken by a reactor, outside its locks, so such a future goes on as long
//! as any reactor does. It must never block, and must do a bounded amount of work per poll.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use wakeline_core::context::scope::Guard;
use wakeline_core::util::lock;
use wakeline_core::{budget, wait};
use wakeline_reactor::{backend, leave};
use wakeline_timer::TimerFuture;

/// After this many polls in a row, the thread goes back to its own work.
const MAX_POLLS: usize = 8;

/// The delay of a poll that is left to a reactor.
const DELAY: Duration = Duration::from_micros(50);

type BoxFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// When a wake polls the future.
pub(crate) enum OnWake {
    /// Inside the call. Only for wakers that are never called under a lock.
    #[cfg(feature = "http2")]
    Inline(Arc<crate::http2::Affinity>),
    /// Soon after, from a timer. It uses the background reactor, since its runtime may stop.
    Deferred,
}

/// A future and its scheduling state. The wakers that the future has stored keep it alive.
pub(crate) struct BackgroundTask {
    state: Mutex<State>,
    on_wake: OnWake,
}

enum State {
    Idle {
        future: BoxFuture,
        /// A timer will run it.
        scheduled: bool,
    },
    /// A thread is polling the future, outside the lock. If `notified`, it must poll again.
    Running {
        notified: bool,
    },
    Done,
}

impl BackgroundTask {
    /// The future is first polled by [`run`](Self::run).
    pub(crate) fn new(
        on_wake: OnWake,
        future: impl Future<Output = ()> + Send + 'static,
    ) -> Arc<Self> {
        let state = Mutex::new(State::Idle {
            future: Box::pin(future),
            scheduled: false,
        });
        Arc::new(Self { state, on_wake })
    }

    /// Polls the future on this thread, or has the thread that is polling it poll again.
    pub(crate) fn run(self: &Arc<Self>) {
        let Some(mut future) = self.claim() else {
            return;
        };
        let waker = Waker::from(self.clone());
        for polls in 1.. {
            let _reactor = self.choose_reactor();
            let poll = || poll_detached(future.as_mut(), &waker).is_ready();
            // A panic ends the future, and must not unwind into a reactor or another request.
            let is_done = catch_unwind(AssertUnwindSafe(poll)).unwrap_or(true);
            let mut state = lock(&self.state);
            let (State::Running { notified }, false) = (&mut *state, is_done) else {
                *state = State::Done;
                return;
            };
            let scheduled = mem::take(notified);
            if !scheduled || polls == MAX_POLLS || matches!(self.on_wake, OnWake::Deferred) {
                *state = State::Idle { future, scheduled };
                drop(state);
                if scheduled {
                    self.start_timer();
                }
                return;
            }
        }
    }

    /// To be held while the future, or its timer, is polled.
    fn choose_reactor(&self) -> Option<Guard> {
        match &self.on_wake {
            #[cfg(feature = "http2")]
            OnWake::Inline(affinity) => affinity.enter(),
            // A simulated host has only its own reactor.
            OnWake::Deferred => backend::current().is_none().then(leave),
        }
    }

    fn claim(&self) -> Option<BoxFuture> {
        let mut state = lock(&self.state);
        match mem::replace(&mut *state, State::Running { notified: false }) {
            State::Idle { future, .. } => return Some(future),
            State::Running { .. } => *state = State::Running { notified: true },
            State::Done => *state = State::Done,
        }
        None
    }

    fn schedule(self: &Arc<Self>) {
        let needs_timer = match &mut *lock(&self.state) {
            State::Idle { scheduled, .. } => !mem::replace(scheduled, true),
            State::Running { notified } => {
                *notified = true;
                false
            }
            State::Done => false,
        };
        if needs_timer {
            self.start_timer();
        }
    }

    fn start_timer(self: &Arc<Self>) {
        let _reactor = self.choose_reactor();
        let delayed = Arc::new(DelayedRun {
            task: self.clone(),
            timer: OnceLock::new(),
        });
        let waker = Waker::from(delayed.clone());
        let mut delay = DELAY;
        let mut timer = TimerFuture::real_time(delay);
        // A timer that is already due stores no waker.
        while poll_detached(Pin::new(&mut timer), &waker).is_ready() {
            delay *= 2;
            timer = TimerFuture::real_time(delay);
        }
        delayed.timer.get_or_init(|| timer);
    }
}

impl Wake for BackgroundTask {
    fn wake(self: Arc<Self>) {
        match self.on_wake {
            #[cfg(feature = "http2")]
            OnWake::Inline(_) => self.run(),
            OnWake::Deferred => self.schedule(),
        }
    }
}

/// The waker of a timer. It owns that timer, so both live until it fires.
struct DelayedRun {
    task: Arc<BackgroundTask>,
    timer: OnceLock<TimerFuture>,
}

impl Wake for DelayedRun {
    fn wake(self: Arc<Self>) {
        self.task.run();
    }
}

/// Polls without using the budget or the wait labels of the task that happens to be running.
pub(crate) fn poll_detached<F: Future + ?Sized>(
    future: Pin<&mut F>,
    waker: &Waker,
) -> Poll<F::Output> {
    let labels = wait::mark();
    let outcome = budget::unconstrained(|| future.poll(&mut Context::from_waker(waker)));
    labels.rewind();
    outcome
}
