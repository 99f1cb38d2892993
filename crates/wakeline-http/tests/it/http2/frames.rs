//! Just enough of HTTP/2's framing to script a server.

use std::io::{self, Read};

use crate::server::{Peer, Server};

pub(super) const DATA: u8 = 0;
pub(super) const HEADERS: u8 = 1;
pub(super) const RST_STREAM: u8 = 3;
pub(super) const SETTINGS: u8 = 4;
pub(super) const PING: u8 = 6;
pub(super) const GOAWAY: u8 = 7;
pub(super) const WINDOW_UPDATE: u8 = 8;
pub(super) const CONTINUATION: u8 = 9;

pub(super) const ACK: u8 = 1;
pub(super) const END_STREAM: u8 = 1;
pub(super) const END_HEADERS: u8 = 4;

/// `:status: 200`, from HPACK's static table.
pub(super) const STATUS_200: &[u8] = b"\x88";

pub(super) fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// A literal field, whose name and value are each under 127 bytes.
pub(super) fn field(name: &str, value: &str) -> Vec<u8> {
    [
        &[0, name.len() as u8],
        name.as_bytes(),
        &[value.len() as u8],
        value.as_bytes(),
    ]
    .concat()
}

pub(super) fn head(stream: u32, fields: &[u8]) -> Vec<u8> {
    frame(HEADERS, END_HEADERS, stream, &[STATUS_200, fields].concat())
}

pub(super) fn response(stream: u32, body: &[u8]) -> Vec<u8> {
    [head(stream, b""), frame(DATA, END_STREAM, stream, body)].concat()
}

pub(super) fn reset(stream: u32, code: u32) -> Vec<u8> {
    frame(RST_STREAM, 0, stream, &code.to_be_bytes())
}

pub(super) fn goaway(last_stream: u32) -> Vec<u8> {
    frame(GOAWAY, 0, 0, &[last_stream.to_be_bytes(), [0; 4]].concat())
}

pub(super) struct Frame {
    pub(super) flags: u8,
    pub(super) stream: u32,
    pub(super) payload: Vec<u8>,
}

/// Skips frames until one of `kind`.
pub(super) fn next(peer: &mut Peer, kind: u8) -> io::Result<Frame> {
    loop {
        let mut header = [0; 9];
        peer.stream.read_exact(&mut header)?;
        let [a, b, c, found, flags, stream @ ..] = header;
        let mut payload = vec![0; u32::from_be_bytes([0, a, b, c]) as usize];
        peer.stream.read_exact(&mut payload)?;
        if found == kind {
            let stream = u32::from_be_bytes(stream);
            return Ok(Frame {
                flags,
                stream,
                payload,
            });
        }
    }
}

/// Runs `script` for each connection, after the prefaces. The server's holds `settings`.
pub(super) fn scripted(
    settings: &'static [u8],
    script: impl Fn(&mut Peer) -> io::Result<()> + Send + Sync + 'static,
) -> Server {
    Server::start(move |mut peer| {
        greet(&mut peer, settings)?;
        script(&mut peer)?;
        peer.drain()
    })
}

pub(super) fn greet(peer: &mut Peer, settings: &[u8]) -> io::Result<()> {
    peer.stream.read_exact(&mut [0; 24])?;
    next(peer, SETTINGS)?;
    peer.send(
        [
            frame(SETTINGS, 0, 0, settings),
            frame(SETTINGS, ACK, 0, b""),
        ]
        .concat(),
    )
}
