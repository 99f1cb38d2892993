//! §2 to §5: lines, the status line and fields.

use bytes::Bytes;
use http::{Method, Version};

use super::{LIMIT, is_refused, read, reads_ok};
use crate::proto::{HeadReader, ParseError, whole};

#[test]
fn lines_may_end_in_a_bare_lf() {
    reads_ok("HTTP/1.1 200 OK\nContent-Length: 2\n\nok");
    reads_ok("HTTP/1.1 200 OK\r\nContent-Length: 2\n\r\nok");
    reads_ok("HTTP/1.1 200 OK\nContent-Length: 2\r\n\nok");
}

#[test]
fn sloppy_status_lines_are_read() {
    let lines: [&[u8]; 10] = [
        b"HTTP/1.1 200",
        b"HTTP/1.1 200 ",
        b"HTTP/1.1   200   OK  ",
        b"HTTP/1.1\t200\tOK",
        b"HTTP/1.1\x0b200\x0cOK",
        b"HTTP/1.1 200 OK\r",
        b"HTTP/1.1 200 Tr\xe8s bien",
        b"\r\n\nHTTP/1.1 200 OK",
        b" HTTP/1.1 200 OK",
        b"HTTP/1.2 200 OK",
    ];
    for line in lines {
        let head = reads_ok([line, b"\r\nContent-Length: 2\r\n\r\nok"].concat()).head;
        assert_eq!(
            (head.version, head.status.as_u16()),
            (Version::HTTP_11, 200)
        );
    }
}

#[test]
fn an_unknown_status_is_kept() {
    let whole = reads_ok("HTTP/1.1 799 Odd\r\nContent-Length: 2\r\n\r\nok");
    assert_eq!(whole.head.status, 799);
}

#[test]
fn broken_status_lines_are_refused() {
    let lines = [
        "HTTP/1.1",
        "HTTP/1.1 20",
        "HTTP/1.1 2000",
        "HTTP/1.1 +20",
        "HTTP/1.1 099",
    ];
    for line in lines
        .into_iter()
        .chain(["HTTP/2.0 200", "http/1.1 200", "<html>"])
    {
        is_refused(format!("{line}\r\n\r\n"), "status line");
    }
}

#[test]
fn another_protocol_is_refused_at_its_first_bytes() {
    let outcome = HeadReader::new(LIMIT).read(&mut Bytes::from("SSH-2.0-x\x1b\r\n"));
    let message = outcome.unwrap_err().to_string();
    assert!(message.ends_with(r#""SSH-2.0-x\x1b\r\n""#), "{message}");
}

#[test]
fn sloppy_fields_are_read() {
    let cases: [(&[u8], &[u8]); 11] = [
        (b"X:a", b"a"),
        (b"x: \t a b \t", b"a b"),
        (b"X:", b""),
        (b"X \t: a", b"a"),
        (b"X: a\r\n \t b\r\n\tc", b"a b c"),
        (b"X:\r\n a", b"a"),
        (b"X: a\r\n ", b"a"),
        (b" skipped: 1\r\nX: a", b"a"),
        (b"X: a\rb\0c\x01d\x7fe", b"a b c d e"),
        (b"X: a\r", b"a"),
        (b"X: caf\xe9", b"caf\xe9"),
    ];
    for (field, value) in cases {
        let wire = [
            b"HTTP/1.1 200 OK\r\n",
            field,
            b"\r\nContent-Length: 2\r\n\r\nok",
        ]
        .concat();
        let headers = reads_ok(wire).head.headers;
        assert_eq!((headers["x"].as_bytes(), headers.len()), (value, 2));
    }
}

#[test]
fn a_field_cannot_hide_inside_another() {
    for hidden in ["\r", "\r\n "] {
        let wire = format!("HTTP/1.1 200 OK\r\nX: a{hidden}Content-Length: 1\r\n\r\nok");
        assert_eq!(read(wire).unwrap().body, b"ok");
    }
}

#[test]
fn broken_fields_are_refused() {
    for field in [
        "no colon",
        "a\0: b",
        "Content Length: 2",
        "Transfer-Encoding\x01: chunked",
    ] {
        is_refused(format!("HTTP/1.1 200 OK\r\n{field}\r\n\r\n"), "header line");
    }
}

#[test]
fn a_line_with_an_invalid_name_is_left_out_with_its_continuation() {
    for field in [
        ": a",
        "a b: c",
        "caf\u{e9}: a",
        "a b: c\r\n Content-Length: 1",
    ] {
        let whole = reads_ok(format!(
            "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n{field}\r\n\r\nok"
        ));
        assert!(whole.head.headers.len() == 1 && !whole.keep_alive);
    }
}

#[test]
fn thousands_of_fields_are_kept_in_order() {
    let fields: String = (0..5000).map(|n| format!("Set-Cookie: {n}\r\n")).collect();
    let wire = format!("HTTP/1.1 204 None\r\n{fields}\r\n");
    let whole = whole::read(&Method::GET, LIMIT, wire.as_bytes().chunks(1000)).unwrap();
    let values = whole.head.headers.get_all("set-cookie").into_iter();
    assert!(
        values
            .map(|value| value.to_str().unwrap().parse())
            .eq((0..5000).map(Ok))
    );
}

#[test]
fn more_names_than_a_map_holds_are_refused() {
    let fields: String = (0..33_000).map(|n| format!("{n:x}:\n")).collect();
    let wire = format!("HTTP/1.1 204 None\n{fields}\n");
    let outcome = whole::read(&Method::GET, LIMIT, [wire.as_bytes()]);
    assert_eq!(outcome.unwrap_err(), ParseError::TooManyHeaders);
}

#[test]
fn interim_responses_are_skipped_with_their_fields() {
    let interim =
        "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Length: 9\r\nLink: x\r\n\r\n";
    let head = reads_ok(format!(
        "{interim}HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
    ))
    .head;
    assert_eq!((head.status.as_u16(), head.headers.len()), (200, 1));
}

#[test]
fn the_limit_is_exact() {
    let wire = b"HTTP/1.1 204 None\r\n\r\n";
    assert!(whole::read(&Method::GET, wire.len(), wire.chunks(3)).is_ok());
    let outcome = whole::read(&Method::GET, wire.len() - 1, wire.chunks(3));
    assert_eq!(outcome, Err(ParseError::HeadTooLarge(wire.len() - 1)));
}

#[test]
fn nothing_before_the_body_can_go_on_for_ever() {
    let endless = [
        ("", "\r\n"),
        ("", "HTTP/1.1 100 Continue\r\n\r\n"),
        ("HTTP/1.1 200 ", "x"),
        ("HTTP/1.1 200 OK\r\n", "X: y\r\n"),
    ];
    for (start, repeated) in endless {
        let pieces = [start].into_iter().chain(std::iter::repeat(repeated));
        let outcome = whole::read(&Method::GET, 4096, pieces.map(str::as_bytes));
        assert_eq!(outcome, Err(ParseError::HeadTooLarge(4096)));
    }
}
