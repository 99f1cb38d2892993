//! One client: the greeting, its requests, and the limits on its pace.

use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use socket2::SockRef;

use super::reply::Session;
use super::wire::{self, IDLE_LIMIT, Item, Request, VERSION, Wire};

/// A client that takes no byte for this long is disconnected.
const WRITE_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Connection(BufWriter<Stream>);

/// Raises no `SIGPIPE`, which would end a program that has restored its default action.
struct Stream(UnixStream);

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A longer send could wait out the limit and still succeed in part.
        let bytes = &bytes[..bytes.len().min(8192)];
        let sent = SockRef::from(&self.0).send_with_flags(bytes, libc::MSG_NOSIGNAL);
        if sent
            .as_ref()
            .is_err_and(|it| it.kind() != ErrorKind::Interrupted)
        {
            // Or each buffered writer above would wait again when it is dropped.
            let _ = self.0.shutdown(Shutdown::Both);
        }
        sent
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Connection {
    pub(super) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(IDLE_LIMIT))?;
        stream.set_write_timeout(Some(WRITE_LIMIT))?;
        Ok(Self(BufWriter::new(Stream(stream))))
    }

    fn stream(&self) -> &UnixStream {
        &self.0.get_ref().0
    }

    /// It does not wait: a new socket has room for this much.
    pub(super) fn refuse(mut self, reason: String) -> io::Result<()> {
        wire::put_greeting(&mut self.0)?;
        self.send(Item::Refusal(reason))?;
        self.0.flush()
    }

    /// Returns when the client has left, or has broken the protocol or a limit.
    pub(super) fn serve(mut self) -> io::Result<()> {
        wire::put_greeting(&mut self.0)?;
        self.0.flush()?;
        let complaint = match wire::take_greeting(&mut self.stream()) {
            Ok(VERSION) => return self.answer_requests(),
            Ok(other) => format!("this program speaks version {VERSION}, not {other}"),
            Err(_) => "this socket is for the program wakeline-console".into(),
        };
        writeln!(self.0, "{complaint}")?;
        self.0.flush()
    }

    fn answer_requests(&mut self) -> io::Result<()> {
        let mut session = Session::default();
        loop {
            let request = Request::take(&mut self.stream())?;
            session.answer(request, self)?;
            self.0.flush()?;
        }
    }

    pub(super) fn send(&mut self, item: Item) -> io::Result<()> {
        item.put(&mut self.0)
    }

    /// Lets `duration` pass. It fails as soon as the client leaves, or speaks out of turn.
    pub(super) fn wait(&mut self, duration: Duration) -> io::Result<()> {
        let end = Instant::now() + duration;
        let left = || Some(end.saturating_duration_since(Instant::now()));
        while let Some(left) = left().filter(|left| !left.is_zero()) {
            self.stream().set_read_timeout(Some(left))?;
            match self.stream().read(&mut [0]).map_err(|error| error.kind()) {
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                _ => return Err(ErrorKind::ConnectionAborted.into()),
            }
        }
        self.stream().set_read_timeout(Some(IDLE_LIMIT))
    }
}
