//! A program that becomes a daemon.

use libc::{SIGINT, SIGTERM};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use crate::harness::{FLAVOURS, current_thread, scenarios};
use crate::system::{in_fork, signal_own_process};
use crate::threads::{MILLI, abandon_a_child_and_see_it_reaped, hear};

async fn use_what_is_global(signal: i32) {
    hear(signal).await;
    tokio::fs::metadata("/").await.unwrap();
    abandon_a_child_and_see_it_reaped().await;
}

scenarios! {
    fn a_child_builds_a_runtime_after_its_parent_has_dropped_one() {
        for build in FLAVOURS {
            build().block_on(use_what_is_global(SIGINT));
            in_fork(|| {
                build().block_on(use_what_is_global(SIGTERM));
                in_fork(|| build().block_on(use_what_is_global(SIGINT)));
            });
        }
    }

    fn a_child_goes_on_with_its_parents_current_thread_runtime() {
        let runtime = current_thread();
        let terminated = runtime.block_on(async {
            let mut listener = signal(SignalKind::terminate()).unwrap();
            let terminated = tokio::spawn(async move { listener.recv().await });
            sleep(MILLI).await;
            Some(terminated)
        });
        in_fork(|| {
            runtime.block_on(async {
                sleep(MILLI).await;
                signal_own_process(SIGTERM);
                assert_eq!(terminated.unwrap().await.unwrap(), Some(()));
            });
            drop(runtime);
        });
    }
}
