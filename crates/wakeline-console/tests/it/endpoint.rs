use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use wakeline_inspect::console::wire::{self, Item, Request, TimelineFormat, VERSION, Wire};
use wakeline_testkit::{eventually, watchdog};

use crate::program::{Program, console};

fn connect(program: &Program) -> UnixStream {
    let mut stream = UnixStream::connect(&program.socket).unwrap();
    wire::put_greeting(&mut stream).unwrap();
    assert_eq!(wire::take_greeting(&mut stream).unwrap(), VERSION);
    stream
}

/// What the program says to `bytes`, before it hangs up.
fn answer_to(program: &Program, bytes: &[u8]) -> String {
    let (mut stream, mut answer) = (UnixStream::connect(&program.socket).unwrap(), Vec::new());
    // Either may fail, once the program has hung up.
    let _ = stream.write_all(bytes);
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8_lossy(&answer).into()
}

#[test]
fn the_socket_is_private_and_replaces_a_stale_one() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("socket");
    let mut first = Program::scripted_at(&path);
    first.child.kill().unwrap();
    first.child.wait().unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o777)).unwrap();
    let second = Program::scripted_at(&path);
    assert_eq!(second.dump()["pid"], second.child.id());
    assert_eq!(second.stderr(), "");
    let mode = fs::metadata(&path).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn anything_else_at_the_path_gets_one_message_and_is_left_alone() {
    let live = Program::scripted(&[]);
    let path = |name: &str| live.folder.path().join(name);
    fs::write(path("file"), "kept").unwrap();
    symlink(path("nowhere"), path("link")).unwrap();
    let cases = [
        (live.socket.clone(), "another process is listening"),
        (path("file"), "not a socket"),
        (path("link"), "not a socket"),
        (live.folder.path().into(), "not a socket"),
        (path("no/socket"), "No such file"),
        (path(&"long".repeat(30)), "shorter"),
    ];
    for (path, cause) in cases {
        let mut program = Program::scripted_at(&path);
        program.tell("runtime second");
        program.tell("ping");
        let message = program.stderr();
        let start = format!("wakeline: WAKELINE_CONSOLE={path:?}: ");
        assert!(
            message.starts_with(&start) && message.contains(cause),
            "{message}"
        );
        assert_eq!(message.lines().count(), 1);
    }
    assert_eq!(fs::read_to_string(path("file")).unwrap(), "kept");
    assert!(path("link").is_symlink() && !path("nowhere").exists());
    assert_eq!(live.dump()["pid"], live.child.id());
}

#[test]
fn each_side_names_a_mismatch_of_versions() {
    watchdog(|| {
        let program = Program::scripted(&[]);
        let answer = answer_to(&program, b"wakeline-console 999\n");
        assert!(
            answer.contains(&format!("version {VERSION}, not 999")),
            "{answer}"
        );

        let path = program.folder.path().join("newer");
        let newer = UnixListener::bind(&path).unwrap();
        thread::spawn(move || newer.accept()?.0.write_all(b"wakeline-console 999\n"));
        let error = console(&path, &["dump"]).unwrap_err();
        assert!(error.contains("the program speaks version 999"), "{error}");
    });
}

#[test]
fn garbage_ends_only_its_own_connection() {
    watchdog(|| {
        let program = Program::scripted(&["sleeper idle"]);
        let answer = answer_to(&program, b"GET / HTTP/1.1\r\n\r\n");
        assert!(answer.ends_with("for the program wakeline-console\n"));
        let greeting = format!("wakeline-console {VERSION}\n");
        let garbage = [greeting.as_bytes(), &[0xff; 1 << 20]].concat();
        assert_eq!(answer_to(&program, &garbage), greeting);

        let mut client = connect(&program);
        let too_long = Request::Timeline(TimelineFormat::Json, Duration::MAX);
        too_long.put(&mut client).unwrap();
        assert!(matches!(Item::take(&mut client), Ok(Item::Process(_))));
        assert!(matches!(Item::take(&mut client), Ok(Item::Refusal(_))));
        assert!(program.ask(&["dump"]).contains("\"idle\""));
        assert_eq!(program.stderr(), "");
    });
}

#[test]
fn a_client_that_reads_nothing_holds_up_nobody_and_is_dropped() {
    // Their snapshot is larger than the socket's buffer.
    let mut program = Program::scripted(&["sleepers 10000"]);
    let mut stalled = connect(&program);
    for _ in 0..100 {
        Request::Snapshot.put(&mut stalled).unwrap();
    }
    eventually("it is served", || program.polls_are_timed());
    for command in ["ping", "runtime other", "shutdown", "ping"] {
        program.tell(command);
    }
    eventually("it is dropped", || {
        thread::sleep(Duration::from_millis(200));
        !program.polls_are_timed()
    });
}

#[test]
fn a_ninth_client_is_turned_away_until_one_leaves() {
    let program = Program::scripted(&[]);
    let mut clients: Vec<_> = (0..8).map(|_| connect(&program)).collect();
    let error = console(&program.socket, &["dump"]).unwrap_err();
    assert!(error.contains("8 clients are connected"), "{error}");
    clients.pop();
    eventually("there is room", || {
        console(&program.socket, &["dump"]).is_ok()
    });
}
