//! Servers that answer, reset or dawdle while a request is being sent.

use std::io;
use std::time::Duration;

use futures::channel::mpsc;
use futures::{StreamExt, stream};
use wakeline_http::{Body, ErrorKind};
use wakeline_testkit::eventually;

use crate::bodies::blocks;
use crate::server::{CHUNKED, Gate, OK, Server};
use crate::{client, fails, run, run_on_both, text};

/// A body that gives one byte, and then what is sent to it.
fn idling() -> (mpsc::UnboundedSender<&'static str>, Body) {
    let (sender, rest) = mpsc::unbounded();
    let body = stream::iter(["x"]).chain(rest).map(Ok::<_, io::Error>);
    (sender, Body::wrap_stream(body))
}

#[test]
fn a_final_response_is_returned_while_the_upload_idles() {
    run_on_both(async || {
        let closing = OK.replace("OK", "OK\r\nConnection: close");
        for wire in [closing, OK.into(), OK.replace("200", "413")] {
            let server = Server::start(move |mut peer| {
                peer.head()?;
                peer.send(&wire)?;
                peer.drain()
            });
            let (_sender, body) = idling();
            assert_eq!(
                text(client().put(server.url("/")).body(body))
                    .await
                    .unwrap(),
                "ok"
            );
        }
    });
}

#[test]
fn an_upload_that_was_accepted_early_is_finished_in_the_background() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            let head = peer.head()?;
            peer.send(OK)?;
            peer.body_of(head).map(drop)
        });
        let (sender, body) = idling();
        text(client().put(server.url("/")).body(body))
            .await
            .unwrap();
        sender.unbounded_send("yz").unwrap();
        drop(sender);
        eventually("the body arrives", || !server.requests().is_empty());
        assert_eq!(server.last().body, b"xyz");
    });
}

#[test]
fn a_reset_that_a_write_sees_first_is_not_the_end_of_the_body() {
    run(async {
        let (go, gate) = std::sync::mpsc::channel::<()>();
        let gate = std::sync::Mutex::new(gate);
        let server = Server::start(move |mut peer| {
            peer.head()?;
            peer.send("HTTP/1.1 200 OK\r\n\r\nhalf")?;
            let _ = gate.lock().unwrap().recv();
            socket2::SockRef::from(peer.stream.get_ref()).set_linger(Some(Duration::ZERO))
        });
        let (sender, body) = idling();
        let response = client().put(server.url("/")).body(body).send().await;
        drop(go);
        server.wait_ended(1);
        sender.unbounded_send("more").unwrap();
        fails(
            response.unwrap().text().await,
            ErrorKind::Network,
            "truncated",
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn bytes_that_leave_the_kernels_buffer_are_progress() {
    use std::io::Read;

    const SIZE: usize = 1 << 20;
    run(async {
        for limit in crate::longer_limits().skip(1) {
            // With a small receive buffer, what the server has not read stays on the client's side.
            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            socket2::SockRef::from(&listener)
                .set_recv_buffer_size(SIZE / 64)
                .unwrap();
            let server = Server::on(listener, move |mut peer| {
                peer.head()?;
                for _ in 0..32 {
                    std::thread::sleep(limit / 8);
                    peer.stream.read_exact(&mut vec![0; SIZE / 32])?;
                }
                peer.send(OK)
            });
            let client = crate::builder().read_timeout(limit).build().unwrap();
            if text(client.put(server.url("/")).body(vec![0; SIZE]))
                .await
                .is_ok()
            {
                return;
            }
        }
        panic!("an upload timed out while the server was reading it");
    });
}

#[test]
fn an_upload_that_was_accepted_early_arrives_whole_after_the_client_is_dropped() {
    run_on_both(async || {
        let unfinished = &OK[..OK.len() - 1];
        let closing = OK.replace("OK", "OK\r\nConnection: close");
        let cases = [
            (OK, 128 << 10, false),
            (OK, 8 << 20, false),
            (OK, 8 << 20, true),
            (&closing, 8 << 20, false),
            (unfinished, 1 << 20, true),
            (unfinished, 8 << 20, true),
        ];
        for (answer, size, waits) in cases {
            let gate = Gate::default();
            let answer = answer.to_owned();
            let held = gate.clone();
            let server = Server::start(move |mut peer| {
                let head = peer.head()?;
                peer.send(&answer)?;
                if waits {
                    held.wait();
                    // A socket that has been closed answers this with a reset.
                    peer.send(&OK[answer.len()..])?;
                }
                peer.body_of(head).map(drop)
            });
            drop(
                client()
                    .post(server.url("/"))
                    .body(vec![1; size])
                    .send()
                    .await
                    .unwrap(),
            );
            gate.open();
            server.wait_ended(1);
            assert_eq!(server.last().body.len(), size);
        }
    });
}

#[test]
fn dropping_the_response_stops_a_stream_of_unknown_length() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            let head = peer.head()?;
            peer.send(CHUNKED)?;
            peer.body_of(head).map(drop)
        });
        let (sender, body) = idling();
        drop(
            client()
                .put(server.url("/"))
                .body(body)
                .send()
                .await
                .unwrap(),
        );
        assert!(sender.is_closed());
        server.wait_ended(1);
        assert!(server.requests().is_empty());
    });
}

#[test]
fn an_upload_goes_on_until_an_error_response_is_complete() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            let head = peer.head()?;
            peer.send(CHUNKED.replace("200", "401"))?;
            peer.body_of(head)?;
            peer.send("3\r\nwhy\r\n0\r\n\r\n")?;
            peer.drain()
        });
        for body in [vec![0; 8 << 20].into(), blocks(128).0] {
            let request = client().put(server.url("/")).body(body);
            assert_eq!(text(request).await.unwrap(), "why");
        }
    });
}

#[test]
fn a_server_that_refuses_and_is_closing_is_told_that_the_upload_has_ended() {
    run(async {
        let server = Server::start(|mut peer| {
            peer.head()?;
            peer.send("HTTP/1.1 413 No\r\nConnection: close\r\n\r\n")?;
            peer.drain()?;
            peer.send("why")
        });
        let (_sender, body) = idling();
        let request = client().put(server.url("/")).body(body);
        assert_eq!(text(request).await.unwrap(), "why");
    });
}
