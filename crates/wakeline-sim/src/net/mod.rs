//! The simulated network: sockets, their addresses, and the links between hosts.

pub(crate) mod error;
pub(crate) mod link;
mod segment;
pub(crate) mod tcp;
pub(crate) mod udp;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;

use wakeline_reactor::Notifier;
use wakeline_reactor::backend::BindOptions;

use crate::names::is_local;
use crate::world::{HostId, Random, World};
use error::Errno;

/// IANA's range.
const EPHEMERAL_PORTS: RangeInclusive<u16> = 49152..=65535;

/// Never used twice, so a packet for a closed socket reaches no other.
pub(crate) type SocketId = u64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protocol {
    Tcp,
    Udp,
}

pub(crate) struct Socket {
    pub(crate) host: HostId,
    /// Port 0 until it is bound.
    pub(crate) local: SocketAddr,
    pub(crate) peer: Option<SocketAddr>,
    /// `None` while no program has it open: before it is accepted, and after it is closed.
    pub(crate) notifier: Option<Notifier>,
    /// `SO_ERROR`.
    pub(crate) error: Option<Errno>,
    pub(crate) reset_on_close: bool,
    pub(crate) options: BindOptions,
    pub(crate) role: Role,
}

pub(crate) enum Role {
    /// TCP, before `listen` or `connect`.
    Unconnected,
    Listener(tcp::Listener),
    Stream(tcp::Stream),
    Udp(udp::Inbox),
}

impl Socket {
    pub(crate) fn new(host: HostId, role: Role) -> Self {
        Self {
            host,
            local: (Ipv4Addr::UNSPECIFIED, 0).into(),
            peer: None,
            notifier: None,
            error: None,
            reset_on_close: false,
            options: BindOptions::default(),
            role,
        }
    }

    fn protocol(&self) -> Protocol {
        match self.role {
            Role::Udp(_) => Protocol::Udp,
            _ => Protocol::Tcp,
        }
    }

    /// Whether it gets the packets for `ip`. `[::]` also takes IPv4, unless it is for IPv6 only.
    fn covers(&self, ip: IpAddr) -> bool {
        let bound = self.local.ip();
        let ip = ip.to_canonical();
        let takes_family = if ip.is_ipv4() {
            !self.options.only_v6
        } else {
            bound.is_ipv6()
        };
        bound.to_canonical() == ip || bound.is_unspecified() && takes_family
    }

    /// Whether Linux would keep it off the port that `other` has.
    fn conflicts_with(&self, other: &Socket) -> bool {
        let overlaps = self.covers(other.local.ip()) || other.covers(self.local.ip());
        let shares_port = self.options.reuse_port && other.options.reuse_port;
        let shares_address = self.options.reuse_address
            && other.options.reuse_address
            && !matches!(other.role, Role::Listener(_));
        overlaps && !shares_port && !shares_address
    }
}

impl World {
    pub(crate) fn add_socket(&mut self, socket: Socket) -> SocketId {
        self.last_socket += 1;
        self.sockets.insert(self.last_socket, Box::new(socket));
        self.last_socket
    }

    /// A socket is missing only if it was kept through the crash of its host.
    pub(crate) fn socket(&mut self, id: SocketId) -> Result<&mut Socket, Errno> {
        self.sockets
            .get_mut(&id)
            .map(|socket| &mut **socket)
            .ok_or(Errno::ConnectionAborted)
    }

    pub(crate) fn bind(&mut self, id: SocketId, mut address: SocketAddr) -> io::Result<()> {
        let socket = self.socket(id)?;
        let (host, protocol, ip) = (socket.host, socket.protocol(), address.ip());
        if socket.local.port() != 0 {
            return Err(Errno::InvalidInput.into());
        }
        if !is_local(ip) && self.names.host_at(ip) != Some(host) {
            return Err(Errno::AddrNotAvailable.into());
        }
        if address.port() == 0 {
            address.set_port(self.free_port(host, protocol)?);
        }
        let unbound = std::mem::replace(&mut self.socket(id)?.local, address);
        if let Err(error) = self.check_port(id) {
            self.socket(id)?.local = unbound;
            return Err(error.into());
        }
        self.nodes[host]
            .ports
            .insert((protocol, address.port(), id));
        Ok(())
    }

    /// The other sockets on the port of socket `id`, and that socket.
    fn neighbours(&self, id: SocketId) -> (impl Iterator<Item = &Socket>, &Socket) {
        let socket = &*self.sockets[&id];
        let bound = self.bound_to(socket.host, socket.protocol(), socket.local.port());
        (bound.filter(move |it| it.0 != id).map(|it| it.1), socket)
    }

    fn check_port(&self, id: SocketId) -> Result<(), Errno> {
        let (mut others, socket) = self.neighbours(id);
        if others.any(|other| socket.conflicts_with(other)) {
            return Err(Errno::AddrInUse);
        }
        Ok(())
    }

    fn bind_if_unbound(&mut self, id: SocketId) -> io::Result<()> {
        match self.socket(id)?.local {
            any if any.port() == 0 => self.bind(id, any),
            _ => Ok(()),
        }
    }

    fn free_port(&mut self, host: HostId, protocol: Protocol) -> Result<u16, Errno> {
        for _ in EPHEMERAL_PORTS {
            let last = &mut self.nodes[host].last_ephemeral;
            *last = last.wrapping_add(1).max(*EPHEMERAL_PORTS.start());
            let port = *last;
            if self.bound_to(host, protocol, port).next().is_none() {
                return Ok(port);
            }
        }
        Err(Errno::AddrInUse)
    }

    fn bound_to(
        &self,
        host: HostId,
        protocol: Protocol,
        port: u16,
    ) -> impl Iterator<Item = (SocketId, &Socket)> {
        let bound = self.nodes[host]
            .ports
            .range((protocol, port, 0)..=(protocol, port, SocketId::MAX));
        bound.map(|&(.., id)| (id, &*self.sockets[&id]))
    }

    /// The socket that a datagram or a SYN reaches on `host`: of those that match it most exactly,
    /// the newest, or with `SO_REUSEPORT` one that the sender's address picks.
    fn receiver(
        &self,
        host: HostId,
        protocol: Protocol,
        from: SocketAddr,
        to: SocketAddr,
    ) -> Option<SocketId> {
        let takes = |socket: &Socket| match socket.role {
            Role::Listener(_) => true,
            Role::Udp(_) => socket.peer.is_none_or(|peer| peer == from),
            _ => false,
        };
        let exactness = |socket: &Socket| {
            let is_specific = !socket.local.ip().is_unspecified();
            (socket.peer.is_some(), is_specific, socket.local.is_ipv4())
        };
        let sender = self.names.host_at(from.ip()).unwrap_or(host) as u64;
        let flow = sender << 16 | u64::from(from.port());
        let preference = |id: SocketId, socket: &Socket| {
            if socket.options.reuse_port {
                Random::stream(self.seed ^ id, flow).next()
            } else {
                id
            }
        };
        self.bound_to(host, protocol, to.port())
            .filter(|(_, socket)| takes(socket) && socket.covers(to.ip()))
            .max_by_key(|&(id, socket)| (exactness(socket), preference(id, socket)))
            .map(|(id, _)| id)
    }

    /// Finds the host of `to`, and the two addresses that a packet from socket `id` has.
    fn route(
        &mut self,
        id: SocketId,
        mut to: SocketAddr,
    ) -> io::Result<(HostId, SocketAddr, SocketAddr)> {
        let loopback: IpAddr = match to {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        };
        let own = self.socket(id)?.host;
        let (host, source) = match is_local(to.ip()) {
            true => (own, loopback),
            false => (
                self.names.host_at(to.ip()).ok_or(Errno::HostUnreachable)?,
                self.nodes[own].ip,
            ),
        };
        if to.ip().is_unspecified() {
            to.set_ip(loopback);
        }
        self.bind_if_unbound(id)?;
        let mut from = self.socket(id)?.local;
        if from.ip().is_unspecified() {
            from.set_ip(source);
        } else if is_local(from.ip()) && host != own {
            return Err(Errno::InvalidInput.into());
        }
        Ok((host, from, to))
    }

    /// `close(2)`. The caller drops the notifier, once it has released the lock.
    #[must_use]
    pub(crate) fn close(&mut self, id: SocketId, crashed: bool) -> Option<Notifier> {
        let socket = self.socket(id).ok()?;
        let (host, notifier) = (socket.host, socket.notifier.take()?);
        let port = (socket.protocol(), socket.local.port(), id);
        self.nodes[host].ports.remove(&port);
        self.close_tcp(id, crashed);
        Some(notifier)
    }

    /// Closes every socket of a host that has crashed.
    #[must_use]
    pub(crate) fn close_all(&mut self, host: HostId) -> Vec<Notifier> {
        let owned = self
            .sockets
            .iter()
            .filter(|(_, socket)| socket.host == host);
        let owned: Vec<_> = owned.map(|(&id, _)| id).collect();
        owned
            .into_iter()
            .filter_map(|id| self.close(id, true))
            .collect()
    }
}
