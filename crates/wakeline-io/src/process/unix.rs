//! Exits and pipes on Unix.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;

pub(super) use super::orphans::adopt as abandon;
use crate::io::unix::AsyncFd;
use crate::signal::listener::Listener;

/// Says when a child may have ended.
#[derive(Debug)]
pub(super) enum ExitWatch {
    /// Becomes readable when this one child ends.
    #[cfg(target_os = "linux")]
    Pidfd(wakeline_reactor::Source<OwnedFd>),
    /// Rings for every child of the process.
    Sigchld(Listener),
}

impl ExitWatch {
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(super) fn new(child: &Child) -> io::Result<ExitWatch> {
        // Kernels before 5.3, and some sandboxes, refuse.
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{Pid, PidfdFlags, pidfd_open};
            if let Ok(pidfd) = pidfd_open(Pid::from_child(child), PidfdFlags::empty()) {
                return Ok(ExitWatch::Pidfd(wakeline_reactor::Source::new(pidfd)));
            }
        }
        Listener::new(libc::SIGCHLD).map(ExitWatch::Sigchld)
    }

    /// Ready when it is worth asking for the child's status again.
    pub(super) fn poll_hint(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            #[cfg(target_os = "linux")]
            ExitWatch::Pidfd(pidfd) => {
                use wakeline_reactor::Direction::Read;
                pidfd.poll_io(cx, Read, Wait::PROCESS, |fd| {
                    crate::io::unix::probe(fd, Read)
                })
            }
            ExitWatch::Sigchld(listener) => listener.poll_recv(cx, Wait::PROCESS),
        }
    }
}

/// Our end of a pipe to a child.
pub(super) type Pipe = AsyncFd<File>;

pub(super) fn pipe(end: impl Into<OwnedFd>) -> io::Result<Pipe> {
    let end = end.into();
    rustix::io::ioctl_fionbio(&end, true)?;
    AsyncFd::new(end.into())
}

/// Makes the pipe blocking again, as any other program expects it.
pub(super) fn into_owned_fd(pipe: Pipe) -> io::Result<OwnedFd> {
    let end = pipe.into_inner();
    rustix::io::ioctl_fionbio(&end, false)?;
    Ok(end.into())
}

pub(super) fn into_stdio(pipe: Pipe) -> io::Result<Stdio> {
    into_owned_fd(pipe).map(Stdio::from)
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::process::Command;

    use wakeline_testkit::in_own_process;

    use super::*;

    #[test]
    fn sigchld_announces_an_exit_where_there_is_no_pidfd() {
        in_own_process(|| {
            let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
            let watch = ExitWatch::Sigchld(Listener::new(libc::SIGCHLD).unwrap());
            let mut cx = Context::from_waker(std::task::Waker::noop());
            assert!(watch.poll_hint(&mut cx).is_pending());

            child.stdin = None;
            futures::executor::block_on(poll_fn(|cx| watch.poll_hint(cx))).unwrap();
            assert!(child.wait().unwrap().success());
        });
    }
}
