//! UDP. Each datagram has a latency of its own, so they overtake each other.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::net::SocketAddr;

use wakeline_reactor::Events;

use super::error::Errno;
use super::{Protocol, Role, SocketId};
use crate::history::{Content, Fate, Kind, Packet};
use crate::queue::Event;
use crate::world::{HostId, World};

/// What fits an IPv4 packet.
const LARGEST_DATAGRAM: usize = 65_507;
/// On a link with a bandwidth, a datagram that would wait longer than this to leave is dropped.
const LONGEST_BACKLOG: u64 = 1_000_000_000;

pub(crate) type Inbox = VecDeque<Box<Datagram>>;

#[derive(Clone)]
pub(crate) struct Datagram {
    hosts: (HostId, HostId),
    from: SocketAddr,
    to: SocketAddr,
    sender: SocketId,
    sent: u64,
    bytes: Vec<u8>,
}

impl World {
    pub(crate) fn connect_udp(&mut self, id: SocketId, to: SocketAddr) -> io::Result<()> {
        let (_, from, to) = self.route(id, to)?;
        let socket = self.socket(id)?;
        (socket.local, socket.peer) = (from, Some(to));
        Ok(())
    }

    pub(crate) fn send_datagram(
        &mut self,
        id: SocketId,
        bufs: &[IoSlice<'_>],
        to: Option<SocketAddr>,
    ) -> io::Result<usize> {
        let socket = self.socket(id)?;
        socket.error.take().map_or(Ok(()), Err)?;
        let (host, to) = (socket.host, to.or(socket.peer).ok_or(Errno::NotConnected)?);
        let len = bufs.iter().map(|buf| buf.len()).sum();
        if len > LARGEST_DATAGRAM {
            return Err(Errno::InvalidData.into());
        }
        let (peer_host, from, to) = self.route(id, to)?;
        let mut bytes = Vec::with_capacity(len);
        bufs.iter().for_each(|buf| bytes.extend_from_slice(buf));
        let (hosts, sent) = ((host, peer_host), self.now);
        let datagram = Box::new(Datagram {
            hosts,
            from,
            to,
            sender: id,
            sent,
            bytes,
        });

        let is_congested = self.departure(host, peer_host, 0) > sent + LONGEST_BACKLOG;
        if is_congested || self.link(host, peer_host).is_cut() {
            self.record_datagram(&datagram, Fate::Lost);
            return Ok(len);
        }
        let leaves = self.departure(host, peer_host, len);
        let link = self.link(host, peer_host);
        let duplicate = link
            .rng
            .chance(link.config.duplicate_rate)
            .then(|| datagram.clone());
        for datagram in duplicate.into_iter().chain([datagram]) {
            let arrives = leaves + self.latency(host, peer_host);
            self.queue.schedule(arrives, Event::Datagram(datagram));
        }
        Ok(len)
    }

    pub(crate) fn receive_datagram(
        &mut self,
        id: SocketId,
        max: usize,
        peek: bool,
        sink: &mut dyn FnMut(&[u8]),
    ) -> Result<SocketAddr, Errno> {
        let socket = self.socket(id)?;
        socket.error.take().map_or(Ok(()), Err)?;
        let Role::Udp(inbox) = &mut socket.role else {
            return Err(Errno::InvalidInput);
        };
        let Datagram {
            from, ref bytes, ..
        } = **inbox.front().ok_or(Errno::WouldBlock)?;
        sink(&bytes[..max.min(bytes.len())]);
        if !peek {
            inbox.pop_front();
        }
        Ok(from)
    }

    pub(crate) fn on_datagram(&mut self, datagram: Box<Datagram>) -> Result<(), Errno> {
        let (from, to) = datagram.hosts;
        if self.link(from, to).is_held() {
            self.link(from, to).keep(Event::Datagram(datagram));
            return Ok(());
        }
        let receiver = self
            .receiver(to, Protocol::Udp, datagram.from, datagram.to)
            .map(|id| (id, &self.sockets[&id]));
        let has_room = |role: &Role| matches!(role, Role::Udp(inbox) if inbox.len() < self.config.udp_capacity);
        let receiver = receiver.map(|(id, socket)| (id, has_room(&socket.role)));
        let fate = match receiver {
            _ if self.loses(from, to) => Fate::Lost,
            Some((_, true)) => Fate::Delivered,
            Some((_, false)) => Fate::Overflowed,
            None => Fate::Refused,
        };
        self.record_datagram(&datagram, fate);
        if let (Fate::Delivered, Some((id, _))) = (fate, receiver) {
            if let Role::Udp(inbox) = &mut self.socket(id)?.role {
                inbox.push_back(datagram);
            }
            self.notify(to, id, Events::READABLE);
        } else if fate == Fate::Refused
            // Only a connected socket hears of it.
            && self.socket(datagram.sender)?.peer == Some(datagram.to)
            && !self.loses(to, from)
        {
            let arrives = self.now + self.latency(to, from);
            self.queue
                .schedule(arrives, Event::Refusal(datagram.sender));
        }
        Ok(())
    }

    pub(crate) fn on_refusal(&mut self, id: SocketId) -> Result<(), Errno> {
        let socket = self.socket(id)?;
        socket.error = Some(Errno::ConnectionRefused);
        let host = socket.host;
        self.notify(
            host,
            id,
            Events::READABLE | Events::WRITABLE | Events::ERROR,
        );
        Ok(())
    }

    fn record_datagram(&mut self, datagram: &Datagram, fate: Fate) {
        self.record(Kind::Packet(Packet {
            hosts: datagram.hosts,
            ports: (datagram.from.port(), datagram.to.port()),
            sent: datagram.sent,
            content: Content::Udp(self.log.summarise(&datagram.bytes)),
            fate,
        }));
    }
}
