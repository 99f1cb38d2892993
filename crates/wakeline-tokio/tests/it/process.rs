//! Child processes, signals and the standard streams.

use std::io::{ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::process::Stdio;

use futures::executor::block_on;
// With these in scope too, a pipe that had both kinds of trait would have ambiguous methods.
#[allow(unused_imports)]
use futures::prelude::*;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use wakeline_testkit::{in_own_process, watchdog};

fn piped(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

#[test]
fn a_shutdown_ends_the_input_of_a_pipeline() {
    watchdog(|| {
        block_on(async {
            let mut cat = piped("cat").spawn().unwrap();
            let link: Stdio = cat.stdout.take().unwrap().try_into().unwrap();
            let mut tr = piped("tr")
                .args(["a-z", "A-Z"])
                .stdin(link)
                .spawn()
                .unwrap();
            let (mut input, mut text) = (cat.stdin.take().unwrap(), String::new());
            input.write_all(b"quiet").await.unwrap();
            input.shutdown().await.unwrap();
            let mut output = tr.stdout.take().unwrap();
            output.read_to_string(&mut text).await.unwrap();
            assert_eq!(text, "QUIET");
            assert!(cat.wait().await.unwrap().success() && tr.wait().await.unwrap().success());
        });
    });
}

#[test]
fn a_wait_closes_the_input() {
    watchdog(|| {
        block_on(async {
            assert!(
                piped("cat")
                    .spawn()
                    .unwrap()
                    .wait()
                    .await
                    .unwrap()
                    .success()
            );
            let mut cat = piped("cat").spawn().unwrap();
            cat.stdin.as_mut().unwrap().write_all(b"x").await.unwrap();
            assert_eq!(cat.wait_with_output().await.unwrap().stdout, b"x");
        });
    });
}

#[test]
fn a_failed_start_has_the_systems_error_code() {
    let mut missing = Command::new("/wakeline/no/such/program");
    let errors = [
        missing.spawn().unwrap_err(),
        block_on(missing.status()).unwrap_err(),
        block_on(missing.output()).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(
            (error.kind(), error.raw_os_error()),
            (ErrorKind::NotFound, Some(2))
        );
    }
}

#[test]
fn a_signal_is_heard() {
    in_own_process(|| {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _inside = runtime.enter();
        let mut hangups = signal(SignalKind::hangup()).unwrap();
        let script = format!("kill -HUP {}", std::process::id());
        assert!(
            block_on(Command::new("sh").args(["-c", &script]).status())
                .unwrap()
                .success()
        );
        assert_eq!(block_on(hangups.recv()), Some(()));
    });
}

#[test]
fn the_standard_streams_carry_bytes() {
    const MARK: &str = "WAKELINE_TEST_STDIO";
    if std::env::var_os(MARK).is_some() {
        return block_on(async {
            io::copy(&mut io::stdin(), &mut io::stderr()).await.unwrap();
            io::stdout().write_all(b"copied\n").await.unwrap();
        });
    }
    let fds = [
        io::stdin().as_raw_fd(),
        io::stdout().as_raw_fd(),
        io::stderr().as_raw_fd(),
    ];
    assert_eq!(fds, [0, 1, 2]);
    watchdog(|| {
        let (input, mut keyboard) = std::io::pipe().unwrap();
        keyboard.write_all(b"typed").unwrap();
        drop(keyboard);
        let mut command = Command::from(wakeline_testkit::test_binary());
        command.args(["--exact", "process::the_standard_streams_carry_bytes"]);
        let output = block_on(command.env(MARK, "1").stdin(input).output()).unwrap();
        assert_eq!(output.stderr, b"typed");
        assert!(String::from_utf8_lossy(&output.stdout).contains("copied\n"));
    });
}
