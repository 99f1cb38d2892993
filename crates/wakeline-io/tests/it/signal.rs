//! Signals go to the whole process, so each test has its own.

use std::io::ErrorKind;
use std::pin::pin;
use std::thread;
use std::time::Duration;

use futures::{FutureExt, StreamExt, poll, select_biased};
use rustix::process::{Signal, getpid, kill_process};
use wakeline_core::Park;
use wakeline_io::signal::ctrl_c;
use wakeline_io::signal::unix::{SignalKind, signal};
use wakeline_reactor::{Reactor, epoch};
use wakeline_testkit::peers::{on_futures, on_smol, on_tokio};
use wakeline_testkit::{eventually, in_own_process};

use crate::support::cancel;

async fn ctrl_c_is_heard() {
    let mut interrupted = pin!(ctrl_c());
    assert!(poll!(&mut interrupted).is_pending());
    kill_process(getpid(), Signal::INT).unwrap();
    interrupted.await.unwrap();
}

#[test]
fn ctrl_c_is_heard_on_every_executor() {
    in_own_process(|| {
        on_futures(ctrl_c_is_heard());
        on_tokio(ctrl_c_is_heard());
        on_smol(ctrl_c_is_heard());
        wakeline::block_on(ctrl_c_is_heard());
    });
}

#[test]
fn every_listener_hears_its_own_kind_once_and_nothing_earlier() {
    in_own_process(|| {
        on_futures(async {
            let mut first = signal(SignalKind::user_defined1()).unwrap();
            let mut second = signal(SignalKind::user_defined1()).unwrap();
            let mut other_kind = signal(SignalKind::user_defined2()).unwrap();
            for _ in 0..3 {
                cancel(first.recv()).await;
                kill_process(getpid(), Signal::USR1).unwrap();
                assert_eq!(first.recv().await, Some(()));
                assert_eq!(second.next().await, Some(()));
            }
            cancel(other_kind.recv()).await;
            cancel(signal(SignalKind::user_defined1()).unwrap().recv()).await;
        });
    });
}

/// The handler has run by the time that this returns.
#[allow(unsafe_code)]
fn interrupt() {
    // SAFETY: it takes no pointer.
    assert_eq!(unsafe { libc::raise(libc::SIGINT) }, 0);
}

fn a_new_listener_hears_ctrl_c() -> bool {
    ctrl_c().now_or_never().is_some()
}

/// Runs `test` in a reactor that only it turns, with the handler installed and no listener.
fn with_reactor(test: fn(&Reactor)) {
    in_own_process(move || {
        let reactor = Reactor::new().unwrap();
        let _entered = reactor.enter();
        assert!(!a_new_listener_hears_ctrl_c());
        test(&reactor);
    });
}

#[test]
fn a_loop_that_listens_anew_in_each_round_hears_a_signal_from_between_two_once() {
    with_reactor(|reactor| {
        let last_round = on_futures(async {
            for round in 0..10 {
                select_biased! {
                    _ = ctrl_c().fuse() => return Some(round),
                    () = async { reactor.park(Some(Duration::ZERO)) }.fuse() => {
                        if round == 3 {
                            interrupt();
                        }
                    }
                }
            }
            None
        });
        assert_eq!(last_round, Some(4));
        assert!(!a_new_listener_hears_ctrl_c());
    });
}

#[test]
fn a_signal_with_no_listener_is_kept_only_until_the_next_turn() {
    with_reactor(|reactor| {
        for timeout in [Duration::ZERO, Duration::from_nanos(1)] {
            interrupt();
            reactor.park(Some(timeout));
            assert!(!a_new_listener_hears_ctrl_c());
            interrupt();
            assert!(
                signal(SignalKind::hangup())
                    .unwrap()
                    .recv()
                    .now_or_never()
                    .is_none()
            );
            assert!(a_new_listener_hears_ctrl_c());
        }
    });
}

#[test]
fn a_signal_is_not_kept_for_a_later_reactor_or_for_a_thread_with_none() {
    with_reactor(|_| {
        interrupt();
        assert!(!thread::spawn(a_new_listener_hears_ctrl_c).join().unwrap());
        let _later = Reactor::new().unwrap().enter();
        assert!(!a_new_listener_hears_ctrl_c());
    });
}

#[test]
fn a_signal_is_not_kept_while_a_thread_waits_in_the_reactor() {
    with_reactor(|reactor| {
        let parked = reactor.clone();
        let waiter = thread::spawn(move || parked.park(None));
        eventually("the thread waits", || {
            epoch::advance() == epoch::of_last_turn()
        });
        interrupt();
        assert!(!a_new_listener_hears_ctrl_c());
        reactor.unpark();
        waiter.join().unwrap();
    });
}

#[cfg(target_os = "linux")]
#[test]
fn dropped_listeners_leave_no_descriptor() {
    in_own_process(|| {
        on_futures(cancel(ctrl_c()));
        let before = crate::descriptors::open_descriptors();
        (0..50).for_each(|_| on_futures(cancel(ctrl_c())));
        assert_eq!(crate::descriptors::open_descriptors(), before);
    });
}

#[test]
fn a_signal_that_cannot_be_handled_is_an_error() {
    for number in [libc::SIGKILL, libc::SIGSEGV, -1, 10_000] {
        let error = signal(SignalKind::from_raw(number)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(
            error
                .to_string()
                .starts_with(&format!("listen for signal {number}: "))
        );
    }
}
