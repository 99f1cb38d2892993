//! Where responses end, and what that means for the connection.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::StreamExt;
use wakeline_http::{ErrorKind, Method, StatusCode, Version};

use crate::server::{CHUNKED, OK, Server, reply};
use crate::{builder, client, fails, is_http2, run, run_on_both, text};

pub(crate) fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// The kind of error when the connection closes inside a body.
pub(crate) fn truncation() -> ErrorKind {
    if is_http2() {
        ErrorKind::Network
    } else {
        ErrorKind::Protocol
    }
}

/// Fetches `ok` twice from a server that never closes, and returns the connections that it took.
async fn connections_for_two(wire: &str) -> usize {
    let server = Server::always(wire);
    let client = client();
    for _ in 0..2 {
        assert_eq!(text(client.get(server.url("/"))).await.unwrap(), "ok");
    }
    server.connections()
}

#[test]
fn early_hints_are_skipped() {
    run_on_both(async || {
        let wire = format!("HTTP/1.1 103 Early Hints\r\n\r\n{OK}");
        assert_eq!(connections_for_two(&wire).await, 1);
    });
}

#[test]
fn a_bodiless_response_ends_at_once_and_its_connection_is_reused() {
    run_on_both(async || {
        for (method, status) in [(Method::HEAD, 200), (Method::GET, 204), (Method::GET, 304)] {
            let server =
                Server::always(format!("HTTP/1.1 {status} X\r\nContent-Length: 50\r\n\r\n"));
            let client = client();
            for _ in 0..2 {
                let response = client
                    .request(method.clone(), server.url("/"))
                    .send()
                    .await
                    .unwrap();
                assert_eq!(response.headers()["content-length"], "50");
                assert_eq!(response.bytes().await.unwrap(), "");
            }
            assert_eq!(server.connections(), 1);
        }
    });
}

#[test]
fn a_body_with_a_length_ends_while_the_socket_stays_open() {
    run_on_both(async || {
        let server = Server::always(OK);
        let response = client().get(server.url("/a")).send().await.unwrap();
        assert_eq!(
            (response.status(), response.version()),
            (
                StatusCode::OK,
                if is_http2() {
                    Version::HTTP_2
                } else {
                    Version::HTTP_11
                }
            )
        );
        assert_eq!(response.url().as_str(), server.url("/a"));
        assert_eq!(response.remote_addr(), Some(server.address));
        assert_eq!(response.content_length(), Some(2));
        assert_eq!(response.bytes().await.unwrap(), "ok");
    });
}

#[test]
fn chunks_sent_a_byte_at_a_time_are_read() {
    run(async {
        let server = Server::start(|mut peer| {
            loop {
                peer.request()?;
                for byte in format!("{CHUNKED}2;a=b\r\nok\r\n0\r\nX: 1\r\n\r\n").bytes() {
                    peer.send([byte])?;
                    std::thread::yield_now();
                }
            }
        });
        let client = client();
        for _ in 0..5 {
            assert_eq!(text(client.get(server.url("/"))).await.unwrap(), "ok");
        }
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn a_sloppy_response_is_read_and_its_connection_reused() {
    run(async {
        let wire = "\nHTTP/1.1  200\nTransfer-Encoding :\n\tchunked\n\n2 \nok\n0\n\n";
        assert_eq!(connections_for_two(wire).await, 1);
    });
}

#[test]
fn a_body_without_framing_runs_to_the_close() {
    run_on_both(async || {
        let server = Server::closing_after("HTTP/1.0 200 OK\r\n\r\nall of it");
        assert_eq!(
            text(client().get(server.url("/"))).await.unwrap(),
            "all of it"
        );
    });
}

#[test]
fn a_response_cut_short_is_an_error_that_says_truncated() {
    run(async {
        let cut = [
            "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort".to_owned(),
            format!("{CHUNKED}2\r\nok\r\n"),
            "HTTP/1.1 200 OK\r\nContent-Le".to_owned(),
        ];
        for wire in cut {
            let server = Server::closing_after(wire);
            let outcome = text(client().get(server.url("/"))).await;
            let error = fails(outcome, ErrorKind::Protocol, "truncated");
            assert_eq!(error.url().unwrap().as_str(), server.url("/"));
        }
    });
}

#[test]
fn a_failed_body_gives_its_data_first_and_never_looks_complete() {
    run(async {
        let server = Server::always(format!("{CHUNKED}2\r\nok\r\n?"));
        let mut response = client().get(server.url("/")).send().await.unwrap();
        assert_eq!(response.chunk().await.unwrap().unwrap(), "ok");
        for _ in 0..2 {
            fails(response.chunk().await, ErrorKind::Protocol, "chunk size");
        }
        assert_eq!(response.bytes_stream().count().await, 1);
    });
}

#[test]
fn bad_framing_is_a_protocol_error_and_closes_the_connection() {
    run(async {
        let length = |value| format!("HTTP/1.1 200 OK\r\nContent-Length: {value}\r\n\r\nok");
        let cases = [
            (length("+2"), "invalid Content-Length \"+2\""),
            (length("2\r\nContent-Length: 3"), "2 and 3"),
            (format!("{CHUNKED}+2\r\nok\r\n0\r\n\r\n"), "chunk size"),
            (format!("{CHUNKED}fffffffffffffffff\r\n"), "chunk size"),
        ];
        for (wire, words) in cases {
            let server = Server::always(wire);
            let client = client();
            fails(
                text(client.get(server.url("/"))).await,
                ErrorKind::Protocol,
                words,
            );
            server.wait_ended(1);
        }
    });
}

#[test]
fn a_doubtful_or_closing_connection_is_not_reused() {
    run(async {
        let both = CHUNKED.replace("OK", "OK\r\nContent-Length: 1") + "2\r\nok\r\n0\r\n\r\n";
        let close = OK.replace("OK", "OK\r\nConnection: close");
        for wire in [both, close, OK.replace("1.1", "1.0"), OK.repeat(2)] {
            assert_eq!(connections_for_two(&wire).await, 2, "{wire}");
        }
    });
}

#[test]
fn an_error_status_is_a_response_until_asked() {
    run_on_both(async || {
        for (status, is_error) in [(399, false), (404, true), (500, true)] {
            let server = Server::always(OK.replace("200", &status.to_string()));
            let response = client().get(server.url("/")).send().await.unwrap();
            assert_eq!(response.status(), status);
            let kind = ErrorKind::Status(response.status());
            match response.error_for_status() {
                Ok(_) => assert!(!is_error),
                error => drop(fails(error, kind, &format!("answered {status}"))),
            }
        }
    });
}

#[test]
fn bytes_are_exact_and_text_goes_by_bom_then_charset_then_utf8() {
    run_on_both(async || {
        let cases: [(&str, &[u8], &str); 7] = [
            ("text/plain", "é".as_bytes(), "é"),
            ("text/plain", b"a\xe9", "a\u{fffd}"),
            ("text/plain; charset=iso-8859-1", b"\xe9", "é"),
            (
                "text/html ;a=b; Charset = \"Shift_JIS\" ;",
                b"\x82\xa0",
                "あ",
            ),
            ("text/plain; charset=unheard-of", "é".as_bytes(), "é"),
            (
                "text/plain; charset=iso-8859-1",
                "\u{feff}é".as_bytes(),
                "é",
            ),
            ("text/plain; charset=utf-8", b"\xff\xfe\xe9\0", "é"),
        ];
        for (media_type, body, decoded) in cases {
            let server = Server::always(reply(&format!("Content-Type: {media_type}\r\n"), body));
            let get = || client().get(server.url("/"));
            assert_eq!(get().send().await.unwrap().bytes().await.unwrap(), body);
            assert_eq!(text(get()).await.unwrap(), decoded);
        }
    });
}

#[test]
fn gzip_is_undone_unless_turned_off() {
    run_on_both(async || {
        let data: Vec<u8> = (0..300_000_u32)
            .flat_map(|n| (n / 7).to_le_bytes())
            .collect();
        let packed = gzip(&data);
        let server = Server::always(reply("Content-Encoding: gzip\r\n", &packed));
        for (enable, asked, body) in [(true, "gzip, deflate", data), (false, "deflate", packed)] {
            let client = builder().gzip(enable).build().unwrap();
            let response = client.get(server.url("/")).send().await.unwrap();
            assert_eq!(response.content_length().is_none(), enable);
            assert!(response.bytes().await.unwrap() == body);
            assert_eq!(server.last().header("accept-encoding"), Some(asked));
        }
    });
}

#[test]
fn compressed_data_that_stops_early_is_an_error() {
    run_on_both(async || {
        let server = Server::always(reply("Content-Encoding: gzip\r\n", &gzip(b"ok")[..15]));
        fails(
            text(client().get(server.url("/"))).await,
            ErrorKind::Decode,
            "truncated",
        );
    });
}

#[cfg(feature = "json")]
#[test]
fn json_is_sent_and_parsed() {
    run_on_both(async || {
        let server =
            Server::answering(|request| reply("", [b"\xef\xbb\xbf", &request.body[..]].concat()));
        let post = || client().post(server.url("/")).json(&("é", 1)).send();
        let echoed: (String, u8) = post().await.unwrap().json().await.unwrap();
        assert_eq!(echoed, ("é".into(), 1));
        assert_eq!(
            server.last().header("content-type"),
            Some("application/json")
        );
        fails(
            post().await.unwrap().json::<u8>().await,
            ErrorKind::Decode,
            "expected u8",
        );
    });
}

#[test]
fn a_sloppy_response_is_read_and_its_connection_is_not_reused() {
    run(async {
        let twice =
            CHUNKED.replace("OK", "OK\r\nTransfer-Encoding: chunked") + "2\r\nok\r\n0\r\n\r\n";
        assert_eq!(connections_for_two(&twice).await, 2);
        let notice = OK.replace("OK", "OK\r\nScript Notice: no module");
        assert_eq!(connections_for_two(&notice).await, 2);
    });
}

#[test]
fn a_malformed_line_that_could_be_framing_is_an_error_that_quotes_it() {
    run(async {
        for line in [
            "Content Length: 1",
            "Transfer-Encoding chunked",
            "\"Content-Length\": 1",
        ] {
            let server = Server::always(OK.replace("OK", &format!("OK\r\n{line}")));
            let quoted = format!("{line:?}");
            fails(
                text(client().get(server.url("/"))).await,
                ErrorKind::Protocol,
                &quoted,
            );
        }
    });
}

#[test]
fn a_late_last_chunk_after_a_bodiless_response_is_not_the_next_response() {
    run(async {
        let cases = [
            (Method::GET, "204", 2),
            (Method::GET, "304", 1),
            (Method::HEAD, "200", 1),
        ];
        for (method, status, connections) in cases {
            let server = Server::start(move |mut peer| {
                if peer.index == 0 {
                    peer.request()?;
                    peer.send(CHUNKED.replace("200", status))?;
                }
                let late = if peer.index == 0 { "0\r\n\r\n" } else { "" };
                peer.serve(|_| format!("{late}{OK}"))
            });
            let client = client();
            assert_eq!(
                text(client.request(method, server.url("/"))).await.unwrap(),
                ""
            );
            assert_eq!(text(client.post(server.url("/"))).await.unwrap(), "ok");
            assert_eq!(server.connections(), connections, "{status}");
        }
    });
}

#[test]
fn folded_trailers_follow_the_last_chunk() {
    run(async {
        let server = Server::always(format!(
            "{CHUNKED}2\r\nok\r\n0\r\nA: 1\r\nB: 2\r\n 3\r\n\r\n"
        ));
        let mut response = client().get(server.url("/")).send().await.unwrap();
        while response.chunk().await.unwrap().is_some() {}
        let trailers = response.trailers().unwrap();
        assert_eq!([&trailers["a"], &trailers["b"]], ["1", "2 3"]);
    });
}

#[test]
fn the_codings_of_enabled_features_are_asked_for() {
    run(async {
        let (server, client) = (
            Server::always(OK),
            wakeline_http::Client::builder().no_proxy(),
        );
        text(client.build().unwrap().get(server.url("/")))
            .await
            .unwrap();
        let seen = server.last();
        let asked = Vec::from_iter(seen.header("accept-encoding").unwrap().split(", "));
        assert_eq!(asked.contains(&"br"), cfg!(feature = "brotli"));
        assert_eq!(asked.contains(&"zstd"), cfg!(feature = "zstd"));
    });
}

#[cfg(feature = "zstd")]
#[test]
fn the_body_limit_counts_what_zstd_yields() {
    run_on_both(async || {
        let packed = zstd::encode_all(&vec![0; 2 << 20][..], 1).unwrap();
        let server = Server::always(reply("Content-Encoding: zstd\r\n", packed));
        let client = builder().zstd(true).max_body_size(1 << 20).build().unwrap();
        fails(
            text(client.get(server.url("/"))).await,
            ErrorKind::Limit,
            "1048576",
        );
    });
}
