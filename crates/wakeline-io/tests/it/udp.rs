use futures::future::{join, join_all};

use crate::support::{cancel, udp_pair};

on_every_executor! {
    async fn datagrams_keep_their_bounds_and_their_sender() {
        let (sender, receiver) = udp_pair().await;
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

    async fn an_oversized_datagram_is_cut_to_the_buffer() {
        let (sender, receiver) = udp_pair().await;
        let from = sender.local_addr().unwrap();
        let mut buf = [0; 4];
        for datagram in [b"first one", b"other one"] {
            sender.send(datagram).await.unwrap();
        }
        assert_eq!(receiver.peek(&mut buf).await.unwrap(), 4);
        assert_eq!(receiver.peek_from(&mut buf).await.unwrap(), (4, from));
        assert_eq!((receiver.recv(&mut buf).await.unwrap(), &buf), (4, b"firs"));
        assert_eq!((receiver.recv_from(&mut buf).await.unwrap(), &buf), ((4, from), b"othe"));
    }

    async fn many_receivers_wait_at_once() {
        let (sender, receiver) = udp_pair().await;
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
    use wakeline_io::net::UdpSocket;

    use super::*;
    use crate::support::ANY_PORT;

    on_every_executor! {
        async fn a_refusal_wakes_a_waiting_receiver() {
            // A socket that is connected elsewhere keeps its port, and refuses strangers.
            let (deaf, _its_peer) = udp_pair().await;
            let stranger = UdpSocket::bind(ANY_PORT).await.unwrap();
            stranger.connect(deaf.local_addr().unwrap()).await.unwrap();
            let (received, sent) = join(stranger.recv(&mut [0]), stranger.send(b"x")).await;
            sent.unwrap();
            assert_eq!(received.unwrap_err().kind(), std::io::ErrorKind::ConnectionRefused);
        }
    }
}
