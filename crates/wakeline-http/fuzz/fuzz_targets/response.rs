//! The response decoder never panics, and where the input is split makes no difference to it.

#![no_main]

use http::Method;

#[allow(dead_code, unused_imports, reason = "only the decoder is fuzzed")]
#[path = "../../src/proto/mod.rs"]
mod proto;

/// Small, so that the fuzzer's inputs reach it.
const LIMIT: usize = 1024;

/// Heads to put before the input, so that the fuzzer reaches every kind of body at once.
const HEADS: [&str; 8] = [
    "",
    "HTTP/1.1 200 OK\r\n",
    "HTTP/1.1 200 OK\r\nContent-Length: ",
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Encoding: deflate\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Encoding: gzip, deflate\r\n\r\n",
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: deflate, chunked\r\n\r\n",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[choice, piece, ref rest @ ..] = input else {
        return;
    };
    let method = match choice / 8 {
        0 => Method::HEAD,
        1 => Method::CONNECT,
        _ => Method::GET,
    };
    let wire = [HEADS[usize::from(choice % 8)].as_bytes(), rest].concat();
    let whole = proto::whole::read(&method, LIMIT, [&wire[..]]);
    let split = proto::whole::read(&method, LIMIT, wire.chunks(usize::from(piece) + 1));
    // Which of two faults is met first may depend on the split. Whether there is one may not.
    assert_eq!(whole.ok(), split.ok());
});
