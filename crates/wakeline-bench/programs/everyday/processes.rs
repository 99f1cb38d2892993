//! Children, and the standard streams.

use std::io::Write;
use std::process::Stdio;

use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use crate::Run::{Main, Task};
use crate::harness::runtime;
use crate::{KIB, MIB, Workloads, each, each_call, text};

pub const ALL: Workloads = &[
    ("child_status", Task(|| Box::pin(status()))),
    ("child_pipes_4m", Task(|| Box::pin(pipes()))),
    (
        "stdio_lines",
        Main(|threads| through("lines", 128 * KIB, threads)),
    ),
    (
        "stdio_copy_8m",
        Main(|threads| through("copy", 8 * MIB, threads)),
    ),
];

async fn status() -> f64 {
    each(5, || async {
        assert!(Command::new("true").status().await.unwrap().success());
    })
    .await
}

async fn pipes() -> f64 {
    let input = text(4 * MIB);
    each(1, || async {
        let mut command = Command::new("cat");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), &input);
        let feed = async move { stdin.write_all(input).await };
        let ((), output) = tokio::try_join!(feed, child.wait_with_output()).unwrap();
        assert!(output.stdout == *input);
    })
    .await
}

/// Pipes `len` bytes through this program, run as a [`filter`].
fn through(kind: &str, len: usize, threads: usize) -> f64 {
    let input = text(len);
    each_call(1, || {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["filter", kind, &threads.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), &input);
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input).unwrap());
            assert!(child.wait_with_output().unwrap().stdout == *input);
        });
    })
}

/// Copies standard input to standard output.
pub fn filter(kind: &str, threads: usize) {
    runtime(threads).block_on(async {
        let mut output = io::stdout();
        if kind == "copy" {
            io::copy(&mut io::stdin(), &mut output).await.unwrap();
        } else {
            let mut lines = BufReader::new(io::stdin()).lines();
            while let Some(line) = lines.next_line().await.unwrap() {
                output.write_all((line + "\n").as_bytes()).await.unwrap();
            }
        }
        output.flush().await.unwrap();
    });
}
