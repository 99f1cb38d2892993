//! What a host's reactor has in place of the operating system: sockets, names and blocking jobs.

use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Shutdown, SocketAddr};
use std::sync::{Arc, Mutex};

use wakeline_core::util::lock;
use wakeline_reactor::backend::{Backend, Endpoint, Job};
use wakeline_reactor::{Events, Notifier};

use crate::host::Signals;
use crate::net::error::Errno;
use crate::net::{Protocol, Role, Socket, SocketId};
use crate::world::{HostId, Shared};

pub(crate) struct HostBackend {
    world: Shared,
    host: HostId,
    signals: Arc<Signals>,
    jobs: Mutex<Vec<Job>>,
}

impl HostBackend {
    pub(crate) fn new(world: Shared, host: HostId, signals: Arc<Signals>) -> Self {
        let jobs = Mutex::default();
        Self {
            world,
            host,
            signals,
            jobs,
        }
    }

    pub(crate) fn has_jobs(&self) -> bool {
        !lock(&self.jobs).is_empty()
    }

    /// Takes the blocking job that the seed picks.
    pub(crate) fn take_job(&self) -> Option<Job> {
        let mut jobs = lock(&self.jobs);
        let len = Some(jobs.len()).filter(|&len| len > 0)?;
        Some(jobs.swap_remove(lock(&self.world).rng.index(len)))
    }

    pub(crate) fn run_mandatory_jobs(&self) {
        // One at a time, since a job may submit another.
        let next = || {
            let mut jobs = lock(&self.jobs);
            let index = jobs.iter().position(|job| job.is_mandatory)?;
            Some(jobs.remove(index))
        };
        std::iter::from_fn(next).for_each(|job| (job.run)());
    }

    fn open(&self, protocol: Protocol, role: Role) -> Box<dyn Endpoint> {
        let (mut world, notifier) = (lock(&self.world), Notifier::default());
        let mut socket = Socket::new(self.host, role);
        socket.notifier = Some(notifier.clone());
        let id = world.add_socket(socket);
        if protocol == Protocol::Udp {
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

    fn submit(&self, job: Job) {
        lock(&self.jobs).push(job);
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

    fn id(&self) -> u64 {
        self.id
    }

    fn bind(&self, address: SocketAddr) -> io::Result<()> {
        lock(&self.world).bind(self.id, address)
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
