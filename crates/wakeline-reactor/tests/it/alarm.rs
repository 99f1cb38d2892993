use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures::FutureExt;
use wakeline_core::{Idle, Park};
use wakeline_reactor::{Alarm, EnterGuard, Reactor, clock};
use wakeline_testkit::{WakeCount, watchdog};

const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn paused() -> (Reactor, EnterGuard) {
    let reactor = Reactor::new().unwrap();
    reactor.allow_pausing();
    let entered = reactor.enter();
    clock::pause();
    (reactor, entered)
}

/// Lets a paused clock run until it has nothing more to fire.
fn settle(reactor: &Reactor) -> Idle {
    std::iter::repeat_with(|| reactor.on_idle())
        .find(|&idle| idle != Idle::Progress)
        .unwrap()
}

#[test]
fn an_alarm_has_an_entry_only_while_it_is_pending() {
    let ((reactor, _entered), waker) = (paused(), WakeCount::default());
    let mut alarm = Alarm::new(clock::now() + HOUR);
    assert_eq!(reactor.timers(), 0);
    assert!(waker.poll(&mut alarm).is_pending());
    assert_eq!((reactor.timers(), waker.held()), (1, 1));
    drop(alarm);
    assert_eq!(
        (reactor.timers(), waker.held(), settle(&reactor)),
        (0, 0, Idle::Stalled)
    );
}

#[test]
fn an_alarm_moves_to_the_reactor_that_polls_it() {
    let [first, second] = [(); 2].map(|()| Reactor::new().unwrap());
    let (mut alarm, waker) = (Alarm::new(Instant::now() + HOUR), WakeCount::default());
    for reactor in [&first, &second] {
        let _entered = reactor.enter();
        assert!(waker.poll(&mut alarm).is_pending());
    }
    assert_eq!((first.timers(), second.timers()), (0, 1));
}

#[test]
fn a_closing_reactor_wakes_its_alarms_which_go_on_without_it() {
    watchdog(|| {
        let (reactor, waker) = (Reactor::new().unwrap(), WakeCount::default());
        let _entered = reactor.enter();
        let mut alarm = Alarm::new(Instant::now() + Duration::from_millis(1));
        assert!(waker.poll(&mut alarm).is_pending());
        reactor.close();
        assert_eq!(waker.wakes(), 1);
        futures::executor::block_on(alarm);
    });
}

#[test]
fn an_earlier_alarm_cuts_a_park_short() {
    watchdog(|| {
        let (reactor, waker) = (Reactor::new().unwrap(), WakeCount::default());
        let _entered = reactor.enter();
        let mut alarm = Alarm::new(Instant::now() + HOUR);
        assert!(waker.poll(&mut alarm).is_pending());
        // A reset that comes before the park is seen by the park itself, and one during it has to
        // interrupt it. Nothing announces that a thread is parked, so both are tried many times.
        for round in 0..200 {
            let parking = Barrier::new(2);
            thread::scope(|scope| {
                scope.spawn(|| {
                    parking.wait();
                    while waker.wakes() == round {
                        reactor.park(None);
                    }
                });
                parking.wait();
                thread::sleep(Duration::from_micros(5 * round as u64));
                // Not yet due by the wheel's time, so only a turn of the parked thread can fire it.
                alarm.reset(Instant::now() + Duration::from_micros(1));
            });
            assert_eq!(reactor.timers(), 0);
            assert!(waker.poll(&mut alarm).is_ready());
            alarm.reset(Instant::now() + HOUR);
            assert!(waker.poll(&mut alarm).is_pending());
        }
    });
}

#[test]
fn a_real_time_alarm_is_neither_fired_nor_stopped_by_a_paused_clock() {
    watchdog(|| {
        let ((reactor, _entered), waker) = (paused(), WakeCount::default());
        let (start, mut alarm) = (clock::now(), Alarm::after_real_time(HOUR));
        assert!(waker.poll(&mut alarm).is_pending());
        assert_eq!((settle(&reactor), clock::now()), (Idle::Stalled, start));
        clock::advance(2 * HOUR);
        assert!(waker.poll(&mut alarm).is_pending());
        alarm.reset(clock::now() + Duration::from_millis(1));
        futures::executor::block_on(&mut alarm);
        assert!(waker.poll(&mut alarm).is_ready());
    });
}

#[test]
fn an_unpark_before_the_park_is_not_lost() {
    watchdog(|| {
        let reactor = Reactor::new().unwrap();
        reactor.unpark();
        reactor.park(Some(Duration::ZERO));
        reactor.park(None);
    });
}

#[test]
fn a_waker_that_panics_does_not_keep_the_next_from_waking() {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("in a waker");
        }
    }
    let ((reactor, _entered), waker) = (paused(), WakeCount::default());
    let [mut first, mut second] = [(); 2].map(|()| Alarm::new(clock::now() + HOUR));
    let panics = Waker::from(Arc::new(Panics));
    assert!(
        first
            .poll_unpin(&mut Context::from_waker(&panics))
            .is_pending()
    );
    assert!(waker.poll(&mut second).is_pending());
    assert_eq!((settle(&reactor), waker.wakes()), (Idle::Stalled, 1));
}

#[test]
fn a_waker_may_call_back_into_the_reactor() {
    struct PollsAnAlarm;
    impl Drop for PollsAnAlarm {
        fn drop(&mut self) {
            let other = Reactor::new().unwrap();
            drop(other.enter());
            assert!(Alarm::new(clock::now() + HOUR).now_or_never().is_none());
        }
    }
    impl futures::task::ArcWake for PollsAnAlarm {
        fn wake_by_ref(_: &Arc<Self>) {
            drop(Self);
        }
    }
    watchdog(|| {
        let (reactor, _entered) = paused();
        let mut alarms = [(); 2].map(|()| Alarm::new(clock::now() + HOUR));
        for index in [0, 0, 1] {
            let waker = futures::task::waker(Arc::new(PollsAnAlarm));
            assert!(
                alarms[index]
                    .poll_unpin(&mut Context::from_waker(&waker))
                    .is_pending()
            );
        }
        let [dropped, fired] = alarms;
        drop(dropped);
        assert_eq!(settle(&reactor), Idle::Stalled);
        assert!(fired.now_or_never().is_some());
    });
}
