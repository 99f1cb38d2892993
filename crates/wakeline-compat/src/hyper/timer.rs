//! hyper's timeouts, on wakeline's clock.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::rt::{Sleep, Timer};
use wakeline_timer::{Instant, TimerFuture};

/// Gives hyper wakeline's timers. They work under any executor, and follow a paused clock.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct HyperTimer;

impl HyperTimer {
    /// The timer. It has no state.
    pub fn new() -> Self {
        Self
    }
}

impl Timer for HyperTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Sleep>> {
        self.sleep_until((Instant::now() + duration).into_std())
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn Sleep>> {
        let deadline = deadline.into();
        let timer = wakeline_timer::sleep_until(deadline);
        Box::pin(LazySleep { timer, deadline })
    }

    fn now(&self) -> std::time::Instant {
        Instant::now().into_std()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn Sleep>>, deadline: std::time::Instant) {
        match sleep.as_mut().downcast_mut_pin::<LazySleep>() {
            Some(mut ours) => ours.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

/// hyper postpones a connection's timeout at every request, and it hardly ever fires. So the entry
/// in the wheel stays where it is, and moves only when it turns out to have come too soon.
struct LazySleep {
    /// Never due after `deadline`.
    timer: TimerFuture,
    deadline: Instant,
}

impl LazySleep {
    fn reset(&mut self, deadline: Instant) {
        self.deadline = deadline;
        if deadline < self.timer.deadline() {
            Pin::new(&mut self.timer).reset(deadline);
        }
    }
}

impl Future for LazySleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { timer, deadline } = self.get_mut();
        let mut timer = Pin::new(timer);
        loop {
            ready!(timer.as_mut().poll(cx));
            if timer.deadline() >= *deadline {
                return Poll::Ready(());
            }
            timer.as_mut().reset(*deadline);
        }
    }
}

impl Sleep for LazySleep {}
