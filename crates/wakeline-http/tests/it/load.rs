//! Memory and threads under load. Slow, so they run only with `--ignored`.

#![cfg(target_os = "linux")]

use std::sync::Barrier;
use std::time::Instant;

use futures::executor::block_on;
use futures::future::join_all;
use wakeline_testkit::in_own_process;

use crate::server::{Server, reply};
use crate::{client, text};

/// A number from `/proc/self/status`.
fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[ignore = "moves 2 GiB"]
fn load_a_2_gib_download_streams_in_under_30_mib() {
    in_own_process(|| {
        const SIZE: usize = 2 << 30;
        let server = Server::start(|mut peer| {
            peer.request()?;
            peer.send(format!("HTTP/1.1 200 OK\r\nContent-Length: {SIZE}\r\n\r\n"))?;
            (0..SIZE >> 16).try_for_each(|n| peer.send([n as u8; 1 << 16]))
        });
        let start = Instant::now();
        let mut received = 0;
        let mut response = block_on(client().get(server.url("/")).send()).unwrap();
        while let Some(chunk) = block_on(response.chunk()).unwrap() {
            assert_eq!(chunk[0], (received >> 16) as u8);
            received += chunk.len();
        }
        let peak = status("VmHWM:");
        println!(
            "{received} bytes in {:.1?}, peak RSS {peak} KiB",
            start.elapsed()
        );
        assert_eq!(received, SIZE);
        assert!(peak < 30 * 1024);
    });
}

#[test]
#[ignore = "opens 256 connections"]
fn load_5000_concurrent_requests_succeed_without_threads() {
    /// The default limit. The server answers nothing until so many connections are open.
    const CONNECTIONS: usize = 256;
    static ALL_OPEN: Barrier = Barrier::new(CONNECTIONS);
    in_own_process(|| {
        let server = Server::start(|peer| {
            ALL_OPEN.wait();
            peer.serve(|request| reply("", request.target()))
        });
        let client = client();
        let start = Instant::now();
        let threads = status("Threads:");
        let requests = (0..5000).map(|n| text(client.get(server.url(&format!("/{n}")))));
        for (n, body) in block_on(join_all(requests)).into_iter().enumerate() {
            assert_eq!(body.unwrap(), format!("/{n}"));
        }
        assert_eq!(server.connections(), CONNECTIONS);
        // The server has a thread for each connection.
        let ours = status("Threads:") - threads - CONNECTIONS;
        let elapsed = start.elapsed();
        let peak = status("VmHWM:");
        println!("5000 requests in {elapsed:.1?}, {ours} client thread, peak RSS {peak} KiB");
        assert!(ours <= 1);
    });
}
