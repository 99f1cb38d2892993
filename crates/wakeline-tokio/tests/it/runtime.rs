//! Runtimes, their builder and their handles.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};

use futures::channel::oneshot;
use static_assertions::{assert_impl_all, assert_not_impl_any};
use tokio::runtime::{Builder, EnterGuard, Handle, LocalRuntime, Runtime, RuntimeFlavor};
use tokio::task::{spawn_blocking, yield_now};
use wakeline_testkit::{eventually, watchdog};

assert_impl_all!(EnterGuard<'_>: Sync);
assert_not_impl_any!(EnterGuard<'_>: Send);
assert_not_impl_any!(LocalRuntime: Send, Sync);

#[tokio::test(flavor = "multi_thread", worker_threads = 3, name = "main")]
async fn the_attribute_passes_its_options_on() {
    let handle = Handle::current();
    assert_eq!(handle.runtime_flavor(), RuntimeFlavor::MultiThread);
    assert_eq!(handle.metrics().num_workers(), 3);
    assert_eq!(handle.name(), Some("main"));
}

#[tokio::test]
async fn it_is_one_runtime_with_wakelines() {
    let ours = wakeline_runtime::Handle::current();
    assert_eq!(ours.id(), Handle::current().id());
    let task = tokio::spawn(std::future::pending::<()>());
    yield_now().await;
    let dump = ours.dump();
    let listed = dump.tasks().iter().find(|info| info.id == task.id());
    assert_eq!(listed.unwrap().location.file(), file!());
}

#[test]
fn waiting_forever_on_purpose_raises_no_warning() {
    watchdog(|| {
        let warned = Arc::new(Mutex::new(Vec::new()));
        let record = warned.clone();
        let runtime = wakeline_runtime::Builder::new_current_thread()
            .on_warning(move |warning| record.lock().unwrap().push(warning.tasks()[0].id))
            .long_poll_threshold(std::time::Duration::MAX)
            .build()
            .unwrap();
        let lost = runtime.block_on(async {
            let _on_purpose = tokio::spawn(std::future::pending::<()>());
            let lost = wakeline_runtime::task::spawn(std::future::pending::<()>());
            yield_now().await;
            lost.id()
        });
        drop(runtime);
        assert_eq!(*warned.lock().unwrap(), [lost]);
    });
}

#[test]
fn thread_hooks_run_inside_the_runtime() {
    watchdog(|| {
        let (seen, ids) = mpsc::channel();
        let hook = move || seen.send(Handle::current().id()).unwrap();
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .on_thread_start(hook.clone())
            .on_thread_stop(hook)
            .build()
            .unwrap();
        let id = runtime.handle().id();
        runtime.block_on(async { spawn_blocking(|| ()).await.unwrap() });
        drop(runtime);
        assert_eq!(ids.try_iter().collect::<Vec<_>>(), [id; 4]);
    });
}

#[test]
fn a_task_that_the_park_hook_spawns_runs() {
    watchdog(|| {
        let (sender, spawned) = oneshot::channel();
        let (sender, unparks) = (Mutex::new(Some(sender)), Arc::new(AtomicUsize::new(0)));
        let counted = unparks.clone();
        let runtime = Builder::new_current_thread()
            .on_thread_park(move || {
                if let Some(sender) = sender.lock().unwrap().take() {
                    tokio::spawn(async { sender.send(()) });
                }
            })
            .on_thread_unpark(move || _ = counted.fetch_add(1, SeqCst))
            .build()
            .unwrap();
        runtime.block_on(spawned).unwrap();
        assert_eq!(unparks.load(SeqCst), 1);
    });
}

#[test]
fn a_global_queue_interval_of_one_takes_a_remote_task_at_the_next_poll() {
    watchdog(|| {
        let mut builder = Builder::new_current_thread();
        let runtime = builder.global_queue_interval(1).build().unwrap();
        let (handle, ran) = (runtime.handle().clone(), Arc::new(AtomicBool::new(false)));
        let flag = ran.clone();
        runtime.block_on(async {
            let remote = move || drop(handle.spawn(async move { flag.store(true, SeqCst) }));
            std::thread::spawn(remote).join().unwrap();
            wakeline_core::yield_now().await;
            assert!(ran.load(SeqCst));
        });
    });
}

#[test]
fn an_idle_workers_park_count_is_odd() {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .unwrap();
    let metrics = runtime.metrics();
    eventually("the worker parks", || {
        metrics.worker_park_unpark_count(0) % 2 == 1
    });
    assert!(metrics.worker_park_count(0) > 0);
    let index = runtime.block_on(runtime.spawn(async { tokio::runtime::worker_index() }));
    assert_eq!(index.unwrap(), Some(0));
    assert_eq!(tokio::runtime::worker_index(), None);
}

#[test]
fn a_large_future_is_not_copied_down_the_stack() {
    const SIZE: usize = 256 * 1024;
    let large = || {
        let bytes = [1u8; SIZE];
        async move { std::hint::black_box(&bytes).len() }
    };
    let thread = std::thread::Builder::new().stack_size(8 * SIZE);
    let run = move || {
        let runtime = Runtime::new().unwrap();
        let _current = runtime.enter();
        runtime.block_on(tokio::spawn(large())).unwrap()
    };
    assert_eq!(thread.spawn(run).unwrap().join().unwrap(), SIZE);
}

#[cfg(unix)]
#[test]
fn wakeline_seed_decides_the_order_of_a_tests_tasks() {
    let order = |seed: &str| {
        let output = wakeline_testkit::test_binary()
            .args(["--exact", "runtime::ten_tasks_run", "--nocapture"])
            .env("WAKELINE_SEED", seed)
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        text.split('|').nth(1).unwrap().to_owned()
    };
    assert_eq!(order(""), "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]");
    assert_eq!(order("1"), order("1"));
    assert_ne!(order("1"), order("2"));
}

#[tokio::test]
async fn ten_tasks_run() {
    let tasks: tokio::task::JoinSet<_> = (0..10).map(|index| async move { index }).collect();
    let order = tasks.join_all().await;
    println!("|{order:?}|");
    assert_eq!(order.len(), 10);
}

#[test]
fn the_standard_streams_fail_inside_a_runtime_that_has_shut_down() {
    use tokio::io::AsyncWriteExt;

    let runtime = Builder::new_current_thread().build().unwrap();
    let handle = runtime.handle().clone();
    drop(runtime);
    let error = handle
        .block_on(tokio::io::stderr().write(b"\n"))
        .unwrap_err();
    assert!(tokio::runtime::is_rt_shutdown_err(&error));
}

#[test]
fn a_yield_in_the_last_poll_of_block_on_still_wakes_its_waker() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let other = wakeline_testkit::WakeCount::default();
    let poll =
        runtime.block_on(async { other.poll(&mut std::pin::pin!(tokio::task::yield_now())) });
    assert_eq!((poll.is_pending(), other.wakes()), (true, 1));
}

#[test]
fn a_park_hooks_panic_comes_out_of_block_on() {
    watchdog(|| {
        let mut builder = Builder::new_current_thread();
        let runtime = builder
            .on_thread_park(|| panic!("in the hook"))
            .build()
            .unwrap();
        let message =
            wakeline_testkit::panic_message(|| runtime.block_on(std::future::pending::<()>()));
        assert_eq!(
            (&*message, runtime.block_on(async { 7 })),
            ("in the hook", 7)
        );
    });
}

#[test]
fn a_yield_inside_a_park_hook_keeps_the_thread_from_parking() {
    watchdog(|| {
        let (root, yielded) = (Arc::new(Mutex::new(None)), Arc::new(AtomicBool::new(false)));
        let (hooks_root, hooks_flag) = (root.clone(), yielded.clone());
        let hook = move || {
            let waker = hooks_root.lock().unwrap().take().unwrap();
            let poll =
                std::pin::pin!(yield_now()).poll(&mut std::task::Context::from_waker(&waker));
            hooks_flag.store(poll.is_pending(), SeqCst);
        };
        let runtime = Builder::new_current_thread()
            .on_thread_park(hook)
            .build()
            .unwrap();
        runtime.block_on(std::future::poll_fn(|cx| match yielded.load(SeqCst) {
            true => std::task::Poll::Ready(()),
            false => {
                *root.lock().unwrap() = Some(cx.waker().clone());
                std::task::Poll::Pending
            }
        }));
    });
}
