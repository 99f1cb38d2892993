//! Which threads exist, how they are set up, and which signals they take.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use libc::{SIGTERM, SIGUSR1};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, yield_now};
use tokio::time::sleep;

use crate::harness::{current_thread, multi_thread, scenarios};
use crate::system::{self, signal_own_process, threads, threads_that_take};

pub(crate) const MILLI: Duration = Duration::from_millis(1);

/// Waits for a signal that comes only once the listener is pending.
pub(crate) async fn hear(number: i32) {
    let mut listener = signal(SignalKind::from_raw(number)).unwrap();
    let heard = tokio::spawn(async move { listener.recv().await });
    sleep(MILLI).await;
    signal_own_process(number);
    assert_eq!(heard.await.unwrap(), Some(()));
}

pub(crate) async fn abandon_a_child_and_see_it_reaped() {
    let child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let path = format!("/proc/{}", child.id().unwrap());
    drop(child);
    while fs::exists(&path).unwrap() {
        sleep(MILLI).await;
    }
}

scenarios! {
    fn current_thread_runtimes_start_no_thread() {
        let runtimes = [(); 8].map(|()| current_thread());
        for runtime in &runtimes {
            runtime.block_on(async {
                let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
                let address = listener.local_addr().unwrap();
                tokio::try_join!(listener.accept(), TcpStream::connect(address)).unwrap();
                tokio::spawn(sleep(MILLI)).await.unwrap();
            });
        }
        assert_eq!(threads(), 1);
    }

    fn signals_start_no_thread() {
        current_thread().block_on(async {
            hear(SIGUSR1).await;
            assert_eq!(threads(), 1);
        });
    }

    fn children_start_no_thread() {
        current_thread().block_on(async {
            let (input, release) = std::io::pipe().unwrap();
            let mut waits = JoinSet::new();
            for _ in 0..80 {
                waits.spawn(Command::new("cat").stdin(input.try_clone().unwrap()).status());
            }
            let abandoned = Command::new("cat").stdin(input).spawn().unwrap();
            drop(abandoned);
            sleep(MILLI).await;
            assert_eq!(threads(), 1);
            drop(release);
            assert!(waits.join_all().await.into_iter().all(|it| it.unwrap().success()));
            abandon_a_child_and_see_it_reaped().await;
        });
    }

    fn a_dropped_runtime_leaves_no_thread() {
        multi_thread().block_on(async {
            hear(SIGUSR1).await;
            tokio::fs::metadata("/").await.unwrap();
            tokio::task::spawn_blocking(|| ()).await.unwrap();
        });
        wakeline_testkit::eventually("the threads' ends", || threads() == 1);
    }

    fn a_signal_that_the_program_blocks_stays_pending() {
        current_thread().block_on(async {
            hear(SIGUSR1).await;
            system::block(SIGTERM);
            signal_own_process(SIGTERM);
            sleep(MILLI).await;
            assert_eq!(threads_that_take(SIGTERM), 0);
        });
    }

    fn no_thread_takes_a_signal_that_the_start_hook_blocks() {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).enable_all().on_thread_start(|| {
            system::block(SIGTERM);
            STARTED.fetch_add(1, SeqCst);
        });
        builder.build().unwrap().block_on(async {
            hear(SIGUSR1).await;
            tokio::fs::metadata("/").await.unwrap();
            system::block(SIGTERM);
            wakeline_testkit::eventually("the hooks", || STARTED.load(SeqCst) >= 3);
            wakeline_testkit::eventually("the masks", || threads_that_take(SIGTERM) == 0);
        });
    }

    fn files_lookups_and_streams_get_the_threads_settings() {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        static STOPPED: AtomicUsize = AtomicUsize::new(0);
        const STACK: usize = 5 << 20;
        let uses: [fn(&tokio::runtime::Runtime); 3] = [
            |runtime| assert!(runtime.block_on(tokio::fs::metadata("/")).is_ok()),
            |runtime| drop(runtime.block_on(tokio::net::lookup_host("localhost:80")).unwrap()),
            |runtime| {
                let mut stderr = tokio::io::stderr();
                runtime.block_on(stderr.write_all(b"\n")).unwrap();
                runtime.block_on(stderr.flush()).unwrap();
            },
        ];
        for use_a_thread in uses {
            let mut builder = Builder::new_current_thread();
            builder.thread_name("named").thread_stack_size(STACK);
            builder.on_thread_start(|| {
                assert_eq!(thread::current().name(), Some("named"));
                assert!(system::stack_size() >= STACK);
                STARTED.fetch_add(1, SeqCst);
            });
            builder.on_thread_stop(|| _ = STOPPED.fetch_add(1, SeqCst));
            use_a_thread(&builder.max_blocking_threads(1).build().unwrap());
            assert_eq!(STARTED.swap(0, SeqCst), 1);
            wakeline_testkit::eventually("the stop hook", || STOPPED.swap(0, SeqCst) == 1);
        }
    }

    fn files_and_blocking_jobs_share_one_limit() {
        let mut builder = Builder::new_current_thread();
        builder.max_blocking_threads(2).build().unwrap().block_on(async {
            let mut jobs = JoinSet::new();
            for _ in 0..100 {
                jobs.spawn(async { assert!(tokio::fs::metadata("/").await.is_ok()) });
                jobs.spawn_blocking(|| thread::sleep(MILLI));
            }
            yield_now().await;
            jobs.join_all().await;
            assert_eq!(threads(), 1 + 2);
        });
    }
}
