//! After a shutdown, each operation returns what it would on a blocking socket of std's.

use std::io::{ErrorKind, IoSlice};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::pin::pin;

use futures::poll;
use socket2::SockRef;
use wakeline_io::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, unix::AsyncFd};
use wakeline_io::net::{UnixDatagram, UnixListener, UnixStream};
use wakeline_testkit::in_own_process;
use wakeline_testkit::peers::on_futures;

use crate::support::{listener, tcp_pair, udp_pair};

/// Starts `operation`, shuts `socket` down behind the wrapper's back, and finishes the operation.
async fn interrupt<F: Future>(socket: &impl AsFd, how: Shutdown, operation: F) -> F::Output {
    let mut operation = pin!(operation);
    assert!(poll!(&mut operation).is_pending());
    SockRef::from(socket).shutdown(how).unwrap();
    operation.await
}

async fn a_close_fails_a_waiting_write(mut stream: impl AsyncWrite + Copy + Unpin) {
    let mut closer = stream;
    let block = vec![0; 1 << 16];
    let mut fill = pin!(async {
        loop {
            if let Err(error) = stream.write(&block).await {
                return error;
            }
        }
    });
    assert!(poll!(&mut fill).is_pending());
    closer.close().await.unwrap();
    assert_eq!(fill.await.kind(), ErrorKind::BrokenPipe);
}

async fn is_at_its_end(mut stream: impl AsyncRead + Unpin) -> bool {
    stream.read(&mut [0]).await.unwrap() == 0
}

on_every_executor! {
    async fn a_unix_datagram_socket_delivers_its_queue_and_then_ends() {
        let (sender, receiver) = UnixDatagram::pair().unwrap();
        let mut buf = [0; 8];
        sender.send(b"queued").await.unwrap();
        receiver.shutdown(Shutdown::Read).unwrap();
        assert_eq!(receiver.recv(&mut buf).await.unwrap(), 6);
        assert_eq!(receiver.recv(&mut buf).await.unwrap(), 0);
        assert_eq!(receiver.try_recv(&mut buf).unwrap(), 0);
        let (len, from) = receiver.recv_from(&mut buf).await.unwrap();
        assert!(len == 0 && from.is_unnamed());
        assert_eq!(sender.send(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    }

    async fn a_waiting_receive_ends() {
        let (unix, _peer) = UnixDatagram::pair().unwrap();
        assert_eq!(interrupt(&unix, Shutdown::Read, unix.recv(&mut [0])).await.unwrap(), 0);
        let (udp, _peer) = udp_pair().await;
        assert_eq!(interrupt(&udp, Shutdown::Read, udp.recv(&mut [0])).await.unwrap(), 0);
        assert_eq!(udp.peek(&mut [0]).await.unwrap(), 0);
        let no_sender = udp.recv_from(&mut [0]).await.unwrap_err();
        assert_eq!(no_sender.kind(), ErrorKind::InvalidInput);
    }

    async fn a_waiting_read_ends() {
        let (tcp, _peer) = tcp_pair().await;
        assert!(interrupt(&tcp, Shutdown::Read, is_at_its_end(&tcp)).await);
        let (unix, _peer) = UnixStream::pair().unwrap();
        assert!(interrupt(&unix, Shutdown::Read, is_at_its_end(&unix)).await);
    }

    async fn a_waiting_accept_fails() {
        let (tcp, _) = listener().await;
        let error = interrupt(&tcp, Shutdown::Read, tcp.accept()).await.unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::EINVAL));

        let dir = tempfile::tempdir().unwrap();
        let unix = UnixListener::bind(dir.path().join("socket")).unwrap();
        let error = interrupt(&unix, Shutdown::Read, unix.accept()).await.unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::EINVAL));
    }

    async fn a_waiting_write_fails() {
        a_close_fails_a_waiting_write(&tcp_pair().await.0).await;
        a_close_fails_a_waiting_write(&UnixStream::pair().unwrap().0).await;
    }

    async fn a_waiting_send_fails() {
        let (sender, _receiver) = UnixDatagram::pair().unwrap();
        while sender.try_send(b"filler").is_ok() {}
        let mut send = pin!(sender.send(b"x"));
        assert!(poll!(&mut send).is_pending());
        sender.shutdown(Shutdown::Write).unwrap();
        assert_eq!(send.await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    }

    async fn closing_a_wrapped_socket_ends_its_stream() {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut ours = AsyncFd::new(ours.into_std().unwrap()).unwrap();
        ours.close().await.unwrap();
        assert!(is_at_its_end(&theirs).await);
    }
}

#[test]
#[allow(unsafe_code)]
fn no_write_raises_sigpipe() {
    async fn write_after_close(mut stream: impl AsyncWrite + Unpin) {
        stream.close().await.unwrap();
        let slices = [IoSlice::new(b"a"), IoSlice::new(b"b")];
        for result in [
            stream.write(b"a").await,
            stream.write_vectored(&slices).await,
        ] {
            assert_eq!(result.unwrap_err().kind(), ErrorKind::BrokenPipe);
        }
    }
    in_own_process(|| {
        // SAFETY: the default action runs no code of ours. It ends the process.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        on_futures(async {
            let (tcp, unix) = (tcp_pair().await, UnixStream::pair().unwrap());
            write_after_close(&tcp.0).await;
            write_after_close(&unix.0).await;
            let slices = [IoSlice::new(b"a"), IoSlice::new(b"b")];
            assert!(tcp.0.try_write_vectored(&slices).is_err());
            assert!(unix.0.try_write_vectored(&slices).is_err());
        });
    });
}
