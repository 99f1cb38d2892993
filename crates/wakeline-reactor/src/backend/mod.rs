//! The seam through which a driver supplies a network, a disk and a clock other than the system's.
//!
//! A TCP or UDP socket asks for the [`current`] backend when it is made, and a blocking call when it
//! runs. Without the feature `backend` there never is one, and the checks compile to nothing.

mod disk;

use std::io::{self, IoSlice};
use std::net::{IpAddr, Shutdown, SocketAddr, ToSocketAddrs};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::current::entered;
use crate::time::EXACT_UNTIL;
use crate::{Notifier, Reactor};

pub use disk::{Access, Disk};

/// Whether a reactor can have a backend in this build.
pub const ENABLED: bool = cfg!(feature = "backend");

/// The backend of the reactor that this thread has entered. `None` means the operating system.
///
/// A closed reactor counts, so that its last jobs and destructors do not escape to the system.
#[inline]
pub fn current() -> Option<Arc<dyn Backend>> {
    ENABLED.then(|| entered()?.backend.get().cloned())?
}

/// Looks a name up, on this thread's backend or else with the system's resolver, which blocks.
pub fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let Some(backend) = current() else {
        return Ok((host, port).to_socket_addrs()?.collect());
    };
    let found = backend.resolve(host)?;
    Ok(found.into_iter().map(|ip| (ip, port).into()).collect())
}

/// Whether a blocking job can make progress while this thread waits for it. A backend runs its
/// jobs on the thread that submitted them.
#[inline]
pub fn jobs_have_threads() -> bool {
    current().is_none()
}

impl Reactor {
    /// A reactor whose sockets, names, files and blocking jobs go to `backend`. Its clock starts
    /// at zero, and moves only when it is set.
    pub fn with_backend(backend: Arc<dyn Backend>) -> io::Result<Self> {
        let reactor = Self::new()?;
        reactor.0.backend.get_or_init(|| backend);
        reactor.0.clock.stop_at_zero();
        // What the kernel has cached must not decide the order of events.
        reactor.require_pool();
        Ok(reactor)
    }

    /// Moves the clock of a reactor with a backend forward, in nanoseconds, up to 145 years.
    pub fn set_time(&self, nanos: u64) {
        self.0.clock.jump_to(nanos.min(EXACT_UNTIL));
    }

    /// Like [`set_time`](Self::set_time), and wakes the timers that are then due.
    pub fn advance_to(&self, nanos: u64) {
        self.set_time(nanos);
        self.0.timers.fire(&self.0.clock);
    }

    /// No timer is due before this time.
    pub fn next_deadline(&self) -> Option<u64> {
        let next = self.0.timers.next_deadline();
        next.filter(|&deadline| deadline <= EXACT_UNTIL)
    }
}

/// A blocking job. Dropping it cancels it.
#[allow(missing_debug_implementations)]
pub struct Job {
    /// Runs it, on the calling thread.
    pub run: Box<dyn FnOnce() + Send>,
    /// It has to run even if its runtime shuts down.
    pub is_mandatory: bool,
}

/// A network, its resolver, a disk, and a queue for blocking jobs.
pub trait Backend: Send + Sync + RefUnwindSafe + UnwindSafe {
    /// The addresses of `host`. It must not block.
    fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>>;

    /// A new TCP socket, which is neither bound nor connected.
    fn open_tcp(&self) -> Box<dyn Endpoint>;

    /// A new UDP socket, which is not bound.
    fn open_udp(&self) -> Box<dyn Endpoint>;

    /// `None` leaves files to the operating system.
    fn disk(&self) -> Option<&dyn Disk>;

    /// Takes a job in place of a blocking pool.
    fn submit(&self, job: Job);
}

/// The socket options that decide which addresses a socket may take, and share.
#[derive(Clone, Copy, Debug, Default)]
pub struct BindOptions {
    /// `SO_REUSEADDR`.
    pub reuse_address: bool,
    /// `SO_REUSEPORT`.
    pub reuse_port: bool,
    /// `IPV6_V6ONLY`.
    pub only_v6: bool,
}

/// One socket of a [`Backend`]. Each method acts as the system call of that name does on a
/// non-blocking socket, and dropping it closes the socket.
#[allow(missing_docs)]
pub trait Endpoint: Send + Sync + RefUnwindSafe + UnwindSafe {
    /// Where the backend reports that an operation which said `WouldBlock` is worth another try.
    fn notifier(&self) -> &Notifier;
    /// Names it in a wait's label. It differs from every descriptor.
    fn subject(&self) -> u64;
    fn bind(&self, address: SocketAddr, options: BindOptions) -> io::Result<()>;
    fn listen(&self, backlog: u32) -> io::Result<()>;
    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SocketAddr)>;
    /// On TCP it starts the handshake, whose end makes the socket writable.
    fn connect(&self, address: SocketAddr) -> io::Result<()>;
    fn send(&self, bufs: &[IoSlice<'_>], to: Option<SocketAddr>) -> io::Result<usize>;
    /// Hands up to `max` bytes to `sink`, in order, and returns a datagram's sender.
    fn recv(
        &self,
        max: usize,
        peek: bool,
        sink: &mut dyn FnMut(&[u8]),
    ) -> io::Result<Option<SocketAddr>>;
    fn shutdown(&self, how: Shutdown) -> io::Result<()>;
    fn local_addr(&self) -> io::Result<SocketAddr>;
    fn peer_addr(&self) -> io::Result<SocketAddr>;
    fn take_error(&self) -> Option<io::Error>;
    /// `SO_LINGER` with a time of zero: closing resets the connection.
    fn set_reset_on_close(&self, reset: bool);
}
