//! The standard streams, each swapped for a pipe in a process of its own.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::Stdio;
use std::thread::JoinHandle;

use wakeline_io::io::{self, AsyncReadExt, AsyncWriteExt};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{eventually, in_own_process, watchdog};

use crate::support::{cancel, noise};

pub(crate) fn pipe_into_stdin() -> PipeWriter {
    let (reader, writer) = std::io::pipe().unwrap();
    rustix::stdio::dup2_stdin(reader).unwrap();
    writer
}

#[test]
fn input_for_a_dropped_handle_goes_to_the_next() {
    in_own_process(|| {
        let mut keyboard = pipe_into_stdin();
        on_futures(async {
            for _ in 0..3 {
                cancel(io::stdin().read(&mut [0; 64])).await;
            }
            keyboard.write_all(b"first second").unwrap();
            drop(keyboard);
            let (mut first, mut rest) = ([0; 6], String::new());
            io::stdin().read_exact(&mut first).await.unwrap();
            io::stdin().read_to_string(&mut rest).await.unwrap();
            assert_eq!((&first, &*rest), (b"first ", "second"));
        });
    });
}

#[test]
fn output_is_written_by_a_flush_or_a_drop() {
    in_own_process(|| {
        let (mut screen, writer) = std::io::pipe().unwrap();
        let original = rustix::io::dup(std::io::stdout()).unwrap();
        std::io::stdout().flush().unwrap();
        rustix::stdio::dup2_stdout(writer).unwrap();
        on_futures(async {
            let mut stdout = io::stdout();
            stdout.write_all(b"flushed, ").await.unwrap();
            stdout.flush().await.unwrap();
            assert_eq!(rustix::io::ioctl_fionread(&screen), Ok(9));
            stdout.write_all(b"dropped").await.unwrap();
        });
        rustix::stdio::dup2_stdout(original).unwrap();
        let mut shown = String::new();
        screen.read_to_string(&mut shown).unwrap();
        assert_eq!(shown, "flushed, dropped");
    });
}

#[test]
fn a_closed_output_is_reported() {
    in_own_process(|| {
        let original = rustix::io::dup(std::io::stderr()).unwrap();
        rustix::stdio::dup2_stderr(std::io::pipe().unwrap().1).unwrap();
        let mut stderr = io::stderr();
        on_futures(stderr.write_all(b"unheard")).unwrap();
        let flushed = on_futures(stderr.flush());
        rustix::stdio::dup2_stderr(original).unwrap();
        assert_eq!(flushed.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_cancelled_read_holds_up_no_other_handle() {
    in_own_process(|| {
        let mut keyboard = pipe_into_stdin();
        on_futures(async {
            let (mut idle, mut line) = (io::stdin(), [0; 5]);
            cancel(idle.read(&mut [0; 64])).await;
            keyboard.write_all(b"typed").unwrap();
            io::stdin().read_exact(&mut line).await.unwrap();
            assert_eq!(&line, b"typed");
        });
    });
}

/// Runs `test` with standard output going to a pipe. Returns what it left unread.
fn with_stdout_piped(test: impl FnOnce(&mut PipeReader)) -> Vec<u8> {
    let (mut screen, writer) = std::io::pipe().unwrap();
    let original = rustix::io::dup(std::io::stdout()).unwrap();
    std::io::stdout().flush().unwrap();
    rustix::stdio::dup2_stdout(writer).unwrap();
    test(&mut screen);
    rustix::stdio::dup2_stdout(original).unwrap();
    let mut unread = Vec::new();
    screen.read_to_end(&mut unread).unwrap();
    unread
}

/// Reads `len` bytes on a thread of its own.
fn read_meanwhile(screen: &PipeReader, len: usize) -> JoinHandle<Vec<u8>> {
    let (mut screen, mut shown) = (screen.try_clone().unwrap(), vec![0; len]);
    std::thread::spawn(move || screen.read_exact(&mut shown).map(|()| shown).unwrap())
}

#[test]
fn a_stalled_output_blocks_no_drop_and_stays_in_order() {
    in_own_process(|| {
        let unread = with_stdout_piped(|screen| {
            let (sent, runtime) = (noise(1 << 20), wakeline::runtime::Runtime::new().unwrap());
            let reader = runtime.block_on(async {
                io::stdout().write_all(&sent).await.unwrap();
                cancel(io::stdout().write(b"too early")).await;
                let reader = read_meanwhile(screen, sent.len());
                io::stdout().write_all(b"next").await.unwrap();
                reader
            });
            drop(runtime);
            assert!(reader.join().unwrap() == sent);
        });
        assert_eq!(unread, b"next");
    });
}

#[test]
fn the_exit_of_the_process_waits_for_stalled_output() {
    const MARK: &str = "WAKELINE_TEST_STALLED_OUTPUT";
    if std::env::var_os(MARK).is_some() {
        on_futures(io::stderr().write_all(&noise(1 << 20))).unwrap();
        std::io::stdout().write_all(b"exiting\n").unwrap();
        std::process::exit(0);
    }
    watchdog(|| {
        let name = "stdio::the_exit_of_the_process_waits_for_stalled_output";
        let mut command = wakeline_testkit::test_binary();
        command.args(["--exact", name]).env(MARK, "1");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("exiting")));
        assert!(child.wait_with_output().unwrap().stderr == noise(1 << 20));
    });
}

#[test]
fn streams_that_another_process_made_non_blocking_still_wait() {
    in_own_process(|| {
        with_stdout_piped(|screen| {
            rustix::io::ioctl_fionbio(std::io::stdout(), true).unwrap();
            let (sent, mut stdout) = (noise(1 << 20), io::stdout());
            on_futures(stdout.write_all(&sent)).unwrap();
            eventually("a full pipe", || {
                rustix::io::ioctl_fionread(&*screen).unwrap() >= 8192
            });
            let reader = read_meanwhile(screen, sent.len());
            on_futures(stdout.flush()).unwrap();
            assert!(reader.join().unwrap() == sent);
        });

        let mut keyboard = pipe_into_stdin();
        rustix::io::ioctl_fionbio(std::io::stdin(), true).unwrap();
        on_futures(async {
            for _ in 0..200 {
                let (mut stdin, mut key) = (io::stdin(), [0]);
                let mut read = stdin.read(&mut key);
                assert!(futures::poll!(&mut read).is_pending());
                std::thread::yield_now();
                keyboard.write_all(b"k").unwrap();
                assert_eq!(read.await.unwrap(), 1);
            }
        });
    });
}
