//! On wakeline's own executor, whose reactor can stop, close, or pause its clock.

use std::time::Duration;

use futures::executor::block_on;
use wakeline_executor::{Config, Executor, yield_now};
use wakeline_http::ErrorKind;
use wakeline_reactor::Reactor;
use wakeline_testkit::{WakeCount, watchdog};
use wakeline_timer::{Instant, pause};

use crate::connecting::Fake;
use crate::relay::Relay;
use crate::server::{Gate, OK, Server};
use crate::{SHORT, block_on_both, builder, client, fails, text};

/// Runs `future` on a new executor that drives `reactor`.
pub(crate) fn on<F: Future>(reactor: &Reactor, future: F) -> F::Output {
    let _entered = reactor.enter();
    let executor = Executor::with_config(Config::new().park(reactor.clone()));
    executor.unwrap().block_on(future)
}

/// Polls `request` until `server` has read it.
async fn until_sent(mut request: impl Future + Unpin, server: &Server) {
    while server.requests().is_empty() {
        assert!(futures::poll!(&mut request).is_pending());
        yield_now().await;
    }
}

#[test]
fn a_request_and_its_connection_outlive_a_runtime_that_stops_or_closes() {
    block_on_both(|| {
        for closes in [false, true] {
            let (go, gate) = std::sync::mpsc::channel::<()>();
            let gate = std::sync::Mutex::new(gate);
            let server = Server::answering(move |_| {
                let _ = gate.lock().unwrap().recv();
                OK
            });
            let client = client();
            let first = Reactor::new().unwrap();
            let mut request = Box::pin(text(client.get(server.url("/"))));
            on(&first, until_sent(&mut request, &server));
            if closes {
                first.close();
            }
            drop(go);
            assert_eq!(on(&Reactor::new().unwrap(), request).unwrap(), "ok");
            assert_eq!(block_on(text(client.get(server.url("/")))).unwrap(), "ok");
            assert_eq!(server.connections(), 1);
        }
    });
}

#[test]
fn a_deadline_follows_its_request_to_another_runtime() {
    block_on_both(|| {
        let server = Server::always("");
        let first = Reactor::new().unwrap();
        let mut request = client().get(server.url("/")).timeout(SHORT).send();
        let entered = first.enter();
        let outcome = match WakeCount::default().poll(&mut request) {
            std::task::Poll::Ready(overran) => overran,
            std::task::Poll::Pending => {
                drop(entered);
                block_on(request)
            }
        };
        fails(outcome, ErrorKind::Timeout, "total deadline");
    });
}

#[test]
fn a_dropped_request_leaves_the_reactor_at_once() {
    watchdog(|| {
        let server = Server::always("");
        let client = client();
        let reactor = Reactor::new().unwrap();
        let mut request = client.get(server.url("/")).send();
        on(&reactor, until_sent(&mut request, &server));
        assert_eq!((reactor.sources(), reactor.timers()), (1, 1));
        drop(request);
        assert_eq!((reactor.sources(), reactor.timers()), (0, 0));
    });
}

#[test]
fn idle_connections_still_expire_after_their_runtime_has_closed() {
    block_on_both(|| {
        let server = Server::always(OK);
        let reactor = Reactor::new().unwrap();
        let client = builder().pool_idle_timeout(SHORT).build().unwrap();
        on(&reactor, text(client.get(server.url("/")))).unwrap();
        reactor.close();
        server.wait_ended(1);
    });
}

#[test]
fn a_paused_clock_fires_the_limits_that_were_set_and_no_default() {
    block_on_both(|| {
        let server = Server::answering(|request| {
            std::thread::sleep(SHORT);
            if request.target() == "/" { OK } else { "" }
        });
        let reactor = Reactor::new().unwrap();
        let hour = Duration::from_secs(3600);
        reactor.allow_pausing();
        on(&reactor, async {
            pause();
            let start = Instant::now();
            let default = client();
            for _ in 0..2 {
                assert_eq!(text(default.get(server.url("/"))).await.unwrap(), "ok");
            }
            assert_eq!((start.elapsed(), server.connections()), (Duration::ZERO, 1));

            let silent = || default.get(server.url("/silent"));
            fails(
                text(silent().read_timeout(hour)).await,
                ErrorKind::Timeout,
                "3600s",
            );
            fails(
                text(silent().timeout(hour)).await,
                ErrorKind::Timeout,
                "3600s",
            );
            let client = builder().dns_resolver(Fake(vec![])).connect_timeout(hour);
            let slow = text(client.build().unwrap().get("http://slow.test/")).await;
            fails(slow, ErrorKind::Timeout, "3600s");
        });
    });
}

#[test]
#[ignore = "waits for 40 s of real time; `cargo xtask load` runs it"]
fn the_default_time_limits_are_10_and_30_seconds() {
    watchdog(|| {
        let server = Server::answering(|request| if request.target() == "/" { OK } else { "" });
        let client = builder().dns_resolver(Fake(vec![])).build().unwrap();
        let reactor = Reactor::new().unwrap();
        reactor.allow_pausing();
        on(&reactor, async {
            let get = |path| text(client.get(server.url(path)));
            get("/").await.unwrap();
            pause();
            fails(get("/silent").await, ErrorKind::Timeout, "after 30s");
            let slow = text(client.get("http://slow.test/")).await;
            fails(slow, ErrorKind::Timeout, "after 10s");
        });
    });
}

#[test]
fn a_post_is_not_sent_on_a_connection_that_was_lost_while_its_runtime_stood_still() {
    block_on_both(|| {
        let server = Server::always(OK);
        let (front, relay) = Relay::to(server.address);
        let client = client();
        let reactor = Reactor::new().unwrap();
        for _ in 0..3 {
            on(&reactor, text(client.post(front.url("/")))).unwrap();
            relay.close();
        }
        assert_eq!(server.requests().len(), 3);
    });
}

#[test]
fn an_accepted_upload_outlives_a_runtime_that_stops() {
    block_on_both(|| {
        let gate = Gate::default();
        let held = gate.clone();
        let server = Server::start(move |mut peer| {
            let head = peer.head()?;
            peer.send(OK)?;
            held.wait();
            peer.body_of(head).map(drop)
        });
        let reactor = Reactor::new().unwrap();
        on(
            &reactor,
            text(client().put(server.url("/")).body(vec![0; 16 << 20])),
        )
        .unwrap();
        gate.open();
        server.wait_ended(1);
        assert_eq!(server.last().body.len(), 16 << 20);
    });
}
