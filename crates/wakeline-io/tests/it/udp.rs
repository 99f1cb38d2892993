use futures::future::{join, join_all};
use wakeline_io::net::UdpSocket;

use crate::support::{ANY_PORT, cancel};

async fn connected_pair() -> (UdpSocket, UdpSocket) {
    let one = UdpSocket::bind(ANY_PORT).await.unwrap();
    let other = UdpSocket::bind(ANY_PORT).await.unwrap();
    one.connect(other.local_addr().unwrap()).await.unwrap();
    other.connect(one.local_addr().unwrap()).await.unwrap();
    (one, other)
}

on_every_executor! {
    async fn datagrams_keep_their_bounds_and_their_sender() {
        let (sender, receiver) = connected_pair().await;
        let mut buf = [0; 16];
        cancel(receiver.recv(&mut buf)).await;
        for datagram in [&b"one"[..], b"", b"three"] {
            sender.send(datagram).await.unwrap();
        }
        let from = sender.local_addr().unwrap();
        assert_eq!(receiver.peek_from(&mut buf).await.unwrap(), (3, from));
        assert_eq!(receiver.recv_from(&mut buf).await.unwrap(), (3, from));
        assert_eq!(receiver.recv(&mut buf).await.unwrap(), 0);
        assert_eq!(receiver.recv(&mut buf).await.unwrap(), 5);
        assert_eq!(&buf[..5], b"three");
    }

    async fn many_receivers_wait_at_once() {
        let (sender, receiver) = connected_pair().await;
        let receive = join_all((0..40).map(|_| async {
            let mut buf = [0];
            receiver.recv(&mut buf).await.unwrap();
            buf[0]
        }));
        let send = async {
            for number in 0..40 {
                sender.send(&[number]).await.unwrap();
            }
        };
        let (mut received, ()) = join(receive, send).await;
        received.sort();
        assert!(received.into_iter().eq(0..40));
    }
}

#[cfg(target_os = "linux")]
mod errors {
    use super::*;

    on_every_executor! {
        async fn a_refusal_wakes_a_waiting_receiver() {
            // A socket that is connected elsewhere keeps its port, and refuses strangers.
            let (deaf, _its_peer) = connected_pair().await;
            let stranger = UdpSocket::bind(ANY_PORT).await.unwrap();
            stranger.connect(deaf.local_addr().unwrap()).await.unwrap();
            let (received, sent) = join(stranger.recv(&mut [0]), stranger.send(b"x")).await;
            sent.unwrap();
            assert_eq!(received.unwrap_err().kind(), std::io::ErrorKind::ConnectionRefused);
        }
    }
}
