//! A connection's streams as they stand on the wire, and the requests that wait for one.
//!
//! h2 would queue any number of requests, and send each one even if it had been cancelled. So a
//! request waits here until h2 can write it at once.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use wakeline_core::util::lock;

use super::frames::{DATA, Frame, HEADERS, RST_STREAM};
use super::socket::Traffic;

#[derive(Default)]
pub(super) struct Streams {
    table: Mutex<Table>,
    /// The bytes of responses that have arrived and have not been read. A read may be counted
    /// before its arrival is.
    unread: AtomicI64,
}

#[derive(Default)]
struct Table {
    /// The server's limit on concurrent streams.
    limit: usize,
    /// The streams that are open, and those that have been promised to a request.
    in_use: usize,
    /// The socket takes no more for now.
    is_blocked: bool,
    /// The connection takes no new streams.
    is_retired: bool,
    has_ended: bool,
    /// By order of arrival. A request is removed when it is promised a stream.
    waiting: BTreeMap<u64, Waker>,
    next_ticket: u64,
    /// By identifier, for as long as the request lives.
    streams: BTreeMap<u32, Stream>,
    /// Counts the frames that have moved any stream.
    moves: u64,
    /// The earliest stream that has moved since `Stream::has_moved` was brought up to date.
    earliest_moved: Option<u32>,
}

#[derive(Default)]
struct Stream {
    /// Whether the request is written to its end, or the stream has been reset.
    is_sent: bool,
    is_received: bool,
    /// Its data does not mean that a later stream's turn is coming.
    is_endless: bool,
    /// Whether this stream or an earlier one has moved since the request last asked.
    has_moved: bool,
    written: u64,
    received: u64,
    /// Waits for `is_sent`.
    waker: Option<Waker>,
}

impl Stream {
    fn is_closed(&self) -> bool {
        self.is_sent && self.is_received
    }
}

impl Streams {
    /// Takes what one poll of the connection has read and written.
    pub(super) fn update(&self, traffic: &mut Traffic, limit: usize, is_retired: bool) {
        let mut table = lock(&self.table);
        let mut woken = Vec::new();
        for frame in traffic.sent.drain(..) {
            if let Some(stream) = table.record(frame, |it| it.is_sent = true, &mut woken) {
                stream.written += frame.length() as u64;
            }
        }
        for frame in traffic.received.drain(..) {
            let stream = table.record(frame, |it| it.is_received = true, &mut woken);
            if let Some(stream) = stream.filter(|_| frame.kind() == DATA) {
                stream.received += frame.length() as u64;
                self.unread.fetch_add(frame.length() as i64, Relaxed);
            }
        }
        table.limit = limit;
        table.is_retired = is_retired;
        // An upload can keep the socket full. Those who wait get their turn whenever it moves.
        let has_flushed = mem::take(&mut traffic.has_flushed);
        table.is_blocked = traffic.is_blocked && !has_flushed;
        table.admit(&mut woken);
        table.is_blocked = traffic.is_blocked;
        drop(table);
        woken.into_iter().for_each(Waker::wake);
    }

    /// Wakes every request that waits, for good.
    pub(super) fn end(&self) {
        let mut table = lock(&self.table);
        table.is_retired = true;
        table.has_ended = true;
        let mut woken = Vec::from_iter(table.streams.values_mut().filter_map(|it| it.waker.take()));
        table.admit(&mut woken);
        drop(table);
        woken.into_iter().for_each(Waker::wake);
    }

    pub(super) fn unread(&self) -> u64 {
        self.unread.load(Relaxed).max(0) as u64
    }

    pub(super) fn len(&self) -> usize {
        lock(&self.table).streams.len()
    }

    pub(super) fn limit(&self) -> usize {
        lock(&self.table).limit
    }

    pub(super) fn is_blocked(&self) -> bool {
        lock(&self.table).is_blocked
    }

    /// A number that changes whenever any stream moves.
    pub(super) fn progress(&self) -> u64 {
        lock(&self.table).moves
    }
}

impl Table {
    /// On a retired connection every request has its turn, and finds that it must go elsewhere.
    fn has_room(&self) -> bool {
        self.is_retired || (self.in_use < self.limit && !self.is_blocked)
    }

    fn admit(&mut self, woken: &mut Vec<Waker>) {
        while self.has_room()
            && let Some((_, waker)) = self.waiting.pop_first()
        {
            self.in_use += 1;
            woken.push(waker);
        }
    }

    /// `end` closes the half of a stream on which `frame` travelled.
    fn record(
        &mut self,
        frame: Frame,
        end: impl FnOnce(&mut Stream),
        woken: &mut Vec<Waker>,
    ) -> Option<&mut Stream> {
        let id = frame.stream();
        let stream = self.streams.get_mut(&id)?;
        let was_closed = stream.is_closed();
        if frame.kind() == RST_STREAM {
            stream.is_sent = true;
            stream.is_received = true;
        } else if frame.ends_stream() {
            end(stream);
        }
        self.in_use -= usize::from(stream.is_closed() && !was_closed);
        woken.extend(stream.waker.take_if(|_| stream.is_sent));
        let has_data = frame.kind() == DATA && frame.length() > 0;
        self.moves += u64::from(has_data || frame.kind() == HEADERS);
        if has_data && !stream.is_endless {
            self.earliest_moved = Some(self.earliest_moved.map_or(id, |other| other.min(id)));
        }
        Some(stream)
    }
}

/// One request's place in the queue, and then its stream. Dropping it makes room for the next.
pub(crate) struct Slot {
    streams: Arc<Streams>,
    place: Place,
    consumed: u64,
}

#[derive(Clone, Copy)]
enum Place {
    /// With a ticket, which is gone from the table once its turn has come.
    Queued(u64),
    Promised,
    Open(u32),
}

impl Slot {
    /// Takes a free stream, or joins the queue. `limit` asks h2, which may have just read a lower
    /// one than the table has.
    pub(super) fn new(streams: Arc<Streams>, limit: impl FnOnce() -> usize) -> Self {
        let mut table = lock(&streams.table);
        table.limit = table.limit.min(limit());
        let place = if table.waiting.is_empty() && table.has_room() {
            table.in_use += 1;
            Place::Promised
        } else {
            let ticket = table.next_ticket;
            table.next_ticket += 1;
            table.waiting.insert(ticket, Waker::noop().clone());
            Place::Queued(ticket)
        };
        drop(table);
        Self {
            streams,
            place,
            consumed: 0,
        }
    }

    pub(super) fn is_queued(&self) -> bool {
        matches!(self.place, Place::Queued(_))
    }

    pub(super) fn poll_turn(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Place::Queued(ticket) = self.place {
            // Declared first, so that the waker that it replaces is dropped after the lock.
            let mut waker = cx.waker().clone();
            let mut table = lock(&self.streams.table);
            if let Some(stored) = table.waiting.get_mut(&ticket) {
                mem::swap(stored, &mut waker);
                return Poll::Pending;
            }
            self.place = Place::Promised;
        }
        Poll::Ready(())
    }

    /// Calls `open`, which returns the new stream's identifier, unless the connection is retired.
    /// It runs under the lock, so that no frame of the stream is recorded before the stream is.
    pub(super) fn open<T, E>(
        &mut self,
        open: impl FnOnce() -> Result<(u32, T), E>,
    ) -> Option<Result<T, E>> {
        let mut table = lock(&self.streams.table);
        if table.is_retired {
            return None;
        }
        if table.streams.is_empty() {
            table.earliest_moved = None;
        }
        Some(open().map(|(id, opened)| {
            table.streams.insert(id, Stream::default());
            self.place = Place::Open(id);
            opened
        }))
    }

    pub(super) fn id(&self) -> Option<u32> {
        match self.place {
            Place::Open(id) => Some(id),
            _ => None,
        }
    }

    /// `None` if the stream was never opened, or the connection has ended.
    fn with_stream<R>(&self, access: impl FnOnce(&mut Stream) -> R) -> Option<R> {
        let mut table = lock(&self.streams.table);
        let id = self.id().filter(|_| !table.has_ended)?;
        table.streams.get_mut(&id).map(access)
    }

    /// Whether all of the request that will ever be written has been.
    pub(super) fn is_sent(&self) -> bool {
        self.with_stream(|stream| stream.is_sent).unwrap_or(true)
    }

    pub(super) fn poll_sent(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut waker = Some(cx.waker().clone());
        let is_sent = self.with_stream(|stream| {
            mem::swap(&mut stream.waker, &mut waker);
            stream.is_sent
        });
        if is_sent.unwrap_or(true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    pub(super) fn written(&self) -> u64 {
        self.with_stream(|stream| stream.written).unwrap_or(0)
    }

    pub(super) fn mark_endless(&self) {
        self.with_stream(|stream| stream.is_endless = true);
    }

    /// Whether data has moved on this stream or an earlier one since the last call. A server may
    /// serve its streams in turn.
    pub(super) fn has_moved(&self) -> bool {
        let mut table = lock(&self.streams.table);
        if let Some(earliest) = table.earliest_moved.take() {
            for (_, stream) in table.streams.range_mut(earliest..) {
                stream.has_moved = true;
            }
        }
        let stream = self.id().and_then(|id| table.streams.get_mut(&id));
        stream.is_some_and(|stream| mem::take(&mut stream.has_moved))
    }

    /// Notes that the request has taken this much of its response's body.
    pub(super) fn consume(&mut self, bytes: usize) {
        self.consumed += bytes as u64;
        self.streams.unread.fetch_sub(bytes as i64, Relaxed);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut table = lock(&self.streams.table);
        let (is_in_use, waker) = match self.place {
            Place::Queued(ticket) => {
                let waker = table.waiting.remove(&ticket);
                (waker.is_none(), waker)
            }
            Place::Promised => (true, None),
            Place::Open(id) => {
                let stream = table.streams.remove(&id).expect("only its slot removes it");
                let left = stream.received as i64 - self.consumed as i64;
                self.streams.unread.fetch_sub(left, Relaxed);
                (!stream.is_closed(), stream.waker)
            }
        };
        table.in_use -= usize::from(is_in_use);
        let mut woken = Vec::new();
        table.admit(&mut woken);
        drop(table);
        drop(waker);
        woken.into_iter().for_each(Waker::wake);
    }
}
