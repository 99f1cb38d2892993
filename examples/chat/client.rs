//! One client, from its welcome to its farewell.

use std::sync::Arc;
use std::time::Duration;

use wakeline::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use wakeline::net::TcpStream;
use wakeline::sync::broadcast::error::TryRecvError;
use wakeline::sync::{CancellationToken, broadcast};
use wakeline::time::timeout;
use wakeline::{select, task};

/// Waiting messages are sent together, until they come to this many bytes.
const BATCH: usize = 8 * 1024;

/// How long a departing client gets to take its last messages and hang up.
const GRACE: Duration = Duration::from_secs(5);

/// What the clients share.
#[derive(Clone)]
pub(crate) struct Room {
    pub(crate) messages: broadcast::Sender<Arc<str>>,
    pub(crate) closing: CancellationToken,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_line: usize,
}

/// Why a client's stay ends.
#[derive(Clone, Copy, PartialEq)]
enum Departure {
    Left,
    Idle,
    LineTooLong,
    FellBehind,
    Closing,
}

impl Departure {
    fn notice(self) -> &'static str {
        match self {
            Departure::Left => "* goodbye\n",
            Departure::Idle => "* disconnected: idle for too long\n",
            Departure::LineTooLong => "* disconnected: line too long\n",
            Departure::FellBehind => "* disconnected: too far behind\n",
            Departure::Closing => "* the server is closing\n",
        }
    }
}

/// Serves one connection. An error means that it broke, which concerns nobody else.
pub(crate) async fn serve(stream: TcpStream, name: String, room: Room) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut outbox = Outbox {
        stream: &stream,
        messages: room.messages.subscribe(),
        unsent: format!("* welcome, {name}\n").into_bytes(),
    };
    let departure = select! {
        departure = listen(&stream, &name, &room) => departure?,
        departure = outbox.deliver() => departure?,
        () = room.closing.cancelled() => Departure::Closing,
    };
    timeout(GRACE, outbox.part(departure)).await?
}

/// Publishes the client's lines.
async fn listen(stream: &TcpStream, name: &str, room: &Room) -> io::Result<Departure> {
    let mut reader = BufReader::with_capacity(1024, stream);
    let mut line = Vec::new();
    loop {
        line.clear();
        // The limit applies while reading, so a line without end is never held whole.
        let mut limited = (&mut reader).take((room.max_line + "\r\n".len()) as u64);
        let Ok(read) = timeout(room.idle_timeout, limited.read_until(b'\n', &mut line)).await
        else {
            return Ok(Departure::Idle);
        };
        if read? == 0 {
            return Ok(Departure::Left);
        }
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if text.len() > room.max_line {
            return Ok(Departure::LineTooLong);
        }
        // Control characters would be commands to the other clients' terminals.
        let text = String::from_utf8_lossy(text).replace(char::is_control, " ");
        // Sending fails only in an empty room, and this client is in it.
        let _ = room.messages.send(format!("{name}: {text}\n").into());
        // Neither a buffered line nor a broadcast ever waits, so give the others their turn.
        task::yield_now().await;
    }
}

/// The client's place in the room's history, and the bytes on their way to it.
struct Outbox<'a> {
    stream: &'a TcpStream,
    messages: broadcast::Receiver<Arc<str>>,
    unsent: Vec<u8>,
}

impl Outbox<'_> {
    /// Passes messages on for as long as the client keeps up. Cancel safe.
    ///
    /// If it stops reading, this task alone waits. The room moves on and overwrites its history.
    async fn deliver(&mut self) -> io::Result<Departure> {
        loop {
            if !self.catch_up().await? {
                return Ok(Departure::FellBehind);
            }
            match self.messages.recv().await {
                Ok(message) => self.unsent.extend(message.as_bytes()),
                Err(_) => return Ok(Departure::FellBehind),
            }
        }
    }

    /// Sends every message that is waiting. Returns `false` if the next one has been overwritten.
    async fn catch_up(&mut self) -> io::Result<bool> {
        loop {
            match self.messages.try_recv() {
                Ok(message) => self.unsent.extend(message.as_bytes()),
                Err(TryRecvError::Lagged(_)) => return Ok(false),
                Err(_) if self.unsent.is_empty() => return Ok(true),
                Err(_) => self.flush().await?,
            }
            if self.unsent.len() >= BATCH {
                self.flush().await?;
            }
        }
    }

    /// Unlike `write_all`, this remembers how far it got if it is cancelled.
    async fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            let written = self.stream.write(&self.unsent).await?;
            self.unsent.drain(..written);
        }
        Ok(())
    }

    /// Sends what is still owed, and the reason for parting.
    async fn part(mut self, mut departure: Departure) -> io::Result<()> {
        if departure != Departure::FellBehind && !self.catch_up().await? {
            departure = Departure::FellBehind;
        }
        self.unsent.extend(departure.notice().as_bytes());
        self.flush().await?;
        self.stream.close().await?;
        // Closing a socket with unread input resets the connection, which could destroy the notice.
        io::copy(self.stream, &mut io::sink()).await.map(drop)
    }
}
