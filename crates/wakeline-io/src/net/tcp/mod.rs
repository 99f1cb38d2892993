//! The halves of a [`TcpStream`].

mod connect;
pub(super) mod listener;
pub(super) mod socket;
pub(super) mod stream;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::TcpStream;

super::halves::halves!(TcpStream, SocketAddr);

macro_rules! peeking {
    ($($half:ty),*) => {$(
        impl $half {
            /// Like a read, but leaves the bytes in the stream. Cancel safe.
            pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.peek(buf).await
            }

            /// Polls [`peek`](Self::peek).
            pub fn poll_peek(&mut self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
                self.0.poll_peek(cx, buf)
            }
        }
    )*};
}

peeking!(ReadHalf<'_>, OwnedReadHalf);
