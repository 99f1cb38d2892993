//! Servers that would use up the client's memory or time.

use std::time::Duration;

use wakeline_http::ErrorKind;

use super::frames::*;
use super::{builder, client, run_everywhere};
use crate::server::Server;
use crate::{SHORT, fails, text};

/// Sends `start` after the first request, and then `repeated` until the client leaves.
fn endless(start: Vec<u8>, repeated: Vec<u8>) -> Server {
    scripted(b"", move |peer| {
        next(peer, HEADERS)?;
        peer.send(&start)?;
        let batch = repeated.repeat(100);
        loop {
            peer.send(&batch)?;
        }
    })
}

#[test]
fn frames_without_end_are_an_error_and_close_the_connection() {
    run_everywhere(async || {
        let open_head = || frame(HEADERS, 0, 1, STATUS_200);
        let fields = field("x", &"y".repeat(100)).repeat(100);
        let cases = [
            (vec![], frame(PING, 0, 0, &[0; 8]), "flood of PING"),
            (vec![], frame(SETTINGS, 0, 0, b""), "flood of SETTINGS"),
            (vec![], frame(0xee, 0, 0, b""), "flood of control"),
            (
                vec![],
                frame(HEADERS, END_HEADERS, 1, &field(":status", "103")),
                "head is larger",
            ),
            (open_head(), frame(CONTINUATION, 0, 1, &fields), "limit"),
            (open_head(), frame(CONTINUATION, 0, 1, b""), "limit"),
            (head(1, b""), frame(DATA, 0, 1, b""), ""),
        ];
        for (start, repeated, words) in cases {
            let server = endless(start, repeated);
            let client = client();
            fails(
                text(client.get(server.url("/"))).await,
                ErrorKind::Limit,
                words,
            );
            server.wait_ended(1);
        }
    });
}

#[test]
fn frames_that_advance_nothing_do_not_put_off_a_timeout() {
    run_everywhere(async || {
        let server = endless(vec![], frame(WINDOW_UPDATE, 0, 0, &1_u32.to_be_bytes()));
        let request = client().get(server.url("/")).read_timeout(SHORT);
        fails(text(request).await, ErrorKind::Timeout, "after 30ms");
    });
}

#[test]
fn a_window_or_a_stream_limit_that_never_opens_is_a_timeout() {
    run_everywhere(async || {
        let cases = [
            (b"\0\x04\0\0\0\0", "sending the request"),
            (b"\0\x03\0\0\0\0", "0 streams"),
        ];
        for (settings, words) in cases {
            let server = scripted(b"", move |peer| {
                next(peer, HEADERS)?;
                peer.send([frame(SETTINGS, 0, 0, settings), response(1, b"ok")].concat())
            });
            let client = client();
            text(client.get(server.url("/"))).await.unwrap();
            let request = client.put(server.url("/")).body(vec![0; 1 << 20]);
            fails(
                text(request.read_timeout(SHORT)).await,
                ErrorKind::Timeout,
                words,
            );
        }
    });
}

#[test]
fn data_beyond_the_window_is_an_error_and_is_not_buffered() {
    run_everywhere(async || {
        let server = scripted(b"", |peer| {
            next(peer, HEADERS)?;
            peer.send([head(1, b""), frame(DATA, 0, 1, &[0; 16_000]).repeat(20)].concat())?;
            next(peer, RST_STREAM)?;
            Err(std::io::Error::other("done"))
        });
        let client = builder()
            .http2_initial_stream_window_size(20_000)
            .build()
            .unwrap();
        let outcome = async {
            let response = client.get(server.url("/")).send().await?;
            server.wait_ended(1);
            response.bytes().await
        };
        fails(outcome.await, ErrorKind::Protocol, "flow-control");
    });
}

#[test]
fn a_server_of_another_protocol_and_invalid_settings_are_named() {
    run_everywhere(async || {
        let server = Server::always("HTTP/1.1 400 Bad\r\n\r\n");
        let request = client()
            .get(server.url("/"))
            .read_timeout(Duration::from_secs(20));
        fails(
            text(request).await,
            ErrorKind::Protocol,
            "does not speak HTTP/2",
        );
        fails(
            builder().http2_max_frame_size(1).build(),
            ErrorKind::Builder,
            "2^14",
        );
        let window = builder().http2_initial_connection_window_size(u32::MAX);
        fails(window.build(), ErrorKind::Builder, "window");
    });
}
