//! A loopback server that does what a test's script says, on a thread for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use wakeline_testkit::eventually;

pub(crate) const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
pub(crate) const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// A 200 with these extra header lines and this body.
pub(crate) fn reply(fields: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let (body, length) = (body.as_ref(), body.as_ref().len());
    let head = format!("HTTP/1.1 200 OK\r\n{fields}Content-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    log: Arc<Log>,
}

#[derive(Default)]
struct Log {
    accepted: AtomicUsize,
    ended: AtomicUsize,
    requests: Mutex<Vec<Seen>>,
    stop: AtomicBool,
}

impl Server {
    /// Runs `script` for each connection, which closes when the script returns.
    pub(crate) fn start(script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), script)
    }

    pub(crate) fn on(
        listener: TcpListener,
        script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        socket2::SockRef::from(&listener).listen(1024).unwrap();
        let address = listener.local_addr().unwrap();
        let (log, script) = (Arc::<Log>::default(), Arc::new(script));
        let server = Self {
            address,
            log: log.clone(),
        };
        thread::spawn(move || {
            while let (Ok((socket, _)), false) = (listener.accept(), log.stop.load(SeqCst)) {
                let index = log.accepted.fetch_add(1, SeqCst);
                let (log, script) = (log.clone(), script.clone());
                thread::spawn(move || {
                    let _ = socket.set_nodelay(true);
                    let stream = BufReader::new(socket);
                    // A script ends with an error whenever the client hangs up.
                    let _ = script(Peer {
                        stream,
                        index,
                        log: log.clone(),
                    });
                    log.ended.fetch_add(1, SeqCst);
                });
            }
        });
        server
    }

    /// Answers every request with what `answer` makes of it, and keeps connections open.
    pub(crate) fn answering<R: AsRef<[u8]>>(
        answer: impl Fn(&Seen) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |peer| peer.serve(&answer))
    }

    /// Answers every request with `wire`, and keeps connections open.
    pub(crate) fn always(wire: impl Into<Vec<u8>>) -> Self {
        let wire = wire.into();
        Self::answering(move |_| wire.clone())
    }

    /// Answers a connection's first request with `wire`, and closes it.
    pub(crate) fn closing_after(wire: impl Into<Vec<u8>>) -> Self {
        let wire = wire.into();
        Self::start(move |mut peer| {
            peer.request()?;
            peer.send(&wire)?;
            // A close alone is delayed while another test's child process shares the descriptor.
            peer.stream.get_ref().shutdown(Shutdown::Write)
        })
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn connections(&self) -> usize {
        self.log.accepted.load(SeqCst)
    }

    /// Blocks until this many connections have ended.
    #[track_caller]
    pub(crate) fn wait_ended(&self, count: usize) {
        eventually("connections end", || self.log.ended.load(SeqCst) >= count);
    }

    pub(crate) fn requests(&self) -> Vec<Seen> {
        self.log.requests.lock().unwrap().clone()
    }

    pub(crate) fn last(&self) -> Seen {
        self.requests().pop().expect("a request arrived")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.log.stop.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// The server's end of a connection.
pub(crate) struct Peer<S = TcpStream> {
    pub(crate) stream: BufReader<S>,
    /// Counts the server's connections from 0.
    pub(crate) index: usize,
    log: Arc<Log>,
}

impl<S: Read + Write> Peer<S> {
    #[cfg(feature = "__tls")]
    pub(crate) fn wrap<T: Read>(self, wrap: impl FnOnce(S) -> T) -> Peer<T> {
        let stream = BufReader::new(wrap(self.stream.into_inner()));
        Peer {
            stream,
            index: self.index,
            log: self.log,
        }
    }

    pub(crate) fn serve<R: AsRef<[u8]>>(mut self, answer: impl Fn(&Seen) -> R) -> io::Result<()> {
        loop {
            let request = self.request()?;
            self.send(answer(&request))?;
        }
    }

    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes.as_ref())
    }

    /// Reads until the client closes.
    pub(crate) fn drain(&mut self) -> io::Result<()> {
        io::copy(&mut self.stream, &mut io::sink()).map(drop)
    }

    pub(crate) fn request(&mut self) -> io::Result<Seen> {
        let head = self.head()?;
        self.body_of(head)
    }

    pub(crate) fn head(&mut self) -> io::Result<Seen> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head += &self.line()?;
        }
        Ok(Seen {
            head,
            body: Vec::new(),
        })
    }

    /// Reads the body that follows `request`'s head, and logs the whole.
    pub(crate) fn body_of(&mut self, mut request: Seen) -> io::Result<Seen> {
        if request.header("transfer-encoding").is_some() {
            while let chunk @ [_, ..] = &self.chunk()?[..] {
                request.body.extend(chunk);
            }
        } else if let Some(length) = request.header("content-length") {
            request.body = self.exactly(length.parse().unwrap())?;
        }
        self.log.requests.lock().unwrap().push(request.clone());
        Ok(request)
    }

    pub(crate) fn chunk(&mut self) -> io::Result<Vec<u8>> {
        let size = usize::from_str_radix(self.line()?.trim_end(), 16).unwrap();
        let data = self.exactly(size)?;
        assert_eq!(self.line()?, "\r\n");
        Ok(data)
    }

    fn exactly(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut data = vec![0; length];
        self.stream.read_exact(&mut data).map(|()| data)
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.stream.read_line(&mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line),
        }
    }
}

/// A request as it arrived.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
}

impl Seen {
    /// The method and the target.
    pub(crate) fn line(&self) -> &str {
        self.head.split_once(" HTTP/1.1\r\n").unwrap().0
    }

    pub(crate) fn target(&self) -> &str {
        self.line().split_once(' ').unwrap().1
    }

    /// The value of a header, which must not be repeated.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let lines = self.head.lines();
        let mut values = lines.filter_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let first = values.next();
        assert_eq!(values.next(), None, "{name} is repeated");
        first
    }
}

/// A loopback port that refuses connections for as long as the socket lives.
pub(crate) fn refusing_port() -> (socket2::Socket, SocketAddr) {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket
        .bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())
        .unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}
