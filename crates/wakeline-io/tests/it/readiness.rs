//! A wait ends when its socket is ready, and only then.

use std::io::ErrorKind;

use futures::poll;
use wakeline_io::io::{Interest, unix::AsyncFd};
use wakeline_io::net::{TcpSocket, UdpSocket, UnixSocket};

use crate::support::{ANY_PORT, cancel, listener, udp_pair};

/// A socket with a refusal in its error queue, which keeps `poll` reporting an error.
async fn with_a_queued_error() -> UdpSocket {
    let (deaf, _its_peer) = udp_pair().await;
    let socket = UdpSocket::bind(ANY_PORT).await.unwrap();
    crate::support::enable_option(&socket, libc::SOL_IP, libc::IP_RECVERR);
    socket.connect(deaf.local_addr().unwrap()).await.unwrap();
    socket.send(b"x").await.unwrap();
    let refusal = socket.recv(&mut [0]).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::ConnectionRefused);
    socket
}

on_every_executor! {
    async fn a_queued_error_does_not_keep_a_descriptor_readable() {
        let socket = AsyncFd::new(with_a_queued_error().await.into_std().unwrap()).unwrap();
        let mut guard = socket.readable().await.unwrap();
        let nothing = guard.get_inner().recv(&mut [0]).unwrap_err();
        assert_eq!(nothing.kind(), ErrorKind::WouldBlock);
        guard.clear_ready();
        cancel(socket.readable()).await;
    }

    async fn a_connect_that_the_first_write_will_make_does_not_wait_for_a_peer() {
        let (_listener, address) = listener().await;
        let socket = TcpSocket::new_v4().unwrap();
        crate::support::enable_option(&socket, libc::SOL_TCP, libc::TCP_FASTOPEN_CONNECT);
        // Without this the kernel defers the handshake only once it has a cookie from the server.
        const TCP_FASTOPEN_NO_COOKIE: i32 = 34;
        crate::support::enable_option(&socket, libc::SOL_TCP, TCP_FASTOPEN_NO_COOKIE);
        socket.connect(address).await.unwrap();
    }

    async fn a_queued_error_is_reported_to_an_interest_in_errors() {
        let socket = with_a_queued_error().await;
        assert!(socket.ready(Interest::ERROR).await.unwrap().is_error());
        while socket.try_recv(&mut [0]).unwrap_err().kind() != ErrorKind::WouldBlock {}
        cancel(socket.readable()).await;
    }

    async fn urgent_data_ends_a_wait_for_priority_and_plain_data_does_not() {
        let (ours, mut peer) = crate::support::tcp_with_std_peer().await;
        std::io::Write::write_all(&mut peer, b"plain").unwrap();
        ours.readable().await.unwrap();
        cancel(ours.ready(Interest::PRIORITY)).await;
        socket2::SockRef::from(&peer).send_out_of_band(b"!").unwrap();
        assert!(ours.ready(Interest::PRIORITY).await.unwrap().is_priority());
    }

    async fn a_bound_unix_socket_connects_under_its_own_name() {
        let dir = tempfile::tempdir().unwrap();
        let [server, client] = ["server", "client"].map(|name| {
            let socket = UnixSocket::new_stream().unwrap();
            socket.bind(dir.path().join(name)).unwrap();
            socket
        });
        let listener = server.listen(1).unwrap();
        let _client = client.connect(dir.path().join("server")).await.unwrap();
        let (_, peer) = listener.accept().await.unwrap();
        assert_eq!(peer.as_pathname().unwrap(), dir.path().join("client"));
        let misuse = UnixSocket::new_datagram().unwrap().listen(1).unwrap_err();
        assert_eq!(misuse.kind(), ErrorKind::InvalidInput);
    }

    async fn a_connect_is_pending_during_its_handshake() {
        let (_port, silent) = crate::support::silent();
        let connect = TcpSocket::new_v4().unwrap().connect(silent);
        assert!(poll!(std::pin::pin!(connect)).is_pending());
    }
}
