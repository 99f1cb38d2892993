use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;
use wakeline_testkit::eventually;

use crate::program::{CONSOLE, Program, console};

fn names(runtime: &Value) -> Vec<&str> {
    let tasks = runtime["tasks"].as_array().unwrap();
    tasks.iter().flat_map(|it| it["name"].as_str()).collect()
}

#[test]
#[ignore = "builds axum on the drop-in; `cargo xtask console` runs it"]
fn a_dump_has_the_deadlock_of_an_axum_program_and_its_line() {
    let (bank, _requests, line) = Program::deadlocked_bank();
    eventually("it is reported", || {
        bank.ask(&["dump"]).contains("deadlock")
    });
    assert!(bank.ask(&["dump"]).contains(&line));

    let runtime = &bank.dump()["runtimes"][0];
    assert_eq!(runtime["warnings"][0]["kind"], "deadlock");
    let stuck = runtime["warnings"][0]["tasks"].as_array().unwrap();
    let tasks = runtime["tasks"].as_array().unwrap().iter();
    let awaits = (tasks.filter(|task| stuck.contains(&task["id"])))
        .flat_map(|task| task["awaits"].as_array().unwrap());
    let frames = awaits.flat_map(|it| it["frames"].as_array().unwrap());
    let own = frames.filter(|it| it["is_library"] == false);
    let places = own.map(|it| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]));
    assert_eq!(places.filter(|place| place.ends_with(&line)).count(), 2);
}

#[test]
fn a_dump_covers_the_runtimes_that_are_alive() {
    let mut program = Program::scripted(&["sleeper one", "runtime other", "sleeper two"]);
    let dump = program.dump();
    assert_eq!(dump["pid"], program.child.id());
    assert_eq!(dump["runtimes"][1]["name"], "other");
    let runtimes = dump["runtimes"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(runtimes.iter().map(names)),
        [["one"], ["two"]]
    );
    program.tell("shutdown");
    assert_eq!(program.dump()["runtimes"].as_array().unwrap().len(), 1);
    program.tell("shutdown");
    assert!(program.ask(&["dump"]).ends_with("0 runtimes\n"));
}

#[test]
fn every_command_is_answered_while_every_worker_is_blocked() {
    let program = Program::scripted(&["sleeper idle", "block"]);
    eventually("both are warned of", || {
        program.dump()["runtimes"][0]["warnings"][1]["kind"] == "long poll"
    });
    let runtime = &program.dump()["runtimes"][0];
    assert_eq!(names(runtime), ["blocker", "blocker", "idle"]);
    let blocker = &runtime["tasks"][0];
    assert!(blocker["busy_seconds"].as_f64().unwrap() >= 0.1);
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        let file = blocker["stack"]["frames"][0]["file"].as_str().unwrap();
        assert!(file.ends_with("scripted.rs"), "{blocker}");
    }
    assert!(program.ask(&["metrics"]).contains("wakeline_tasks{"));
    let file = program.folder.path().join("out.svg");
    program.ask(&["timeline", file.to_str().unwrap(), "--seconds", "0.01"]);
    assert!(fs::read_to_string(file).unwrap().starts_with("<svg"));
}

#[test]
fn names_stay_text() {
    let name = "\x1b[2J\"\\\u{9b}";
    let program = Program::scripted(&[&format!("runtime {name}"), &format!("sleeper {name}")]);
    assert_eq!(names(&program.dump()["runtimes"][1]), [name]);
    for command in [&["dump"][..], &["dump", "--json"], &["metrics"]] {
        let output = program.ask(command).replace('\n', "");
        assert!(output.contains("[2J") && !output.contains(char::is_control));
    }
}

#[test]
fn metrics_have_histograms_only_on_request() {
    let program = Program::scripted(&["sleepers 3", "ticker busy"]);
    let text = program.ask(&["metrics"]);
    assert!(text.contains("\nwakeline_tasks{runtime=\"1\",runtime_name=\"main\"} 4\n"));
    let busy = "\nwakeline_worker_busy_seconds_total{runtime=\"1\",runtime_name=\"main\",worker=";
    assert_eq!(text.matches(busy).count(), 2);
    assert!(text.ends_with("\n# EOF\n") && !text.contains("_bucket"));
    assert!(
        text.lines()
            .all(|it| it.starts_with("# ") || it.starts_with("wakeline_"))
    );

    eventually("a poll is timed", || {
        let text = program.ask(&["metrics", "--seconds", "0.2"]);
        let sum = |le: &str| {
            let lines = text
                .lines()
                .filter(|it| it.contains("poll_duration") && it.contains(le));
            let counts = lines.map(|it| it.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
            counts.sum::<u64>()
        };
        sum("le=\"+Inf\"") > sum("le=\"0.003\"")
    });
    assert!(!program.polls_are_timed());
}

#[test]
#[ignore = "needs promtool, from Debian's prometheus"]
fn promtool_accepts_the_metrics() {
    let program = Program::scripted(&["runtime \"odd\\", "ticker busy"]);
    let complaints = |format| {
        let file = program.folder.path().join(format);
        let text = program.ask(&["metrics", "--seconds", "0.1", "--format", format]);
        fs::write(&file, text).unwrap();
        let mut promtool = Command::new("promtool");
        promtool
            .args(["check", "metrics"])
            .stdin(File::open(file).unwrap());
        let output = promtool.output().expect("promtool is installed");
        (output.status, String::from_utf8(output.stderr).unwrap())
    };
    let (status, found) = complaints("prometheus");
    assert!(status.success() && found.is_empty(), "{found}");
    // It reads OpenMetrics as the older format, where a counter's help is under another name.
    let (_, found) = complaints("openmetrics");
    assert!(
        found.lines().all(|it| it.ends_with("_total no help text")),
        "{found}"
    );
}

#[test]
fn a_timeline_names_tasks_that_were_there_before_it() {
    let program = Program::scripted(&["ticker older"]);
    let record = |name: &str| {
        let file = program.folder.path().join(name);
        program.ask(&["timeline", file.to_str().unwrap(), "--seconds", "0.2"]);
        fs::read_to_string(file).unwrap()
    };
    eventually("the picture has it", || {
        record("out.svg").contains("older (task ")
    });
    eventually("the trace has it", || {
        let trace: Value = serde_json::from_str(&record("out.json")).unwrap();
        trace.to_string().contains("older (task ")
    });
}

#[test]
fn the_flight_recorder_saves_what_came_before_the_request() {
    let mut program = Program::scripted(&[]);
    let file = program.folder.path().join("past.json");
    let save = ["recorder", "save", file.to_str().unwrap()];
    assert!(
        console(&program.socket, &save)
            .unwrap_err()
            .contains("recorder start")
    );
    program.ask(&["recorder", "start"]);
    program.tell("sleeper earlier");
    program.ask(&save);
    assert!(
        fs::read_to_string(&file)
            .unwrap()
            .contains("earlier (task ")
    );
    program.ask(&["recorder", "stop"]);
    assert!(console(&program.socket, &save).is_err());
}

#[test]
fn one_timeline_is_recorded_at_a_time_and_ends_with_its_client() {
    let program = Program::scripted(&[]);
    let [long, short] = ["long.json", "short.json"].map(|it| program.folder.path().join(it));
    fs::write(&long, "kept").unwrap();
    let start_long = || {
        let mut command = Command::new(CONSOLE);
        command.arg(&program.socket).arg("timeline").arg(&long);
        command.args(["--seconds", "600"]).spawn().unwrap()
    };
    let arguments = ["timeline", short.to_str().unwrap(), "--seconds", "0.001"];
    let mut recorder = start_long();
    eventually("the second is refused", || {
        // It may have been the second itself.
        if recorder.try_wait().unwrap().is_some() {
            recorder = start_long();
        }
        console(&program.socket, &arguments).is_err_and(|it| it.contains("another client"))
    });
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    eventually("the next is recorded", || {
        console(&program.socket, &arguments).is_ok()
    });
    assert_eq!(fs::read_to_string(long).unwrap(), "kept");
}

#[test]
fn bad_arguments_are_named_before_anything_is_recorded() {
    let program = Program::scripted(&[]);
    let [png, lost] = ["out.png", "no/out.svg"].map(|it| program.folder.path().join(it));
    let cases = [
        (png.to_str().unwrap(), "600", "must end in .json"),
        (lost.to_str().unwrap(), "600", "no/out.svg"),
        ("out.svg", "601", "at most 600"),
        ("out.svg", "NaN", "above 0"),
    ];
    for (file, seconds, expected) in cases {
        let error = console(&program.socket, &["timeline", file, "--seconds", seconds]);
        assert!(error.as_ref().unwrap_err().contains(expected), "{error:?}");
    }
    let error = console(&png, &["dump"]).unwrap_err();
    assert!(error.contains("out.png: no such socket"), "{error}");
}
