//! A process that we started.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::process::{self, ExitStatus, Output};
use std::task::{Context, Poll, ready};

use wakeline_core::budget;

use super::sys::{self, ExitWatch};
use super::{ChildStderr, ChildStdin, ChildStdout};
use crate::io::{AsyncRead, AsyncReadExt};

/// A child process, from [`Command::spawn`](super::Command::spawn).
#[derive(Debug)]
pub struct Child {
    process: Process,
    /// The child's standard input, if it was piped.
    pub stdin: Option<ChildStdin>,
    /// The child's standard output, if it was piped.
    pub stdout: Option<ChildStdout>,
    /// The child's standard error, if it was piped.
    pub stderr: Option<ChildStderr>,
}

/// The part of [`Child`] that has a destructor, so that callers can move the pipes out of the rest.
#[derive(Debug)]
struct Process {
    state: State,
    kill_on_drop: bool,
}

#[derive(Debug)]
enum State {
    /// Not yet reaped, so the id is still this process's. The watch is set up by the first wait,
    /// and comes first because it must be dropped before the process's handle.
    Running(Option<ExitWatch>, process::Child),
    Ended(ExitStatus),
}

impl Child {
    pub(super) fn new(mut child: process::Child, kill_on_drop: bool) -> io::Result<Child> {
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let state = State::Running(None, child);
        Ok(Child {
            process: Process {
                state,
                kill_on_drop,
            },
            stdin: stdin.map(ChildStdin::from_std).transpose()?,
            stdout: stdout.map(ChildStdout::from_std).transpose()?,
            stderr: stderr.map(ChildStderr::from_std).transpose()?,
        })
    }

    /// The process id, or `None` once the child has been waited for and the id may be reused.
    pub fn id(&self) -> Option<u32> {
        match &self.process.state {
            State::Running(_, child) => Some(child.id()),
            State::Ended(_) => None,
        }
    }

    /// The process's handle, or `None` once the child has been waited for.
    #[cfg(windows)]
    pub fn raw_handle(&self) -> Option<std::os::windows::io::RawHandle> {
        match &self.process.state {
            State::Running(_, child) => {
                Some(std::os::windows::io::AsRawHandle::as_raw_handle(child))
            }
            State::Ended(_) => None,
        }
    }

    /// Kills the child (`SIGKILL` on Unix) without waiting for it. Does nothing if it has ended.
    pub fn start_kill(&mut self) -> io::Result<()> {
        match &mut self.process.state {
            State::Running(_, child) => child.kill(),
            State::Ended(_) => Ok(()),
        }
    }

    /// Kills the child and waits for it to end. If this is dropped after a poll, it is still killed.
    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    /// Returns the exit status if the child has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = match &mut self.process.state {
            State::Running(_, child) => child.try_wait()?,
            State::Ended(status) => Some(*status),
        };
        Ok(status.inspect(|status| self.process.state = State::Ended(*status)))
    }

    /// Waits for the child to end. Later calls return the same status.
    ///
    /// It first closes [`stdin`](Self::stdin), or a child that reads to the end would never get
    /// there. Take the pipe out to keep it open. Cancel safe.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        poll_fn(|cx| budget::poll_with(cx, |cx| self.poll_wait(cx))).await
    }

    fn poll_wait(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<ExitStatus>> {
        loop {
            if let Some(status) = self.try_wait()? {
                return Poll::Ready(Ok(status));
            }
            if let State::Running(watch, child) = &mut self.process.state {
                let watch = match watch {
                    Some(watch) => watch,
                    none => none.insert(ExitWatch::new(child)?),
                };
                ready!(watch.poll_exit(cx, child))?;
            }
        }
    }

    /// Waits for the child to end, and meanwhile collects whichever outputs are piped.
    ///
    /// Dropping the future is dropping the child.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        let mut status = ExitStatus::default();
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        try_join([
            pin!(collect(self.stdout.take(), &mut stdout)),
            pin!(collect(self.stderr.take(), &mut stderr)),
            pin!(async { self.wait().await.map(|ended| status = ended) }),
        ])
        .await?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, output: &mut Vec<u8>) -> io::Result<()> {
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(output).await?;
    }
    Ok(())
}

/// Runs `steps` side by side, until all have ended or one fails.
async fn try_join(
    steps: [Pin<&mut (dyn Future<Output = io::Result<()>> + Send + Sync)>; 3],
) -> io::Result<()> {
    let mut running = steps.map(Some);
    poll_fn(|cx| {
        let mut joined = Poll::Ready(Ok(()));
        for slot in &mut running {
            match slot.as_mut().map(|step| step.as_mut().poll(cx)) {
                Some(Poll::Ready(result)) => *slot = result.map(|()| None)?,
                Some(Poll::Pending) => joined = Poll::Pending,
                None => {}
            }
        }
        joined
    })
    .await
}

impl Drop for Process {
    fn drop(&mut self) {
        let gone = State::Ended(ExitStatus::default());
        if let State::Running(watch, mut child) = std::mem::replace(&mut self.state, gone) {
            drop(watch);
            // An error means that somebody else has reaped it, and the id is no longer ours to kill.
            if let Ok(None) = child.try_wait() {
                if self.kill_on_drop {
                    // There is nobody to tell if it has become another user's process.
                    let _ = child.kill();
                }
                sys::abandon(child);
            }
        }
    }
}
