//! GOAWAY, refused streams, resets and dead connections.

use std::io;
use std::net::Shutdown;

use futures::future::try_join_all;
use wakeline_http::{ErrorKind, Method};

use super::frames::*;
use super::{builder, client};
use crate::bodies::streamed;
use crate::server::Peer;
use crate::{SHORT, fails, run, text};

const NO_WINDOW: &[u8] = b"\0\x04\0\0\0\0";

fn reset(stream: u32, code: u32) -> Vec<u8> {
    frame(RST_STREAM, 0, stream, &code.to_be_bytes())
}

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
fn only_an_idempotent_request_is_retried_when_its_fate_is_unknown() {
    run(async {
        for (method, connections) in [(Method::GET, 2), (Method::POST, 1)] {
            let server = scripted(b"", |peer| {
                answer(peer)?;
                next(peer, HEADERS)?;
                peer.stream.get_ref().shutdown(Shutdown::Write)
            });
            let client = client();
            text(client.get(server.url("/"))).await.unwrap();
            let outcome = text(client.request(method.clone(), server.url("/"))).await;
            match method {
                Method::GET => assert_eq!(outcome.unwrap(), "ok"),
                _ => drop(fails(outcome, ErrorKind::Network, "closed")),
            }
            assert_eq!(server.connections(), connections);
        }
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
fn a_connection_that_ignores_a_ping_after_a_timeout_is_replaced() {
    run(async {
        let server = scripted(b"", |peer| answer(peer).map(drop));
        let client = builder().http2_keep_alive_timeout(SHORT).build().unwrap();
        text(client.get(server.url("/"))).await.unwrap();
        for _ in 0..100 {
            match text(client.get(server.url("/")).read_timeout(SHORT)).await {
                Ok(body) => return assert_eq!(body, "ok"),
                Err(error) => assert!(error.is_timeout(), "{error}"),
            }
        }
        panic!("the dead connection is still in use");
    });
}
