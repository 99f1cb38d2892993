//! §6 to §9: the length of a body, chunks, incomplete messages and persistence.

use http::Method;

use super::{LIMIT, is_refused, read, read_as, reads_ok};
use crate::proto::{ParseError, whole};

const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

fn with_length(length: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\nok")
}

#[test]
fn some_responses_have_no_body_whatever_their_fields_say() {
    for (method, status) in [(Method::HEAD, 200), (Method::GET, 204), (Method::GET, 304)] {
        for field in [
            "Content-Length: 50",
            "Content-Length: x",
            "Transfer-Encoding: chunked",
        ] {
            let wire =
                format!("HTTP/1.1 {status} X\r\n{field}\r\nContent-Encoding: gzip\r\n\r\nnext");
            let whole = read_as(method.clone(), wire).unwrap();
            assert!(whole.body.is_empty());
            assert_eq!(
                whole.keep_alive,
                !(status == 204 && field.ends_with("chunked"))
            );
            assert_eq!(whole.rest.unwrap(), b"next");
            assert_eq!(whole.head.headers.len(), 2);
        }
    }
}

#[test]
fn a_connection_that_leaves_http_is_not_kept() {
    for (method, status) in [(Method::GET, 101), (Method::CONNECT, 200)] {
        let wire = format!("HTTP/1.1 {status} X\r\nContent-Length: 2\r\n\r\nok");
        let whole = read_as(method, wire).unwrap();
        assert_eq!(
            (whole.head.status.as_u16(), whole.keep_alive),
            (status, false)
        );
        assert!(whole.body.is_empty());
    }
}

#[test]
fn a_length_may_be_padded_or_repeated() {
    for length in [
        "0000000000000000000000002",
        "2 ",
        "2, 2",
        "2,",
        "2\r\nContent-Length: 02",
    ] {
        assert!(reads_ok(with_length(length)).keep_alive);
    }
}

#[test]
fn a_doubtful_length_is_refused() {
    for length in [
        "+2",
        "-2",
        "0x2",
        "2.0",
        "2 2",
        "",
        ",",
        "18446744073709551616",
    ] {
        is_refused(with_length(length), "invalid Content-Length");
    }
    for length in ["2, 3", "2\r\nContent-Length: 3"] {
        is_refused(with_length(length), "conflicting");
    }
}

#[test]
fn sloppy_chunks_are_read() {
    let bodies = [
        "2;a=b\r\nok\r\n0\r\nX: 1\r\n\r\n",
        "2\nok\n0\n\n",
        "2  \r\nok\r\n0\t\r\n\r\n",
        " 2\r\nok\r\n0\r\n\r\n",
        "2 ; a = \"b;\\\"\" ; c\r\nok\r\n0;last\r\n\r\n",
        "00000000000000000000002\r\nok\r\n000\r\n\r\n",
        "1\r\no\r\n1\r\nk\r\n0\r\nA: 1\r\n folded\r\nB: 2\n\r\n",
    ];
    for body in bodies {
        assert!(reads_ok(format!("{CHUNKED}{body}")).keep_alive);
    }
    for name in ["Chunked", ", chunked,", "identity, chunked"] {
        reads_ok(CHUNKED.replace("chunked", name) + "2\r\nok\r\n0\r\n\r\n");
    }
}

#[test]
fn a_long_chunk_extension_is_read() {
    let wire = format!("{CHUNKED}2;a={}\r\nok\r\n0\r\n\r\n", "b".repeat(100_000));
    let whole = whole::read(&Method::GET, LIMIT, wire.as_bytes().chunks(999));
    assert_eq!(whole.unwrap().body, b"ok");
}

#[test]
fn broken_chunks_are_refused() {
    for size in ["+2", "-2", "0x2", "", ";a", "2 2", "g", "fffffffffffffffff"] {
        is_refused(
            format!("{CHUNKED}{size}\r\nok\r\n0\r\n\r\n"),
            "invalid chunk size",
        );
    }
    for data in ["okay", "ok "] {
        is_refused(
            format!("{CHUNKED}2\r\n{data}\r\n0\r\n\r\n"),
            "longer than its size",
        );
    }
}

#[test]
fn nothing_between_chunks_can_go_on_for_ever() {
    for (start, repeated) in [
        ("", "0"),
        ("2;", "a"),
        ("1\r\na", "\r"),
        ("0\r\n", "X: y\r\n"),
    ] {
        let pieces = [CHUNKED, start]
            .into_iter()
            .chain(std::iter::repeat(repeated));
        let outcome = whole::read(&Method::GET, 4096, pieces.map(str::as_bytes));
        assert_eq!(outcome, Err(ParseError::ChunkMetadataTooLarge(4096)));
    }
}

#[test]
fn chunked_wins_over_any_length_and_ends_the_connection() {
    for length in ["1", "x"] {
        let head = CHUNKED.replace("OK", &format!("OK\r\nContent-Length: {length}"));
        let whole = reads_ok(head + "2\r\nok\r\n0\r\n\r\n");
        assert!(!whole.keep_alive && !whole.head.headers.contains_key("content-length"));
    }
}

#[test]
fn transfer_codings_that_cannot_be_undone_are_refused() {
    for names in ["br, chunked", "chunked, gzip", "xchunked"] {
        is_refused(
            CHUNKED.replace("chunked", names),
            "unsupported Transfer-Encoding",
        );
    }
    is_refused(CHUNKED.replace("1.1", "1.0"), "HTTP/1.0");
}

#[test]
fn every_cut_before_the_last_chunk_is_a_truncation() {
    for wire in [
        with_length("2"),
        format!("{CHUNKED}1\r\no\r\n1;a\r\nk\r\n0\r\n"),
    ] {
        assert_eq!(read(&wire).unwrap().body, b"ok");
        for end in 1..wire.len() {
            is_refused(&wire[..end], "truncated");
        }
    }
}

#[test]
fn a_body_without_framing_ends_with_the_connection() {
    let whole = read("HTTP/1.1 200 OK\r\n\r\nall\r\n\r\nof it").unwrap();
    assert_eq!(
        (&whole.body[..], whole.keep_alive),
        (&b"all\r\n\r\nof it"[..], false)
    );
}

#[test]
fn persistence_follows_the_version_and_the_connection_field() {
    let cases = [
        ("1.1", "x", true),
        ("1.1", "Close", false),
        ("1.1", "keep-alive, close", false),
        ("1.1", "x\r\nConnection: close", false),
        ("1.1", "closed", true),
        ("1.0", "x", false),
        ("1.0", "Keep-Alive", true),
    ];
    for (version, options, kept) in cases {
        let wire = format!(
            "HTTP/{version} 200 OK\r\nConnection: {options}\r\nContent-Length: 2\r\n\r\nok"
        );
        assert_eq!(reads_ok(wire).keep_alive, kept, "{version} {options}");
    }
}
