//! A read that does not fill its buffer may still leave something to read.
//!
//! Each test has everything arrive, and every event about it delivered, before its first read.
//! Nothing follows, so a reader that takes a short read for "drained" waits forever.

use std::io::{IoSlice, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use wakeline_io::io::{AsyncRead, AsyncReadExt, unix::AsyncFd};
use wakeline_io::net::UnixStream;

use crate::support::{cancel, tcp_with_std_peer};

/// Registers `reader`, runs `send`, lets the events arrive, and returns what `reads` reads get.
async fn reads_after(
    mut reader: impl AsyncRead + Unpin,
    send: impl FnOnce(),
    reads: usize,
) -> Vec<String> {
    let mut buf = [0; 64];
    cancel(reader.read(&mut buf)).await;
    send();
    deliver_earlier_events().await;
    let mut pieces = Vec::new();
    for _ in 0..reads {
        let len = reader.read(&mut buf).await.unwrap();
        pieces.push(String::from_utf8_lossy(&buf[..len]).into_owned());
    }
    pieces
}

/// Events are delivered in order, so it is enough to wait for a later one.
pub(crate) async fn deliver_earlier_events() {
    let (later, mut peer) = tcp_with_std_peer().await;
    assert!(later.try_read(&mut [0]).is_err());
    cancel(later.readable()).await;
    peer.write_all(b"x").unwrap();
    later.readable().await.unwrap();
}

on_every_executor! {
    async fn fin_that_came_with_the_data_is_seen() {
        let (stream, mut peer) = tcp_with_std_peer().await;
        let send = || {
            peer.write_all(b"last").unwrap();
            peer.shutdown(Shutdown::Write).unwrap();
        };
        assert_eq!(reads_after(stream, send, 2).await, ["last", ""]);
    }

    async fn bytes_behind_urgent_data_are_read() {
        let (stream, mut peer) = tcp_with_std_peer().await;
        let send = || {
            peer.write_all(b"before").unwrap();
            rustix::net::send(&peer, b"!", SendFlags::OOB).unwrap();
            peer.write_all(b"after").unwrap();
        };
        assert_eq!(reads_after(stream, send, 2).await, ["before", "after"]);
    }

    async fn bytes_behind_a_passed_descriptor_are_read() {
        let (stream, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
        let send = || {
            let passed = std::fs::File::open("/dev/null").unwrap();
            let passed = [passed.as_fd()];
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            assert!(control.push(SendAncillaryMessage::ScmRights(&passed)));
            let bytes = [IoSlice::new(b"with")];
            rustix::net::sendmsg(&peer, &bytes, &mut control, SendFlags::empty()).unwrap();
            peer.write_all(b"behind").unwrap();
        };
        let stream = UnixStream::from_std(stream).unwrap();
        assert_eq!(reads_after(stream, send, 2).await, ["with", "behind"]);
    }

    async fn the_end_of_a_pipe_that_came_with_the_data_is_seen() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        let send = move || writer.write_all(b"last").unwrap();
        assert_eq!(reads_after(AsyncFd::new(reader).unwrap(), send, 2).await, ["last", ""]);
    }

    async fn each_packet_behind_the_generic_wrapper_is_read() {
        let (reader, writer) = std::os::unix::net::UnixDatagram::pair().unwrap();
        reader.set_nonblocking(true).unwrap();
        let reader = std::fs::File::from(std::os::fd::OwnedFd::from(reader));
        let send = || {
            writer.send(b"one").unwrap();
            writer.send(b"two").unwrap();
        };
        assert_eq!(reads_after(AsyncFd::new(reader).unwrap(), send, 2).await, ["one", "two"]);
    }
}
