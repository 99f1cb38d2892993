//! Reuse, retries, the limit on connections, and expiry.

use std::sync::Barrier;

use futures::future::join_all;
use wakeline_http::{ErrorKind, Method};
use wakeline_testkit::{WakeCount, eventually};

use crate::bodies::streamed;
use crate::server::{OK, Server, reply};
use crate::{SHORT, builder, client, fails, longer_limits, run, run_on_both, text};

/// Answers a connection's first request, and closes on reading its second.
fn closes_on_reuse(last_words: &'static str) -> Server {
    Server::start(move |mut peer| {
        peer.request()?;
        peer.send(OK)?;
        peer.request()?;
        peer.send(last_words)
    })
}

#[test]
fn an_idempotent_request_is_retried_when_its_pooled_connection_closes() {
    run_on_both(async || {
        for method in [Method::GET, Method::PUT, Method::DELETE] {
            let server = closes_on_reuse("");
            let client = client();
            for _ in 0..2 {
                let request = client.request(method.clone(), server.url("/")).body("abc");
                assert_eq!(text(request).await.unwrap(), "ok");
            }
            assert_eq!((server.connections(), server.requests().len()), (2, 3));
            assert_eq!(server.last().body, b"abc");
        }
    });
}

#[test]
fn a_post_or_a_stream_is_not_retried() {
    run_on_both(async || {
        for (method, body) in [(Method::POST, "a".into()), (Method::PUT, streamed(&["a"]))] {
            let server = closes_on_reuse("");
            let client = client();
            text(client.get(server.url("/"))).await.unwrap();
            let request = client.request(method, server.url("/")).body(body);
            fails(text(request).await, ErrorKind::Network, "closed");
            assert_eq!((server.connections(), server.requests().len()), (1, 2));
        }
    });
}

#[test]
fn a_request_is_not_retried_once_it_has_been_answered_or_on_a_new_connection() {
    run(async {
        let server = closes_on_reuse("HTTP/1.");
        let client = client();
        text(client.get(server.url("/"))).await.unwrap();
        fails(
            text(client.get(server.url("/"))).await,
            ErrorKind::Protocol,
            "truncated",
        );
        assert_eq!(server.connections(), 1);

        let server = Server::closing_after("");
        fails(
            text(client.get(server.url("/"))).await,
            ErrorKind::Network,
            "closed",
        );
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn a_post_is_not_sent_on_a_connection_that_closed_while_idle() {
    run(async {
        let server = Server::closing_after(OK);
        let client = client();
        for done in 1..=3 {
            assert_eq!(text(client.post(server.url("/"))).await.unwrap(), "ok");
            server.wait_ended(done);
        }
    });
}

#[test]
fn what_a_server_says_while_idle_is_not_taken_for_a_response() {
    static TURN: Barrier = Barrier::new(2);
    run(async {
        let server = Server::start(|mut peer| {
            peer.request()?;
            peer.send(OK)?;
            if peer.index == 0 {
                TURN.wait();
                peer.send(OK.replace("200", "408"))?;
                TURN.wait();
            }
            peer.drain()
        });
        let client = client();
        text(client.get(server.url("/"))).await.unwrap();
        TURN.wait();
        TURN.wait();
        assert_eq!(
            client.get(server.url("/")).send().await.unwrap().status(),
            200
        );
    });
}

#[test]
fn requests_beyond_the_limit_wait_and_get_their_own_answers() {
    run_on_both(async || {
        let server = Server::limited(3, |peer| peer.serve(|request| reply("", request.target())));
        let client = builder().pool_max_per_host(3).build().unwrap();
        // No body is read until all heads are here: a small one must not hold its connection.
        let sent = (0..200).map(|n| client.get(server.url(&format!("/{n}"))).send());
        for (n, response) in join_all(sent).await.into_iter().enumerate() {
            assert_eq!(response.unwrap().text().await.unwrap(), format!("/{n}"));
        }
        assert!(server.connections() <= 3);
        fails(
            builder().pool_max_per_host(0).build(),
            ErrorKind::Builder,
            "at least 1",
        );
    });
}

#[test]
fn a_full_host_delays_no_other_and_its_timeout_says_what_to_do() {
    run_on_both(async || {
        let full = Server::limited(1, |peer| peer.serve(|_| &OK[..OK.len() - 1]));
        let other = Server::always(OK);
        let client = builder().pool_max_per_host(1).build().unwrap();
        let unread = client.get(full.url("/")).send().await.unwrap();
        assert_eq!(text(client.get(other.url("/"))).await.unwrap(), "ok");
        let waiting = client.get(full.url("/")).timeout(SHORT);
        fails(
            text(waiting).await,
            ErrorKind::Timeout,
            "read or drop earlier responses",
        );
        drop(unread);
        assert_eq!(
            client.get(full.url("/")).send().await.unwrap().status(),
            200
        );
    });
}

#[test]
fn a_queue_that_moves_is_not_a_timeout() {
    run_on_both(async || {
        // Under load one answer may overrun the limit, so try longer ones.
        for limit in longer_limits() {
            let server = Server::limited(1, move |peer| {
                peer.serve(|_| {
                    std::thread::sleep(limit / 10);
                    OK
                })
            });
            let client = builder()
                .pool_max_per_host(1)
                .read_timeout(limit)
                .build()
                .unwrap();
            let outcomes = join_all((0..30).map(|_| text(client.get(server.url("/"))))).await;
            if outcomes.iter().all(Result::is_ok) {
                return;
            }
        }
        panic!("requests timed out in a queue that was moving");
    });
}

#[test]
fn a_request_dropped_at_any_poll_poisons_nothing() {
    run_on_both(async || {
        let server = Server::limited(1, |mut peer| {
            loop {
                let request = peer.request()?;
                reply("", request.target())
                    .chunks(16)
                    .try_for_each(|part| peer.send(part))?;
            }
        });
        let client = builder().pool_max_per_host(1).build().unwrap();
        for polls in (0..6).cycle().take(60) {
            let wakes = WakeCount::default();
            let mut dropped = Box::pin(text(client.get(server.url("/dropped"))));
            let _finished = (0..polls).any(|_| wakes.poll(&mut dropped).is_ready());
            drop(dropped);
            assert_eq!(
                text(client.get(server.url("/kept"))).await.unwrap(),
                "/kept"
            );
        }
    });
}

#[test]
fn a_dropped_request_or_response_frees_its_socket_and_its_waker() {
    run_on_both(async || {
        let server = Server::always("");
        let client = client();
        let wakes = WakeCount::default();
        let mut request = client.get(server.url("/")).send();
        eventually("the request arrives", || {
            assert!(wakes.poll(&mut request).is_pending());
            !server.requests().is_empty()
        });
        drop(request);
        server.wait_ended(1);
        eventually("the wakers are dropped", || wakes.held() == 0);

        let server = Server::always(&OK[..OK.len() - 1]);
        drop(client.get(server.url("/")).send().await.unwrap());
        server.wait_ended(1);
    });
}

#[test]
fn idle_connections_expire_with_nobody_polling() {
    run_on_both(async || {
        let client = builder().pool_idle_timeout(SHORT).build().unwrap();
        let servers = [Server::always(OK), Server::always(OK)];
        for round in 1..=2 {
            for server in &servers {
                text(client.get(server.url("/"))).await.unwrap();
            }
            servers.iter().for_each(|server| server.wait_ended(round));
        }
    });
}

#[test]
fn dropping_the_client_closes_its_idle_connections() {
    run_on_both(async || {
        let server = Server::always(OK);
        let mut response = client().get(server.url("/")).send().await.unwrap();
        while response.chunk().await.unwrap().is_some() {}
        server.wait_ended(1);
    });
}

#[test]
fn reuse_can_be_refused() {
    run(async {
        let server = Server::always(OK);
        let client = client();
        let no_reuse = builder().pool_max_idle_per_host(0).build().unwrap();
        text(no_reuse.get(server.url("/"))).await.unwrap();
        text(client.get(server.url("/")).header("connection", "close"))
            .await
            .unwrap();
        server.wait_ended(2);
    });
}

#[test]
fn the_oldest_idle_connection_makes_room() {
    run_on_both(async || {
        let client = builder().pool_max_idle(2).build().unwrap();
        let servers = [(); 3].map(|()| Server::always(OK));
        for index in [0, 1, 2, 1, 2] {
            text(client.get(servers[index].url("/"))).await.unwrap();
        }
        servers[0].wait_ended(1);
        assert_eq!(servers.each_ref().map(Server::connections), [1; 3]);
    });
}
