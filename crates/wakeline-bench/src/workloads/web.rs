//! HTTP, as a client and as a server.

use std::net::TcpListener;
use std::pin::pin;
use std::thread;
use std::time::Instant;

use axum::Router;
use axum::http::Version;
use axum::routing::get;
use futures::channel::oneshot;
use futures::future::{Either, select};

use super::leaves::listen;
use super::{Client, Runtime, serve, spawn};
use crate::load::LOOPBACK;
use crate::load::http::{self, BODY};
use crate::meter::{cpu_without, nanos_each, pin_to_one_core, warmed};
use crate::runtimes::{Group, measure, sum_of};
use crate::sample::Setup;
use crate::series::Series;

pub(super) const GROUP: Group = &[
    ("http_get", |setup| http_get(setup, Version::HTTP_11, 32)),
    ("http2_get", |setup| http_get(setup, Version::HTTP_2, 64)),
    ("axum_rate", |setup| {
        measure!(setup, async move { axum(setup).await.nanos_each })
    }),
    ("axum_p99", |setup| {
        measure!(setup, async move { axum(setup).await.latencies.p99() })
    }),
];

const CALLERS: usize = 64;

/// The client's processor time for a request.
fn http_get(setup: Setup, version: Version, getters: usize) -> f64 {
    if setup.threads == 1 {
        pin_to_one_core();
    }
    let each = setup.items_or(12_800) / getters;
    let runtime = Runtime::new(setup);
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    warmed(|| {
        let (running, stopped) = oneshot::channel::<()>();
        let client = || {
            assert_eq!(
                runtime.run(get_all(url.clone(), version, getters, each)),
                getters * each
            );
            drop(running);
        };
        let cpu = cpu_without(|| http::serve(&listener, version, stopped), client);
        nanos_each(cpu, getters * each)
    })
}

async fn get_all(url: String, version: Version, getters: usize, each: usize) -> usize {
    let mut client = Client::builder().no_proxy();
    if version == Version::HTTP_2 {
        client = client.http2_prior_knowledge();
    }
    let client = client.build().unwrap();
    let getter = |client: Client, url: String| async move {
        for _ in 0..each {
            let response = client.get(&url).send().await.unwrap();
            assert_eq!(
                (response.status().as_u16(), response.version()),
                (200, version)
            );
            assert!(response.bytes().await.unwrap() == BODY[..]);
        }
        each
    };
    let getters: Vec<_> = (0..getters)
        .map(|_| spawn(getter(client.clone(), url.clone())))
        .collect();
    sum_of!(getters)
}

struct Served {
    nanos_each: f64,
    latencies: Series,
}

async fn axum(setup: Setup) -> Served {
    let each = setup.items_or(25_600) / CALLERS;
    let app = Router::new().route("/", get(async || &BODY[..]));
    let listener = listen().await;
    let address = listener.local_addr().unwrap();
    let (report, served) = oneshot::channel();
    thread::spawn(move || {
        let start = Instant::now();
        let latencies = http::generate(address, CALLERS, each);
        report.send(Served {
            nanos_each: nanos_each(start.elapsed(), latencies.len()),
            latencies: Series::new(latencies),
        })
    });
    match select(served, pin!(serve(listener, app.with_state(())))).await {
        Either::Left((served, _)) => served.expect("the load generator succeeds"),
        Either::Right(_) => panic!("the server stopped"),
    }
}
