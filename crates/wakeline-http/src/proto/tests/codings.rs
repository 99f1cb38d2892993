//! RFC 9110 §8.4 and RFC 1952: compressed bodies.

use std::io::Write;

use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, GzBuilder};
use http::Method;

use super::{LIMIT, is_refused, read, reads_ok};
use crate::proto::decode::{Coding, Decoder};
use crate::proto::{ParseError, whole};

fn gzip_with(builder: GzBuilder, data: &[u8]) -> Vec<u8> {
    let mut encoder = builder.write(Vec::new(), Compression::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn gzip(data: &[u8]) -> Vec<u8> {
    gzip_with(GzBuilder::new(), data)
}

fn zlib(data: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn encoded(codings: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Encoding: {codings}\r\nContent-Length: {length}\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

#[test]
fn every_form_of_gzip_and_deflate_is_read() {
    let labelled = GzBuilder::new().filename("a").comment("b").extra([1, 2]);
    let mut raw = DeflateEncoder::new(Vec::new(), Compression::default());
    raw.write_all(b"ok").unwrap();
    let cases = [
        ("gzip", gzip(b"ok")),
        ("X-GZIP", gzip(b"ok")),
        ("identity, gzip", gzip(b"ok")),
        ("gzip", gzip_with(labelled, b"ok")),
        ("gzip", [gzip(b"o"), gzip(b""), gzip(b"k")].concat()),
        ("gzip", [gzip(b"ok"), vec![0; 9]].concat()),
        ("gzip", [gzip(b"ok"), vec![b'\n']].concat()),
        ("deflate", zlib(b"ok")),
        ("deflate", raw.finish().unwrap()),
        ("deflate, gzip", gzip(&zlib(b"ok"))),
        ("gzip\r\nContent-Encoding: deflate", zlib(&gzip(b"ok"))),
    ];
    for (codings, body) in cases {
        let whole = reads_ok(encoded(codings, &body));
        assert!(whole.keep_alive && whole.head.headers.is_empty());
    }
}

#[test]
fn a_transfer_coding_is_undone_before_a_content_coding() {
    let body = gzip(&zlib(b"ok"));
    let fields = "Content-Encoding: deflate\r\nTransfer-Encoding: gzip, chunked";
    let start = format!("HTTP/1.1 200 OK\r\n{fields}\r\n\r\n{:x}\r\n", body.len());
    reads_ok([start.as_bytes(), &body, b"\r\n0\r\n\r\n"].concat());
}

#[test]
fn an_empty_body_may_be_labelled_gzip() {
    assert!(read(encoded("gzip", b"")).unwrap().body.is_empty());
}

#[test]
fn what_cannot_be_undone_is_left_with_its_label() {
    let partial = "HTTP/1.1 206 Part\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\nok";
    for wire in [
        encoded("compress", b"ok"),
        encoded("compress, gzip", b"ok"),
        partial.into(),
    ] {
        assert_eq!(reads_ok(wire).head.headers.len(), 2);
    }
}

#[test]
fn every_cut_of_compressed_data_is_a_truncation() {
    let two = [gzip(b"o"), gzip(b"k")].concat();
    for (coding, body) in [("gzip", two), ("deflate", zlib(b"ok"))] {
        for end in (1..body.len()).filter(|&end| body[..end] != gzip(b"o")) {
            is_refused(encoded(coding, &body[..end]), "truncated");
        }
    }
}

#[test]
fn corruption_is_reported() {
    let mut body = gzip(b"ok");
    let checksum = body.len() - 8;
    body[checksum] ^= 1;
    is_refused(encoded("gzip", &body), "corrupt");
    is_refused(encoded("gzip", b"plain text"), "corrupt");
    is_refused(encoded(&["gzip"; 5].join(","), b""), "limit");
}

#[test]
fn a_step_is_bounded_however_well_the_data_is_compressed() {
    let mut decoder = Decoder::new(&[Coding::Gzip, Coding::Gzip]).unwrap();
    decoder.feed(gzip(&gzip(&vec![0; 1 << 20])).into());
    let mut total = 0;
    while let Some(data) = decoder.step().unwrap() {
        assert!(data.len() <= 64 * 1024);
        total += data.len();
    }
    assert_eq!((total, decoder.end()), (1 << 20, Ok(())));
}

#[test]
fn an_inner_layer_cannot_swallow_data_without_end() {
    let padded = [gzip(b"ok"), vec![0; 2 << 20]].concat();
    let wire = encoded("gzip, gzip", &gzip(&padded));
    let outcome = whole::read(&Method::GET, LIMIT, [&wire[..]]);
    assert_eq!(outcome.unwrap_err(), ParseError::ExcessiveExpansion);
}

/// `data` as one uncompressed meta-block, with a window of 64 KiB (RFC 7932 §9.2).
#[cfg(feature = "brotli")]
fn brotli(data: &[u8]) -> Vec<u8> {
    let header = (data.len() as u32 - 1) << 4 | 1 << 20;
    [&header.to_le_bytes()[..3], data, &[0b11]].concat()
}

#[cfg(feature = "brotli")]
#[test]
fn brotli_is_read_whole_and_with_a_bounded_window() {
    let body = brotli(b"ok");
    reads_ok(encoded("br", &body));
    reads_ok(encoded("gzip, BR", &brotli(&gzip(b"ok"))));
    assert_eq!(read(encoded("br", &[0b110])).unwrap().body, b"");
    for end in 1..body.len() {
        is_refused(encoded("br", &body[..end]), "truncated");
    }
    let large = Vec::from_iter((0..60_000_u32).map(|n| (n % 251) as u8));
    let wire = encoded("br", &brotli(&large));
    assert!(
        whole::read(&Method::GET, LIMIT, wire.chunks(999))
            .unwrap()
            .body
            == large
    );
    // The extension for large windows, asking for 1 GiB.
    is_refused(encoded("br", &[0x11, 0xde]), "WINDOW_BITS");
}

#[cfg(feature = "zstd")]
#[test]
fn zstd_is_read_whole_and_with_a_bounded_window() {
    let zstd = |data: &[u8]| zstd::encode_all(data, 1).unwrap();
    let skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x";
    reads_ok(encoded(
        "zstd",
        &[&zstd(b"o")[..], skippable, &zstd(b"k")].concat(),
    ));
    let body = zstd(b"ok");
    for end in 1..body.len() {
        is_refused(encoded("zstd", &body[..end]), "truncated");
    }
    is_refused(encoded("zstd", b"plain text"), "corrupt");
    // One raw block, in a frame whose window is 2^(10 + exponent) bytes.
    let frame =
        |exponent: u8| [b"\x28\xb5\x2f\xfd\0", &[exponent << 3][..], b"\x11\0\0ok"].concat();
    reads_ok(encoded("zstd", &frame(13)));
    is_refused(encoded("zstd", &frame(14)), "too much memory");

    let mut decoder = Decoder::new(&[Coding::Zstd]).unwrap();
    decoder.feed(zstd(&vec![0; 4 << 20]).into());
    let sizes = Vec::from_iter(std::iter::from_fn(|| Some(decoder.step().unwrap()?.len())));
    assert_eq!(
        (sizes.iter().sum(), sizes.iter().max()),
        (4 << 20, Some(&(64 << 10)))
    );
}
