//! Making calls on a standard stream block even if it is in non-blocking mode.
//!
//! The mode belongs to the open file, so any process that shares the stream can set it. Any other
//! file is in the mode that its owner chose, and reports `WouldBlock`.

use std::io::{self, Read, Write};
#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as Descriptor;
#[cfg(windows)]
pub(crate) use std::os::windows::io::AsHandle as Descriptor;
use std::thread;
use std::time::Duration;

use wakeline_reactor::Direction;

/// The interval between tries on a descriptor that can't be polled.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// Waits where the stream inside says `WouldBlock`.
pub(crate) struct Patient<T>(pub(crate) T);

impl<T: Descriptor> Patient<T> {
    fn retry<R>(
        &mut self,
        direction: Direction,
        mut call: impl FnMut(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        loop {
            match call(&mut self.0) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    if poll(&self.0, direction, true).is_none() {
                        thread::sleep(RETRY_INTERVAL);
                    }
                }
                result => return result,
            }
        }
    }
}

impl<T: Read + Descriptor> Read for Patient<T> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.retry(Direction::Read, |io| io.read(buf))
    }
}

impl<T: Write + Descriptor> Write for Patient<T> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.retry(Direction::Write, |io| io.write(buf))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry(Direction::Write, Write::flush)
    }
}

/// Whether a call in `direction` would go ahead at once, if the system can tell.
pub(crate) fn is_ready(io: &impl Descriptor, direction: Direction) -> Option<bool> {
    poll(io, direction, false)
}

#[cfg(unix)]
fn poll(io: &impl Descriptor, direction: Direction, wait: bool) -> Option<bool> {
    use rustix::event::{PollFd, PollFlags, Timespec};

    let events = match direction {
        Direction::Read => PollFlags::IN,
        Direction::Write => PollFlags::OUT,
    };
    let mut fds = [PollFd::new(io, events)];
    let timeout = (!wait).then(Timespec::default);
    let ready = rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, timeout.as_ref()));
    // That is how macOS refuses to poll a device.
    let refused = fds[0].revents().contains(PollFlags::NVAL);
    ready.ok().filter(|_| !refused).map(|count| count > 0)
}

#[cfg(windows)]
fn poll(_: &impl Descriptor, _: Direction, _: bool) -> Option<bool> {
    None
}
