//! Sending and receiving datagrams.

use std::io;
use std::task::{Context, Poll};

use socket2::SockAddr;
use wakeline_core::wait::Wait;
use wakeline_reactor::Direction::{Read, Write};
use wakeline_reactor::Pollable;

use super::Socket;
use crate::raw::ReadBuf;

/// What a receive does with its datagram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receive {
    /// Takes it from the queue.
    Take,
    /// Leaves it in the queue.
    Peek,
}

/// The outcome of a receive.
#[derive(Debug)]
pub struct Received {
    /// The bytes that it put in the buffer.
    pub len: usize,
    /// `None` at the end of the input.
    sender: Option<SockAddr>,
}

impl Received {
    /// With the sender of a UDP datagram. The end of the input has none, and is an error as in std.
    pub fn with_ip_sender(self) -> io::Result<(usize, std::net::SocketAddr)> {
        let sender = self.sender.ok_or(io::ErrorKind::InvalidInput)?;
        Ok((self.len, super::raw::ip_address(&sender)?))
    }

    /// With the sender of a Unix datagram.
    #[cfg(unix)]
    pub fn with_unix_sender(self) -> io::Result<(usize, std::os::unix::net::SocketAddr)> {
        Ok((
            self.len,
            crate::net::unix::address::to_std(self.sender.as_ref())?,
        ))
    }
}

impl<T: Pollable> Socket<T> {
    /// Receives a datagram. What does not fit is lost.
    pub async fn recv_from(&self, buf: &mut ReadBuf<'_>, mode: Receive) -> io::Result<Received> {
        self.source
            .io(Read, self.label(Wait::SOCKET_READ), |_| {
                self.receive(buf, mode)
            })
            .await
    }

    /// Polls [`recv_from`](Self::recv_from).
    pub fn poll_recv_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
        mode: Receive,
    ) -> Poll<io::Result<Received>> {
        self.source
            .poll_io(cx, Read, self.label(Wait::SOCKET_READ), |_| {
                self.receive(buf, mode)
            })
    }

    /// Like [`recv_from`](Self::recv_from), but fails with `WouldBlock` and does not wait.
    pub fn try_recv_from(&self, buf: &mut ReadBuf<'_>, mode: Receive) -> io::Result<Received> {
        self.source.try_io(Read, |_| self.receive(buf, mode))
    }

    fn receive(&self, buf: &mut ReadBuf<'_>, mode: Receive) -> io::Result<Received> {
        let receive = || {
            let (len, sender) = self.raw().recv_from(buf, mode == Receive::Peek)?;
            Ok(Received {
                len,
                sender: Some(sender),
            })
        };
        self.unless_shut_down(receive, || {
            Ok(Received {
                len: 0,
                sender: None,
            })
        })
    }

    pub(in crate::net) async fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.source
            .io(Write, self.label(Wait::SOCKET_WRITE), |raw| raw.send(buf))
            .await
    }

    pub(in crate::net) async fn send_to(&self, buf: &[u8], target: &SockAddr) -> io::Result<usize> {
        self.source
            .io(Write, self.label(Wait::SOCKET_WRITE), |raw| {
                raw.send_to(buf, target)
            })
            .await
    }

    pub(in crate::net) fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: &SockAddr,
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Write, self.label(Wait::SOCKET_WRITE), |raw| {
                raw.send_to(buf, target)
            })
    }

    pub(in crate::net) fn try_send_to(&self, buf: &[u8], target: &SockAddr) -> io::Result<usize> {
        self.source.try_io(Write, |raw| raw.send_to(buf, target))
    }
}
