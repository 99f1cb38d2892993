//! What a host's reactor has in place of the operating system: sockets, names, files and blocking jobs.

use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Shutdown, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use wakeline_core::util::lock;
use wakeline_reactor::backend::{self, Backend, BindOptions, Endpoint, Job};
use wakeline_reactor::{Events, Notifier};

use crate::disk::Disk;
use crate::host::Signals;
use crate::net::error::Errno;
use crate::net::{Protocol, Role, Socket, SocketId};
use crate::world::{HostId, Shared};

/// In a wait's label, a socket's id has this added, so that it is no descriptor.
pub(crate) const FIRST_SUBJECT: u64 = 1 << 50;

pub(crate) struct HostBackend {
    world: Shared,
    host: HostId,
    signals: Arc<Signals>,
    disk: Arc<Disk>,
    /// Each with the time from which it may run.
    jobs: Mutex<Vec<(u64, Job)>>,
    /// Its program has crashed, and only destructors still run.
    is_detached: AtomicBool,
}

impl HostBackend {
    pub(crate) fn new(world: Shared, host: HostId, signals: Arc<Signals>) -> Self {
        let disk = lock(&world).nodes[host].disk.clone();
        Self {
            world,
            host,
            signals,
            disk,
            jobs: Mutex::default(),
            is_detached: AtomicBool::new(false),
        }
    }

    pub(crate) fn set_detached(&self, is_detached: bool) {
        self.is_detached.store(is_detached, Relaxed);
        self.disk.set_detached(is_detached);
    }

    /// When the next blocking job may run.
    pub(crate) fn next_job(&self) -> Option<u64> {
        lock(&self.jobs).iter().map(|(at, _)| *at).min()
    }

    /// Takes the blocking job that the seed picks among those that may run.
    pub(crate) fn take_job(&self, now: u64) -> Option<Job> {
        let mut jobs = lock(&self.jobs);
        let mut due = (0..jobs.len()).filter(|&index| jobs[index].0 <= now);
        let count = Some(due.clone().count()).filter(|&count| count > 0)?;
        let index = due.nth(lock(&self.world).rng.index(count))?;
        Some(jobs.swap_remove(index).1)
    }

    /// Runs the jobs that are mandatory, and cancels the others.
    pub(crate) fn end_jobs(&self) {
        // One at a time, since a job may submit another.
        let next = || {
            let mut jobs = lock(&self.jobs);
            let mandatory = jobs.iter().position(|(_, job)| job.is_mandatory);
            let index = mandatory.or(jobs.len().checked_sub(1))?;
            Some(jobs.remove(index).1)
        };
        let mandatory = std::iter::from_fn(next).filter(|job| job.is_mandatory);
        mandatory.for_each(|job| (job.run)());
    }

    fn open(&self, protocol: Protocol, role: Role) -> Box<dyn Endpoint> {
        let (mut world, notifier) = (lock(&self.world), Notifier::default());
        let mut socket = Socket::new(self.host, role);
        socket.notifier = Some(notifier.clone());
        let id = world.add_socket(socket);
        if self.is_detached.load(Relaxed) {
            world.sockets.remove(&id);
        } else if protocol == Protocol::Udp {
            world.notify(self.host, id, Events::WRITABLE);
        }
        let world = self.world.clone();
        Box::new(Handle {
            world,
            id,
            protocol,
            notifier,
        })
    }
}

impl Backend for HostBackend {
    fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let unknown = || io::Error::new(ErrorKind::NotFound, "the simulation has no such host");
        Ok(vec![
            lock(&self.world).names.resolve(host).ok_or_else(unknown)?,
        ])
    }

    fn open_tcp(&self) -> Box<dyn Endpoint> {
        self.open(Protocol::Tcp, Role::Unconnected)
    }

    fn open_udp(&self) -> Box<dyn Endpoint> {
        self.open(Protocol::Udp, Role::Udp(Default::default()))
    }

    fn disk(&self) -> Option<&dyn backend::Disk> {
        self.disk.as_backend()
    }

    /// The mandatory jobs are those that write, so they take the disk's time.
    fn submit(&self, job: Job) {
        let mut world = lock(&self.world);
        let mut at = world.now;
        if job.is_mandatory {
            let most = world.nodes[self.host].disk_latency;
            at += world.rng.below(most + 1);
        }
        drop(world);
        lock(&self.jobs).push((at, job));
        self.signals.mark_ready();
    }
}

/// A program's hold on a simulated socket, as a descriptor is on a real one.
struct Handle {
    world: Shared,
    id: SocketId,
    protocol: Protocol,
    notifier: Notifier,
}

impl Endpoint for Handle {
    fn notifier(&self) -> &Notifier {
        &self.notifier
    }

    fn subject(&self) -> u64 {
        FIRST_SUBJECT + self.id
    }

    fn bind(&self, address: SocketAddr, options: BindOptions) -> io::Result<()> {
        let mut world = lock(&self.world);
        world.socket(self.id)?.options = options;
        world.bind(self.id, address)
    }

    fn listen(&self, backlog: u32) -> io::Result<()> {
        lock(&self.world).listen(self.id, backlog)
    }

    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SocketAddr)> {
        let (notifier, protocol) = (Notifier::default(), self.protocol);
        let (id, peer) = lock(&self.world).accept(self.id, &notifier)?;
        let world = self.world.clone();
        Ok((
            Box::new(Handle {
                world,
                id,
                protocol,
                notifier,
            }),
            peer,
        ))
    }

    fn connect(&self, address: SocketAddr) -> io::Result<()> {
        match self.protocol {
            Protocol::Tcp => lock(&self.world).connect_tcp(self.id, address),
            Protocol::Udp => lock(&self.world).connect_udp(self.id, address),
        }
    }

    fn send(&self, bufs: &[IoSlice<'_>], to: Option<SocketAddr>) -> io::Result<usize> {
        match self.protocol {
            Protocol::Tcp => Ok(lock(&self.world).write(self.id, bufs)?),
            Protocol::Udp => lock(&self.world).send_datagram(self.id, bufs, to),
        }
    }

    fn recv(
        &self,
        max: usize,
        peek: bool,
        sink: &mut dyn FnMut(&[u8]),
    ) -> io::Result<Option<SocketAddr>> {
        let mut world = lock(&self.world);
        Ok(match self.protocol {
            Protocol::Tcp => world.read(self.id, max, peek, sink).map(|()| None)?,
            Protocol::Udp => Some(world.receive_datagram(self.id, max, peek, sink)?),
        })
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        Ok(lock(&self.world).shut_down(self.id, how)?)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(lock(&self.world).socket(self.id)?.local)
    }

    fn peer_addr(&self) -> io::Result<SocketAddr> {
        let mut world = lock(&self.world);
        let socket = world.socket(self.id)?;
        let has_ended = matches!(&socket.role, Role::Stream(stream) if !stream.is_connected());
        Ok(socket
            .peer
            .filter(|_| !has_ended)
            .ok_or(Errno::NotConnected)?)
    }

    fn take_error(&self) -> Option<io::Error> {
        let error = lock(&self.world)
            .socket(self.id)
            .map_or_else(Some, |socket| socket.error.take());
        error.map(Into::into)
    }

    fn set_reset_on_close(&self, reset: bool) {
        if let Ok(socket) = lock(&self.world).socket(self.id) {
            socket.reset_on_close = reset;
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _notifier = lock(&self.world).close(self.id, false);
    }
}
