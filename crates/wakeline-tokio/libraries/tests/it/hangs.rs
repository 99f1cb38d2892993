//! Ordinary hangs in an unmodified axum program, explained through environment variables alone.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// The program `hangs`, with some requests stuck in it.
struct Service {
    child: Child,
    stderr: Arc<Mutex<String>>,
    _requests: Vec<TcpStream>,
}

impl Service {
    fn stuck_in(paths: &[&str]) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_hangs"))
            .envs([("WAKELINE_WARN", "1"), ("WAKELINE_DUMP_SIGNAL", "USR1")])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        let address = stdout.next().unwrap().unwrap();
        let request = |path| {
            let mut stream = TcpStream::connect(&address).unwrap();
            write!(stream, "GET /{path} HTTP/1.1\r\nHost: test\r\n\r\n").unwrap();
            stream
        };
        let stderr = Arc::<Mutex<String>>::default();
        let (text, pipe) = (stderr.clone(), child.stderr.take().unwrap());
        thread::spawn(move || {
            for line in BufReader::new(pipe).lines() {
                *text.lock().unwrap() += &(line.unwrap() + "\n");
            }
        });
        Self {
            _requests: paths.iter().map(request).collect(),
            child,
            stderr,
        }
    }

    fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    /// Calls `prod` until a message that contains `word` has the line that is marked `mark`.
    fn reports(&self, word: &str, mark: &str, prod: impl Fn()) {
        let mut source = include_str!("../../src/bin/hangs.rs").lines();
        let index = source.position(|line| line.ends_with(&format!("// <{mark}>")));
        let place = format!("hangs.rs:{})", index.unwrap() + 1);
        let is_it = |message: &str| message.contains(word) && message.contains(&place);
        let start = Instant::now();
        while !self.stderr().split("wakeline: ").any(is_it) {
            assert!(start.elapsed().as_secs() < 60, "{place}: {}", self.stderr());
            prod();
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn dumps(&self, mark: &str) {
        let signal = || kill_process(Pid::from_child(&self.child), Signal::USR1).unwrap();
        self.reports("live tasks", mark, signal);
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
    assert_eq!(stderr.matches("deadlock:").count(), 1, "{stderr}");
}

#[cfg(feature = "heavy")]
#[test]
fn a_blocking_pop_is_dumped_with_its_line() {
    let redis = wakeline_testkit::Redis::start().unwrap();
    Service::stuck_in(&[&format!("blpop/{}", redis.port)]).dumps("blpop");
}
