use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use futures::future::join;
use rustix::process::{Pid, test_kill_process};
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};
use wakeline_io::process::{Child, Command};
use wakeline_testkit::eventually;
use wakeline_testkit::peers::on_futures;

use crate::support::{cancel, noise};

/// A child that echoes its input, and so runs until that is closed.
fn cat() -> Command {
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().unwrap() as i32).unwrap()
}

/// A zombie still takes signals, so this is true only of a process that has been reaped.
fn is_gone(pid: Pid) -> bool {
    test_kill_process(pid).is_err()
}

on_every_executor! {
    async fn both_outputs_are_collected_though_each_overfills_its_pipe() {
        let script = "head -c 200000 /dev/zero >&2; head -c 300000 /dev/zero; exit $CODE";
        let output = shell(script).env("CODE", "3").output().await.unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!((output.stdout.len(), output.stderr.len()), (300_000, 200_000));
    }

    async fn input_flows_through_a_pipeline() {
        let mut first = cat().spawn().unwrap();
        let between: Stdio = first.stdout.take().unwrap().try_into().unwrap();
        let second = cat().stdin(between).spawn().unwrap();
        let sent = noise(1 << 20);
        let send = async {
            first.stdin.as_mut().unwrap().write_all(&sent).await.unwrap();
            assert!(first.wait().await.unwrap().success());
        };
        let ((), output) = join(send, second.wait_with_output()).await;
        assert!(output.unwrap().stdout == sent);
    }

    async fn a_wait_can_be_cancelled_and_repeated() {
        let mut child = cat().spawn().unwrap();
        let _input = child.stdin.take();
        cancel(child.wait()).await;
        assert_eq!(child.try_wait().unwrap(), None);
        child.kill().await.unwrap();
        assert_eq!(child.wait().await.unwrap().signal(), Some(libc::SIGKILL));
        assert_eq!(child.id(), None);
        child.kill().await.unwrap();
    }

    async fn closing_the_input_ends_it() {
        let mut child = cat().spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let slices = [&b"one "[..], b"two"].map(std::io::IoSlice::new);
        assert_eq!(input.write_vectored(&slices).await.unwrap(), 7);
        input.close().await.unwrap();
        assert_eq!(child.wait_with_output().await.unwrap().stdout, b"one two");

        input.close().await.unwrap();
        assert_eq!(input.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
        assert!(rustix::io::write(&input, b"x").is_err());
    }

    async fn status_does_not_wait_on_pipes_that_nobody_can_use() {
        assert!(cat().status().await.unwrap().success());
    }
}

#[test]
fn a_missing_program_is_named() {
    let error = Command::new("/nonexistent/program").spawn().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(
        error
            .to_string()
            .starts_with("run \"/nonexistent/program\": ")
    );
}

#[test]
fn a_dropped_child_runs_on_and_is_reaped_with_no_executor() {
    let mut child = cat().spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let pid = pid(&child);
    drop(child);
    on_futures(input.write_all(b"alive")).unwrap();
    on_futures(output.read_exact(&mut [0; 5])).unwrap();
    drop(input);
    eventually("the reaping", || is_gone(pid));
}

#[test]
fn kill_on_drop_kills_and_reaps() {
    let mut child = cat().kill_on_drop(true).spawn().unwrap();
    let (_input, pid) = (child.stdin.take(), pid(&child));
    drop(child);
    eventually("the reaping", || is_gone(pid));
}

#[cfg(target_os = "linux")]
#[test]
fn children_take_no_thread_each_and_orphans_share_one_that_ends() {
    use crate::descriptors::threads;

    wakeline_testkit::in_own_process(|| {
        let (mut inputs, mut children) = (Vec::new(), Vec::new());
        let mut start_and_wait = || {
            let mut child = cat().spawn().unwrap();
            inputs.push(child.stdin.take());
            on_futures(cancel(child.wait()));
            children.push(child);
            threads()
        };
        let before = start_and_wait();
        assert!((0..20).all(|_| start_and_wait() == before));

        let pids: Vec<_> = children.iter().map(pid).collect();
        drop(children);
        assert_eq!(threads(), before + 1);
        drop(inputs);
        eventually("the reaping", || pids.iter().copied().all(is_gone));
        eventually("the reaper's end", || threads() == before);
    });
}

#[test]
fn a_dump_names_the_awaited_process() {
    wakeline_testkit::watchdog(|| {
        let runtime = wakeline::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let mut child = cat().spawn().unwrap();
        let (id, _input) = (child.id().unwrap(), child.stdin.take());
        runtime.spawn(async move { child.wait().await });
        runtime.block_on(wakeline::task::yield_now());
        let dump = runtime.handle().dump().to_string();
        assert!(dump.contains(&format!("child process {id}")), "{dump}");
    });
}
