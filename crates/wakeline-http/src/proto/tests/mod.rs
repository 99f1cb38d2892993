//! The decoder against RFC 9112, case by case, and against hyper's client.

mod against_hyper;
mod codings;
mod framing;
mod head;

use http::Method;

use super::ParseError;
use super::whole::{self, Whole};

const LIMIT: usize = 256 * 1024;

/// Reads `wire` in one piece, a byte at a time, and cut in two at every byte. All must agree.
#[track_caller]
fn read_as(method: Method, wire: impl AsRef<[u8]>) -> Result<Whole, ParseError> {
    let wire = wire.as_ref();
    let shown = wire.escape_ascii();
    let whole = whole::read(&method, LIMIT, [wire]);
    let bytewise = whole::read(&method, LIMIT, wire.chunks(1));
    assert_eq!(whole.as_ref().ok(), bytewise.as_ref().ok(), "{shown}");
    for at in 0..wire.len() {
        let cut = whole::read(&method, LIMIT, [&wire[..at], &wire[at..]]);
        assert_eq!(whole.as_ref().ok(), cut.as_ref().ok(), "{shown} at {at}");
    }
    whole
}

#[track_caller]
fn read(wire: impl AsRef<[u8]>) -> Result<Whole, ParseError> {
    read_as(Method::GET, wire)
}

/// Asserts that `wire` is exactly one response, whose body is `ok`.
#[track_caller]
fn reads_ok(wire: impl AsRef<[u8]>) -> Whole {
    let shown = wire.as_ref().escape_ascii();
    let whole = read(&wire).unwrap_or_else(|error| panic!("{shown}: {error}"));
    assert_eq!(whole.body, b"ok", "{shown}");
    assert_eq!(whole.rest, Some(Vec::new()), "{shown}");
    whole
}

#[track_caller]
fn is_refused(wire: impl AsRef<[u8]>, cause: &str) {
    let shown = wire.as_ref().escape_ascii();
    let error = read(&wire).expect_err(&shown.to_string()).to_string();
    assert!(error.contains(cause), "{shown}: {error}");
}
