//! Requests that are cancelled, or lose their connection, before they are written.

use std::time::Duration;

use futures::future::join_all;
use wakeline_http::Client;
use wakeline_timer::{Instant, timeout_at};

use crate::server::{OK, Seen, Server};
use crate::{SHORT, builder, is_http2, run_on_both, text};

/// `/held` is never answered in full.
fn answer(request: &Seen) -> &'static str {
    &OK[..OK.len() - usize::from(request.target() == "/held")]
}

/// A server and a client that have room for one request.
async fn one_at_a_time() -> (Server, Client) {
    let server = Server::limited(1, |peer| peer.serve(answer));
    let client = builder().pool_max_per_host(1).build().unwrap();
    text(client.get(server.url("/first"))).await.unwrap();
    (server, client)
}

async fn assert_no_delete_arrives(server: &Server, client: &Client) {
    text(client.get(server.url("/last"))).await.unwrap();
    // A request that is reset at once may be no more than a connection that breaks, or a new run.
    assert_eq!(server.runs(), 2);
    assert_eq!(server.connections(), if is_http2() { 1 } else { 2 });
    let seen = server.requests();
    assert!(
        seen.iter().all(|it| it.line().starts_with("GET")),
        "{seen:?}"
    );
}

#[test]
fn requests_that_time_out_in_the_queue_are_never_sent() {
    run_on_both(async || {
        let (server, client) = one_at_a_time().await;
        let held = client.get(server.url("/held")).send().await.unwrap();
        let deletes = (0..100).map(|_| client.delete(server.url("/")).timeout(SHORT).send());
        for outcome in join_all(deletes).await {
            assert!(outcome.unwrap_err().is_timeout());
        }
        drop(held);
        assert_no_delete_arrives(&server, &client).await;
    });
}

#[test]
fn requests_that_their_callers_give_up_together_are_not_sent_as_each_makes_room() {
    run_on_both(async || {
        for drops in [true, false] {
            let (server, client) = one_at_a_time().await;
            let held = client.get(server.url("/held")).send().await.unwrap();
            let deadline = Instant::now() + SHORT;
            let delete = |_| timeout_at(deadline, client.delete(server.url("/")).send());
            let mut deletes = Box::pin(join_all((0..20).map(delete)));
            if futures::poll!(&mut deletes).is_pending() && !drops {
                wakeline_timer::sleep_until(deadline + Duration::from_millis(2)).await;
                drop(held);
                assert!(deletes.await.iter().all(Result::is_err));
            } else {
                drop((held, deletes));
            }
            assert_no_delete_arrives(&server, &client).await;
        }
    });
}

/// The client asks for cookies after it has chosen a connection, and before it writes to it.
#[cfg(feature = "cookies")]
#[test]
fn a_post_whose_connection_is_reset_before_it_is_written_goes_to_another() {
    use std::sync::{Arc, Mutex};

    use wakeline_http::{Url, cookie::CookieStore, header::HeaderValue};

    use crate::bodies::streamed;
    use crate::relay::Relay;

    struct Resets(Mutex<Option<Relay>>);

    impl CookieStore for Resets {
        fn set_cookies(&self, _: &mut dyn Iterator<Item = &HeaderValue>, _: &Url) {}

        fn cookies(&self, url: &Url) -> Option<HeaderValue> {
            let relay = self.0.lock().unwrap().take_if(|_| url.path() == "/reset");
            relay?.reset();
            None
        }
    }

    // A reset is delayed while another test's child process shares the descriptor.
    wakeline_testkit::in_own_process(|| {
        run_on_both(async || {
            for (is_streamed, is_busy) in
                [(false, false), (true, false), (false, true), (true, true)]
            {
                let body = if is_streamed {
                    streamed(&["abc"])
                } else {
                    "abc".into()
                };
                let server = Server::answering(answer);
                let (front, relay) = Relay::to(server.address);
                let store = Arc::new(Resets(Some(relay).into()));
                let client = builder().cookie_provider(store).build().unwrap();
                // In HTTP/2 another request is then using the connection.
                let path = if is_busy && is_http2() { "/held" } else { "/" };
                let _first = client.get(front.url(path)).send().await.unwrap();
                text(client.post(front.url("/reset")).body(body))
                    .await
                    .unwrap();
                assert_eq!((server.connections(), server.requests().len()), (2, 2));
                assert_eq!(server.last().body, b"abc");
            }
        });
    });
}
