//! Any executor, several at once, and moving between them.

use std::sync::Barrier;
use std::thread;

use futures::future::{Either, join_all, select};
use wakeline_http::ErrorKind;
use wakeline_reactor::Reactor;
use wakeline_testkit::peers::{on_futures, on_smol, on_tokio};
use wakeline_testkit::{WakeCount, eventually, on_foreign_executors};

use crate::runtimes::on;
use crate::server::{OK, Server, reply};
use crate::{SHORT, block_on_both, builder, client, fails, text};

on_foreign_executors! {
    async fn a_request_completes() {
        let server = Server::always(reply("", "x".repeat(200_000)));
        assert_eq!(text(client().get(server.url("/"))).await.unwrap().len(), 200_000);
    }

    async fn a_request_times_out() {
        let server = Server::always("");
        fails(text(client().get(server.url("/")).timeout(SHORT)).await, ErrorKind::Timeout, "30ms");
    }
}

#[test]
fn a_pooled_connection_outlives_the_executor_that_opened_it() {
    block_on_both(|| {
        let server = Server::always(OK);
        let client = client();
        let fetch = || text(client.get(server.url("/")));
        let bodies = [
            on_tokio(fetch()),
            on_smol(fetch()),
            on_tokio(fetch()),
            on_futures(fetch()),
        ];
        assert_eq!(bodies.map(Result::unwrap), ["ok"; 4]);
        assert_eq!(server.connections(), 1);
    });
}

#[test]
fn one_client_serves_several_executors_at_once() {
    block_on_both(|| {
        let server = Server::limited(2, |peer| peer.serve(|request| reply("", request.target())));
        let client = builder().pool_max_per_host(2).build().unwrap();
        let batch = |name: &'static str| {
            let client = &client;
            let server = &server;
            join_all((0..50).map(move |n| async move {
                let path = format!("/{name}/{n}");
                assert_eq!(text(client.get(server.url(&path))).await.unwrap(), path);
            }))
        };
        thread::scope(|scope| {
            scope.spawn(|| on_tokio(batch("tokio")));
            scope.spawn(|| on_smol(batch("smol")));
            scope.spawn(|| on_futures(batch("futures")));
            scope.spawn(|| on(&Reactor::new().unwrap(), batch("first")));
            scope.spawn(|| on(&Reactor::new().unwrap(), batch("second")));
        });
        assert!(server.connections() <= 2);
    });
}

#[test]
fn a_request_moves_between_executors_before_its_head_and_inside_its_body() {
    static TURN: Barrier = Barrier::new(2);
    block_on_both(|| {
        let (asked, was_asked) = futures::channel::mpsc::unbounded();
        let server = Server::start(move |mut peer| {
            peer.request()?;
            asked.unbounded_send(()).unwrap();
            let (most, last) = OK.split_at(OK.len() - 1);
            [most, last].into_iter().try_for_each(|part| {
                TURN.wait();
                peer.send(part)
            })
        });
        let request = client().get(server.url("/")).send();
        let Either::Right((_, request)) =
            on_tokio(select(request, futures::StreamExt::into_future(was_asked)))
        else {
            panic!("nothing has been answered");
        };
        TURN.wait();
        let mut response = thread::spawn(|| on_smol(request)).join().unwrap().unwrap();
        assert_eq!(on_tokio(response.chunk()).unwrap().unwrap(), "o");
        TURN.wait();
        assert_eq!(on_futures(response.text()).unwrap(), "k");
    });
}

#[test]
fn the_latest_waker_is_woken() {
    static TURN: Barrier = Barrier::new(2);
    block_on_both(|| {
        let server = Server::answering(|_| {
            TURN.wait();
            OK
        });
        let first = WakeCount::default();
        let second = WakeCount::default();
        let mut request = client().get(server.url("/")).send();
        eventually("the request arrives", || {
            first.poll(&mut request).is_pending() && !server.requests().is_empty()
        });
        assert!(second.poll(&mut request).is_pending());
        eventually("the first waker is let go", || first.held() == 0);
        TURN.wait();
        eventually("the second waker is woken", || second.wakes() > 0);
    });
}
