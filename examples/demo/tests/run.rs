//! Runs the demo.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use wakeline::net::TcpSocket;
use wakeline_testkit::{example, watchdog};

/// Whether it succeeded, and what it wrote to each stream.
fn run(mut command: Command) -> (bool, String, String) {
    let output = watchdog(move || command.output().unwrap());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.success(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn with_base_url(url: &str) -> Command {
    let mut command = example("demo");
    command.args(["--base-url", url]);
    command
}

#[test]
fn the_three_tasks_interleave_and_end() {
    let mut command = example("demo");
    // Its own server is reached directly, whatever the environment says.
    command.env("http_proxy", "unusable://");
    let (succeeded, stdout, stderr) = run(command);
    assert!(succeeded, "{stderr}");
    let results = [
        "sleep: slept for 1 s",
        r#"/get 200 OK {"url": "http://127.0.0.1:"#,
        r#"/ip 200 OK {"origin": "127.0.0.1"}"#,
        r#"/user-agent 200 OK {"user-agent": "wakeline/"#,
        "save (200 ms) -> processed(raw-data-XYZ)",
    ];
    for result in results {
        assert!(stdout.contains(result), "{result}\n{stdout}");
    }
    for task in [
        r#"task 1 "sleep""#,
        r#"task 2 "http""#,
        r#"task 3 "pipeline""#,
    ] {
        for step in ["spawned", "polled", "pending", "woken", "completed"] {
            let says = |line: &str| line.contains(task) && line.contains(step);
            assert!(stdout.lines().any(says), "{task} {step}\n{stdout}");
        }
    }
    let (before, _) = stdout.split_once("completed").unwrap();
    assert!(
        before.contains("task 3") && before.matches("pending").count() >= 3,
        "{stdout}"
    );
}

#[test]
fn the_requests_to_another_server_are_in_flight_together() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/base/", listener.local_addr().unwrap());
    thread::spawn(move || {
        // Nothing is answered until all three have connected.
        for (mut socket, _) in [(); 3].map(|()| listener.accept().unwrap()) {
            let lines = BufReader::new(&socket).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(socket, "HTTP/1.1 404 Not Found\r\n\r\n\x1b{}", head[0]).unwrap();
        }
    });
    let (succeeded, stdout, stderr) = run(with_base_url(&url));
    assert!(succeeded, "{stderr}");
    assert!(
        stdout.contains("/ip 404 Not Found GET /base/ip HTTP/1.1"),
        "{stdout}"
    );
}

#[test]
fn an_unreachable_server_is_reported() {
    // Bound, so that nothing else takes the port, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let (succeeded, _, stderr) = run(with_base_url(&format!("http://{address}")));
    assert!(!succeeded);
    assert!(
        stderr.contains(&format!("connect to {address}")) && stderr.contains("refused"),
        "{stderr}"
    );
}
