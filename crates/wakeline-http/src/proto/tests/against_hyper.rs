//! Generated responses, split at random bytes, are read as hyper's client reads them.

use std::collections::{BTreeSet, VecDeque};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::{future, io};

use fastrand::Rng;
use futures::FutureExt;
use http::{HeaderMap, Method, StatusCode};
use hyper::body::Body;

use super::LIMIT;
use crate::proto::whole;

const SEEDS: u64 = 3000;

/// The intended differences are edits of this response: what it is, the old text and the new.
const PLAIN: &str =
    "HTTP/1.1 200 OK\r\nX: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";

/// We read these, as the RFCs allow or as curl does, and hyper refuses them. The same goes for over 100 fields.
const ONLY_WE_READ: [(&str, &str, &str); 9] = [
    ("a line whose name is not a token", "X:", "X Y:"),
    ("a spaced status line", " 200 ", "\t200  "),
    ("a higher minor version", "1.1", "1.2"),
    ("a folded field", "X: a", "X: a\r\n b"),
    ("space before a colon", "X:", "X :"),
    ("a bare CR in a value", "X: a", "X: a\rb"),
    ("a bare LF after a chunk size", "\n2\r\n", "\n2\n"),
    ("space before a chunk size", "\n2", "\n 2"),
    ("a close after the last chunk", "\n0\r\n\r\n", "\n0\r\n"),
];

/// We refuse this. hyper hands on the body, still coded.
const ONLY_HYPER_READS: (&str, &str, &str) = ("an unknown coding", "chunked", "br, chunked");

type Outcome = Option<(StatusCode, HeaderMap, Vec<u8>)>;

#[test]
fn we_agree_with_hyper() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let method = if rng.u8(..8) == 0 {
            Method::HEAD
        } else {
            Method::GET
        };
        let wire = generate(&mut rng);
        let (ours, hypers) = both(&mut rng, &method, &wire);
        assert_eq!(ours, hypers, "seed {seed}: {}", wire.escape_ascii());
        outcomes.insert(ours.map(|(.., body)| body.is_empty()));
    }
    assert_eq!(
        outcomes.len(),
        3,
        "errors, empty bodies and others all occur"
    );
}

#[test]
fn we_differ_from_hyper_as_listed() {
    let many = "X: a\r\n".repeat(101);
    let many = ("over 100 fields", "X: a\r\n", many.as_str());
    let differences = ONLY_WE_READ.into_iter().chain([many, ONLY_HYPER_READS]);
    for (seed, difference @ (name, old, new)) in (0..200).zip(differences.cycle()) {
        let wire = PLAIN.replace(old, new);
        let (ours, hypers) = both(&mut Rng::with_seed(seed), &Method::GET, wire.as_bytes());
        let (reader, refuser) = match difference {
            ONLY_HYPER_READS => (hypers, ours),
            _ => (ours, hypers),
        };
        let body = reader.map(|(.., body)| body);
        assert_eq!((body, refuser), (Some(b"ok".into()), None), "{name}");
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A response with none of the listed differences. Some are malformed, some cut short.
fn generate(rng: &mut Rng) -> Vec<u8> {
    let end = pick(rng, &["\r\n", "\r\n", "\n"]);
    let mut head = String::new();
    while rng.u8(..6) == 0 {
        head += &format!(
            "HTTP/1.1 {}{end}Link: x{end}{end}",
            pick(rng, &["100", "103 Hints"])
        );
    }
    let version = pick(rng, &["1.1", "1.1", "1.1", "1.1", "1.0"]);
    let status = pick(
        rng,
        &[
            "200 OK", "200", "200 ", "204 None", "304 Same", "404 A b", "599",
        ],
    );
    head += &format!("HTTP/{version} {status}{end}");
    for _ in 0..rng.usize(..40) {
        let name = pick(
            rng,
            &["X", "x", "Set-Cookie", "ETag", "a_b.c!", "Connection"],
        );
        let value = pick(
            rng,
            &[
                "",
                " ",
                "a",
                " a, b ",
                "\t\"c:d\"\t",
                " caf\u{e9}",
                " close",
            ],
        );
        head += &format!("{name}:{value}{end}");
    }
    if rng.u8(..30) == 0 {
        head += &format!(
            "{}{end}",
            pick(rng, &["no colon", "content length: 1", "\0: a"])
        );
    }

    let size = if rng.bool() {
        rng.usize(..4)
    } else {
        rng.usize(..600)
    };
    let data: Vec<u8> = (0..size).map(|_| b"0a\r\n\0\xff"[rng.usize(..6)]).collect();
    let (field, body) = match rng.u8(..8) {
        0 => (String::new(), data),
        1..=3 => (length_field(rng, size, end), data),
        _ => (
            format!("Transfer-Encoding: chunked{end}"),
            chunks(rng, &data),
        ),
    };
    let mut wire = [head.as_bytes(), field.as_bytes(), end.as_bytes(), &body].concat();
    let is_chunked = field.starts_with('T');
    if rng.u8(..6) == 0 {
        wire.truncate(rng.usize(..wire.len()));
    } else if is_chunked {
        wire.extend(pick(rng, &["\n\r\n", "\nX: 1\r\n\r\n", "\n\r\nextra"]).bytes());
    }
    wire
}

fn length_field(rng: &mut Rng, size: usize, end: &str) -> String {
    let value = match rng.u8(..14) {
        0 => format!("+{size}"),
        1 => format!("{size}, {size}"),
        2 => format!("{size}{end}Content-Length: {}", size + rng.usize(..2)),
        3 => format!("00{size}"),
        4 => (size / 2).to_string(),
        _ => size.to_string(),
    };
    format!("Content-Length: {value}{end}")
}

/// Chunks, up to the CR of the last one's size line.
fn chunks(rng: &mut Rng, mut data: &[u8]) -> Vec<u8> {
    let mut wire = Vec::new();
    while !data.is_empty() {
        let chunk = data.split_off(..rng.usize(1..=data.len())).unwrap();
        let size = match rng.u8(..60) {
            0 => format!("+{:x}", chunk.len()),
            1 => "f".repeat(17),
            2 => String::new(),
            3..20 => format!("00{:X}", chunk.len()),
            _ => format!("{:x}", chunk.len()),
        };
        let extension = pick(rng, &["", "", " ", ";a", ";a=\"b\"", " ;a=b"]);
        let after = if rng.u8(..60) == 0 { "!\r\n" } else { "\r\n" };
        wire.extend(
            [
                format!("{size}{extension}\r\n").as_bytes(),
                chunk,
                after.as_bytes(),
            ]
            .concat(),
        );
    }
    wire.extend(b"0\r");
    wire
}

/// What we and hyper make of `wire`, split at the same random bytes.
fn both(rng: &mut Rng, method: &Method, mut wire: &[u8]) -> (Outcome, Outcome) {
    let most = [1, 7, 100, 5000][rng.usize(..4)];
    let mut pieces = Vec::new();
    while !wire.is_empty() {
        pieces.push(
            wire.split_off(..rng.usize(1..=most).min(wire.len()))
                .unwrap(),
        );
    }
    let ours = whole::read(method, LIMIT, pieces.iter().copied()).ok();
    let ours = ours.map(|whole| (whole.head.status, whole.head.headers, whole.body));
    let script = Script {
        pieces: pieces.into_iter().map(Vec::from).collect(),
        asked: false,
    };
    (ours, run(hyper_reads(method, script)))
}

async fn hyper_reads(method: &Method, script: Script) -> Outcome {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(script).await.ok()?;
    let request = http::Request::builder().method(method).body(String::new());
    let response = sender.send_request(request.unwrap());
    let read = async {
        let (head, mut incoming) = response.await.ok()?.into_parts();
        let mut body = Vec::new();
        while let Some(frame) = future::poll_fn(|cx| Pin::new(&mut incoming).poll_frame(cx)).await {
            body.extend(frame.ok()?.into_data().unwrap_or_default());
        }
        Some((head.status, head.headers, body))
    };
    let connection = connection.then(|_| future::pending());
    futures::future::select(pin!(read), pin!(connection))
        .await
        .factor_first()
        .0
}

/// Nothing here waits for the outside, so polling again is all that it takes.
fn run(future: impl Future<Output = Outcome>) -> Outcome {
    let mut future = pin!(future);
    for _ in 0..100_000 {
        if let Poll::Ready(outcome) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return outcome;
        }
    }
    panic!("hyper is stuck");
}

/// A connection that gives one piece a read, once a request has been written to it.
struct Script {
    pieces: VecDeque<Vec<u8>>,
    asked: bool,
}

impl hyper::rt::Read for Script {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        mut buffer: hyper::rt::ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.asked {
            return Poll::Pending;
        }
        if let Some(mut piece) = self.pieces.pop_front() {
            if piece.len() > buffer.remaining() {
                self.pieces.push_front(piece.split_off(buffer.remaining()));
            }
            buffer.put_slice(&piece);
        }
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Script {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.asked = true;
        Poll::Ready(Ok(data.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
