//! The halves of a [`TcpStream`].

mod connect;
pub(super) mod listener;
mod plain;
pub(super) mod socket;
pub(super) mod stream;

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use super::TcpStream;

super::halves::stream_and_halves!(TcpStream, SocketAddr);

impl ReadHalf<'_> {
    /// Like a read, but leaves the bytes in the stream. Cancel safe.
    pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.peek(buf).await
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&mut self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_peek(cx, buf)
    }
}

impl OwnedReadHalf {
    /// Like a read, but leaves the bytes in the stream. Cancel safe.
    pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.peek(buf).await
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&mut self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_peek(cx, buf)
    }
}
