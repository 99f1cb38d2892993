use std::io::{ErrorKind, IoSlice, Read, Write};
use std::pin::pin;
use std::process::{Command, Stdio};

use futures::future::{join, join_all};
use futures::{StreamExt, poll};
use wakeline_io::io::{self, AsyncReadExt, AsyncWriteExt, Interest};
use wakeline_io::net::{TcpListener, TcpSocket, TcpStream};
use wakeline_testkit::peers::{on_futures, on_smol, on_tokio};
use wakeline_testkit::{WakeCount, eventually, watchdog};

use crate::support::{cancel, listener, noise, tcp_pair, tcp_with_std_peer};

async fn read_all(mut stream: impl io::AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.unwrap();
    bytes
}

on_every_executor! {
    async fn more_than_the_buffers_hold_is_echoed_intact() {
        let (client, mut server) = tcp_pair().await;
        let sent = noise(12 << 20);
        let echo = async {
            let (from, mut to) = TcpStream::split(&mut server);
            io::copy(from, &mut to).await.unwrap();
            to.close().await.unwrap();
        };
        let send = async {
            (&client).write_all(&sent).await.unwrap();
            (&client).close().await.unwrap();
        };
        let (_, received) = join(join(echo, send), read_all(&client)).await;
        assert!(received == sent);
    }

    async fn closing_the_writer_sends_fin_and_reading_goes_on() {
        let (mut client, mut server) = tcp_pair().await;
        client.write_all(b"question").await.unwrap();
        client.close().await.unwrap();
        assert_eq!(read_all(&server).await, b"question");
        server.write_all(b"answer").await.unwrap();
        drop(server);
        assert_eq!(read_all(&client).await, b"answer");
        client.close().await.unwrap();
    }

    async fn a_reset_wakes_a_waiting_reader_with_the_error() {
        let (mut client, server) = tcp_pair().await;
        let mut buf = [0; 8];
        let mut read = client.read(&mut buf);
        assert!(poll!(&mut read).is_pending());
        server.set_zero_linger().unwrap();
        drop(server);
        assert_eq!(read.await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    }

    async fn peeking_leaves_the_bytes() {
        let (mut client, mut server) = tcp_pair().await;
        client.write_all(b"x").await.unwrap();
        let mut buf = [0; 8];
        assert_eq!(server.peek(&mut buf).await.unwrap(), 1);
        assert_eq!(TcpStream::split(&mut server).0.peek(&mut buf).await.unwrap(), 1);
        assert_eq!(server.read(&mut buf).await.unwrap(), 1);
    }

    async fn more_buffers_than_the_system_takes_are_all_written() {
        let (mut client, server) = tcp_pair().await;
        let sent = noise(5000);
        let mut slices: Vec<_> = sent.chunks(1).map(IoSlice::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let written = client.write_vectored(rest).await.unwrap();
            assert!(written > 1 || rest.len() == 1);
            IoSlice::advance_slices(&mut rest, written);
        }
        drop(client);
        assert_eq!(read_all(server).await, sent);
    }

    async fn empty_buffers_in_front_do_not_look_like_an_end() {
        let (mut client, mut server) = tcp_pair().await;
        let mut slices = vec![IoSlice::new(b""); 2000];
        slices.push(IoSlice::new(b"x"));
        assert_eq!(client.write_vectored(&slices).await.unwrap(), 1);
        let mut byte = [0];
        let mut slices: Vec<_> = (0..2000).map(|_| io::IoSliceMut::new(&mut [])).collect();
        slices.push(io::IoSliceMut::new(&mut byte));
        assert_eq!(server.read_vectored(&mut slices).await.unwrap(), 1);
    }

    async fn readiness_follows_the_try_methods() {
        let (client, server) = tcp_pair().await;
        let mut buf = [0; 8];
        assert_eq!(server.try_read(&mut buf).unwrap_err().kind(), ErrorKind::WouldBlock);
        cancel(server.readable()).await;
        let ready = server.ready(Interest::READABLE | Interest::WRITABLE).await.unwrap();
        assert!(ready.is_writable() && !ready.is_readable());

        client.writable().await.unwrap();
        assert_eq!(client.try_write(b"x").unwrap(), 1);
        server.readable().await.unwrap();
        assert_eq!(server.try_read(&mut buf).unwrap(), 1);
    }

    async fn a_listener_is_a_stream_and_a_cancelled_accept_takes_nothing() {
        let (mut listener, address) = listener().await;
        let client = {
            let mut accept = pin!(listener.accept());
            assert!(poll!(&mut accept).is_pending());
            TcpStream::connect(address).await.unwrap()
        };
        let server = listener.next().await.unwrap().unwrap();
        assert_eq!(server.peer_addr().unwrap(), client.local_addr().unwrap());
    }

    async fn many_accepts_wait_at_once() {
        // Past 30 children, `join_all` gives each a waker of its own.
        let (listener, address) = listener().await;
        let accepts = join_all((0..40).map(|_| listener.accept()));
        let connects = join_all((0..40).map(|_| TcpStream::connect(address)));
        let (accepted, connected) = join(accepts, connects).await;
        assert!(accepted.iter().all(Result::is_ok) && connected.iter().all(Result::is_ok));
    }

    async fn a_proxy_passes_on_each_end_of_stream() {
        let (mut client, mut front) = tcp_pair().await;
        let (mut back, mut server) = tcp_pair().await;
        let talk = async {
            client.write_all(b"ping").await.unwrap();
            client.close().await.unwrap();
            assert_eq!(read_all(&server).await, b"ping");
            server.write_all(b"pong!").await.unwrap();
            server.close().await.unwrap();
            assert_eq!(read_all(&client).await, b"pong!");
        };
        let (counts, ()) = join(io::copy_bidirectional(&mut front, &mut back), talk).await;
        assert_eq!(counts.unwrap(), (4, 5));
    }
}

#[test]
fn a_stream_moves_from_executor_to_executor() {
    async fn wait_for_a_byte(stream: &mut TcpStream, peer: &mut std::net::TcpStream) {
        let mut buf = [0; 8];
        let mut read = stream.read(&mut buf);
        assert!(poll!(&mut read).is_pending());
        peer.write_all(b"x").unwrap();
        assert_eq!(read.await.unwrap(), 1);
    }
    watchdog(|| {
        let (mut stream, mut peer) = on_tokio(tcp_with_std_peer());
        on_smol(wait_for_a_byte(&mut stream, &mut peer));
        wakeline::block_on(wait_for_a_byte(&mut stream, &mut peer));
        on_tokio(wait_for_a_byte(&mut stream, &mut peer));
        wakeline::block_on(wait_for_a_byte(&mut stream, &mut peer));
        on_futures(wait_for_a_byte(&mut stream, &mut peer));
    });
}

#[test]
fn the_latest_waker_is_woken() {
    let (mut stream, mut peer) = on_futures(tcp_with_std_peer());
    let (first, latest) = (WakeCount::default(), WakeCount::default());
    let mut buf = [0; 8];
    let mut read = stream.read(&mut buf);
    assert!(first.poll(&mut read).is_pending());
    assert!(latest.poll(&mut read).is_pending());
    peer.write_all(b"x").unwrap();
    eventually("the wake", || latest.wakes() > 0);
    assert_eq!(first.held(), 0);
}

#[test]
fn dropping_a_stream_frees_its_waker_and_closes_it() {
    let (mut stream, mut peer) = on_futures(tcp_with_std_peer());
    let task = WakeCount::default();
    assert!(task.poll(&mut stream.read(&mut [0; 8])).is_pending());
    drop(stream);
    eventually("the waker's release", || task.held() == 0);
    assert_eq!(watchdog(move || peer.read(&mut [0; 8]).unwrap()), 0);
}

#[test]
fn owned_halves_reunite_only_with_each_other_and_close_when_dropped() {
    watchdog(|| {
        on_futures(async {
            let (client, server) = tcp_pair().await;
            let (client_in, client_out) = client.into_split();
            let (server_in, server_out) = server.into_split();
            let strangers = client_in.reunite(server_out).unwrap_err();
            let mut client = strangers.0.reunite(client_out).unwrap();

            drop(strangers.1);
            assert_eq!(read_all(&client).await, b"");
            client.write_all(b"still open").await.unwrap();
            drop(client);
            assert_eq!(read_all(server_in).await, b"still open");
        });
    });
}

#[test]
fn a_stream_survives_a_trip_through_std() {
    watchdog(|| {
        on_futures(async {
            let (mut stream, mut peer) = tcp_with_std_peer().await;
            cancel(stream.read(&mut [0; 8])).await;
            let std = stream.into_std().unwrap();
            std.set_nonblocking(false).unwrap();
            let mut stream = TcpStream::from_std(std).unwrap();
            cancel(stream.read(&mut [0; 8])).await;
            peer.write_all(b"x").unwrap();
            assert_eq!(stream.read(&mut [0; 8]).await.unwrap(), 1);
        });
    });
}

#[test]
fn options_set_before_connecting_hold_afterwards() {
    on_futures(async {
        let (_listener, address) = listener().await;
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_keepalive(true).unwrap();
        socket.set_send_buffer_size(32 << 10).unwrap();
        assert!(socket.keepalive().unwrap());
        assert!(socket.send_buffer_size().unwrap() >= 32 << 10);
        assert!(socket.connect(address).await.unwrap().nodelay().unwrap());
    });
}

#[test]
fn binding_a_taken_port_names_it() {
    let (_listener, address) = on_futures(listener());
    let error = on_futures(TcpListener::bind(address)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(
        error
            .to_string()
            .starts_with(&format!("bind to {address}: "))
    );
}

#[test]
fn a_child_process_does_not_inherit_a_socket_that_has_waited() {
    watchdog(|| {
        let (mut stream, mut peer) = on_futures(tcp_with_std_peer());
        on_futures(cancel(stream.read(&mut [0])));
        // It lives until its input ends.
        let mut child = Command::new(if cfg!(windows) { "cmd" } else { "cat" })
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        drop(stream);
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        assert!(child.try_wait().unwrap().is_none());
        child.wait().unwrap();
    });
}
