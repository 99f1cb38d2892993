//! A small stand-in for httpbin, so that the demo needs no network.
//!
//! It has a thread and a bare executor of its own, which keeps it out of the narration. The same
//! sockets and timers work there, as they do on any executor.

use std::net::SocketAddr;
use std::time::Duration;
use std::{io, thread};

use wakeline::executor::{Executor, Spawner};
use wakeline::future::TryStreamExt;
use wakeline::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::time::sleep;

const MAX_HEAD: u64 = 8 * 1024;

pub(crate) struct Server(std::net::TcpListener);

impl Server {
    /// Takes a free loopback port.
    pub(crate) fn bind() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub(crate) fn url(&self) -> io::Result<String> {
        Ok(format!("http://{}", self.0.local_addr()?))
    }

    /// Serves until the process exits.
    pub(crate) fn start(self) {
        thread::spawn(move || {
            let (executor, spawner) = Executor::new();
            if let Err(error) = executor.block_on(self.accept(&spawner)) {
                eprintln!("demo server: {error}");
            }
        });
    }

    async fn accept(self, spawner: &Spawner) -> io::Result<()> {
        let listener = TcpListener::from_std(self.0)?;
        loop {
            let (stream, peer) = listener.accept().await?;
            spawner.spawn(answer(stream, peer));
        }
    }
}

async fn answer(mut stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
    let (path, agent) = read_request(&mut stream).await?;
    // Each answer is slow, as if from far away. One after another they would take 1.2 s.
    let (millis, status, key, value) = match path.as_str() {
        "/get" => (
            650,
            "200 OK",
            "url",
            format!("http://{}/get", stream.local_addr()?),
        ),
        "/ip" => (150, "200 OK", "origin", peer.ip().to_string()),
        "/user-agent" => (400, "200 OK", "user-agent", agent),
        _ => (0, "404 Not Found", "error", "no such path".to_owned()),
    };
    sleep(Duration::from_millis(millis)).await;

    let body = format!("{{{key:?}: {value:?}}}\n");
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(response.as_bytes()).await
}

/// The path and the user agent of a request.
async fn read_request(stream: &mut TcpStream) -> io::Result<(String, String)> {
    let mut lines = BufReader::new(stream.take(MAX_HEAD)).lines();
    let first = lines.try_next().await?.unwrap_or_default();
    let path = first.split(' ').nth(1).unwrap_or_default().to_owned();
    let mut agent = String::new();
    while let Some(line) = lines.try_next().await? {
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("user-agent") => {
                agent = value.trim().to_owned();
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok((path, agent))
}
