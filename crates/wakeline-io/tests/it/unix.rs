use std::io::{ErrorKind, Read, Write};

use futures::StreamExt;
use futures::future::join;
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt, Interest, unix::AsyncFd};
use wakeline_io::net::{UnixDatagram, UnixListener, UnixStream};

use crate::support::{cancel, noise};

on_every_executor! {
    async fn a_stream_carries_more_than_its_buffer_and_knows_its_peer() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("socket");
        let mut listener = UnixListener::bind(&path).unwrap();
        let client = UnixStream::connect(&path).await.unwrap();
        let mut server = listener.next().await.unwrap().unwrap();
        assert_eq!(client.peer_addr().unwrap().as_pathname(), Some(&*path));
        let peer = server.peer_cred().unwrap();
        assert_eq!(peer.uid(), rustix::process::geteuid().as_raw());
        assert_eq!(peer.pid(), cfg!(target_os = "linux").then(|| std::process::id() as i32));

        let (sent, mut received) = (noise(1 << 20), Vec::new());
        let (_still_open, mut writer) = client.into_split();
        let send = async {
            writer.write_all(&sent).await.unwrap();
            drop(writer);
        };
        join(send, server.read_to_end(&mut received)).await.1.unwrap();
        assert!(received == sent);
    }

    async fn a_missing_socket_is_named() {
        let dir = tempfile::tempdir().unwrap();
        let error = UnixStream::connect(dir.path().join("absent")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(error.to_string().contains("absent"));
    }

    async fn datagrams_cross_a_pair() {
        let (one, other) = UnixDatagram::pair().unwrap();
        let mut buf = [0; 8];
        let (received, sent) = join(other.recv(&mut buf), one.send(b"ping")).await;
        assert_eq!((received.unwrap(), sent.unwrap()), (4, 4));
    }

    async fn a_guard_stays_ready_until_an_operation_would_block() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        let reader = AsyncFd::new(reader).unwrap();
        writer.write_all(b"ab").unwrap();
        for _ in 0..2 {
            let mut guard = reader.readable().await.unwrap();
            assert_eq!(guard.try_io(|fd| fd.get_ref().read(&mut [0])).unwrap().unwrap(), 1);
        }
        let mut guard = reader.readable().await.unwrap();
        assert!(guard.try_io(|fd| fd.get_ref().read(&mut [0])).is_err());

        let both = Interest::READABLE | Interest::WRITABLE;
        assert_eq!(reader.try_io(both, |_| Ok(())).unwrap_err().kind(), ErrorKind::InvalidInput);
    }

    async fn clearing_readiness_does_not_lose_a_newer_event() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        let reader = AsyncFd::new(reader).unwrap();
        assert!(reader.try_io(Interest::READABLE, |mut pipe| pipe.read(&mut [0])).is_err());
        cancel(reader.readable()).await;
        writer.write_all(b"a").unwrap();
        let mut guard = reader.readable().await.unwrap();
        guard.get_inner().read_exact(&mut [0]).unwrap();
        writer.write_all(b"b").unwrap();
        guard.clear_ready();

        let mut guard = reader.readable().await.unwrap();
        guard.get_inner().read_exact(&mut [0]).unwrap();
        guard.clear_ready();
    }
}

/// Linux sends no event to an unconnected socket when a full queue gains room.
#[cfg(target_os = "linux")]
mod full_queues {
    use std::pin::pin;

    use futures::poll;

    use super::*;

    on_every_executor! {
        async fn a_connect_waits_for_room() {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("socket");
            let listener = UnixListener::bind(&path).unwrap();
            rustix::net::listen(&listener, 0).unwrap();
            let _filler = UnixStream::connect(&path).await.unwrap();
            let mut connect = pin!(UnixStream::connect(&path));
            assert!(poll!(&mut connect).is_pending());
            listener.accept().await.unwrap();
            connect.await.unwrap();
        }

        async fn a_datagram_waits_for_room() {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("socket");
            let receiver = UnixDatagram::bind(&path).unwrap();
            // A new sender each time, so that it is the receiver's queue that fills.
            while UnixDatagram::unbound().unwrap().try_send_to(b"filler", &path).is_ok() {}
            let sender = UnixDatagram::unbound().unwrap();
            let mut send = pin!(sender.send_to(b"x", &path));
            assert!(poll!(&mut send).is_pending());
            receiver.recv(&mut [0; 8]).await.unwrap();
            assert_eq!(send.await.unwrap(), 1);
        }
    }
}

#[test]
fn a_vectored_call_on_an_async_fd_moves_a_whole_datagram() {
    use std::io::{IoSlice, IoSliceMut};

    use socket2::{Domain, Socket, Type};

    wakeline_testkit::watchdog(|| {
        let pair = <[_; 2]>::from(Socket::pair(Domain::UNIX, Type::DGRAM, None).unwrap());
        let [mut sender, mut receiver] = pair.map(|socket| AsyncFd::new(socket).unwrap());
        let (mut first, mut second) = ([0; 3], [0; 3]);
        futures::executor::block_on(async {
            let parts = [&b"ab"[..], b"cdef"].map(IoSlice::new);
            assert_eq!(sender.write_vectored(&parts).await.unwrap(), 6);
            let mut parts = [&mut first[..], &mut second].map(IoSliceMut::new);
            assert_eq!(receiver.read_vectored(&mut parts).await.unwrap(), 6);
        });
        assert_eq!([first, second].concat(), b"abcdef");
    });
}
