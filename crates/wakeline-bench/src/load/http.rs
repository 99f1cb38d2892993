//! A server and a load generator that speak just enough HTTP, on one thread each.

use std::net::{self, SocketAddr};
use std::time::Instant;

use axum::http::header::CONTENT_LENGTH;
use axum::http::{Response, Version};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::meter::nanos_since;

pub(crate) static BODY: [u8; 1024] = [b'x'; 1024];

fn on_this_thread<T>(work: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_io().build().unwrap().block_on(work)
}

/// Fills `message` until it ends with `ending`. Returns false if the peer closes first.
async fn read_through(stream: &mut TcpStream, message: &mut Vec<u8>, ending: &[u8]) -> bool {
    message.clear();
    while !message.ends_with(ending) {
        if stream.read_buf(message).await.unwrap() == 0 {
            return false;
        }
    }
    true
}

/// Answers every request in `version` with [`BODY`], until `stop` completes.
pub(crate) fn serve(listener: &net::TcpListener, version: Version, stop: impl Future) {
    let listener = listener.try_clone().unwrap();
    listener.set_nonblocking(true).unwrap();
    on_this_thread(async {
        let listener = TcpListener::from_std(listener).unwrap();
        tokio::spawn(async move {
            loop {
                let stream = listener.accept().await.unwrap().0;
                stream.set_nodelay(true).unwrap();
                match version {
                    Version::HTTP_2 => tokio::spawn(answer_http2(stream)),
                    _ => tokio::spawn(answer(stream)),
                };
            }
        });
        stop.await;
    });
}

async fn answer_http2(stream: TcpStream) {
    let mut connection = h2::server::handshake(stream).await.unwrap();
    while let Some(Ok((_, mut respond))) = connection.accept().await {
        let head = Response::builder()
            .header(CONTENT_LENGTH, BODY.len())
            .body(());
        let mut body = respond.send_response(head.unwrap(), false).unwrap();
        body.send_data(BODY[..].into(), true).unwrap();
    }
}

async fn answer(mut stream: TcpStream) {
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", BODY.len());
    let response = [head.as_bytes(), &BODY].concat();
    let mut request = Vec::with_capacity(4096);
    while read_through(&mut stream, &mut request, b"\r\n\r\n").await {
        stream.write_all(&response).await.unwrap();
    }
}

/// Keeps one request in flight on each connection, and returns every request's latency.
pub(crate) fn generate(server: SocketAddr, connections: usize, each: usize) -> Vec<f64> {
    on_this_thread(async {
        let callers: JoinSet<_> = (0..connections).map(|_| call(server, each)).collect();
        callers.join_all().await.concat()
    })
}

async fn call(server: SocketAddr, requests: usize) -> Vec<f64> {
    const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let mut stream = TcpStream::connect(server).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let mut response = Vec::with_capacity(4096);
    let mut latencies = Vec::with_capacity(requests);
    for _ in 0..requests {
        let start = Instant::now();
        stream.write_all(REQUEST).await.unwrap();
        assert!(read_through(&mut stream, &mut response, &BODY).await);
        latencies.push(nanos_since(start));
        assert!(response.starts_with(b"HTTP/1.1 200 "));
    }
    latencies
}
