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

use crate::names::is_local;
use crate::world::{HostId, World};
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
            role,
        }
    }

    fn protocol(&self) -> Protocol {
        match self.role {
            Role::Udp(_) => Protocol::Udp,
            _ => Protocol::Tcp,
        }
    }
}

/// Whether a socket that is bound to `bound` gets the packets for `ip`. `[::]` also takes IPv4.
fn covers(bound: IpAddr, ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    bound.to_canonical() == ip || bound.is_unspecified() && (bound.is_ipv6() || ip.is_ipv4())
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
        let overlaps = |(_, other): (_, IpAddr)| covers(other, ip) || covers(ip, other);
        if self.bound_to(host, protocol, address.port()).any(overlaps) {
            return Err(Errno::AddrInUse.into());
        }
        self.nodes[host]
            .ports
            .insert((protocol, address.port(), id));
        self.socket(id)?.local = address;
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
    ) -> impl Iterator<Item = (SocketId, IpAddr)> {
        let bound = self.nodes[host]
            .ports
            .range((protocol, port, 0)..=(protocol, port, SocketId::MAX));
        bound.map(|&(.., id)| (id, self.sockets[&id].local.ip()))
    }

    /// The socket that a packet for `address` reaches on `host`.
    fn receiver(&self, host: HostId, protocol: Protocol, address: SocketAddr) -> Option<SocketId> {
        let mut bound = self.bound_to(host, protocol, address.port());
        bound
            .find(|&(_, ip)| covers(ip, address.ip()))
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
