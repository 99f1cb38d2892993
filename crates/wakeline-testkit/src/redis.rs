//! A Redis server on loopback.

use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::thread;

/// Runs `redis-server` until it is dropped. It reads and writes no file.
#[derive(Debug)]
pub struct Redis {
    /// Where it listens, on 127.0.0.1.
    pub port: u16,
    child: Child,
}

impl Redis {
    /// Returns once the server is ready.
    pub fn start() -> io::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut child = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--dbfilename", "never-written.rdb"])
            .stdout(Stdio::piped())
            .spawn()?;
        let mut log = BufReader::new(child.stdout.take().expect("its output is piped"));
        let (server, mut said) = (Self { port, child }, String::new());
        while !said.contains("Ready to accept connections") {
            if log.read_line(&mut said)? == 0 {
                return Err(io::Error::other(format!("redis-server ended: {said}")));
            }
        }
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Ok(server)
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
