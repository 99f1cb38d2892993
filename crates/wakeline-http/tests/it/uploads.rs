//! Servers that answer, reset or dawdle while a request is being sent.

use std::io;
use std::time::Duration;

use futures::channel::mpsc;
use futures::{StreamExt, stream};
use wakeline_http::{Body, ErrorKind};
use wakeline_testkit::eventually;

use crate::server::{OK, Server};
use crate::{client, fails, run, text};

/// A body that gives one byte, and then what is sent to it.
fn idling() -> (mpsc::UnboundedSender<&'static str>, Body) {
    let (sender, rest) = mpsc::unbounded();
    let body = stream::iter(["x"]).chain(rest).map(Ok::<_, io::Error>);
    (sender, Body::wrap_stream(body))
}

#[test]
fn a_final_response_is_returned_while_the_upload_idles() {
    run(async {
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
    run(async {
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
