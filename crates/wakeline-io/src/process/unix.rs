//! Exits and pipes on Unix.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::OwnedFd;
use std::process::Child;
use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::reaper;
use crate::event::Event;
use crate::external::ExternalWaiter;

pub(super) const NULL_DEVICE: &str = "/dev/null";

/// Sees to it that a child whose `Child` was dropped leaves no zombie.
pub(super) fn abandon(child: Child) {
    #[cfg(target_os = "linux")]
    if wakeline_reactor::is_self_contained()
        && let Some(pidfd) = super::pidfd::Pidfd::open(&child)
    {
        return pidfd.reap(child);
    }
    reaper::adopt(child);
}

/// Says when a child has ended.
#[derive(Debug)]
pub(super) enum ExitWatch {
    #[cfg(target_os = "linux")]
    Pidfd(super::pidfd::Pidfd),
    Reaper(ReaperWatch),
}

#[derive(Debug)]
pub(super) struct ReaperWatch {
    pid: u32,
    exited: Event,
    waiter: ExternalWaiter,
}

impl ExitWatch {
    pub(super) fn new(child: &Child) -> io::Result<ExitWatch> {
        #[cfg(target_os = "linux")]
        if let Some(pidfd) = super::pidfd::Pidfd::open(child) {
            return Ok(ExitWatch::Pidfd(pidfd));
        }
        Ok(ExitWatch::by_reaper(child))
    }

    fn by_reaper(child: &Child) -> ExitWatch {
        let exited = Event::default();
        ExitWatch::Reaper(ReaperWatch {
            pid: child.id(),
            waiter: ExternalWaiter::new(&exited),
            exited,
        })
    }

    /// Ready when it is worth asking for the child's status again.
    pub(super) fn poll_exit(
        &mut self,
        cx: &mut Context<'_>,
        child: &Child,
    ) -> Poll<io::Result<()>> {
        let label = Wait::process(child.id());
        match self {
            #[cfg(target_os = "linux")]
            ExitWatch::Pidfd(pidfd) => pidfd.poll_exit(cx, label).map(|result| {
                let Err(error) = result else { return Ok(()) };
                if wakeline_reactor::ShutDown::is_cause_of(&error) {
                    return Err(error);
                }
                // The reactor has refused the descriptor, or could not be started.
                *self = ExitWatch::by_reaper(child);
                Ok(())
            }),
            ExitWatch::Reaper(ReaperWatch {
                pid,
                exited,
                waiter,
            }) => {
                let watch = |_: &mut Context<'_>| reaper::watch(*pid, exited);
                waiter.poll_until(cx, label, watch, || reaper::has_ended(*pid))
            }
        }
    }
}

impl Drop for ReaperWatch {
    fn drop(&mut self) {
        reaper::unwatch(self.pid, &self.exited);
    }
}

/// Our end of a pipe to a child.
#[derive(Debug)]
pub(super) struct Pipe(Source<File>);

impl Pipe {
    pub(super) fn new(end: OwnedFd) -> io::Result<Pipe> {
        rustix::io::ioctl_fionbio(&end, true)?;
        Ok(Pipe(Source::new(end.into())))
    }

    pub(super) fn file(&self) -> &File {
        self.0.get_ref()
    }

    /// Makes the pipe blocking again, as any other program expects it.
    pub(super) fn into_file(self) -> io::Result<File> {
        let end = self.0.into_inner();
        rustix::io::ioctl_fionbio(&end, false)?;
        Ok(end)
    }

    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let read = |mut end: &File| end.read_vectored(bufs);
        self.0
            .poll_io(cx, Direction::Read, Wait::DESCRIPTOR_READ, read)
    }

    pub(super) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = |mut end: &File| end.write_vectored(bufs);
        self.0
            .poll_io(cx, Direction::Write, Wait::DESCRIPTOR_WRITE, write)
    }

    pub(super) fn poll_flush(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        budget::poll_with(cx, |_| Poll::Ready(Ok(())))
    }
}
