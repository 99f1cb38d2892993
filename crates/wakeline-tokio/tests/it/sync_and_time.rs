//! `sync` and `time`, where they add to their layers.

use std::future::pending;
use std::pin::pin;

use futures::executor::block_on;
use tokio::runtime::Builder;
use tokio::sync::{Notify, futures::Notified, mpsc};
use tokio::time::{self, Duration, Instant, error::Error};
use wakeline_testkit::{panic_message, watchdog};

fn paused(test: impl AsyncFnOnce() + Send + 'static) {
    watchdog(|| {
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build();
        runtime.unwrap().block_on(test());
    });
}

#[test]
fn a_paused_clock_fires_timers_on_whole_milliseconds() {
    paused(async || {
        let (start, micros) = (Instant::now(), Duration::from_micros);
        let mut sleep = pin!(time::sleep(micros(2_300)));
        assert_eq!(sleep.deadline(), start + micros(2_300));
        sleep.as_mut().await;
        assert_eq!(start.elapsed(), micros(3_000));
        sleep.as_mut().reset(start + micros(3_001));
        assert_eq!(
            (sleep.deadline(), sleep.is_elapsed()),
            (start + micros(3_001), false)
        );
        sleep.as_mut().await;
        assert_eq!((start.elapsed(), sleep.is_elapsed()), (micros(4_000), true));
        time::timeout(micros(1), pending::<()>()).await.unwrap_err();
        assert_eq!(start.elapsed(), micros(5_000));
    });
}

#[test]
fn a_paused_clock_reaches_the_longest_duration() {
    paused(async || {
        let start = Instant::now();
        time::sleep(Duration::MAX).await;
        time::timeout(Duration::MAX, pending::<()>())
            .await
            .unwrap_err();
        assert_eq!(start.elapsed().as_secs(), 60 * 365 * 24 * 3600);
    });
}

#[test]
fn a_paused_clock_keeps_time_for_ages() {
    paused(async || {
        let year = Duration::from_secs(365 * 24 * 3600);
        let milli = Duration::from_millis(1);
        let start = Instant::now();
        for _ in 0..30 {
            time::sleep(Duration::MAX).await;
        }
        time::sleep(2_000 * year).await;
        time::advance(100 * year).await;
        time::sleep(milli).await;
        assert_eq!(start.elapsed(), 3_000 * year + milli);

        let mut ticks = time::interval(Duration::MAX);
        let first = ticks.tick().await;
        assert_eq!(ticks.tick().await - first, 30 * year);

        time::resume();
        let resumed = Instant::now();
        time::sleep(milli).await;
        time::sleep(10 * milli).await;
        assert!((11 * milli..year).contains(&resumed.elapsed()));
    });
}

#[test]
fn an_interval_ticks_on_whole_milliseconds_and_keeps_its_schedule() {
    paused(async || {
        let start = Instant::now();
        let mut ticks = time::interval(Duration::from_micros(1_500));
        for expected in [(0, 0), (1_500, 2_000), (3_000, 3_000)] {
            let scheduled = ticks.tick().await - start;
            assert_eq!(
                (scheduled.as_micros(), start.elapsed().as_micros()),
                expected
            );
        }
    });
}

#[tokio::test]
async fn a_running_clock_ends_one_tiny_sleep_in_each_millisecond() {
    let start = Instant::now();
    for _ in 0..11 {
        time::sleep(Duration::from_nanos(1)).await;
    }
    assert!(start.elapsed() >= Duration::from_millis(10));
}

#[test]
fn timers_and_sockets_need_a_runtime_that_enables_them() {
    let timer = || drop(time::sleep(Duration::ZERO));
    let socket = || drop(block_on(tokio::net::UdpSocket::bind("127.0.0.1:0")).unwrap());
    assert!(panic_message(timer).contains("this thread is in none"));
    assert!(panic_message(socket).contains("this thread is in none"));

    let timers_only = Builder::new_current_thread().enable_time().build().unwrap();
    let _inside = timers_only.enter();
    timer();
    assert!(panic_message(socket).contains("`enable_io`"));

    let io_only = Builder::new_current_thread().enable_io().build().unwrap();
    let _inside = io_only.enter();
    socket();
    assert!(panic_message(timer).contains("`enable_time`"));

    let facades = wakeline_runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let _inside = facades.enter();
    timer();
    socket();
}

#[test]
fn a_send_times_out_and_gives_its_message_back() {
    let (sender, _receiver) = mpsc::channel(1);
    sender.try_send(1).unwrap();
    let refused = block_on(sender.send_timeout(2, Duration::from_millis(1)));
    assert_eq!(refused, Err(mpsc::error::SendTimeoutError::Timeout(2)));
}

#[tokio::test]
async fn a_library_can_name_the_futures_that_it_stores() {
    let notify = Notify::new();
    let waiting: time::Timeout<Notified<'_>> = time::timeout(Duration::ZERO, notify.notified());
    let error = std::io::Error::from(waiting.await.unwrap_err());
    assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
}

#[test]
fn a_timer_error_is_of_one_kind() {
    let kinds = |error: Error| {
        [
            error.is_shutdown(),
            error.is_at_capacity(),
            error.is_invalid(),
        ]
    };
    assert_eq!(kinds(Error::shutdown()), [true, false, false]);
    assert_eq!(kinds(Error::at_capacity()), [false, true, false]);
    assert_eq!(kinds(Error::invalid()), [false, false, true]);
}
