//! The standard streams, each swapped for a pipe in a process of its own.

use std::io::{PipeWriter, Read, Write};

use wakeline_io::io::{self, AsyncReadExt, AsyncWriteExt};
use wakeline_testkit::in_own_process;
use wakeline_testkit::peers::on_futures;

use crate::support::cancel;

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
