//! TCP as a program sees it: the calls on a listener and on a stream. `segment` moves the bytes.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::net::{Shutdown, SocketAddr};

use wakeline_reactor::{Direction, Events, Notifier};
use wakeline_util::Shrink;

use super::error::Errno;
use super::segment::{Flight, Payload};
use super::{Role, Socket, SocketId};
use crate::world::{HostId, World};

/// Linux's, with `tcp_syn_retries` at its default of 6.
const CONNECT_TIMEOUT: u64 = 127_000_000_000;
const LARGEST_SEGMENT: usize = 16 * 1024;
/// The chance that a segment is cut short, so that a reader cannot rely on the bounds of a write.
const SPLIT_RATE: f64 = 0.25;

pub(crate) struct Listener {
    pub(super) backlog: usize,
    pub(super) established: VecDeque<SocketId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    SynSent,
    /// With the listener whose queue it will join.
    SynReceived(SocketId),
    Established,
    /// Reset, or timed out.
    Closed,
}

pub(crate) struct Stream {
    pub(super) state: State,
    pub(super) peer_host: HostId,
    /// Unknown until the peer has answered.
    pub(super) peer: Option<SocketId>,
    pub(super) flight: Flight,
    pub(super) received: VecDeque<u8>,
    /// How many more bytes may be written.
    pub(super) window: usize,
    /// Bytes that were read, and that the peer's window does not reflect yet.
    consumed: usize,
    pub(super) got_fin: bool,
    sent_fin: bool,
    read_shut_down: bool,
    /// The program has closed it. It stays until its last segment has arrived.
    pub(super) orphaned: bool,
}

impl Stream {
    pub(super) fn new(
        state: State,
        peer_host: HostId,
        peer: Option<SocketId>,
        window: usize,
    ) -> Self {
        Self {
            state,
            peer_host,
            peer,
            flight: Flight::default(),
            received: VecDeque::new(),
            window,
            consumed: 0,
            got_fin: false,
            sent_fin: false,
            read_shut_down: false,
            orphaned: false,
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.state == State::Established
    }
}

impl World {
    pub(super) fn stream(&mut self, id: SocketId) -> Result<&mut Stream, Errno> {
        match &mut self.socket(id)?.role {
            Role::Stream(stream) => Ok(stream),
            _ => Err(Errno::NotConnected),
        }
    }

    pub(super) fn listener(&mut self, id: SocketId) -> Result<&mut Listener, Errno> {
        match &mut self.socket(id)?.role {
            Role::Listener(listener) => Ok(listener),
            _ => Err(Errno::InvalidInput),
        }
    }

    pub(crate) fn listen(&mut self, id: SocketId, backlog: u32) -> io::Result<()> {
        self.bind_if_unbound(id)?;
        self.check_port(id)?;
        let (backlog, established) = (backlog as usize, VecDeque::new());
        self.socket(id)?.role = Role::Listener(Listener {
            backlog,
            established,
        });
        Ok(())
    }

    pub(crate) fn accept(
        &mut self,
        id: SocketId,
        notifier: &Notifier,
    ) -> io::Result<(SocketId, SocketAddr)> {
        let id = self
            .listener(id)?
            .established
            .pop_front()
            .ok_or(Errno::WouldBlock)?;
        let events = self.stream(id)?.events();
        let socket = self.socket(id)?;
        socket.notifier = Some(notifier.clone());
        let (host, peer) = (socket.host, socket.peer.ok_or(Errno::NotConnected)?);
        self.notify(host, id, events);
        Ok((id, peer))
    }

    pub(crate) fn connect_tcp(&mut self, id: SocketId, to: SocketAddr) -> io::Result<()> {
        let (peer_host, from, to) = self.route(id, to)?;
        let is_twin = |other: &Socket| other.local == from && other.peer == Some(to);
        if self.neighbours(id).0.any(is_twin) {
            return Err(Errno::AddrNotAvailable.into());
        }
        let stream = Stream::new(State::SynSent, peer_host, None, self.config.tcp_buffer);
        let socket = self.socket(id)?;
        (socket.local, socket.peer, socket.role) = (from, Some(to), Role::Stream(stream));
        self.start_timeout(id, CONNECT_TIMEOUT.min(self.config.tcp_timeout))?;
        Ok(self.transmit(id, Payload::Syn)?)
    }

    pub(crate) fn write(&mut self, id: SocketId, bufs: &[IoSlice<'_>]) -> Result<usize, Errno> {
        self.socket(id)?.error.take().map_or(Ok(()), Err)?;
        let stream = self.stream(id)?;
        if stream.sent_fin || stream.state == State::Closed {
            return Err(Errno::BrokenPipe);
        }
        let offered: usize = bufs.iter().map(|buf| buf.len()).sum();
        let len = offered.min(stream.window);
        if !stream.is_connected() || len == 0 && offered > 0 {
            return Err(Errno::WouldBlock);
        }
        stream.window -= len;

        let latency = self.stream_latency(id)?;
        let (mut bufs, mut buf, mut left) = (bufs.iter(), &[][..], len);
        while left > 0 {
            let mut size = left.min(LARGEST_SEGMENT);
            if self.rng.chance(SPLIT_RATE) {
                size = 1 + self.rng.index(size);
            }
            let mut bytes = Vec::with_capacity(size);
            while bytes.len() < size {
                if buf.is_empty() {
                    buf = bufs.next().expect("no more is taken than was offered");
                }
                let taken;
                (taken, buf) = buf.split_at(buf.len().min(size - bytes.len()));
                bytes.extend_from_slice(taken);
            }
            left -= size;
            self.transmit_after(id, Payload::Data(bytes), latency)?;
        }
        Ok(len)
    }

    /// As on Linux, the bytes that have arrived come before an error, and so does the peer's FIN.
    pub(crate) fn read(
        &mut self,
        id: SocketId,
        max: usize,
        peek: bool,
        sink: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Errno> {
        let threshold = self.config.tcp_buffer.div_ceil(2);
        let stream = self.stream(id)?;
        if stream.received.is_empty() {
            if stream.got_fin || max == 0 {
                return Ok(());
            }
            let has_ended = stream.read_shut_down || stream.state == State::Closed;
            let error = self.socket(id)?.error.take();
            return error
                .or((!has_ended).then_some(Errno::WouldBlock))
                .map_or(Ok(()), Err);
        }
        let (front, back) = stream.received.as_slices();
        let len = max.min(stream.received.len());
        sink(&front[..len.min(front.len())]);
        sink(&back[..len.saturating_sub(front.len())]);
        if !peek {
            stream.received.drain(..len);
            stream.received.shrink_if_sparse();
            stream.consumed += len;
            if stream.consumed >= threshold && stream.is_connected() && !stream.got_fin {
                let consumed = std::mem::take(&mut stream.consumed);
                self.transmit(id, Payload::Window(consumed))?;
            }
        }
        Ok(())
    }

    pub(crate) fn shut_down(&mut self, id: SocketId, how: Shutdown) -> Result<(), Errno> {
        let stream = self.stream(id)?;
        if !stream.is_connected() {
            return Err(Errno::NotConnected);
        }
        stream.read_shut_down |= how != Shutdown::Write;
        if how != Shutdown::Read && !std::mem::replace(&mut stream.sent_fin, true) {
            self.transmit(id, Payload::Fin)?;
        }
        Ok(())
    }

    /// Ends a socket that its program has closed. Only a stream may outlast this call.
    pub(super) fn close_tcp(&mut self, id: SocketId, crashed: bool) {
        let Some(socket) = self.sockets.get_mut(&id) else {
            return;
        };
        let Role::Stream(stream) = &mut socket.role else {
            if let Some(Role::Listener(listener)) =
                self.sockets.remove(&id).map(|socket| socket.role)
            {
                listener
                    .established
                    .into_iter()
                    .for_each(|id| self.close_tcp(id, true));
            }
            return;
        };
        stream.orphaned = true;
        let is_abort = crashed || socket.reset_on_close || !stream.received.is_empty();
        if crashed {
            stream.flight.lose_some(&mut self.rng);
        }
        // These calls fail only if the socket is gone, and it is not.
        let _ = match stream.state {
            State::Established if !is_abort => self.shut_down(id, Shutdown::Write),
            State::Closed | State::SynSent => self.fail(id, Errno::ConnectionAborted),
            _ => self.reset(id),
        };
        self.remove_if_done(id);
    }
}

impl Stream {
    /// What a poller would report of it now.
    pub(super) fn events(&self) -> Events {
        if self.state == State::Closed {
            return Events::from(Direction::Read) | Direction::Write.into() | Events::ERROR;
        }
        let mut events = Events::empty();
        events.set(Events::READABLE, !self.received.is_empty() || self.got_fin);
        events.set(Events::READ_CLOSED, self.got_fin);
        events.set(Events::WRITABLE, self.window > 0);
        events
    }
}
