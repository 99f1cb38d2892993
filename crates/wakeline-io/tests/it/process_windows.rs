//! Child processes on Windows. The child is this test binary, in the role of `cat`.

use std::io::Write;
use std::process::Stdio;

use futures::future::join;
use wakeline_io::io::AsyncWriteExt;
use wakeline_io::process::Command;

use crate::support::{cancel, noise};

const MARK: &str = "WAKELINE_TEST_CAT";

/// A child that copies its input to its standard error, and then exits with 3.
fn cat() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "process_windows::act_as_cat", "--ignored"]);
    command.env(MARK, "1").stdin(Stdio::piped());
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

#[test]
#[ignore = "the child of the other tests here"]
fn act_as_cat() {
    if std::env::var_os(MARK).is_some() {
        std::io::copy(&mut std::io::stdin(), &mut std::io::stderr()).unwrap();
        std::io::stderr().flush().unwrap();
        std::process::exit(3);
    }
}

on_every_executor! {
    async fn input_flows_through_a_child_until_it_is_closed() {
        let mut child = cat().spawn().unwrap();
        let (mut input, sent) = (child.stdin.take().unwrap(), noise(1 << 20));
        let send = async {
            input.write_all(&sent).await.unwrap();
            input.close().await.unwrap();
        };
        let output = join(send, child.wait_with_output()).await.1.unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert!(output.stderr == sent);
    }

    async fn a_wait_can_be_cancelled_and_repeated() {
        let mut child = cat().spawn().unwrap();
        let _input = child.stdin.take();
        cancel(child.wait()).await;
        assert!(child.raw_handle().is_some());
        child.kill().await.unwrap();
        assert_eq!(child.wait().await.unwrap().code(), Some(1));
        assert_eq!(child.id(), None);
    }
}
