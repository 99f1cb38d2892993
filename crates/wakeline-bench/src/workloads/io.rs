//! Sockets and files.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use futures::channel::oneshot;

use super::leaves::{echo, listen, open, read_next};
use super::{Runtime, output, spawn};
use crate::load::echo_client;
use crate::meter::{cpu_without, nanos_each, pin_to_one_core, warmed};
use crate::runtimes::{Group, measure};
use crate::sample::Setup;

pub(super) const GROUP: Group = &[("tcp_echo", tcp_echo), ("file_read", file_read)];

const CONNECTIONS: usize = 64;
const BLOCK: usize = 4096;

/// The server's processor time for a round trip.
fn tcp_echo(setup: Setup) -> f64 {
    if setup.threads == 1 {
        pin_to_one_core();
    }
    let rounds = setup.items_or(25_600) / CONNECTIONS;
    let runtime = Runtime::new(setup);
    warmed(|| {
        let (announce, address) = oneshot::channel();
        let client = || {
            let address = futures::executor::block_on(address).unwrap();
            echo_client(address, CONNECTIONS, rounds);
        };
        let cpu = cpu_without(client, || runtime.run(echo_server(announce)));
        nanos_each(cpu, rounds * CONNECTIONS)
    })
}

async fn echo_server(announce: oneshot::Sender<std::net::SocketAddr>) {
    let listener = listen().await;
    announce.send(listener.local_addr().unwrap()).unwrap();
    let mut connections = Vec::new();
    for _ in 0..CONNECTIONS {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        connections.push(spawn(echo(stream)));
    }
    for connection in connections {
        output(connection.await);
    }
}

fn file_read(setup: Setup) -> f64 {
    let blocks = setup.items_or(4_096);
    // Beside the program, because the temporary directory is often not on a disk's file system.
    let program = std::env::current_exe().unwrap();
    let mut file = tempfile::NamedTempFile::new_in(program.parent().unwrap()).unwrap();
    for index in 0..blocks {
        file.write_all(&[index as u8; BLOCK]).unwrap();
    }
    measure!(setup, read_blocks(file.path().to_owned(), blocks))
}

async fn read_blocks(path: PathBuf, blocks: usize) -> f64 {
    let mut file = open(&path).await;
    let mut block = vec![0; BLOCK];
    let start = Instant::now();
    for index in 0..blocks {
        block = read_next(&mut file, (index * BLOCK) as u64, block).await;
        assert_eq!([block[0], block[BLOCK - 1]], [index as u8; 2]);
    }
    nanos_each(start.elapsed(), blocks)
}
