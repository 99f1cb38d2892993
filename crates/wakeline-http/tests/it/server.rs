//! A loopback server that does what a test's script says, on a thread for each connection.
//!
//! A script speaks HTTP/1.1. In a scenario that runs on HTTP/2, the `gateway` translates.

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
    started: AtomicUsize,
    ended: AtomicUsize,
    requests: Mutex<Vec<Seen>>,
    stop: AtomicBool,
}

impl Server {
    /// Runs `script` for each connection, which closes when the script returns.
    pub(crate) fn start(script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::limited(100, script)
    }

    /// As `start`, with a limit on an HTTP/2 connection's streams.
    pub(crate) fn limited(
        streams: u32,
        script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::listen(TcpListener::bind("127.0.0.1:0").unwrap(), streams, script)
    }

    /// As `start`, with no gateway in either version.
    pub(crate) fn raw(script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let was_http2 = crate::IS_HTTP2.replace(false);
        let server = Self::start(script);
        crate::IS_HTTP2.set(was_http2);
        server
    }

    pub(crate) fn on(
        listener: TcpListener,
        script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::listen(listener, 100, script)
    }

    #[cfg_attr(not(feature = "http2"), expect(unused_variables))]
    fn listen(
        listener: TcpListener,
        streams: u32,
        script: impl Fn(Peer) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        socket2::SockRef::from(&listener).listen(1024).unwrap();
        let log = Arc::<Log>::default();
        let server = Self {
            address: listener.local_addr().unwrap(),
            log: log.clone(),
        };
        let script: Script = Arc::new(script);
        let is_http2 = crate::is_http2();
        thread::spawn(move || {
            while let (Ok((socket, _)), false) = (listener.accept(), log.stop.load(SeqCst)) {
                log.accepted.fetch_add(1, SeqCst);
                #[cfg(feature = "http2")]
                if is_http2 {
                    start_gateway(socket, streams, script.clone(), log.clone());
                    continue;
                }
                start_script(socket, script.clone(), log.clone());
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

    /// How many runs of the script have started.
    pub(crate) fn runs(&self) -> usize {
        self.log.started.load(SeqCst)
    }

    /// Blocks until this many runs of the script have ended.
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

type Script = Arc<dyn Fn(Peer) -> io::Result<()> + Send + Sync>;

fn start_script(socket: TcpStream, script: Script, log: Arc<Log>) {
    let index = log.started.fetch_add(1, SeqCst);
    thread::spawn(move || {
        let _ = socket.set_nodelay(true);
        // A script ends with an error whenever the client hangs up.
        let _ = script(Peer {
            stream: BufReader::new(socket),
            index,
            trailers: String::new(),
            log: log.clone(),
        });
        log.ended.fetch_add(1, SeqCst);
    });
}

#[cfg(feature = "http2")]
fn start_gateway(socket: TcpStream, streams: u32, script: Script, log: Arc<Log>) {
    use crate::gateway::{serve, with_tokio};
    let connect = move || {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let near = TcpStream::connect(listener.local_addr()?)?;
        start_script(listener.accept()?.0, script.clone(), log.clone());
        Ok(near)
    };
    thread::spawn(move || with_tokio(socket, async |socket| serve(socket, streams, connect).await));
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
    /// Counts the runs of the script from 0.
    pub(crate) index: usize,
    /// What followed the latest chunk, up to an empty line.
    pub(crate) trailers: String,
    log: Arc<Log>,
}

impl<S: Read + Write> Peer<S> {
    #[cfg(feature = "__tls")]
    pub(crate) fn wrap<T: Read>(self, wrap: impl FnOnce(S) -> T) -> Peer<T> {
        let stream = BufReader::new(wrap(self.stream.into_inner()));
        Peer {
            stream,
            index: self.index,
            trailers: self.trailers,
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
        self.trailers.clear();
        while !self.trailers.ends_with("\r\n\r\n") && self.trailers != "\r\n" {
            let line = self.line()?;
            self.trailers += &line;
        }
        assert!(size == 0 || self.trailers == "\r\n");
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

/// Holds scripts back until the test opens it.
#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<std::sync::OnceLock<()>>);

impl Gate {
    pub(crate) fn open(&self) {
        self.0.get_or_init(|| ());
    }

    pub(crate) fn wait(&self) {
        self.0.wait();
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
