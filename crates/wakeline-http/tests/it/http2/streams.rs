//! Requests that share a connection, and do not depend on each other.

use std::{io, thread};

use futures::future::try_join_all;
use futures::stream;
use wakeline_executor::yield_now;
use wakeline_http::{Body, Bytes, ErrorKind, Version};
use wakeline_reactor::Reactor;
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, eventually, on_foreign_executors, watchdog};

use super::hyper_server::hyper_server;
use super::{builder, client, run_everywhere};
use crate::runtimes::on;
use crate::{SHORT, fails, text};

on_foreign_executors! {
    async fn requests_share_one_connection_within_the_servers_limit() {
        let ((server, _), client) = (hyper_server(7), client());
        let sent = (0..200).map(|n| client.get(server.url(&format!("/{n}"))).send());
        for (n, response) in try_join_all(sent).await.unwrap().into_iter().enumerate() {
            assert_eq!(response.version(), Version::HTTP_2);
            assert_eq!(response.remote_addr(), Some(server.address));
            assert_eq!(response.text().await.unwrap(), format!("/{n}"));
        }
        assert_eq!(server.connections(), 1);
    }

    async fn bodies_larger_than_any_window_travel_both_ways() {
        let ((server, _), client) = (hyper_server(2), client());
        let body = Bytes::from_iter((0..3_u32 << 20).map(|n| (n % 251) as u8));
        let pieces = Vec::from_iter(body.chunks(50_000).map(|it| io::Result::Ok(body.slice_ref(it))));
        let bodies = [body.clone().into(), Body::wrap_stream(stream::iter(pieces)), body.clone().into()];
        let echo = async |body| client.put(server.url("/echo")).body(body).send().await?.bytes().await;
        assert!(try_join_all(bodies.map(echo)).await.unwrap() == vec![body; 3]);
    }
}

#[test]
fn a_stream_goes_on_beside_unread_unpolled_and_dropped_ones() {
    run_everywhere(async || {
        let ((server, _), client, wakes) = (hyper_server(100), client(), WakeCount::default());
        let get = |path| client.get(server.url(path));
        // This one starts to open the connection.
        let mut unpolled = get("/held").send();
        assert!(wakes.poll(&mut unpolled).is_pending());
        let unread = try_join_all((0..4).map(|_| get("/endless").send()))
            .await
            .unwrap();
        let mut upload = client
            .put(server.url("/ignore"))
            .body(vec![0; 1 << 20])
            .send();
        assert!(wakes.poll(&mut upload).is_pending());
        drop(get("/endless").send().await.unwrap());

        let echo = || text(client.put(server.url("/echo")).body("x".repeat(3 << 20)));
        assert_eq!(echo().await.unwrap().len(), 3 << 20);
        drop((unpolled, unread, upload));
        assert_eq!(text(get("/last")).await.unwrap(), "/last");
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn a_runtime_that_stops_does_not_stall_a_stream_on_another_executor() {
    watchdog(|| {
        let ((server, gate), client) = (hyper_server(10), client());
        let reactor = Reactor::new().unwrap();
        let wakes = WakeCount::default();
        on(&reactor, text(client.get(server.url("/opens")))).unwrap();
        let mut waiting = client.get(server.url("/held")).send();
        assert!(wakes.poll(&mut waiting).is_pending());
        let mut abandoned = client.get(server.url("/ignore")).send();
        on(&reactor, async {
            text(client.get(server.url("/between"))).await.unwrap();
            for _ in 0..3 {
                assert!(futures::poll!(&mut abandoned).is_pending());
                yield_now().await;
            }
        });
        let before = wakes.wakes();
        gate.add_permits(1);
        eventually("the response wakes its request", || wakes.wakes() > before);
        assert_eq!(on_futures(waiting).unwrap().status(), 200);
    });
}

#[test]
fn host_becomes_the_authority_and_connection_headers_are_left_out() {
    run_everywhere(async || {
        let (server, _) = hyper_server(10);
        let request = client()
            .get(server.url("/headers?q#f"))
            .header("host", "site.test");
        let response = request
            .header("connection", "close")
            .header("a", "b")
            .send()
            .await
            .unwrap();
        let has = |name| response.headers().contains_key(name);
        assert!(has("a") && has("user-agent") && !has("host") && !has("connection"));
        assert_eq!(response.text().await.unwrap(), "http://site.test/headers?q");
    });
}

#[test]
fn limits_fail_one_stream_and_spare_the_connection() {
    run_everywhere(async || {
        let (server, _) = hyper_server(1);
        let client = builder()
            .max_body_size(1 << 20)
            .max_head_size(1000)
            .build()
            .unwrap();
        let get = |path| client.get(server.url(path));
        fails(text(get("/endless")).await, ErrorKind::Limit, "1048576");
        fails(
            text(get("/headers").header("a", "b".repeat(1000))).await,
            ErrorKind::Limit,
            "1000",
        );
        fails(
            text(get("/held").timeout(SHORT)).await,
            ErrorKind::Timeout,
            "response head",
        );
        let unread = get("/endless").send().await.unwrap();
        fails(
            text(get("/").timeout(SHORT)).await,
            ErrorKind::Timeout,
            "1 streams",
        );
        drop(unread);
        assert_eq!(text(get("/last")).await.unwrap(), "/last");
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn a_connection_closes_when_its_client_and_responses_are_gone() {
    run_everywhere(async || {
        let (server, _) = hyper_server(10);
        let mut response = client().get(server.url("/endless")).send().await.unwrap();
        for _ in 0..300 {
            response.chunk().await.unwrap().unwrap();
        }
        drop(response);
        server.wait_ended(1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn bytes_that_leave_the_kernels_buffer_are_progress() {
    use std::io::Read;

    use super::frames::*;

    const SIZE: usize = 1 << 20;
    crate::run(async {
        for limit in crate::longer_limits().skip(1) {
            // With a small receive buffer, what the server has not read stays on the client's side.
            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let small = socket2::SockRef::from(&listener).set_recv_buffer_size(SIZE / 64);
            small.unwrap();
            let server = crate::server::Server::on(listener, move |mut peer| {
                peer.stream.read_exact(&mut [0; 24])?;
                let wide = (1_u32 << 30).to_be_bytes();
                peer.send(frame(SETTINGS, 0, 0, &[&b"\0\x04"[..], &wide].concat()))?;
                peer.send(frame(WINDOW_UPDATE, 0, 0, &wide))?;
                while next(&mut peer, DATA)?.flags & END_STREAM == 0 {
                    thread::sleep(limit / 16);
                }
                peer.send(response(1, b"ok"))?;
                peer.drain()
            });
            let client = builder().read_timeout(limit).build().unwrap();
            let upload = client.put(server.url("/")).body(vec![0; SIZE]);
            if text(upload).await.is_ok() {
                return;
            }
        }
        panic!("an upload timed out while the server was reading it");
    });
}
