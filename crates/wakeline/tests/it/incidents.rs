//! What a dump or a warning says of running code, blocking jobs, backlogs and ended tasks.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier, Mutex, mpsc as std_mpsc};
use std::{hint, thread};

use wakeline::inspect::{Activity, Frame};
use wakeline::runtime::{Builder, Dump, Handle, Runtime, TaskInfo, Warning, WarningKind};
use wakeline::sync::{mpsc, oneshot, watch};
use wakeline::task::{spawn_blocking, yield_now};
use wakeline::time::sleep;
use wakeline::{select, spawn};
use wakeline_testkit::{eventually, watchdog};

use crate::{HOUR, MILLI};

fn watched(builder: &mut Builder) -> (Runtime, std_mpsc::Receiver<Warning>) {
    let (sender, warnings) = std_mpsc::channel();
    builder.on_warning(move |warning| drop(sender.send(warning.clone())));
    (builder.build().unwrap(), warnings)
}

fn pool(long_poll: std::time::Duration) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).long_poll_threshold(long_poll);
    builder.deadlock_threshold(30 * MILLI);
    builder
}

/// The number of the line that ends in `// <mark>`.
fn line(mark: &str) -> u32 {
    let is_marked = |(_, line): &(u32, &str)| line.ends_with(&format!("// <{mark}>"));
    (1..)
        .zip(include_str!("incidents.rs").lines())
        .find(is_marked)
        .unwrap()
        .0
}

/// What the task's thread does, and the innermost line of this file at which it does that.
fn place(task: &TaskInfo) -> Option<(Activity, u32)> {
    let stack = task.stack.as_ref()?;
    let is_here = |frame: &&Frame| {
        frame
            .file
            .as_ref()
            .is_some_and(|it| it.ends_with("incidents.rs"))
    };
    Some((stack.activity, stack.frames.iter().find(is_here)?.line?))
}

/// A loaded machine can add other warnings first.
fn wait_for(warnings: &std_mpsc::Receiver<Warning>, kind: WarningKind, mark: &str) -> Warning {
    let is_it = |it: &Warning| {
        it.kind() == kind && place(&it.tasks()[0]).is_some_and(|it| it.1 == line(mark))
    };
    warnings.iter().find(is_it).unwrap()
}

fn dump_until(runtime: &Runtime, is_it: impl Fn(&Dump) -> bool) -> Dump {
    let mut dumps = std::iter::repeat_with(|| runtime.handle().blocking_traced_dump());
    dumps.find(is_it).unwrap()
}

#[test]
fn each_long_poll_from_one_spawn_is_reported_with_its_own_line_and_advice() {
    watchdog(|| {
        let (runtime, warnings) = watched(&mut pool(20 * MILLI));
        let shared = Arc::new((Mutex::new(()), AtomicBool::new(false)));
        let guard = shared.0.lock().unwrap();
        let (release, released) = std_mpsc::channel::<()>();
        let theirs = shared.clone();
        runtime.spawn(async move {
            let _ = released.recv(); // <blocked>
            yield_now().await;
            drop(theirs.0.lock()); // <locking>
            yield_now().await;
            compute_until(&theirs.1);
        });
        let expect = |mark, activity, advice| {
            let warning = wait_for(&warnings, WarningKind::LongPoll, mark);
            assert_eq!(place(&warning.tasks()[0]).unwrap().0, activity, "{warning}");
            assert!(warning.to_string().contains(advice), "{warning}");
            let dump = dump_until(&runtime, |dump| {
                place(&dump.tasks()[0]) == Some((activity, line(mark)))
            });
            assert!(dump.tasks()[0].running_for.is_some(), "{dump}");
        };
        expect("blocked", Activity::Blocked, "an async version");
        drop(release);
        expect("locking", Activity::Locking, "held across an await");
        drop(guard);
        expect("computing", Activity::Computing, "break it up");
        shared.1.store(true, Relaxed);
    });
}

#[rustfmt::skip]
fn compute_until(done: &AtomicBool) { while !done.load(Relaxed) { hint::spin_loop() } } // <computing>

#[test]
fn taking_stacks_interrupts_no_system_call() {
    watchdog(|| {
        let (runtime, _warnings) = watched(&mut pool(HOUR));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut socket, _) = listener.accept().unwrap();
        // With a timeout, a signal fails a read with `EINTR` whatever its handler's flags are.
        socket.set_read_timeout(Some(MILLI)).unwrap();
        let job = runtime.spawn_blocking(move || {
            loop {
                let start = std::time::Instant::now();
                while start.elapsed() < 5 * MILLI {}
                match socket.read(&mut [0]) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    outcome => return outcome,
                }
            }
        });
        for activity in [Activity::Computing, Activity::Blocked].repeat(5) {
            let has_it = |task: &TaskInfo| place(task).is_some_and(|it| it.0 == activity);
            dump_until(&runtime, |dump| {
                job.is_finished() || dump.tasks().iter().any(has_it)
            });
        }
        let _ = peer.write_all(&[1]);
        assert_eq!(runtime.block_on(job).unwrap().unwrap(), 1);
    });
}

#[test]
fn polls_under_the_threshold_are_reported_by_their_total() {
    watchdog(|| {
        let (runtime, warnings) = watched(&mut pool(160 * MILLI));
        runtime.spawn(async {
            loop {
                thread::sleep(100 * MILLI); // <slow>
                yield_now().await;
            }
        });
        let warning = wait_for(&warnings, WarningKind::SlowPolls, "slow");
        assert!(warning.to_string().contains(" in all"), "{warning}");
    });
}

#[test]
fn a_select_on_a_closed_channel_is_reported_with_its_line() {
    watchdog(|| {
        let (runtime, warnings) = watched(&mut pool(HOUR));
        let (_, mut closed) = watch::channel(());
        runtime.spawn(async move {
            loop {
                select! { _ = closed.changed() => {}, () = sleep(HOUR) => {} } // <spin>
            }
        });
        let warning = warnings.recv().unwrap();
        assert_eq!(warning.kind(), WarningKind::Spin, "{warning}");
        // A sample may fall on the loop's own first or last line.
        let sampled = place(&warning.tasks()[0]).map(|it| it.1.abs_diff(line("spin")));
        assert!(matches!(sampled, Some(0 | 1)), "{warning}");
    });
}

#[test]
fn a_task_that_is_only_busy_is_a_suspicion() {
    watchdog(|| {
        let (runtime, warnings) = watched(&mut pool(HOUR));
        runtime.spawn(async {
            loop {
                thread::sleep(MILLI);
                yield_now().await;
            }
        });
        let dump = dump_until(&runtime, |dump| {
            thread::sleep(50 * MILLI);
            !dump.warnings().is_empty()
        });
        assert_eq!(dump.warnings()[0].kind(), WarningKind::BusyTask);
        assert!(warnings.try_recv().is_err());
    });
}

#[test]
fn a_blocking_pool_whose_every_thread_waits_for_that_pool_is_a_deadlock() {
    watchdog(|| {
        let (runtime, warnings) = watched(pool(HOUR).max_blocking_threads(2));
        let both_run = Arc::new(Barrier::new(2));
        let mut rescues = Vec::new();
        for both_run in [both_run.clone(), both_run] {
            let (rescue, rescued) = oneshot::channel::<()>();
            rescues.push(rescue);
            runtime.spawn_blocking(move || {
                both_run.wait();
                let inner = async {
                    select! { _ = spawn_blocking(|| ()) => {}, _ = rescued => {} }
                };
                Handle::current().block_on(inner); // <nested>
            });
        }
        let warning = wait_for(&warnings, WarningKind::ProbableDeadlock, "nested");
        assert!(warning.tasks().len() == 2 && warning.to_string().contains("blocking pool"));
    });
}

#[test]
fn a_slow_shutdown_says_which_job_it_waits_for() {
    watchdog(|| {
        let (runtime, warnings) = watched(&mut pool(HOUR));
        let (release, released) = std_mpsc::channel::<()>();
        runtime.spawn_blocking(move || released.recv()); // <job>
        let handle = runtime.handle().clone();
        dump_until(&runtime, |dump| {
            dump.tasks().iter().any(|it| place(it).is_some())
        });
        let shutdown = thread::spawn(move || drop(runtime));
        wait_for(&warnings, WarningKind::SlowShutdown, "job");
        eventually("a dump says so too", || {
            let text = handle.blocking_traced_dump().to_string();
            text.starts_with("0 live tasks and 1 blocking job\nwarning: the runtime's shutdown")
        });
        drop(release);
        shutdown.join().unwrap();
    });
}

#[test]
fn a_backlog_is_listed_with_its_length_and_where_its_channel_was_made() {
    watchdog(|| {
        // One is older than the runtime.
        let (early, _early_receiver) = mpsc::unbounded_channel(); // <early>
        let (runtime, _warnings) = watched(&mut pool(HOUR));
        let (late, mut receiver) = mpsc::unbounded_channel(); // <late>
        (0..100).for_each(|_| early.send(()).unwrap());
        (0..1_000).for_each(|_| late.send(()).unwrap());
        let queued = || {
            let marks = ["late", "early"].map(|mark| format!("incidents.rs:{})", line(mark)));
            let dump = runtime.handle().blocking_traced_dump();
            let ours = dump
                .backlogs()
                .iter()
                .filter(|it| marks.iter().any(|mark| it.channel.ends_with(mark)));
            Vec::from_iter(ours.map(|backlog| backlog.queued))
        };
        receiver.try_recv().unwrap();
        assert_eq!(queued(), [999, 100]);
        while receiver.try_recv().is_ok() {}
        assert_eq!(queued(), [100]);
    });
}

#[test]
fn ended_tasks_are_counted_by_place_and_outcome_with_panics_first() {
    watchdog(|| {
        let (runtime, _warnings) = watched(&mut pool(HOUR));
        runtime.block_on(async {
            for _ in 0..3 {
                spawn(async {}).await.unwrap(); // <ordinary>
            }
            spawn(async { std::panic::resume_unwind(Box::new(())) })
                .await
                .unwrap_err();
        });
        let dump = runtime.handle().blocking_traced_dump();
        let seen = Vec::from_iter(
            dump.endings()
                .iter()
                .map(|it| (it.count, it.location.line())),
        );
        assert_eq!(seen[1], (3, line("ordinary")));
        assert!(
            seen[0].0 == 1 && dump.to_string().contains("\n  1 panicked, spawned at "),
            "{dump}"
        );
    });
}

#[test]
fn a_runtime_that_nobody_drives_is_dumped_without_waiting_or_polling() {
    watchdog(|| {
        let runtime = Builder::new_current_thread().build().unwrap();
        runtime.block_on(async {
            spawn(sleep(HOUR));
            yield_now().await;
        });
        let dump = runtime.handle().blocking_traced_dump().to_string();
        assert!(dump.contains("1 task could not be traced"), "{dump}");
        let after = runtime.handle().dump();
        assert_eq!(
            after.tasks()[0].state,
            wakeline::runtime::TaskState::Waiting
        );
    });
}
