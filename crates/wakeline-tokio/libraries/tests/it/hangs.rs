//! Hangs and other incidents in unmodified axum programs, explained through environment variables alone.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// A program's path, and its source.
type Program = (&'static str, &'static str);

const HANGS: Program = (
    env!("CARGO_BIN_EXE_hangs"),
    include_str!("../../src/bin/hangs.rs"),
);
const INCIDENTS: Program = (
    env!("CARGO_BIN_EXE_incidents"),
    include_str!("../../src/bin/incidents.rs"),
);

/// A program, with some requests stuck in it.
struct Service {
    child: Child,
    source: &'static str,
    address: String,
    stderr: Arc<Mutex<String>>,
    requests: Vec<TcpStream>,
}

impl Service {
    fn stuck_in(paths: &[&str]) -> Self {
        Self::start(HANGS).with(paths)
    }

    fn start((path, source): Program) -> Self {
        Self::run(&mut Command::new(path), source)
    }

    fn run(command: &mut Command, source: &'static str) -> Self {
        let mut child = command
            .envs([("WAKELINE_WARN", "1"), ("WAKELINE_DUMP_SIGNAL", "USR1")])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        let address = stdout.next().unwrap().unwrap();
        let stderr = Arc::<Mutex<String>>::default();
        let (text, pipe) = (stderr.clone(), child.stderr.take().unwrap());
        thread::spawn(move || {
            for line in BufReader::new(pipe).lines() {
                *text.lock().unwrap() += &(line.unwrap() + "\n");
            }
        });
        Self {
            child,
            source,
            address,
            stderr,
            requests: Vec::new(),
        }
    }

    fn send(&self, path: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "GET /{path} HTTP/1.1\r\nHost: test\r\n\r\n").unwrap();
        stream
    }

    fn get(&self, path: &str) {
        self.send(path).read_exact(&mut [0]).unwrap();
    }

    /// Sends requests, and waits for no answer.
    fn with(mut self, paths: &[&str]) -> Self {
        let requests = Vec::from_iter(paths.iter().map(|path| self.send(path)));
        self.requests.extend(requests);
        self
    }

    fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    /// Calls `prod` until a message that contains `word` has the line that is marked `mark`.
    fn reports(&self, word: &str, mark: &str, prod: impl Fn()) {
        self.reports_at(word, &self.place(&format!("// <{mark}>")), prod);
    }

    /// The place of the first line that contains `text`.
    fn place(&self, text: &str) -> String {
        let index = self.source.lines().position(|line| line.contains(text));
        format!(".rs:{}", index.unwrap() + 1)
    }

    fn reports_at(&self, word: &str, place: &str, prod: impl Fn()) {
        let has_place = |message: &str| {
            [')', ':']
                .iter()
                .any(|end| message.contains(&format!("{place}{end}")))
        };
        let is_it = |message: &str| message.contains(word) && has_place(message);
        let start = Instant::now();
        while !self.stderr().split("wakeline: ").any(is_it) {
            assert!(start.elapsed().as_secs() < 60, "{place}: {}", self.stderr());
            prod();
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn dumps(&self, mark: &str) {
        self.dumps_with("live task", mark);
    }

    fn dumps_with(&self, word: &str, mark: &str) {
        self.reports(word, mark, || self.signal());
    }

    fn signal(&self) {
        kill_process(Pid::from_child(&self.child), Signal::USR1).unwrap();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn each_cycle_is_warned_of_and_dumped_with_its_line() {
    let paired = ["mutexes", "owned", "rwlocks", "semaphore"];
    let alone = ["futurelock", "actors"];
    let sides = paired.map(|name| [0, 1].map(|side| format!("{name}/{side}")));
    let sides = sides.iter().flatten().map(String::as_str);
    let service = Service::stuck_in(&Vec::from_iter(sides.chain(alone)));
    for mark in paired.into_iter().chain(alone) {
        service.reports("deadlock", mark, || {});
    }
    (paired.into_iter().chain(alone)).for_each(|mark| service.dumps(mark));
}

#[test]
fn a_long_wait_is_dumped_with_its_line_and_is_no_deadlock() {
    let waits = ["parked", "foreign", "silent"];
    let service = Service::stuck_in(&[&waits[..], &["futurelock"]].concat());
    // By the time of this warning, the others have stood for as long.
    service.reports("deadlock", "futurelock", || {});
    waits.into_iter().for_each(|mark| service.dumps(mark));
    let stderr = service.stderr();
    // A dump repeats the warnings that stand.
    assert_eq!(
        stderr
            .matches("wakeline: warning: probable deadlock")
            .count(),
        1,
        "{stderr}"
    );
    assert!(!stderr.contains("possible deadlock"), "{stderr}");
}

#[cfg(feature = "heavy")]
#[test]
fn a_blocking_pop_is_dumped_with_its_line() {
    let redis = wakeline_testkit::Redis::start().unwrap();
    Service::stuck_in(&[&format!("blpop/{}", redis.port)]).dumps("blpop");
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn running_code_is_warned_of_with_its_line() {
    let service = Service::start(INCIDENTS).with(&["slow"]);
    service.reports("in one poll", "slow", || {});
    let service = service.with(&["guard", "guard"]);
    service.reports("held across an await", "guard", || {});
    service.reports("in all", "hash", || service.get("hash"));
    let service = service.with(&["spin"]);
    service.reports("spins", "spin", || {});
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn with_no_debug_information_each_handler_is_still_told_apart() {
    let copy = concat!(env!("CARGO_TARGET_TMPDIR"), "/incidents");
    let mut strip = Command::new("strip");
    strip.args(["--strip-debug", "-o", copy, INCIDENTS.0]);
    assert!(strip.status().unwrap().success());
    let service = Service::start((copy, INCIDENTS.1)).with(&["slow"]);
    let names = |service: &Service, word, handler| {
        service.reports_at(word, &service.place(&format!("async fn {handler}(")), || {});
    };
    names(&service, "in one poll", "slow");
    let service = service.with(&["guard", "guard"]);
    names(&service, "held across an await", "guard");
    service.get("deadpool");
    let service = service.with(&["deadpool", "deadpool"]);
    names(&service, "warning: probable deadlock", "deadpool");
}

#[test]
fn a_recording_leads_from_one_slow_request_to_the_task_that_held_its_lock() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/rare.json");
    std::fs::write(path, "").unwrap();
    let mut command = Command::new(INCIDENTS.0);
    let service = Service::run(command.env("WAKELINE_TRACE", path), INCIDENTS.1);
    let refresh = service.place("// <rare>");
    wakeline_testkit::eventually("a wait for the mutex was ended by the refresh", || {
        (0..300).for_each(|_| service.get("rare"));
        service.signal();
        let trace = std::fs::read_to_string(path).unwrap();
        let is_refresh = |task: &str| {
            let task = format!(r#""task":{task},"#);
            trace
                .lines()
                .any(|it| it.contains(&task) && it.contains(&refresh))
        };
        let waits = trace
            .lines()
            .filter(|it| it.contains(r#""name":"waits on mutex""#));
        waits
            .filter_map(|it| it.split_once(r#""woken by":"#)?.1.split(',').next())
            .any(is_refresh)
    });
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn stuck_blocking_jobs_are_warned_of_with_their_line() {
    let services = ["nested", "shutdown"].map(|path| Service::start(INCIDENTS).with(&[path]));
    services[0].reports("blocking pool", "nested", || {});
    services[1].reports("shutdown has waited", "shutdown", || {});
    services[1].dumps_with("0 live tasks and 1 blocking job", "shutdown");
}

#[test]
fn pools_and_actors_that_wait_for_themselves_give_their_line() {
    let service = Service::start(INCIDENTS);
    service.get("deadpool");
    let service = service.with(&["deadpool", "deadpool", "bb8", "bb8", "actors"]);
    service.reports("warning: probable deadlock", "deadpool", || {});
    service.reports("warning: probable deadlock", "actors", || {});
    service.dumps_with("inside bb8", "bb8");
}

#[test]
fn a_backlog_a_dead_loop_and_a_leak_are_dumped_with_their_line() {
    let service = Service::start(INCIDENTS).with(&["backlog", "died", "leak"]);
    service.dumps_with("channels with a backlog", "backlog");
    service.dumps_with("1 panicked", "died");
    service.dumps_with("500 tasks with the same trace", "leak");
}
