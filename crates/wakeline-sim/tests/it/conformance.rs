//! The same tests on the kernel's sockets and on the simulation's.

use std::io::{ErrorKind, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use futures::future::{join, pending};
use wakeline::io::{AsyncReadExt, AsyncWriteExt, Interest};
use wakeline::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use wakeline::time::timeout;
use wakeline_sim::Builder;

use crate::support::{MS, pattern};

/// Sockets on another host, which in the kernel's case is this one.
struct Remote {
    listener: TcpListener,
    /// Holds a port, and does not listen on it.
    closed: TcpSocket,
    udp: UdpSocket,
}

impl Remote {
    async fn open(ip: IpAddr) -> Self {
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind((ip, 0).into()).unwrap();
        Self {
            listener: TcpListener::bind((ip, 0)).await.unwrap(),
            closed,
            udp: UdpSocket::bind((ip, 0)).await.unwrap(),
        }
    }

    fn address(&self) -> SocketAddr {
        self.listener.local_addr().unwrap()
    }

    async fn pair(&self) -> (TcpStream, TcpStream) {
        let client = TcpStream::connect(self.address()).await.unwrap();
        (client, self.listener.accept().await.unwrap().0)
    }
}

fn own_ip() -> IpAddr {
    match wakeline_sim::in_simulation() {
        true => wakeline_sim::lookup("client"),
        false => Ipv4Addr::LOCALHOST.into(),
    }
}

fn simulate(test: impl AsyncFn(Remote) + Copy + Send + Sync + 'static) {
    Builder::new()
        .simulation_duration(Duration::from_secs(600))
        .for_each_seed(8, move |sim| {
            let (sender, receiver) = futures::channel::oneshot::channel();
            let sender = std::cell::Cell::new(Some(sender));
            sim.host("server", move || {
                let sender = sender.take().unwrap();
                async move {
                    let _ = sender.send(Remote::open(wakeline_sim::lookup("server")).await);
                    pending().await
                }
            });
            sim.client("client", async move {
                test(receiver.await?).await;
                Ok(())
            });
            sim.run()
        });
}

macro_rules! on_both {
    ($(async fn $name:ident($remote:ident) $body:block)*) => {
        $(async fn $name($remote: Remote) $body)*

        /// The simulation follows Linux where systems differ.
        #[cfg(target_os = "linux")]
        mod on_the_kernel {$(
            #[test]
            fn $name() {
                let test = async { super::$name(super::Remote::open(super::own_ip()).await).await };
                wakeline_testkit::watchdog(|| wakeline::block_on(test));
            }
        )*}

        mod simulated {$(
            #[test]
            fn $name() {
                super::simulate(super::$name);
            }
        )*}
    };
}

async fn read_all(stream: &TcpStream) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    wakeline::io::copy(stream, &mut bytes).await.map(|_| bytes)
}

on_both! {
    async fn bytes_arrive_whole_and_in_order(remote) {
        let (mut client, server) = remote.pair().await;
        let sent = pattern(3 << 20);
        let send = async {
            client.write_all(&sent).await.unwrap();
            client.close().await.unwrap();
        };
        assert!(join(send, read_all(&server)).await.1.unwrap() == sent);
    }

    async fn each_end_knows_both_addresses(remote) {
        let client = TcpStream::connect(remote.address()).await.unwrap();
        let (server, peer) = remote.listener.accept().await.unwrap();
        assert_eq!(client.local_addr().unwrap(), peer);
        assert_eq!((peer.ip(), server.peer_addr().unwrap()), (own_ip(), peer));
        assert_eq!(client.peer_addr().unwrap(), remote.address());
        assert_eq!(server.local_addr().unwrap(), remote.address());
    }

    async fn a_half_close_leaves_the_other_direction_open(remote) {
        let (mut client, mut server) = remote.pair().await;
        client.write_all(b"question").await.unwrap();
        client.close().await.unwrap();
        assert_eq!(client.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
        assert_eq!(read_all(&server).await.unwrap(), b"question");
        // A read can see the end before the poller has reported it.
        while !server.ready(Interest::READABLE).await.unwrap().is_read_closed() {
            wakeline::time::sleep(MS).await;
        }
        server.write_all(b"answer").await.unwrap();
        drop(server);
        assert_eq!(read_all(&client).await.unwrap(), b"answer");
    }

    async fn a_writer_waits_for_a_slow_reader(remote) {
        let (mut client, server) = remote.pair().await;
        let (block, mut written) = (vec![0; 1 << 16], 0);
        while let Ok(len) = timeout(50 * MS, client.write(&block)).await {
            written += len.unwrap();
            assert!(written < 64 << 20, "the buffers have no end");
        }
        let finish = async {
            client.write_all(&block).await.unwrap();
            client.close().await.unwrap();
        };
        assert_eq!(join(finish, read_all(&server)).await.1.unwrap().len(), written + block.len());
    }

    async fn a_closed_port_refuses(remote) {
        let error = TcpStream::connect(remote.closed.local_addr().unwrap()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
    }

    async fn a_port_has_one_listener(_remote) {
        let first = TcpListener::bind((own_ip(), 0)).await.unwrap();
        let error = TcpListener::bind(first.local_addr().unwrap()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AddrInUse);
    }

    async fn closing_with_unread_bytes_resets(remote) {
        let (mut client, server) = remote.pair().await;
        client.write_all(b"x").await.unwrap();
        server.peek(&mut [0]).await.unwrap();
        drop(server);
        assert_eq!(read_all(&client).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
        assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(client.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
        assert_eq!(client.peer_addr().unwrap_err().kind(), ErrorKind::NotConnected);
    }

    async fn bytes_that_came_before_a_reset_are_read_first(remote) {
        let (mut client, mut server) = remote.pair().await;
        server.write_all(b"!").await.unwrap();
        server.set_zero_linger().unwrap();
        drop(server);
        client.ready(Interest::ERROR).await.unwrap();
        assert_eq!(client.read(&mut [0; 8]).await.unwrap(), 1);
        assert_eq!(client.read(&mut [0; 8]).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    }

    async fn the_first_write_to_a_closed_peer_succeeds_and_breaks_the_pipe(remote) {
        let (mut client, server) = remote.pair().await;
        drop(server);
        assert_eq!(read_all(&client).await.unwrap(), b"");
        client.write_all(b"x").await.unwrap();
        client.ready(Interest::ERROR).await.unwrap();
        assert_eq!(client.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    }

    async fn closing_a_listener_resets_its_queue(remote) {
        let client = TcpStream::connect(remote.address()).await.unwrap();
        drop(remote);
        assert_eq!(read_all(&client).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    }

    async fn a_full_backlog_leaves_a_connect_waiting(remote) {
        let listener = remote.closed.listen(0).unwrap();
        let address = listener.local_addr().unwrap();
        let _queued = TcpStream::connect(address).await.unwrap();
        wakeline::time::sleep(100 * MS).await;
        assert!(timeout(250 * MS, TcpStream::connect(address)).await.is_err());
    }

    async fn peeks_and_vectored_calls_see_the_same_stream(remote) {
        let (mut client, server) = remote.pair().await;
        assert_eq!(server.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        let slices = [IoSlice::new(b"ab"), IoSlice::new(b""), IoSlice::new(b"cd")];
        assert_eq!(client.write_vectored(&slices).await.unwrap(), 4);
        while server.peek(&mut [0; 4]).await.unwrap() < 4 {
            wakeline::time::sleep(MS).await;
        }
        let (mut front, mut back) = ([0; 1], [0; 3]);
        let read = server.try_read_vectored(&mut [IoSliceMut::new(&mut front), IoSliceMut::new(&mut back)]);
        assert_eq!((read.unwrap(), &front, &back), (4, b"a", b"bcd"));
    }

    async fn a_datagram_keeps_its_sender_and_is_cut_to_the_buffer(remote) {
        let (socket, mut buf) = (UdpSocket::bind((own_ip(), 0)).await.unwrap(), [0; 4]);
        let to = remote.udp.local_addr().unwrap();
        socket.writable().await.unwrap();
        socket.send_to(b"too long", to).await.unwrap();
        let expected = (4, socket.local_addr().unwrap());
        assert_eq!(remote.udp.peek_from(&mut buf).await.unwrap(), expected);
        assert_eq!((remote.udp.recv_from(&mut buf).await.unwrap(), &buf), (expected, b"too "));
        assert_eq!(remote.udp.try_recv(&mut buf).unwrap_err().kind(), ErrorKind::WouldBlock);
        assert!(socket.send_to(&[0; 65_508], to).await.is_err());
    }

    async fn a_port_is_shared_only_by_sockets_that_all_ask_for_it(remote) {
        #[cfg(unix)]
        {
            let bound = |address, reuses| {
                let socket = TcpSocket::new_v4()?;
                socket.set_reuseport(reuses)?;
                socket.bind(address).map(|()| socket)
            };
            let listener = bound((own_ip(), 0).into(), true).unwrap().listen(8).unwrap();
            let own = listener.local_addr().unwrap();
            assert_eq!(bound(own, false).unwrap_err().kind(), ErrorKind::AddrInUse);
            let _dialled = bound(own, true).unwrap().connect(remote.address()).await.unwrap();
            assert_eq!(remote.listener.accept().await.unwrap().1, own);
            let twin = bound(own, true).unwrap().connect(remote.address()).await;
            assert_eq!(twin.unwrap_err().kind(), ErrorKind::AddrNotAvailable);
            let _incoming = TcpStream::connect(own).await.unwrap();
            listener.accept().await.unwrap();
        }
    }

    async fn sockets_that_reuse_an_address_share_it_until_one_listens(_remote) {
        let bound = |address| {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind(address).map(|()| socket)
        };
        let first = bound((own_ip(), 0).into()).unwrap();
        let own = first.local_addr().unwrap();
        let second = bound(own).unwrap();
        let _listener = first.listen(8).unwrap();
        assert_eq!(second.listen(8).unwrap_err().kind(), ErrorKind::AddrInUse);
        assert_eq!(bound(own).unwrap_err().kind(), ErrorKind::AddrInUse);
    }

    async fn a_connected_udp_socket_refuses_strangers(remote) {
        let friend = UdpSocket::bind((own_ip(), 0)).await.unwrap();
        remote.udp.connect(friend.local_addr().unwrap()).await.unwrap();
        let stranger = UdpSocket::bind((own_ip(), 0)).await.unwrap();
        stranger.connect(remote.udp.local_addr().unwrap()).await.unwrap();
        stranger.send(b"x").await.unwrap();
        assert_eq!(stranger.recv(&mut [0]).await.unwrap_err().kind(), ErrorKind::ConnectionRefused);
    }
}
