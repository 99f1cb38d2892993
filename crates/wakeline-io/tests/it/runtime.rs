//! How the leaves behave towards wakeline's own runtime.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use wakeline::runtime::{Builder, Runtime};
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};
use wakeline_testkit::{WakeCount, eventually, watchdog};

use crate::support::{noise, tcp_pair, tcp_with_std_peer};

fn one_thread() -> Runtime {
    Builder::new_current_thread().build().unwrap()
}

/// Repeats `operation`, which is always ready, until another task has had a turn.
fn assert_yields(mut operation: impl AsyncFnMut() + Send + 'static) {
    watchdog(|| {
        one_thread().block_on(async move {
            operation().await;
            let ran = Arc::new(AtomicBool::new(false));
            let flag = ran.clone();
            wakeline::spawn(async move { flag.store(true, SeqCst) });
            while !ran.load(SeqCst) {
                operation().await;
            }
        });
    });
}

#[test]
fn a_socket_that_is_always_ready_yields() {
    let (mut ended, _) = wakeline::block_on(tcp_pair());
    assert_yields(async move || assert_eq!(ended.read(&mut [0]).await.unwrap(), 0));
}

#[cfg(feature = "fs")]
#[test]
fn a_file_that_is_always_ready_yields() {
    let mut empty = wakeline_io::fs::File::from_std(tempfile::tempfile().unwrap());
    assert_yields(async move || assert_eq!(empty.read(&mut [0]).await.unwrap(), 0));
}

#[test]
fn a_waiting_read_outlives_the_runtime_that_it_waited_on() {
    watchdog(|| {
        let runtime = one_thread();
        let (mut stream, mut peer) = runtime.block_on(tcp_with_std_peer());
        let (task, mut buf) = (WakeCount::default(), [0; 8]);
        let mut read = stream.read(&mut buf);
        runtime.block_on(async { assert!(task.poll(&mut read).is_pending()) });
        drop(runtime);
        peer.write_all(b"x").unwrap();
        eventually("the wake", || task.wakes() > 0);
        assert_eq!(futures::executor::block_on(read).unwrap(), 1);
    });
}

#[test]
fn a_socket_works_elsewhere_while_its_first_runtime_stands_still() {
    watchdog(|| {
        let stopped = one_thread();
        let (mut stream, mut peer) = stopped.block_on(tcp_with_std_peer());
        let mut buf = [0; 8];
        let mut read = stream.read(&mut buf);
        stopped.block_on(async { assert!(futures::poll!(&mut read).is_pending()) });
        peer.write_all(b"x").unwrap();
        assert_eq!(futures::executor::block_on(read).unwrap(), 1);
    });
}

#[test]
fn a_wait_abandoned_on_a_runtime_that_stands_still_holds_up_no_other() {
    watchdog(|| {
        let (running, stopped) = (one_thread(), one_thread());
        let (stream, mut peer) = running.block_on(tcp_with_std_peer());
        let stream = Arc::new(stream);
        let reader = stream.clone();
        let read = running.spawn(async move { (&*reader).read(&mut [0]).await });
        running.block_on(wakeline::task::yield_now());
        stopped.block_on(async {
            while stream.try_write(&[0; 1 << 16]).is_ok() {}
            crate::support::cancel(stream.writable()).await;
        });
        peer.write_all(b"x").unwrap();
        assert_eq!(running.block_on(read).unwrap().unwrap(), 1);
    });
}

#[test]
fn the_halves_of_a_stream_run_on_different_runtimes() {
    watchdog(|| {
        let (reading, writing) = (one_thread(), Runtime::new().unwrap());
        let (client, server) = reading.block_on(tcp_pair());
        let (mut reader, mut writer) = client.into_split();
        writing.spawn(async move { wakeline_io::io::copy(&server, &mut &server).await });
        writing.spawn(async move { writer.write_all(&noise(16 << 20)).await });
        let mut echoed = Vec::new();
        reading.block_on(reader.read_to_end(&mut echoed)).unwrap();
        assert!(echoed == noise(16 << 20));
    });
}

#[cfg(unix)]
#[test]
fn a_blocked_read_of_stdin_delays_neither_shutdown_nor_exit() {
    wakeline_testkit::in_own_process(|| {
        // The pipe stays open and silent to the very end of the process.
        std::mem::forget(crate::stdio::pipe_into_stdin());
        let (mut stdin, runtime) = (wakeline_io::io::stdin(), one_thread());
        runtime.block_on(crate::support::cancel(stdin.read(&mut [0; 8])));
        drop(runtime);
        assert!(
            WakeCount::default()
                .poll(&mut stdin.read(&mut [0; 8]))
                .is_pending()
        );
    });
}
