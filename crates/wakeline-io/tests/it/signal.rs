//! Signals go to the whole process, so each test has its own.

use std::io::ErrorKind;
use std::pin::pin;

use futures::{StreamExt, poll};
use rustix::process::{Signal, getpid, kill_process};
use wakeline_io::signal::ctrl_c;
use wakeline_io::signal::unix::{SignalKind, signal};
use wakeline_testkit::in_own_process;
use wakeline_testkit::peers::{on_futures, on_smol, on_tokio};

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
