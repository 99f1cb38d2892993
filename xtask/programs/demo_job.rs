//! The demo's job, on the facade with its default features: a sleep, three requests and a pipeline.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use wakeline::future::JoinAll;
use wakeline::http::HttpFuture;
use wakeline::time::sleep;

const PATHS: [&str; 3] = ["/get", "/ip", "/user-agent"];

#[wakeline::main]
async fn main() {
    let port = serve();
    let nap = wakeline::spawn(sleep(Duration::from_secs(1)));
    let fetches = wakeline::spawn(JoinAll::new(PATHS.map(|path| async move {
        let response = HttpFuture::new("127.0.0.1", path, port).await.unwrap();
        response.text().await.unwrap()
    })));
    let pipeline = wakeline::spawn(async {
        let raw = after(500, "raw-data-XYZ").await;
        let processed = after(300, format!("processed({raw})")).await;
        after(200, processed).await
    });
    let ((), bodies, saved) = wakeline::try_join!(nap, fetches, pipeline).unwrap();
    assert_eq!(bodies, PATHS);
    assert_eq!(saved, "processed(raw-data-XYZ)");
    println!("the demo's job: ok");
}

async fn after<T>(millis: u64, value: T) -> T {
    sleep(Duration::from_millis(millis)).await;
    value
}

/// Answers each request with its path, and returns the port.
fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{path}").unwrap();
        }
    });
    port
}
