//! A process that we started.

use std::io;
use std::process::{ExitStatus, Output};

use wakeline_io::process as layer;

use super::{ChildStderr, ChildStdin, ChildStdout};

/// A running or ended process, from [`Command::spawn`](super::Command::spawn).
///
/// Dropping it leaves the process running, unless [`kill_on_drop`](super::Command::kill_on_drop)
/// was set. Either way it leaves no zombie.
#[derive(Debug)]
pub struct Child {
    inner: layer::Child,
    /// The child's standard input, if it was piped.
    pub stdin: Option<ChildStdin>,
    /// The child's standard output, if it was piped.
    pub stdout: Option<ChildStdout>,
    /// The child's standard error, if it was piped.
    pub stderr: Option<ChildStderr>,
}

impl Child {
    pub(super) fn new(mut inner: layer::Child) -> Child {
        Child {
            stdin: inner.stdin.take().map(ChildStdin),
            stdout: inner.stdout.take().map(ChildStdout),
            stderr: inner.stderr.take().map(ChildStderr),
            inner,
        }
    }

    /// The process id, or `None` once the child has been waited for.
    pub fn id(&self) -> Option<u32> {
        self.inner.id()
    }

    /// The process's handle, or `None` once the child has been waited for.
    #[cfg(windows)]
    pub fn raw_handle(&self) -> Option<std::os::windows::io::RawHandle> {
        self.inner.raw_handle()
    }

    /// Kills the child (`SIGKILL` on Unix) without waiting for it. Does nothing if it has ended.
    pub fn start_kill(&mut self) -> io::Result<()> {
        self.inner.start_kill()
    }

    /// Kills the child (`SIGKILL` on Unix) and waits for it to end. If this is dropped after a
    /// poll, the child is still killed.
    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    /// Returns the exit status if the child has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.inner.try_wait()
    }

    /// Waits for the child to end. Later calls return the same status. Cancel safe.
    ///
    /// It first closes [`stdin`](Self::stdin), so take that out to keep it open. A child whose
    /// piped output nobody reads may never end.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        self.inner.wait().await
    }

    /// Closes the child's input, waits for it to end, and meanwhile collects whichever outputs are
    /// piped.
    ///
    /// Not cancel safe: dropping the future drops the child, and the output so far.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        drop(self.stdin);
        self.inner.stdout = self.stdout.map(|pipe| pipe.0);
        self.inner.stderr = self.stderr.map(|pipe| pipe.0);
        self.inner.wait_with_output().await
    }
}
