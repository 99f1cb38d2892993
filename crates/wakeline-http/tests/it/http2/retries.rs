//! GOAWAY, refused streams, resets and dead connections.

use std::io::{self, BufRead};
use std::net::Shutdown;

use futures::future::try_join_all;
use wakeline_http::{ErrorKind, Version};

use super::frames::*;
use super::{builder, client};
use crate::bodies::streamed;
use crate::server::{OK, Peer, Server};
use crate::{SHORT, fails, run, text};

const ONE_STREAM: &[u8] = b"\0\x03\0\0\0\x01";
const WIDE_WINDOW: &[u8] = b"\0\x04\x40\0\0\0";
const NO_WINDOW: &[u8] = b"\0\x04\0\0\0\0";

/// Answers the next request.
fn answer(peer: &mut Peer) -> io::Result<u32> {
    let stream = next(peer, HEADERS)?.stream;
    peer.send(response(stream, b"ok")).map(|()| stream)
}

#[test]
fn posts_above_the_last_stream_of_a_goaway_move_to_a_new_connection() {
    run(async {
        let server = scripted(b"", |peer| {
            answer(peer)?;
            let last = next(peer, HEADERS)?.stream;
            peer.send([goaway(last), response(last, b"ok")].concat())
        });
        let client = client();
        let posts = (0..20).map(|_| text(client.post(server.url("/")).body("abc")));
        assert_eq!(try_join_all(posts).await.unwrap(), ["ok"; 20]);
        assert_eq!(server.connections(), 10);
    });
}

#[test]
fn a_refused_stream_is_retried_but_not_for_ever() {
    run(async {
        for refusals in [2, usize::MAX] {
            let server = scripted(b"", move |peer| {
                for _ in 0..refusals {
                    let stream = next(peer, HEADERS)?.stream;
                    peer.send(reset(stream, 7))?;
                }
                answer(peer).map(drop)
            });
            let outcome = text(client().post(server.url("/")).body("abc")).await;
            match refusals {
                2 => assert_eq!(outcome.unwrap(), "ok"),
                _ => drop(fails(outcome, ErrorKind::Protocol, "refused")),
            }
        }
    });
}

#[test]
fn a_refused_streamed_body_is_retried_only_if_it_was_never_polled() {
    run(async {
        let server = scripted(NO_WINDOW, |peer| {
            answer(peer)?;
            let refused = next(peer, HEADERS)?.stream;
            peer.send(reset(refused, 7))?;
            for accepts in [true, false] {
                let stream = next(peer, HEADERS)?.stream;
                peer.send(frame(WINDOW_UPDATE, 0, stream, &100_u32.to_be_bytes()))?;
                let data = next(peer, DATA)?.payload;
                peer.send(if accepts {
                    response(stream, &data)
                } else {
                    reset(stream, 7)
                })?;
            }
            Ok(())
        });
        let client = client();
        text(client.get(server.url("/"))).await.unwrap();
        let post = || text(client.post(server.url("/")).body(streamed(&["abc"])));
        assert_eq!(post().await.unwrap(), "abc");
        fails(post().await, ErrorKind::Protocol, "refused");
    });
}

#[test]
fn a_body_that_is_cut_short_is_never_a_success() {
    run(async {
        let half = || [head(1, b""), frame(DATA, 0, 1, b"half")].concat();
        let cases = [
            half(),
            [half(), reset(1, 2)].concat(),
            [half(), reset(1, 0)].concat(),
            [half(), goaway(1)].concat(),
            [
                head(1, &field("content-length", "8")),
                frame(DATA, END_STREAM, 1, b"half"),
            ]
            .concat(),
        ];
        for wire in cases {
            let server = scripted(b"", move |peer| {
                next(peer, HEADERS)?;
                peer.send(&wire)?;
                peer.stream.get_ref().shutdown(Shutdown::Write)
            });
            let error = text(client().get(server.url("/"))).await.unwrap_err();
            assert!(error.to_string().contains("truncated"), "{error}");
        }
    });
}

#[test]
fn a_complete_response_may_stop_its_upload() {
    run(async {
        let server = scripted(b"", |peer| {
            next(peer, HEADERS)?;
            peer.send([response(1, b"ok"), reset(1, 0)].concat())
        });
        let request = client().put(server.url("/")).body(vec![0; 1 << 20]);
        assert_eq!(text(request).await.unwrap(), "ok");
    });
}

#[test]
fn pings_go_on_while_they_are_answered_and_fail_a_silent_connection() {
    run(async {
        let server = scripted(b"", |peer| {
            answer(peer)?;
            for _ in 0..3 {
                let ping = next(peer, PING)?;
                assert_eq!(ping.flags, 0);
                peer.send(frame(PING, ACK, 0, &ping.payload))?;
            }
            peer.stream.get_ref().shutdown(Shutdown::Write)
        });
        let pinging = || builder().http2_keep_alive_interval(SHORT);
        let client = pinging().http2_keep_alive_while_idle(true).build().unwrap();
        text(client.get(server.url("/"))).await.unwrap();
        server.wait_ended(1);

        let silent = scripted(b"", |_| Ok(()));
        let client = pinging().http2_keep_alive_timeout(SHORT).build().unwrap();
        fails(
            text(client.get(silent.url("/"))).await,
            ErrorKind::Timeout,
            "keep-alive ping",
        );
    });
}

#[test]
fn a_silent_connection_is_replaced_whoever_gives_up_on_it_and_at_whatever_point() {
    run(async {
        let cases: [(&[u8], _, _); 4] = [
            (b"", "the client", 0),
            (b"", "the caller", 0),
            (b"", "the caller, inside the body", 0),
            (ONE_STREAM, "the caller, in the queue", 1),
        ];
        for (settings, who, holders) in cases {
            let server = scripted(settings, move |peer| {
                answer(peer)?;
                if who.contains(',') {
                    let stream = next(peer, HEADERS)?.stream;
                    peer.send(head(stream, b""))?;
                }
                Ok(())
            });
            // One case leaves the probe its default time.
            let patience = if who == "the caller" { 20_000 } else { 30 };
            let patience = std::time::Duration::from_millis(patience);
            let client = builder()
                .http2_keep_alive_timeout(patience)
                .build()
                .unwrap();
            let get = || client.get(server.url("/"));
            text(get()).await.unwrap();
            let _held = try_join_all((0..holders).map(|_| get().send()))
                .await
                .unwrap();
            let mut failures = 0;
            loop {
                let request = if who == "the client" {
                    get().read_timeout(SHORT)
                } else {
                    get()
                };
                if let Ok(Ok(_)) = wakeline_timer::timeout(SHORT * 4, text(request)).await {
                    break;
                }
                failures += 1;
                assert!(
                    failures < 100,
                    "a dead connection is still in use after {who} gave up"
                );
            }
        }
    });
}

#[test]
fn posts_that_were_never_written_go_to_another_connection() {
    run(async {
        let server = scripted(ONE_STREAM, |peer| {
            answer(peer)?;
            next(peer, HEADERS)?;
            peer.stream.get_ref().shutdown(Shutdown::Write)
        });
        let client = client();
        let posts = (0..20).map(|_| text(client.post(server.url("/")).body(streamed(&["abc"]))));
        let outcomes = futures::future::join_all(posts).await;
        // Each connection answers one request, and closes on the next.
        assert_eq!(outcomes.iter().filter(|it| it.is_ok()).count(), 10);
        assert_eq!(server.connections(), 10);
    });
}

#[test]
fn a_request_that_is_cancelled_behind_a_full_socket_is_never_sent() {
    run(async {
        for _ in 0..5 {
            let gate = crate::server::Gate::default();
            let held = gate.clone();
            let (tell, told) = std::sync::mpsc::channel();
            let server = scripted(WIDE_WINDOW, move |peer| {
                peer.send(frame(WINDOW_UPDATE, 0, 0, &(1_u32 << 30).to_be_bytes()))?;
                answer(peer)?;
                held.wait();
                while tell.send(answer(peer)?).is_ok() {}
                Ok(())
            });
            let client = client();
            text(client.get(server.url("/"))).await.unwrap();
            let upload = client.put(server.url("/")).body(vec![0; 64 << 20]);
            let uploaded = text(upload.read_timeout(SHORT)).await;
            let deleted = text(client.delete(server.url("/")).timeout(SHORT)).await;
            gate.open();
            text(client.get(server.url("/"))).await.unwrap();
            // On a loaded machine, the client may have given the silent connection up by then.
            if server.connections() == 1 {
                fails(uploaded, ErrorKind::Timeout, "sending");
                fails(deleted, ErrorKind::Timeout, "sending");
                // The upload was stream 3, so the delete has taken none.
                return assert_eq!(Vec::from_iter(told.iter().take(2)), [3, 5]);
            }
        }
        panic!("the client gave its connection up each time");
    });
}

#[test]
fn a_server_that_requires_http1_gets_it() {
    run(async {
        let leave = frame(GOAWAY, 0, 0, &[[0; 4], 13_u32.to_be_bytes()].concat());
        for refusal in [None, Some(leave)] {
            let server = Server::start(move |mut peer| {
                if !peer.stream.fill_buf()?.starts_with(b"PRI") {
                    return peer.serve(|_| OK);
                }
                greet(&mut peer, b"")?;
                loop {
                    let stream = next(&mut peer, HEADERS)?.stream;
                    peer.send(refusal.clone().unwrap_or(reset(stream, 13)))?;
                }
            });
            let client = client();
            let post = || client.post(server.url("/")).body("abc");
            for response in try_join_all((0..10).map(|_| post().send())).await.unwrap() {
                assert_eq!(response.version(), Version::HTTP_11);
            }
            assert_eq!(server.requests().len(), 10);
            let error = text(post().version(Version::HTTP_2)).await.unwrap_err();
            assert!(error.to_string().contains("HTTP/1.1"), "{error}");
        }
    });
}

#[test]
fn a_connection_that_closes_lets_the_server_read_what_the_kernel_still_holds() {
    const SIZE: usize = 512 << 10;
    run(async {
        for goes_away in [false, true] {
            let gate = crate::server::Gate::default();
            let held = gate.clone();
            let (tell, told) = std::sync::mpsc::channel();
            let server = Server::start(move |mut peer| {
                greet(&mut peer, WIDE_WINDOW)?;
                let more = frame(WINDOW_UPDATE, 0, 0, &(SIZE as u32).to_be_bytes());
                next(&mut peer, HEADERS)?;
                let last_words = if goes_away { goaway(1) } else { Vec::new() };
                peer.send([&more[..], &last_words, &response(1, b"ok")].concat())?;
                held.wait();
                peer.send(&more)?;
                let mut size = 0;
                while let Ok(data) = next(&mut peer, DATA) {
                    size += data.payload.len();
                }
                tell.send(size).map_err(io::Error::other)
            });
            text(client().put(server.url("/")).body(vec![0; SIZE]))
                .await
                .unwrap();
            gate.open();
            assert_eq!(told.recv().unwrap(), SIZE);
        }
    });
}
