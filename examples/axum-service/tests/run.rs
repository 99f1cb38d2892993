//! Runs the service on loopback.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tungstenite::Message;
use wakeline_testkit::{example, watchdog};

struct Service {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    address: String,
}

impl Service {
    fn start() -> Self {
        let mut command = example("axum-service");
        command.arg("127.0.0.1:0").stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = output.next().unwrap().unwrap();
        let address = line.strip_prefix("listening on ").unwrap().to_owned();
        Self {
            child,
            output,
            address,
        }
    }

    /// Sends the head of a request whose body will have `length` bytes.
    fn begin(&self, target: &str, length: usize, header: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "{target} HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\n\
             Content-Length: {length}\r\n{header}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    fn ask(&self, target: &str, body: &str) -> (u16, String) {
        finish(self.begin(target, body.len(), "Connection: close"), body)
    }

    fn terminate(&mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert_eq!(self.output.next().unwrap().unwrap(), "shutting down");
    }

    fn resident_kib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let (_, rest) = status.split_once("VmRSS:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Sends the body, and returns the status and the body of the response.
fn finish(mut stream: TcpStream, body: &str) -> (u16, String) {
    stream.write_all(body.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.to_owned())
}

const DRAFT: &str = r#"{"text":"hello"}"#;
const NOTE: &str = r#"{"id":0,"text":"hello"}"#;

#[test]
fn a_note_is_stored_and_bad_requests_are_refused() {
    watchdog(|| {
        let service = Service::start();
        assert_eq!(service.ask("POST /notes", DRAFT), (201, NOTE.into()));
        assert_eq!(service.ask("GET /notes/0", ""), (200, NOTE.into()));
        assert_eq!(service.ask("GET /notes/1", "").0, 404);
        assert_eq!(service.ask("POST /notes", "{").0, 400);
    });
}

#[test]
fn the_metrics_are_those_of_the_moment() {
    watchdog(|| {
        let service = Service::start();
        let spawned = || {
            let (status, page) = service.ask("GET /metrics", "");
            assert!(status == 200 && page.ends_with("\n# EOF\n"), "{page}");
            assert!(page.contains("\nwakeline_worker_busy_seconds_total{"));
            let (_, rest) = page.split_once("\nwakeline_spawned_tasks_total{").unwrap();
            let count = rest.split_whitespace().nth(1).unwrap();
            count.parse::<u64>().unwrap()
        };
        // Each connection is a task.
        assert!(spawned() < spawned());
    });
}

#[test]
fn the_feed_gets_each_note_and_then_a_goodbye() {
    watchdog(|| {
        let mut service = Service::start();
        let stream = TcpStream::connect(&service.address).unwrap();
        let url = format!("ws://{}/feed", service.address);
        let (mut feed, _) = tungstenite::client(url, stream).unwrap();
        service.ask("POST /notes", DRAFT);
        assert_eq!(feed.read().unwrap(), Message::text(NOTE));

        service.terminate();
        let Message::Close(Some(frame)) = feed.read().unwrap() else {
            panic!("the feed was not closed");
        };
        assert_eq!(u16::from(frame.code), 1001);
        assert!(service.child.wait().unwrap().success());
    });
}

#[test]
fn every_request_in_flight_is_answered_on_sigterm() {
    watchdog(|| {
        let mut service = Service::start();
        let begin = |_| {
            let mut stream = service.begin("POST /notes", DRAFT.len(), "Expect: 100-continue");
            // This says that the handler is waiting for the body.
            let mut interim = [0; 25];
            stream.read_exact(&mut interim).unwrap();
            assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
            stream
        };
        let mut in_flight: Vec<_> = (0..50).map(begin).collect();
        // The service may not even have accepted these.
        let just_sent = |_| service.begin("POST /notes", DRAFT.len(), "Accept: */*");
        in_flight.extend((0..50).map(just_sent));

        service.terminate();
        wakeline_testkit::eventually("the listener closes", || {
            TcpStream::connect(&service.address).is_err()
        });
        for stream in in_flight {
            assert_eq!(finish(stream, DRAFT).0, 201);
        }
        assert!(service.child.wait().unwrap().success());
    });
}

mod load {
    use super::*;

    #[test]
    #[ignore = "takes a minute, and needs wrk, Linux and over 1,000 descriptors"]
    fn load_of_a_thousand_connections_causes_no_error_and_no_growth() {
        let mut service = Service::start();
        service.ask("POST /notes", DRAFT);
        let wrk = Command::new("wrk")
            .args(["-t1", "-c1000", "-d60s", "--timeout", "10s", "--latency"])
            .arg(format!("http://{}/notes/0", service.address))
            .stdout(Stdio::piped())
            .spawn()
            .expect("wrk is installed");
        let sample = |_| {
            thread::sleep(Duration::from_secs(5));
            service.resident_kib()
        };
        let resident: Vec<_> = (0..11).map(sample).collect();
        let output = wrk.wait_with_output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        println!("{report}resident KiB, every 5 s: {resident:?}");

        assert!(output.status.success() && report.contains(" requests in "));
        assert!(!report.contains(" 0 requests in "));
        assert!(!report.contains("Socket errors") && !report.contains("Non-2xx"));
        // The first ten seconds are the warm-up.
        let (warm, peak) = (resident[1], resident.iter().max().unwrap());
        assert!(*peak <= warm + warm / 10, "{warm} KiB grew to {peak}");
        service.terminate();
        assert!(service.child.wait().unwrap().success());
    }
}
