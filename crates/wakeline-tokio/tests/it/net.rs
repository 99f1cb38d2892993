//! Where the sockets follow tokio, and not the layer under them.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};

use tokio::io::{AsyncRead, Interest, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use wakeline_reactor::{Reactor, ShutDown};
use wakeline_testkit::{WakeCount, watchdog};

const ANY_PORT: &str = "127.0.0.1:0";

pub(crate) fn run(test: impl AsyncFnOnce() + Send + 'static) {
    watchdog(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        runtime.unwrap().block_on(test());
    });
}

async fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

async fn read(mut stream: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut memory = [MaybeUninit::uninit(); 64];
    let mut buf = ReadBuf::uninit(&mut memory);
    let read = poll_fn(|cx| Pin::new(&mut stream).poll_read(cx, &mut buf));
    read.await.unwrap();
    assert_eq!(buf.initialized(), buf.filled(), "nothing is zeroed");
    buf.filled().to_vec()
}

fn is_shut_down(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<ShutDown>())
}

#[test]
fn a_read_initialises_only_what_it_fills() {
    run(async || {
        let (client, server) = pair().await;
        client.try_write(b"abc").unwrap();
        assert_eq!(read(server).await, b"abc");
    });
}

#[test]
fn errors_have_the_systems_code() {
    run(async || {
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind(ANY_PORT.parse().unwrap()).unwrap();
        let refused = TcpStream::connect(closed.local_addr().unwrap())
            .await
            .unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);
        assert!(refused.raw_os_error().is_some());

        let taken = UdpSocket::bind(ANY_PORT).await.unwrap();
        let in_use = UdpSocket::bind(taken.local_addr().unwrap())
            .await
            .unwrap_err();
        assert!(in_use.raw_os_error().is_some());
    });
}

#[test]
fn an_accepted_socket_is_tried_at_once_and_then_only_after_an_event() {
    run(async || {
        let (_client, server) = pair().await;
        let mut calls = 0;
        for _ in 0..3 {
            let _ = server.try_io(Interest::READABLE, || {
                calls += 1;
                Err::<(), _>(ErrorKind::WouldBlock.into())
            });
        }
        // The poller's first report, which says only writable, may void one clearing.
        assert!((1..=2).contains(&calls), "{calls} calls");
    });
}

#[test]
fn a_closed_direction_stays_ready_whatever_the_caller_clears() {
    run(async || {
        let (client, server) = pair().await;
        drop(client);
        while !server
            .ready(Interest::READABLE)
            .await
            .unwrap()
            .is_read_closed()
        {
            let _ = server.try_io(Interest::READABLE, || {
                Err::<(), _>(ErrorKind::WouldBlock.into())
            });
        }
        let _ = server.try_io(Interest::READABLE, || {
            Err::<(), _>(ErrorKind::WouldBlock.into())
        });
        server.readable().await.unwrap();
    });
}

#[test]
fn dropping_the_writing_half_ends_the_stream_and_reuniting_does_not() {
    run(async || {
        let (client, mut server) = pair().await;
        let (reader, writer) = client.into_split();
        let (_reader, writer) = reader.reunite(writer).unwrap().into_split();
        writer.try_write(b"still open").unwrap();
        assert_eq!(read(&mut server).await, b"still open");
        drop(writer);
        assert_eq!(read(&mut server).await, b"");
    });
}

#[test]
fn a_datagram_is_appended_to_a_growable_buffer() {
    run(async || {
        let socket = UdpSocket::bind(ANY_PORT).await.unwrap();
        let address = socket.local_addr().unwrap();
        socket.send_to(b"tail", address).await.unwrap();
        assert_eq!(socket.peek_sender().await.unwrap(), address);
        let mut buf = b"head ".to_vec();
        assert_eq!(socket.recv_buf_from(&mut buf).await.unwrap(), (4, address));
        assert_eq!(buf, b"head tail");
    });
}

#[test]
fn io_fails_once_its_runtime_has_shut_down() {
    run(async || {
        let reactor = Reactor::new().unwrap();
        let entered = reactor.enter();
        let listener = TcpListener::bind(ANY_PORT).await.unwrap();
        drop(entered);
        let (task, mut accept) = (WakeCount::default(), pin!(listener.accept()));
        assert!(task.poll(&mut accept).is_pending());

        reactor.close();
        assert_eq!(task.wakes(), 1);
        assert!(is_shut_down(&accept.await.unwrap_err()));
        assert!(is_shut_down(&listener.accept().await.unwrap_err()));
        let _entered = reactor.enter();
        assert!(is_shut_down(&UdpSocket::bind(ANY_PORT).await.unwrap_err()));
    });
}

#[cfg(unix)]
#[test]
fn a_pipe_ends_when_its_sender_is_dropped() {
    run(async || {
        let (sender, mut receiver) = tokio::net::unix::pipe::pipe().unwrap();
        sender.try_write(b"abc").unwrap();
        drop(sender);
        assert_eq!(read(&mut receiver).await, b"abc");
        assert_eq!(read(&mut receiver).await, b"");
    });
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_pair_is_writable_however_often_it_is_asked() {
    let (stream, _peer) = tokio::net::UnixStream::pair().unwrap();
    for _ in 0..1_000 {
        assert!(futures::poll!(pin!(stream.writable())).is_ready());
    }
}

#[cfg(unix)]
#[tokio::test]
async fn shutting_a_pipe_down_ends_it() {
    let (mut sender, receiver) = tokio::net::unix::pipe::pipe().unwrap();
    tokio::io::AsyncWriteExt::shutdown(&mut sender)
        .await
        .unwrap();
    assert_eq!(read(receiver).await, b"");
    assert_eq!(
        sender.try_write(b"late").unwrap_err().kind(),
        ErrorKind::BrokenPipe
    );
}

/// Linux drops the SYN while a listener's queue is full, so an attempt there never ends.
#[cfg(target_os = "linux")]
#[test]
fn addresses_are_tried_strictly_in_order() {
    run(async || {
        let port = || {
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind(ANY_PORT.parse().unwrap()).unwrap();
            (socket.local_addr().unwrap(), socket)
        };
        let (dead, _held) = port();
        let (live, socket) = port();
        let _listener = socket.listen(8).unwrap();
        let (silent, socket) = port();
        let _full = socket.listen(0).unwrap();
        let _filler = TcpStream::connect(silent).await.unwrap();

        if let Ok(ipv6) = TcpListener::bind("[::1]:0").await {
            let list = [dead, live, ipv6.local_addr().unwrap()];
            let stream = TcpStream::connect(&list[..]).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), live);
        }

        tokio::time::pause();
        let list = [silent, live];
        let patience = std::time::Duration::from_secs(60);
        let connect = tokio::time::timeout(patience, TcpStream::connect(&list[..]));
        connect
            .await
            .expect_err("the second address overtook the first");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_unix_listener_refuses_at_once() {
    run(async || {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("socket");
        let socket = tokio::net::UnixSocket::new_stream().unwrap();
        socket.bind(&path).unwrap();
        let _listener = socket.listen(0).unwrap();
        let _queued = tokio::net::UnixStream::connect(&path).await.unwrap();
        let error = tokio::net::UnixStream::connect(&path).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    });
}
