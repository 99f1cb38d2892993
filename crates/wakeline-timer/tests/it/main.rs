//! Timers with no wakeline executor. The facade's tests cover the paused clock.

use std::future::pending;
use std::pin::Pin;

use futures::future::join_all;
use futures::{FutureExt, StreamExt};
use wakeline_testkit::peers::{on_futures, on_smol, on_tokio};
use wakeline_testkit::{WakeCount, eventually, on_foreign_executors, watchdog};
use wakeline_timer::{Duration, Instant, TimerFuture, interval, sleep, sleep_until, timeout};

const MILLI: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

on_foreign_executors! {
    async fn a_sleep_is_never_early() {
        let sleeps = (0..200).map(|step| async move {
            let (start, duration) = (std::time::Instant::now(), Duration::from_nanos(step * 17_321));
            TimerFuture::new(duration).await;
            assert!(start.elapsed() >= duration);
        });
        join_all(sleeps).await;
    }

    async fn a_timeout_gives_the_output_or_elapses() {
        assert_eq!(timeout(HOUR, sleep(MILLI)).await, Ok(()));
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
        let elapsed = timeout(MILLI, pending::<()>()).await.unwrap_err();
        assert_eq!(std::io::Error::from(elapsed).kind(), std::io::ErrorKind::TimedOut);
    }

    async fn an_interval_is_a_stream_of_evenly_spaced_ticks() {
        let ticks: Vec<Instant> = interval(MILLI).take(4).collect().await;
        assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] == MILLI));
    }
}

#[test]
fn an_interval_tells_when_its_next_tick_is_due() {
    let mut ticks = interval(HOUR);
    let first = ticks.deadline();
    assert_eq!(on_futures(ticks.tick()), first);
    assert_eq!(ticks.deadline(), first + HOUR);
}

#[test]
fn a_timer_moves_between_executors() {
    watchdog(|| {
        let mut timer = sleep(HOUR);
        assert!(on_tokio(async { futures::poll!(&mut timer) }).is_pending());
        assert!(on_smol(async { futures::poll!(&mut timer) }).is_pending());
        Pin::new(&mut timer).reset(Instant::now() + MILLI);
        on_futures(&mut timer);
        assert!(timer.is_elapsed() && timer.now_or_never().is_some());
    });
}

#[test]
fn the_latest_waker_is_woken_even_after_a_reset() {
    let (mut timer, [earlier, latest]) = (sleep(HOUR), [(); 2].map(|()| WakeCount::default()));
    assert!(earlier.poll(&mut timer).is_pending() && latest.poll(&mut timer).is_pending());
    Pin::new(&mut timer).reset(Instant::now() + MILLI);
    eventually("the timer fires", || latest.wakes() == 1);
    assert_eq!((earlier.wakes(), earlier.held()), (0, 0));
}

#[test]
fn a_deadline_in_the_past_is_due() {
    let past = Instant::now() - Duration::from_secs(1);
    assert_eq!(sleep_until(past).deadline(), past);
    watchdog(move || on_futures(sleep_until(past)));
}

#[cfg(target_os = "linux")]
#[test]
fn ten_thousand_timers_share_one_thread() {
    wakeline_testkit::in_own_process(|| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let (before, waker) = (threads(), WakeCount::default());
        let mut timers: Vec<_> = (0..10_000).map(|_| sleep(HOUR)).collect();
        assert!(
            timers
                .iter_mut()
                .all(|timer| waker.poll(timer).is_pending())
        );
        assert_eq!(threads(), before + 1);
        drop(timers);
        assert_eq!(waker.held(), 0);
    });
}

#[cfg(unix)]
#[test]
fn a_timer_works_with_no_descriptor_left_and_the_driver_starts_later() {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
    wakeline_testkit::in_own_process(|| {
        let limit = getrlimit(Nofile);
        setrlimit(
            Nofile,
            Rlimit {
                current: Some(0),
                ..limit
            },
        )
        .unwrap();
        let start = Instant::now();
        on_futures(sleep(3 * MILLI));
        assert!(start.elapsed() >= 3 * MILLI);

        setrlimit(Nofile, limit).unwrap();
        let (mut timer, waker) = (sleep(HOUR), WakeCount::default());
        assert!(waker.poll(&mut timer).is_pending());
        assert_eq!((waker.wakes(), waker.held()), (0, 1));
    });
}
