use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use wakeline::task::{spawn_blocking, yield_now};
use wakeline::time::{
    self, Duration, Instant, MissedTickBehavior, advance, interval, sleep, timeout,
};
use wakeline::{future, spawn};
use wakeline_testkit::{panic_message, watchdog};

use crate::{HOUR, MILLI, paused};

const NANO: Duration = Duration::from_nanos(1);
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

fn run<F: Future<Output = ()> + 'static>(test: fn() -> F) {
    watchdog(move || paused().block_on(async { test().await }));
}

#[test]
fn a_send_times_out_on_the_paused_clock() {
    use wakeline::sync::mpsc::{self, error::SendTimeoutError};

    let (sender, _receiver) = mpsc::channel(1);
    sender.try_send(1).unwrap();
    let refused = paused().block_on(sender.send_timeout(2, HOUR));
    assert_eq!(refused, Err(SendTimeoutError::Timeout(2)));
}

#[test]
fn sleeps_are_exact_to_the_nanosecond() {
    run(|| async {
        let start = Instant::now();
        let durations = [
            Duration::ZERO,
            NANO,
            999_999 * NANO,
            HOUR + 7 * NANO,
            100 * YEAR + NANO,
        ];
        let measure = |duration| spawn(sleep(duration).map(move |()| start.elapsed()));
        for (task, duration) in durations.map(measure).into_iter().zip(durations) {
            assert_eq!(task.await.unwrap(), duration);
        }
    });
}

#[test]
fn advance_wakes_a_timer_at_its_deadline_and_not_before() {
    run(|| async {
        let sleeper = spawn(sleep(HOUR));
        yield_now().await;
        advance(HOUR - NANO).await;
        assert!(!sleeper.is_finished());
        advance(NANO).await;
        assert!(sleeper.is_finished());
    });
}

#[test]
fn timers_due_together_fire_in_the_order_in_which_they_began_to_wait() {
    run(|| async {
        let order = Arc::new(Mutex::new(Vec::new()));
        for number in 0..100 {
            let order = order.clone();
            spawn(sleep(HOUR).map(move |()| order.lock().unwrap().push(number)));
        }
        sleep(HOUR - MILLI).await;
        sleep(HOUR).await;
        assert_eq!(*order.lock().unwrap(), Vec::from_iter(0..100));
    });
}

#[test]
fn far_deadlines_never_fire_and_never_overflow() {
    run(|| async {
        for far in [
            Duration::MAX,
            Duration::from_secs(u64::MAX >> 2),
            600 * YEAR,
        ] {
            assert!(timeout(YEAR, sleep(far)).await.is_err());
            assert_eq!(timeout(far, sleep(YEAR)).await, Ok(()));

            let mut reset = pin!(sleep(MILLI));
            assert!(futures::poll!(&mut reset).is_pending());
            reset.as_mut().reset(Instant::now() + far + far);
            assert!(timeout(YEAR, reset).await.is_err());

            for missed in [
                MissedTickBehavior::Burst,
                MissedTickBehavior::Delay,
                MissedTickBehavior::Skip,
            ] {
                let mut ticks = interval(far);
                ticks.set_missed_tick_behavior(missed);
                advance(HOUR).await;
                ticks.tick().await;
                assert!(timeout(YEAR, ticks.tick()).await.is_err());
            }
        }
    });
}

#[test]
fn each_missed_tick_behaviour_has_its_schedule() {
    run(|| async {
        let schedules = [
            (MissedTickBehavior::Burst, [250, 250, 300]),
            (MissedTickBehavior::Delay, [250, 350, 450]),
            (MissedTickBehavior::Skip, [250, 300, 400]),
        ];
        for (missed, schedule) in schedules {
            let mut ticks = interval(100 * MILLI);
            ticks.set_missed_tick_behavior(missed);
            let start = ticks.tick().await;
            advance(250 * MILLI).await;
            for expected in schedule {
                ticks.tick().await;
                assert_eq!(start.elapsed(), expected * MILLI, "{missed:?}");
            }
        }
    });
}

#[test]
fn the_clock_does_not_jump_past_a_blocking_job() {
    run(|| async {
        let start = Instant::now();
        for _ in 0..200 {
            timeout(NANO, spawn_blocking(std::thread::yield_now))
                .await
                .unwrap()
                .unwrap();
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
    });
}

#[test]
fn a_resumed_clock_runs_on_from_where_it_stood() {
    run(|| async {
        let start = Instant::now();
        sleep(HOUR).await;
        let waiting = spawn(sleep(2 * MILLI));
        time::resume();
        waiting.await.unwrap();
        assert!((HOUR + 2 * MILLI..2 * HOUR).contains(&start.elapsed()));
        time::pause();
        assert!(timeout(YEAR, future::pending::<()>()).await.is_err());
    });
}

#[test]
fn pausing_where_it_cannot_work_says_why() {
    let on_pool = || {
        wakeline::runtime::Runtime::new()
            .unwrap()
            .block_on(async { time::pause() })
    };
    assert!(panic_message(on_pool).contains("only a current-thread"));
    assert!(panic_message(time::pause).contains("only a current-thread"));
    assert!(panic_message(|| wakeline::block_on(advance(NANO))).contains("not paused"));
}
