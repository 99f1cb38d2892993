//! Limits on size and time.

use std::time::Duration;

use wakeline_http::ErrorKind;

use crate::framing::{gzip, truncation};
use crate::server::{CHUNKED, OK, Server, reply};
use crate::{SHORT, builder, client, fails, is_http2, longer_limits, run, run_on_both, text};

/// Sends `start`, and then `repeated` after each `pause` until the client leaves.
fn endless(start: &'static str, repeated: Vec<u8>, pause: Duration) -> Server {
    Server::start(move |mut peer| {
        peer.request()?;
        peer.send(start)?;
        loop {
            peer.send(&repeated)?;
            std::thread::sleep(pause);
        }
    })
}

#[test]
fn a_head_without_end_is_refused_at_the_default_limit() {
    run(async {
        let server = endless(
            "HTTP/1.1 200 OK\r\n",
            b"X: y\r\n".repeat(1000),
            Duration::ZERO,
        );
        fails(
            text(client().get(server.url("/"))).await,
            ErrorKind::Limit,
            "262144 bytes",
        );
    });
}

#[test]
fn a_body_that_inflates_without_end_is_refused_at_the_limit() {
    run_on_both(async || {
        let head = "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n";
        let server = endless(head, gzip(&[0; 1 << 18]), Duration::ZERO);
        let client = builder().max_body_size(1 << 20).build().unwrap();
        fails(
            text(client.get(server.url("/"))).await,
            ErrorKind::Limit,
            "1048576 bytes",
        );
    });
}

#[test]
fn the_body_limit_is_exact_and_spares_streaming() {
    run_on_both(async || {
        let client = builder().max_body_size(2).build().unwrap();
        let server = Server::always(OK);
        assert_eq!(text(client.get(server.url("/"))).await.unwrap(), "ok");
        for wire in [
            reply("", "abc"),
            format!("{CHUNKED}3\r\nabc\r\n0\r\n\r\n").into(),
        ] {
            let server = Server::always(wire);
            fails(
                text(client.get(server.url("/"))).await,
                ErrorKind::Limit,
                "2 bytes",
            );
            let mut response = client.get(server.url("/")).send().await.unwrap();
            assert_eq!(response.chunk().await.unwrap().unwrap(), "abc");
        }
    });
}

#[test]
fn a_huge_declared_length_is_refused_at_once_and_never_allocated() {
    run_on_both(async || {
        let wire = format!(
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\nok",
            1_u64 << 62
        );
        let server = Server::always(wire.clone());
        fails(
            text(client().get(server.url("/"))).await,
            ErrorKind::Limit,
            "268435456 bytes",
        );

        let server = Server::closing_after(wire);
        let client = builder().max_body_size(usize::MAX).build().unwrap();
        fails(
            text(client.get(server.url("/"))).await,
            truncation(),
            "truncated",
        );
    });
}

#[test]
fn silence_is_a_timeout_that_names_the_phase() {
    run_on_both(async || {
        let server = Server::always("");
        let client = builder().read_timeout(SHORT).build().unwrap();
        let words = "timed out after 30ms waiting for the response head";
        assert!(
            fails(
                text(client.get(server.url("/"))).await,
                ErrorKind::Timeout,
                words
            )
            .is_timeout()
        );
        server.wait_ended(1);
    });
}

/// Repeats a request with ever longer limits until one is reached in `phase`. On a loaded machine
/// a short limit may be reached in an earlier phase.
async fn times_out_in(phase: &str, request: impl Fn(Duration) -> wakeline_http::RequestBuilder) {
    for limit in longer_limits() {
        let error = fails(
            text(request(limit)).await,
            ErrorKind::Timeout,
            &format!("{limit:?}"),
        );
        if error.to_string().ends_with(phase) {
            return;
        }
    }
    panic!("no timeout ended with {phase:?}");
}

#[test]
fn silence_inside_the_body_is_a_timeout() {
    run_on_both(async || {
        let server = Server::always(&OK[..OK.len() - 1]);
        let get = |limit| {
            builder()
                .read_timeout(limit)
                .build()
                .unwrap()
                .get(server.url("/"))
        };
        times_out_in("reading the response body", get).await;
    });
}

#[test]
fn a_drip_is_stopped_by_the_total_deadline() {
    run_on_both(async || {
        let drips = [
            ("HTTP/1.1 200 OK\r\nX: ", "waiting for the response head"),
            ("HTTP/1.1 200 OK\r\n\r\n", "reading the response body"),
        ];
        for (start, phase) in drips {
            let server = endless(start, b"x".into(), Duration::from_millis(2));
            let get = |limit| {
                builder()
                    .timeout(limit)
                    .build()
                    .unwrap()
                    .get(server.url("/"))
            };
            times_out_in(phase, get).await;
        }
    });
}

#[test]
fn the_total_deadline_holds_when_data_is_always_ready() {
    run_on_both(async || {
        let server = endless("HTTP/1.1 200 OK\r\n\r\n", vec![0; 1 << 16], Duration::ZERO);
        let outcome: wakeline_http::Result<()> = async {
            let mut response = client().get(server.url("/")).timeout(SHORT).send().await?;
            loop {
                response.chunk().await?;
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        .await;
        fails(outcome, ErrorKind::Timeout, "total deadline of 30ms");
    });
}

#[test]
fn the_total_deadline_spans_redirects() {
    run_on_both(async || {
        let server =
            Server::always("HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n");
        let client = builder().redirect(wakeline_http::redirect::Policy::limited(usize::MAX));
        let request = client.timeout(SHORT).build().unwrap().get(server.url("/"));
        fails(text(request).await, ErrorKind::Timeout, "total deadline");
    });
}

#[test]
fn progress_renews_the_time_limit() {
    run_on_both(async || {
        // Under load a pause may overrun the limit, so try longer ones. Without renewal, none works.
        for limit in longer_limits() {
            let server = Server::start(move |mut peer| {
                peer.request()?;
                peer.send(CHUNKED)?;
                let body = format!("1e\r\n{}\r\n0\r\n\r\n", "x".repeat(30));
                body.bytes().try_for_each(|byte| {
                    std::thread::sleep(limit / 10);
                    peer.send([byte])
                })
            });
            let client = builder().read_timeout(limit).build().unwrap();
            if text(client.get(server.url("/"))).await.is_ok() {
                return;
            }
        }
        panic!("a response timed out while it was arriving");
    });
}

#[test]
fn the_largest_limits_mean_none() {
    run_on_both(async || {
        let server = Server::always(OK);
        let never = Duration::MAX;
        let client = builder()
            .timeout(never)
            .read_timeout(never)
            .connect_timeout(never);
        let client = client
            .pool_idle_timeout(never)
            .pool_max_per_host(usize::MAX);
        let client = client.max_head_size(usize::MAX).build().unwrap();
        for _ in 0..2 {
            assert_eq!(text(client.get(server.url("/"))).await.unwrap(), "ok");
        }
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn one_request_can_lift_or_tighten_the_read_timeout() {
    run_on_both(async || {
        let slow = Server::answering(|_| {
            std::thread::sleep(SHORT * 3);
            OK
        });
        let impatient = builder().read_timeout(SHORT).build().unwrap();
        let lifted = impatient.get(slow.url("/")).read_timeout(Duration::MAX);
        assert_eq!(text(lifted.try_clone().unwrap()).await.unwrap(), "ok");

        let silent = Server::always("");
        let tightened = text(client().get(silent.url("/")).read_timeout(SHORT)).await;
        assert!(fails(tightened, ErrorKind::Timeout, "after 30ms").is_request());
    });
}

#[test]
fn interim_responses_are_progress_and_count_toward_the_limit_on_the_head() {
    run_on_both(async || {
        const INTERIM: &str = "HTTP/1.1 102 Processing\r\n\r\n";
        let many = Server::always(INTERIM.repeat(200) + OK);
        assert_eq!(text(client().get(many.url("/"))).await.unwrap(), "ok");
        let strict = builder().max_head_size(1000).build().unwrap();
        fails(
            text(strict.get(many.url("/"))).await,
            ErrorKind::Limit,
            "1000 bytes",
        );

        for limit in longer_limits() {
            let server = Server::start(move |mut peer| {
                peer.request()?;
                for _ in 0..30 {
                    std::thread::sleep(limit / 10);
                    peer.send(INTERIM)?;
                }
                peer.send(OK)
            });
            if text(client().get(server.url("/")).read_timeout(limit))
                .await
                .is_ok()
            {
                return;
            }
        }
        panic!("a request timed out while the server said that it was at work");
    });
}

#[test]
fn decompression_of_a_body_that_has_arrived_yields_and_keeps_to_the_deadline() {
    run_on_both(async || {
        let packed = gzip(&gzip(&[0; 1 << 20]).repeat(100));
        let large = Server::always(reply("Content-Encoding: gzip, gzip\r\n", packed));
        let mut all = Box::pin(client().get(large.url("/")).send().await.unwrap().bytes());
        assert!(futures::poll!(&mut all).is_pending());

        let small = Server::always(reply("Content-Encoding: gzip\r\n", gzip(b"ok")));
        for limit in longer_limits() {
            let get = |server: &Server| client().get(server.url("/")).timeout(limit).send();
            let (Ok(large), Ok(small)) = futures::join!(get(&large), get(&small)) else {
                continue;
            };
            wakeline_timer::sleep(limit).await;
            fails(large.bytes().await, ErrorKind::Timeout, "total deadline");
            // In HTTP/2 its end may come after its head, and is then too late.
            return assert!(is_http2() || small.text().await.unwrap() == "ok");
        }
        panic!("no response came in time");
    });
}
