//! The far ends of the network workloads. They are the same whichever runtime is measured.

#[cfg(feature = "web")]
pub(crate) mod http;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

pub(crate) const LOOPBACK: SocketAddr = SocketAddr::new(
    std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST),
    0, // Any free port.
);

/// Sends 64 bytes on every connection and checks every echo, `rounds` times.
pub(crate) fn echo_client(server: SocketAddr, connections: usize, rounds: usize) {
    let connect = |_| {
        let stream = TcpStream::connect(server).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    };
    let streams: Vec<_> = (0..connections).map(connect).collect();
    for round in 0..rounds {
        let message = |index: usize| [(round + index) as u8; 64];
        for (index, mut stream) in streams.iter().enumerate() {
            stream.write_all(&message(index)).unwrap();
        }
        for (index, mut stream) in streams.iter().enumerate() {
            let mut echo = [0; 64];
            stream.read_exact(&mut echo).unwrap();
            assert_eq!(echo, message(index));
        }
    }
}
