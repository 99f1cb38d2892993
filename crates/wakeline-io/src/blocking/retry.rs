//! Making a call block even if its descriptor is in non-blocking mode.
//!
//! The mode belongs to the open file, so any process that shares a standard stream can set it.

use std::io;
#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as Descriptor;
#[cfg(windows)]
pub(crate) use std::os::windows::io::AsHandle as Descriptor;
use std::thread;
use std::time::Duration;

use wakeline_reactor::Direction;

/// The interval between tries on a descriptor that can't be polled.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// Repeats `call` until it returns anything but `Interrupted` or `WouldBlock`.
pub(super) fn retry<T: Descriptor, R>(
    io: &mut T,
    direction: Direction,
    mut call: impl FnMut(&mut T) -> io::Result<R>,
) -> io::Result<R> {
    loop {
        match call(io) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                if poll(io, direction, true).is_none() {
                    thread::sleep(RETRY_INTERVAL);
                }
            }
            result => return result,
        }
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
