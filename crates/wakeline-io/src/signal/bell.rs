//! Turns an event that arrives in a signal handler, or on a thread of the system's, into a
//! readable descriptor.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

/// The waiting end.
#[derive(Debug)]
pub(crate) struct Bell(Source<Arc<sys::End>>);

/// The ringing end.
#[derive(Debug)]
pub(crate) struct Ringer(Arc<sys::End>);

impl Bell {
    pub(crate) fn new() -> io::Result<(Bell, Ringer)> {
        let (heard, rung) = sys::open()?;
        Ok((Bell(Source::new(heard)), Ringer(rung)))
    }

    /// Ready if the bell has rung since this was last ready, however many times.
    pub(crate) fn poll_rung(&self, cx: &mut Context<'_>, label: Wait) -> Poll<io::Result<()>> {
        self.0.poll_io(cx, Direction::Read, label, |end| {
            let mut rings = [0; 256];
            sys::read(end, &mut rings)?;
            while sys::read(end, &mut rings).is_ok_and(|len| len > 0) {}
            Ok(())
        })
    }
}

impl Ringer {
    /// One non-blocking system call, with no lock and no allocation: safe in a signal handler.
    pub(crate) fn ring(&self) {
        // It fails only when it is full of rings that have not been heard yet.
        let _ = sys::write(&self.0, &1_u64.to_ne_bytes());
    }
}

#[cfg(unix)]
mod sys {
    use std::io;
    use std::sync::Arc;

    pub(super) use rustix::io::{read, write};

    pub(super) type End = std::os::fd::OwnedFd;

    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) fn open() -> io::Result<(Arc<End>, Arc<End>)> {
        use rustix::event::{EventfdFlags, eventfd};

        let counter = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        Ok((counter.clone(), counter))
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub(super) fn open() -> io::Result<(Arc<End>, Arc<End>)> {
        let (heard, rung) = std::os::unix::net::UnixStream::pair()?;
        heard.set_nonblocking(true)?;
        rung.set_nonblocking(true)?;
        Ok((Arc::new(heard.into()), Arc::new(rung.into())))
    }
}

/// The reactor polls only sockets on Windows, so the bell is a UDP socket connected to itself.
#[cfg(windows)]
mod sys {
    use std::io;
    use std::net::Ipv4Addr;
    use std::sync::Arc;

    pub(super) type End = std::net::UdpSocket;

    pub(super) fn open() -> io::Result<(Arc<End>, Arc<End>)> {
        let socket = Arc::new(End::bind((Ipv4Addr::LOCALHOST, 0))?);
        socket.connect(socket.local_addr()?)?;
        socket.set_nonblocking(true)?;
        Ok((socket.clone(), socket))
    }

    pub(super) fn read(end: &End, buf: &mut [u8]) -> io::Result<usize> {
        end.recv(buf)
    }

    pub(super) fn write(end: &End, buf: &[u8]) -> io::Result<usize> {
        end.send(buf)
    }
}
