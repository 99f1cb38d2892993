//! What only a whole process shows: its threads, its environment and its stderr.

use std::collections::HashSet;
use std::process::Output;
use std::{fs, thread};

use wakeline::runtime::{Builder, Runtime, for_each_seed};
use wakeline::time::sleep;
use wakeline_testkit::{eventually, in_own_process};

use crate::{HOUR, MILLI};

/// For each of the runtime's threads, how often it has left a core and how long it has been on one.
fn activity() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read =
        |thread: &std::path::Path, file| fs::read_to_string(thread.join(file)).unwrap_or_default();
    let ours = threads.filter(|thread| read(thread, "comm").starts_with("wakeline-"));
    ours.map(|thread| {
        let switches = read(&thread, "status")
            .lines()
            .filter(|line| line.contains("ctxt_switches"))
            .collect::<String>();
        switches + &read(&thread, "schedstat")
    })
    .collect()
}

fn check_idle(mut builder: Builder) {
    let runtime = builder.on_warning(|_| {}).build().unwrap();
    let runner = thread::Builder::new().name("wakeline-test".into());
    runner
        .spawn(move || {
            runtime.block_on(runtime.spawn(async { (sleep(MILLI).await, sleep(HOUR).await) }))
        })
        .unwrap();
    eventually("a whole second passes with no wake-up", || {
        let before = activity();
        [100, 900].into_iter().all(|millis| {
            (
                thread::sleep(millis * MILLI),
                before.len() >= 2 && activity() == before,
            )
                .1
        })
    });
}

#[test]
fn an_idle_current_thread_runtime_never_wakes() {
    in_own_process(|| check_idle(Builder::new_current_thread()));
}

#[test]
fn an_idle_multi_thread_runtime_never_wakes() {
    in_own_process(|| check_idle(Builder::new_multi_thread()));
}

#[test]
fn a_dropped_runtime_leaves_no_thread_or_descriptor() {
    in_own_process(|| {
        let count = || {
            ["task", "fd"].map(|what| fs::read_dir(format!("/proc/self/{what}")).unwrap().count())
        };
        let before = count();
        for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            let runtime = builder.build().unwrap();
            runtime.spawn(sleep(HOUR));
            runtime.block_on(async {
                (
                    sleep(MILLI).await,
                    runtime.spawn_blocking(|| ()).await.unwrap(),
                )
            });
        }
        eventually("they are all gone", || count() == before);
    });
}

/// Runs one of the `program_` functions below in a process of its own.
fn run(program: &str, variables: &[(&str, &str)]) -> Output {
    let mut command = wakeline_testkit::test_binary();
    command.args([
        "--exact",
        &format!("process::program_{program}"),
        "--ignored",
        "--nocapture",
    ]);
    for name in [
        "WARN",
        "TRACE",
        "SEED",
        "WORKER_THREADS",
        "SPARE_THREADS",
        "DUMP_SIGNAL",
    ] {
        command.env_remove(format!("WAKELINE_{name}"));
    }
    command.envs(variables.iter().copied()).output().unwrap()
}

fn stderr(program: &str, variables: &[(&str, &str)]) -> String {
    String::from_utf8(run(program, variables).stderr).unwrap()
}

#[test]
#[ignore = "a program that other tests run"]
fn program_loses_a_waker() {
    wakeline::block_on(async {
        crate::dumps::named("<lost>", std::future::pending::<()>());
        wakeline::task::yield_now().await;
    });
}

#[test]
fn with_no_hook_warnings_go_to_stderr_as_the_build_and_the_variable_say() {
    let warns = |variables| stderr("loses_a_waker", variables).contains("wakeline: warning: task");
    assert_eq!(warns(&[]), cfg!(debug_assertions));
    assert!(warns(&[("WAKELINE_WARN", "1")]));
    assert_eq!(stderr("loses_a_waker", &[("WAKELINE_WARN", "0")]), "");
    assert!(
        stderr("loses_a_waker", &[("WAKELINE_WARN", "loud")]).contains("WAKELINE_WARN=\"loud\"")
    );
}

#[test]
fn the_trace_variable_records_a_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let trace = |name| {
        let path = folder.path().join(name);
        let errors = stderr(
            "loses_a_waker",
            &[
                ("WAKELINE_TRACE", path.to_str().unwrap()),
                ("WAKELINE_WARN", "0"),
            ],
        );
        fs::read_to_string(path).map_err(|_| errors)
    };
    let json: serde_json::Value = serde_json::from_str(&trace("run.json").unwrap()).unwrap();
    let events = json["traceEvents"].as_array().unwrap();
    assert!(events.iter().any(|event| {
        event["name"]
            .as_str()
            .is_some_and(|name| name.contains("<lost>"))
    }));
    assert!(trace("run.svg").unwrap().contains("&#60;lost&#62;"));
    for bad in ["run.txt", "missing/run.json"] {
        assert!(trace(bad).unwrap_err().contains("WAKELINE_TRACE: "));
    }
}

#[test]
fn a_warning_saves_the_recording_to_a_file_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    let variables = [
        ("WAKELINE_TRACE", path.to_str().unwrap()),
        ("WAKELINE_WARN", "1"),
    ];
    assert!(stderr("loses_a_waker", &variables).contains("run.warning-1.json"));
    let saved = fs::read_to_string(folder.path().join("run.warning-1.json")).unwrap();
    assert!(saved.contains("<lost>"));
}

#[test]
#[ignore = "a program that other tests run"]
fn program_prints_events() {
    for_each_seed(3, |seed| {
        eprintln!("{seed}: {:?}", crate::seeds::events(seed))
    });
}

#[test]
fn a_seed_gives_the_same_events_in_a_hundred_processes() {
    let replay = |_| {
        stderr(
            "prints_events",
            &[("WAKELINE_SEED", "42"), ("WAKELINE_WARN", "0")],
        )
    };
    let expected = format!("42: {:?}\n", crate::seeds::events(42));
    assert_eq!(
        (0..100).map(replay).collect::<HashSet<_>>(),
        HashSet::from([expected])
    );
}

#[test]
#[ignore = "a program that other tests run"]
fn program_prints_workers() {
    eprint!(
        "{:?}",
        Runtime::new().map(|runtime| runtime.metrics().num_workers())
    );
}

#[test]
fn the_workers_variable_is_read_or_refused() {
    assert_eq!(
        stderr("prints_workers", &[("WAKELINE_WORKER_THREADS", " 5 ")]),
        "Ok(5)"
    );
    assert!(
        stderr("prints_workers", &[("WAKELINE_WORKER_THREADS", "0")])
            .contains("WAKELINE_WORKER_THREADS=")
    );
}

#[cfg(feature = "signal")]
mod dump_signal {
    use std::io::{BufRead, BufReader, Read};
    use std::process::Stdio;

    use rustix::process::{Signal, getpid, kill_process};
    use wakeline::signal::unix::SignalKind;

    use super::*;

    #[test]
    #[ignore = "a program that other tests run"]
    fn program() {
        let runtime = Builder::new_current_thread()
            .dump_on_signal(SignalKind::user_defined1())
            // A dump leads with its warnings, and a slow one could come after this poll has one.
            .long_poll_threshold(HOUR)
            .build()
            .unwrap();
        let blocker = async {
            kill_process(getpid(), Signal::USR1).unwrap();
            std::io::stdin().read(&mut [0]).unwrap()
        };
        runtime
            .block_on(async { crate::dumps::named("blocker", blocker).await })
            .unwrap();
    }

    #[test]
    fn a_signal_prints_a_dump_while_the_only_thread_is_blocked() {
        wakeline_testkit::watchdog(|| {
            let mut command = wakeline_testkit::test_binary();
            command
                .args(["--exact", "process::dump_signal::program", "--ignored"])
                .env("WAKELINE_WARN", "0");
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(child.stderr.take().unwrap())
                .lines()
                .map(Result::unwrap);
            assert_eq!(lines.next().unwrap(), "wakeline: 2 live tasks");
            let first = lines.next().unwrap();
            assert!(
                first.contains("\"blocker\"") && first.ends_with("running"),
                "{first}"
            );
            assert!(child.wait().unwrap().success());
        });
    }
}

#[cfg(feature = "signal")]
#[test]
fn the_signal_variable_is_read_or_refused() {
    let build = |value| stderr("prints_workers", &[("WAKELINE_DUMP_SIGNAL", value)]);
    for value in ["USR1", " sigusr2 ", "10", ""] {
        assert!(build(value).starts_with("Ok("), "{value}");
    }
    let message = build("USER1");
    assert!(message.contains("USER1") && message.contains("one of USR1, "));
    for value in ["9", "0", "-1", "9999"] {
        let message = build(value);
        assert!(message.contains("WAKELINE_DUMP_SIGNAL"), "{message}");
    }
}

#[cfg(feature = "inspect")]
#[test]
#[ignore = "a program that other tests run"]
fn program_is_stuck_under_a_seed() {
    let mut builder = Builder::new_current_thread();
    let runtime = builder.seed(1).start_paused(true).build().unwrap();
    let (_sender, receiver) = futures::channel::oneshot::channel::<()>();
    let wait = async { (eprintln!("process.rs:{})", line!()), receiver.await) };
    wakeline_testkit::panic_message(|| runtime.block_on(wait));
}

#[cfg(feature = "inspect")]
#[test]
fn a_seeded_runtime_that_is_stuck_prints_the_line() {
    let text = stderr("is_stuck_under_a_seed", &[]);
    let (place, dump) = text.split_once('\n').unwrap();
    assert!(dump.contains(place), "{text}");
}

#[test]
fn a_current_thread_runtime_starts_its_watchdog_for_the_first_wait_that_needs_one() {
    in_own_process(|| {
        let has_watchdog = || {
            let mut threads = fs::read_dir("/proc/self/task").unwrap();
            let name = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("comm"));
            threads.any(|thread| {
                thread
                    .and_then(name)
                    .is_ok_and(|name| name == "wakeline-watch\n")
            })
        };
        wakeline::block_on(async {
            wakeline::spawn(sleep(20 * MILLI)).await.unwrap();
            assert!(!has_watchdog());
            futures::executor::block_on(sleep(20 * MILLI));
            assert!(has_watchdog());
        });
    });
}

#[test]
#[ignore = "a program that other tests run"]
fn program_blocks_its_workers() {
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap();
    let tasks = [(); 4].map(|()| runtime.spawn(async { thread::sleep(90 * MILLI) }));
    tasks
        .into_iter()
        .for_each(|task| runtime.block_on(task).unwrap());
    eprintln!("replaced: {}", runtime.metrics().hand_over_count() > 0);
}

#[test]
fn a_variable_turns_spare_threads_off() {
    let said = |value| stderr("blocks_its_workers", &[("WAKELINE_SPARE_THREADS", value)]);
    eventually("a worker is replaced", || {
        said("").contains("replaced: true")
    });
    assert!(said("Off").contains("replaced: false"));
    assert!(said("few").contains("expected one of"));
}
