//! Responses that only HTTP/2 can frame in this way, under the rules that HTTP/1.1 has too.

use std::net::Shutdown;

use futures::StreamExt;
use futures::future::try_join_all;
use wakeline_http::{ErrorKind, Method, Proxy};

use super::frames::*;
use super::{builder, client};
use crate::server::Server;
use crate::{SHORT, fails, longer_limits, run, text};

#[test]
fn data_on_an_earlier_stream_is_progress() {
    run(async {
        for limit in longer_limits() {
            let server = scripted(b"", move |peer| {
                let streams = [next(peer, HEADERS)?.stream, next(peer, HEADERS)?.stream];
                peer.send(head(streams[0], b""))?;
                for _ in 0..30 {
                    std::thread::sleep(limit / 10);
                    peer.send(frame(DATA, 0, streams[0], b"x"))?;
                }
                peer.send(frame(DATA, END_STREAM, streams[0], b""))?;
                peer.send(response(streams[1], b"ok"))
            });
            let client = builder().read_timeout(limit).build().unwrap();
            let both = (0..2).map(|_| text(client.get(server.url("/"))));
            if try_join_all(both).await.is_ok() {
                return;
            }
        }
        panic!("a request timed out while the server was sending the body before its own");
    });
}

#[test]
fn data_on_a_later_stream_or_an_event_stream_is_no_progress() {
    run(async {
        for (busy, media_type) in [(3, "text/plain"), (1, "text/event-stream")] {
            let (tell, mut told) = futures::channel::mpsc::unbounded();
            let server = scripted(b"", move |peer| {
                while next(peer, HEADERS)?.stream < busy {
                    tell.unbounded_send(()).unwrap();
                }
                peer.send(head(busy, &field("content-type", media_type)))?;
                loop {
                    std::thread::sleep(SHORT / 10);
                    peer.send(frame(DATA, 0, busy, b"x"))?;
                }
            });
            let client = client();
            let get = || client.get(server.url("/"));
            let mut ignored = get().read_timeout(SHORT * 4).send();
            if busy == 3 {
                let reading = Box::pin(async {
                    told.next().await;
                    text(get()).await
                });
                let first = futures::future::select(&mut ignored, reading).await;
                let futures::future::Either::Left((outcome, _)) = first else {
                    panic!("the busy stream has no end");
                };
                fails(outcome, ErrorKind::Timeout, "response head");
            } else {
                let _events = get().send().await.unwrap();
                fails(ignored.await, ErrorKind::Timeout, "response head");
            }
        }
    });
}

#[test]
fn a_body_is_whole_at_its_declared_length_or_where_there_can_be_none() {
    run(async {
        let length = || field("content-length", "2");
        let whole = || [head(1, &length()), frame(DATA, 0, 1, b"ok")].concat();
        let status = |code, fields: &[u8]| {
            frame(
                HEADERS,
                END_HEADERS,
                1,
                &[&field(":status", code), fields].concat(),
            )
        };
        let end = |data| frame(DATA, END_STREAM, 1, data);
        let cases = [
            (Method::GET, whole(), "ok"),
            (Method::GET, [whole(), reset(1, 0)].concat(), "ok"),
            (
                Method::GET,
                [status("304", &length()), end(b"")].concat(),
                "",
            ),
            (Method::GET, [status("204", b""), end(b"ok")].concat(), ""),
            (Method::GET, status("204", b""), ""),
            (Method::HEAD, [head(1, &length()), end(b"ok")].concat(), ""),
        ];
        for (method, wire, body) in cases {
            let server = scripted(b"", move |peer| {
                next(peer, HEADERS)?;
                peer.send(&wire)?;
                peer.stream.get_ref().shutdown(Shutdown::Write)
            });
            assert_eq!(
                text(client().request(method, server.url("/")))
                    .await
                    .unwrap(),
                body
            );
        }
    });
}

#[test]
fn a_servers_first_frame_may_arrive_with_its_proxys_answer() {
    run(async {
        let proxy = Server::start(|mut peer| {
            peer.head()?;
            peer.send([&b"HTTP/1.1 200 OK\r\n\r\n"[..], &frame(SETTINGS, 0, 0, b"")].concat())?;
            std::io::Read::read_exact(&mut peer.stream, &mut [0; 24])?;
            next(&mut peer, HEADERS)?;
            peer.send(response(1, b"ok"))?;
            peer.drain()
        });
        let client = builder()
            .proxy(Proxy::all(proxy.url("")).unwrap())
            .build()
            .unwrap();
        assert_eq!(text(client.get("http://far.test/")).await.unwrap(), "ok");
    });
}

#[test]
fn windows_narrow_while_much_is_unread_and_widen_once_it_is_gone() {
    run(async {
        let (tell, told) = std::sync::mpsc::channel();
        let server = scripted(b"", move |peer| {
            for _ in 0..3 {
                let stream = next(peer, HEADERS)?.stream;
                let body = frame(DATA, 0, stream, &[0; 1 << 14]).repeat(100);
                peer.send([head(stream, b""), body].concat())?;
            }
            loop {
                if let [0, 4, a, b, c, d] = next(peer, SETTINGS)?.payload[..] {
                    tell.send(u32::from_be_bytes([a, b, c, d])).unwrap();
                    peer.send(frame(SETTINGS, ACK, 0, b""))?;
                }
            }
        });
        let client = client();
        let unread = try_join_all((0..3).map(|_| client.get(server.url("/")).send())).await;
        assert_eq!(told.recv().unwrap(), 1 << 20);
        drop(unread);
        assert_eq!(told.recv().unwrap(), 2 << 20);
    });
}
