//! TCP between hosts: the handshake, delivery in order, retransmission and resets.
//!
//! A stream keeps the segments that it has sent in a queue, and only the oldest has an event. So
//! they arrive in order, and one that is lost holds up the rest until it is sent again. No
//! acknowledgements are simulated: a segment leaves the queue when it arrives.

use std::collections::VecDeque;
use std::net::SocketAddr;

use super::error::Errno;
use super::tcp::{State, Stream};
use super::{Protocol, Role, Socket, SocketId};
use crate::history::{Content, Fate, Kind, Packet};
use crate::queue::{Event, Key};
use crate::world::{HostId, Random, World};

// Linux's retransmission timeouts, which double with each try.
const FIRST_RTO: u64 = 200_000_000;
const FIRST_HANDSHAKE_RTO: u64 = 1_000_000_000;
const LONGEST_RTO: u64 = 120_000_000_000;

pub(super) enum Payload {
    Syn,
    SynAck,
    Ack,
    Data(Vec<u8>),
    /// The reader has made room for this many bytes.
    Window(usize),
    Fin,
    Reset,
}

struct Segment {
    sent: u64,
    arrives: u64,
    payload: Payload,
}

/// What a stream has sent, and has not arrived yet.
#[derive(Default)]
pub(super) struct Flight {
    segments: VecDeque<Segment>,
    /// The event for the oldest. It is spent while a held link keeps that segment.
    arrival: Option<Key>,
    /// The last retransmission timeout, or 0 if the oldest has not been lost.
    rto: u64,
    timeout: Option<Key>,
}

impl Flight {
    /// A crash loses what had not left the host yet.
    pub(super) fn lose_some(&mut self, rng: &mut Random) {
        self.segments.truncate(rng.index(self.segments.len() + 1));
    }
}

/// The two ends of a segment.
#[derive(Clone, Copy)]
struct Path {
    hosts: (HostId, HostId),
    from: SocketAddr,
    to: SocketAddr,
    sender: SocketId,
}

impl World {
    fn path(&mut self, sender: SocketId) -> Result<Path, Errno> {
        let socket = self.socket(sender)?;
        let (Role::Stream(stream), Some(to)) = (&socket.role, socket.peer) else {
            return Err(Errno::NotConnected);
        };
        let (hosts, from) = ((socket.host, stream.peer_host), socket.local);
        Ok(Path {
            hosts,
            from,
            to,
            sender,
        })
    }

    pub(super) fn stream_latency(&mut self, id: SocketId) -> Result<u64, Errno> {
        let (from, to) = self.path(id)?.hosts;
        Ok(self.latency(from, to))
    }

    pub(super) fn transmit(&mut self, id: SocketId, payload: Payload) -> Result<(), Errno> {
        let latency = self.stream_latency(id)?;
        self.transmit_after(id, payload, latency)
    }

    pub(super) fn transmit_after(
        &mut self,
        id: SocketId,
        payload: Payload,
        latency: u64,
    ) -> Result<(), Errno> {
        let ((from, to), sent) = (self.path(id)?.hosts, self.now);
        let arrives = match &payload {
            Payload::Data(bytes) => self.departure(from, to, bytes.len()) + latency,
            _ => sent + latency,
        };
        let flight = &mut self.stream(id)?.flight;
        flight.segments.push_back(Segment {
            sent,
            arrives,
            payload,
        });
        if flight.arrival.is_none() {
            self.schedule_oldest(id)?;
        }
        Ok(())
    }

    fn schedule_oldest(&mut self, id: SocketId) -> Result<(), Errno> {
        let arrives = self
            .stream(id)?
            .flight
            .segments
            .front()
            .map(|oldest| oldest.arrives);
        let arrival = arrives.map(|at| self.queue.schedule(at.max(self.now), Event::Segment(id)));
        self.stream(id)?.flight.arrival = arrival;
        Ok(())
    }

    /// Fails the stream after `timeout`, unless it makes progress or its time is running already.
    pub(super) fn start_timeout(&mut self, id: SocketId, timeout: u64) -> Result<(), Errno> {
        if self.stream(id)?.flight.timeout.is_none() {
            let key = self
                .queue
                .schedule(self.now + timeout, Event::TcpTimeout(id));
            self.stream(id)?.flight.timeout = Some(key);
        }
        Ok(())
    }

    fn stop_timeout(&mut self, id: SocketId) -> Result<(), Errno> {
        let timeout = self.stream(id)?.flight.timeout.take();
        self.queue.cancel(timeout);
        Ok(())
    }

    /// Starts or stops the timeouts of the streams between two hosts, after a link has changed.
    /// They stand for the acknowledgements and the window probes, which are not simulated.
    pub(super) fn update_timeouts(&mut self, a: HostId, b: HostId) {
        let is_cut = self.link(a, b).is_cut() || self.link(b, a).is_cut();
        let affected = self.sockets.iter().filter_map(|(&id, socket)| {
            let Role::Stream(stream) = &socket.role else {
                return None;
            };
            let is_between = [(a, b), (b, a)].contains(&(socket.host, stream.peer_host));
            let is_affected = match is_cut {
                true => stream.window == 0,
                // After a loss, only the segment's arrival stops the timeout.
                false => stream.flight.rto == 0,
            };
            (is_between && stream.is_connected() && is_affected).then_some(id)
        });
        for id in affected.collect::<Vec<_>>() {
            // These calls fail only if the socket is gone, and it is not.
            let _ = match is_cut {
                true => self.start_timeout(id, self.config.tcp_timeout),
                false => self.stop_timeout(id),
            };
        }
    }

    pub(crate) fn on_tcp_timeout(&mut self, id: SocketId) -> Result<(), Errno> {
        let (from, to) = self.path(id)?.hosts;
        let stream = self.stream(id)?;
        stream.flight.timeout = None;
        let is_unanswered = stream.state == State::SynSent || stream.flight.rto > 0;
        let is_probing = stream.window == 0;
        if is_unanswered
            || self.link(to, from).is_cut()
            || is_probing && self.link(from, to).is_cut()
        {
            self.record(Kind::TimedOut(from, to));
            self.fail(id, Errno::TimedOut)?;
            self.remove_if_done(id);
        }
        Ok(())
    }

    /// The oldest segment of stream `id` is due at the other host.
    pub(crate) fn on_segment(&mut self, id: SocketId) -> Result<(), Errno> {
        let path = self.path(id)?;
        let (from, to) = path.hosts;
        if self.link(from, to).is_held() {
            self.link(from, to).keep(Event::Segment(id));
            return Ok(());
        }
        let stream = self.stream(id)?;
        let (peer, is_connecting) = (stream.peer, stream.state == State::SynSent);
        let Some(segment) = stream.flight.segments.pop_front() else {
            return self.schedule_oldest(id);
        };
        let is_syn = matches!(segment.payload, Payload::Syn);
        let is_lost = self.loses(from, to) || is_syn && self.backlog_is_full(path);
        self.record_segment(path, &segment, is_lost);
        if is_lost {
            return self.retransmit(id, segment);
        }

        self.stream(id)?.flight.rto = 0;
        self.schedule_oldest(id)?;
        if self.link(to, from).is_cut() {
            // No acknowledgement gets back.
            self.start_timeout(id, self.config.tcp_timeout)?;
        } else if !is_connecting {
            self.stop_timeout(id)?;
        }
        self.remove_if_done(id);
        match peer {
            Some(peer) => self.receive(peer, path, segment.payload),
            None => self.receive_syn(path),
        }
    }

    fn retransmit(&mut self, id: SocketId, mut segment: Segment) -> Result<(), Errno> {
        let (now, latency) = (self.now, self.stream_latency(id)?);
        let first = match segment.payload {
            Payload::Syn | Payload::SynAck => FIRST_HANDSHAKE_RTO,
            _ => FIRST_RTO,
        };
        let flight = &mut self.stream(id)?.flight;
        flight.rto = (flight.rto * 2).clamp(first, LONGEST_RTO);
        segment.sent = now.max(segment.sent + flight.rto);
        segment.arrives = segment.sent + latency;
        flight.segments.push_front(segment);
        self.schedule_oldest(id)?;
        self.start_timeout(id, self.config.tcp_timeout)
    }

    /// Linux ignores a SYN while more than `backlog` connections wait to be accepted.
    fn backlog_is_full(&mut self, path: Path) -> bool {
        let listener = self.receiver(path.hosts.1, Protocol::Tcp, path.from, path.to);
        let listener = listener.and_then(|id| self.listener(id).ok());
        listener.is_some_and(|listener| listener.established.len() > listener.backlog)
    }

    fn receive_syn(&mut self, path: Path) -> Result<(), Errno> {
        match self.receiver(path.hosts.1, Protocol::Tcp, path.from, path.to) {
            Some(listener) => self.answer(path, State::SynReceived(listener), Payload::SynAck),
            None => self.answer(path, State::Closed, Payload::Reset),
        }
    }

    /// Answers from a new socket. No program has it, so it goes away unless its handshake ends.
    fn answer(&mut self, path: Path, state: State, payload: Payload) -> Result<(), Errno> {
        let mut stream = Stream::new(
            state,
            path.hosts.0,
            Some(path.sender),
            self.config.tcp_buffer,
        );
        stream.orphaned = true;
        let mut socket = Socket::new(path.hosts.1, Role::Stream(stream));
        (socket.local, socket.peer) = (path.to, Some(path.from));
        let id = self.add_socket(socket);
        self.transmit(id, payload)
    }

    fn receive(&mut self, id: SocketId, path: Path, payload: Payload) -> Result<(), Errno> {
        let needs_a_socket = matches!(payload, Payload::SynAck | Payload::Ack | Payload::Data(_));
        let Some(stream) = self
            .stream(id)
            .ok()
            .filter(|stream| stream.state != State::Closed)
        else {
            // A closed stream that still has segments in flight ends them with a reset of its own.
            let is_resetting = self
                .stream(id)
                .is_ok_and(|stream| stream.flight.arrival.is_some());
            return match needs_a_socket && !is_resetting {
                true => self.answer(path, State::Closed, Payload::Reset),
                false => Ok(()),
            };
        };
        match (payload, stream.state) {
            (Payload::Reset, State::SynSent) => self.fail(id, Errno::ConnectionRefused)?,
            (Payload::Reset, _) if stream.got_fin => self.fail(id, Errno::BrokenPipe)?,
            (Payload::Reset, _) => self.fail(id, Errno::ConnectionReset)?,
            (Payload::SynAck, _) => {
                (stream.state, stream.peer) = (State::Established, Some(path.sender));
                self.stop_timeout(id)?;
                self.transmit(id, Payload::Ack)?;
            }
            (Payload::Ack, State::SynReceived(listener)) => self.establish(id, listener)?,
            (Payload::Data(_), _) if stream.orphaned => self.reset(id)?,
            (Payload::Data(bytes), _) => stream.received.extend(&bytes),
            (Payload::Window(bytes), _) => stream.window += bytes,
            (Payload::Fin, _) => stream.got_fin = true,
            (Payload::Syn | Payload::Ack, _) => {}
        }
        let events = self.stream(id)?.events();
        self.notify(path.hosts.1, id, events);
        self.remove_if_done(id);
        Ok(())
    }

    fn establish(&mut self, id: SocketId, listener: SocketId) -> Result<(), Errno> {
        let Ok(open) = self.listener(listener) else {
            return self.reset(id);
        };
        open.established.push_back(id);
        let stream = self.stream(id)?;
        (stream.state, stream.orphaned) = (State::Established, false);
        let host = self.socket(id)?.host;
        self.notify(host, listener, wakeline_reactor::Events::READABLE);
        Ok(())
    }

    /// Ends the connection, behind the segments that are in flight.
    pub(super) fn reset(&mut self, id: SocketId) -> Result<(), Errno> {
        self.stream(id)?.state = State::Closed;
        self.transmit(id, Payload::Reset)
    }

    /// Ends the connection without a word to the peer.
    pub(super) fn fail(&mut self, id: SocketId, error: Errno) -> Result<(), Errno> {
        let stream = self.stream(id)?;
        stream.state = State::Closed;
        let (flight, events) = (std::mem::take(&mut stream.flight), stream.events());
        self.queue.cancel(flight.arrival);
        self.queue.cancel(flight.timeout);
        let socket = self.socket(id)?;
        socket.error = Some(error);
        let host = socket.host;
        self.notify(host, id, events);
        Ok(())
    }

    /// Forgets a stream that no program has, once it has nothing left to send or to wait for.
    pub(super) fn remove_if_done(&mut self, id: SocketId) {
        if let Ok(stream) = self.stream(id)
            && stream.orphaned
            && stream.flight.segments.is_empty()
            && !matches!(stream.state, State::SynReceived(_))
        {
            let timeout = stream.flight.timeout;
            self.queue.cancel(timeout);
            self.sockets.remove(&id);
        }
    }

    fn record_segment(&mut self, path: Path, segment: &Segment, is_lost: bool) {
        let content = match &segment.payload {
            Payload::Syn => Content::Control("SYN"),
            Payload::SynAck => Content::Control("SYN-ACK"),
            Payload::Ack => Content::Control("ACK"),
            Payload::Data(bytes) => Content::Tcp(self.log.summarise(bytes)),
            Payload::Window(_) => Content::Control("window update"),
            Payload::Fin => Content::Control("FIN"),
            Payload::Reset => Content::Control("RST"),
        };
        self.record(Kind::Packet(Packet {
            hosts: path.hosts,
            ports: (path.from.port(), path.to.port()),
            sent: segment.sent,
            content,
            fate: if is_lost { Fate::Lost } else { Fate::Delivered },
        }));
    }
}
