//! Streamed bodies, in both directions.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures::channel::mpsc;
use futures::{FutureExt, StreamExt, stream};
use wakeline_http::{Body, ErrorKind};

use crate::server::{CHUNKED, OK, Server};
use crate::{SHORT, builder, client, fails, is_http2, run_on_both, text};

const BLOCK: &[u8] = &[b'x'; 1 << 16];
/// 64 MiB of blocks: more than the kernel's buffers hold.
const MANY: usize = 1024;

pub(crate) fn streamed(parts: &'static [&'static str]) -> Body {
    Body::wrap_stream(stream::iter(parts).map(|&part| Ok::<_, io::Error>(part)))
}

/// A body of `count` blocks, and the number that have been taken from it.
pub(crate) fn blocks(count: usize) -> (Body, Arc<AtomicUsize>) {
    let taken = Arc::<AtomicUsize>::default();
    let counter = taken.clone();
    let blocks = stream::repeat_with(move || {
        counter.fetch_add(1, SeqCst);
        Ok::<_, io::Error>(BLOCK)
    });
    (Body::wrap_stream(blocks.take(count)), taken)
}

#[test]
fn a_stream_is_sent_in_chunks_unless_its_length_is_given() {
    run_on_both(async || {
        let server = Server::always(OK);
        let client = client();
        let post = || {
            client
                .post(server.url("/"))
                .body(streamed(&["ab", "", "c"]))
        };
        let cases = [
            (post(), Some("chunked"), None),
            (
                post().header("transfer-encoding", "chunked"),
                Some("chunked"),
                None,
            ),
            (post().header("content-length", 3), None, Some("3")),
            (
                post().body(Body::wrap_reader(&b"abc"[..])),
                Some("chunked"),
                None,
            ),
        ];
        for (request, coding, length) in cases {
            text(request).await.unwrap();
            let seen = server.last();
            assert_eq!(seen.body, b"abc");
            assert_eq!(
                (
                    seen.header("transfer-encoding"),
                    seen.header("content-length")
                ),
                (coding, length)
            );
        }
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn a_body_that_belies_its_length_fails() {
    run_on_both(async || {
        let server = Server::always(OK);
        for length in [2, 4] {
            for body in [streamed(&["abc"]), "abc".into()] {
                let request = client()
                    .post(server.url("/"))
                    .header("content-length", length);
                fails(
                    text(request.body(body)).await,
                    ErrorKind::Body,
                    "gave 3 bytes",
                );
            }
        }
        assert!(server.requests().is_empty());
    });
}

#[test]
fn a_failed_stream_never_looks_complete_to_the_server() {
    run_on_both(async || {
        let (fail, failure) = mpsc::unbounded();
        let server = Server::start(move |mut peer| {
            let head = peer.head()?;
            fail.unbounded_send(Err(io::Error::other("disk on fire")))
                .unwrap();
            peer.body_of(head).map(drop)
        });
        let parts = stream::iter([Ok("ab")]).chain(failure);
        let request = client()
            .post(server.url("/"))
            .body(Body::wrap_stream(parts));
        fails(text(request).await, ErrorKind::Body, "disk on fire");
        server.wait_ended(1);
        assert!(server.requests().is_empty());
    });
}

#[test]
fn an_upload_goes_no_faster_than_the_server_reads() {
    run_on_both(async || {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let (body, taken) = blocks(MANY);
        let client = builder().read_timeout(SHORT).build().unwrap();
        fails(
            text(client.post(url).body(body)).await,
            ErrorKind::Timeout,
            "sending the request",
        );
        assert!(taken.load(SeqCst) < MANY);
    });
}

#[test]
fn an_early_refusal_is_returned_and_stops_the_upload() {
    run_on_both(async || {
        let (release, released) = std::sync::mpsc::channel::<()>();
        let released = std::sync::Mutex::new(released);
        let server = Server::start(move |mut peer| {
            peer.head()?;
            peer.send(OK.replace("200", "413"))?;
            let _ = released.lock().unwrap().recv();
            peer.drain()
        });
        let (client, (body, taken)) = (client(), blocks(MANY));
        let response = client
            .post(server.url("/"))
            .body(body)
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 413);
        assert_eq!(response.text().await.unwrap(), "ok");
        assert!(taken.load(SeqCst) < MANY);
        drop(release);
        server.wait_ended(1);
    });
}

#[test]
fn a_server_that_echoes_as_it_reads_causes_no_deadlock() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            peer.head()?;
            peer.send(CHUNKED)?;
            loop {
                let data = peer.chunk()?;
                peer.send([format!("{:x}\r\n", data.len()).as_bytes(), &data, b"\r\n"].concat())?;
            }
        });
        // HTTP/2's windows hold less than the kernel's buffers do.
        let count = if is_http2() { MANY / 16 } else { MANY };
        let response = client().post(server.url("/")).body(blocks(count).0).send();
        let chunks = response.await.unwrap().bytes_stream();
        let size = chunks.fold(0, async |size, chunk| size + chunk.unwrap().len());
        assert_eq!(size.await, count * BLOCK.len());
    });
}

#[test]
fn chunks_are_handed_on_as_they_arrive_and_a_dropped_read_loses_none() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            peer.head()?;
            peer.send(CHUNKED)?;
            loop {
                let data = String::from_utf8(peer.chunk()?).unwrap();
                peer.send(format!("{:x}\r\n{data}\r\n", data.len()))?;
            }
        });
        let (words, stream) = mpsc::unbounded::<io::Result<&str>>();
        let request = client()
            .post(server.url("/"))
            .body(Body::wrap_stream(stream));
        let mut response = request.send().await.unwrap();
        for word in ["one", "two"] {
            assert!(response.chunk().now_or_never().is_none());
            words.unbounded_send(Ok(word)).unwrap();
            assert_eq!(response.chunk().await.unwrap().unwrap(), word);
        }
        drop(words);
        assert_eq!(response.chunk().await.unwrap(), None);
    });
}

#[test]
fn a_download_goes_no_faster_than_the_caller_reads() {
    run_on_both(async || {
        let server = Server::start(|mut peer| {
            peer.request()?;
            peer.send("HTTP/1.1 200 OK\r\n\r\n")?;
            // Stops, and closes, at the first write that the client's buffers don't take.
            peer.stream.get_ref().set_write_timeout(Some(SHORT))?;
            (0..MANY).try_for_each(|_| peer.send(BLOCK))
        });
        let response = client().get(server.url("/")).send().await.unwrap();
        server.wait_ended(1);
        assert!(response.bytes().await.unwrap().len() < MANY * BLOCK.len());
    });
}

#[test]
fn trailers_travel_both_ways() {
    use http_body_util::{BodyExt, StreamBody};
    use hyper::body::Frame;
    use wakeline_http::{Bytes, header::HeaderMap};

    run_on_both(async || {
        let server = Server::start(|mut peer| {
            let body = String::from_utf8(peer.request()?.body).unwrap();
            peer.send(format!("{CHUNKED}3\r\n{body}\r\n0\r\n{}", peer.trailers))
        });
        let trailers = HeaderMap::from_iter([("sum".parse().unwrap(), 7.into())]);
        let frames = [
            Frame::data(Bytes::from("abc")),
            Frame::trailers(trailers.clone()),
        ];
        let body = Body::wrap(StreamBody::new(stream::iter(frames.map(io::Result::Ok))));
        let response = client().put(server.url("/")).body(body).send().await;
        let echoed = Body::from(response.unwrap()).collect().await.unwrap();
        assert_eq!(echoed.trailers(), Some(&trailers));
        assert_eq!(echoed.to_bytes(), "abc");
    });
}

#[test]
fn a_response_that_is_partly_read_is_sent_on_with_the_length_of_its_rest() {
    run_on_both(async || {
        let source = Server::always(crate::server::reply("", BLOCK.repeat(4)));
        let mut response = client().get(source.url("/")).send().await.unwrap();
        let taken = response.chunk().await.unwrap().unwrap().len();
        let sink = Server::always(OK);
        text(client().put(sink.url("/")).body(response))
            .await
            .unwrap();
        assert_eq!(sink.last().body.len(), 4 * BLOCK.len() - taken);
    });
}
