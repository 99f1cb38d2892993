//! The client against scripted servers on loopback.

mod bodies;
mod cancelling;
mod connecting;
mod conversions;
#[cfg(feature = "cookies")]
mod cookies;
mod default_client;
mod errors;
mod executors;
mod framing;
#[cfg(feature = "http2")]
mod gateway;
#[cfg(feature = "http2")]
mod http2;
mod limits;
mod load;
#[cfg(feature = "multipart")]
mod multipart;
mod pool;
mod proxies;
mod redirects;
mod relay;
mod requests;
mod runtimes;
mod server;
#[cfg(feature = "socks")]
mod socks;
#[cfg(feature = "__tls")]
mod tls;
mod uploads;

#[cfg(feature = "__tls")]
#[path = "../support/authority.rs"]
mod authority;

use std::cell::Cell;
use std::fmt::Debug;
use std::time::Duration;

use static_assertions::assert_impl_all;
use wakeline_http::{
    Body, Client, ClientBuilder, Error, ErrorKind, HttpFuture, Request, RequestBuilder, Response,
    Result,
};

assert_impl_all!(HttpFuture: Send, Unpin);
assert_impl_all!(Client: Send, Sync, Clone);
assert_impl_all!(ClientBuilder: Send, Sync);
assert_impl_all!(Request: Send, Sync);
assert_impl_all!(RequestBuilder: Send, Sync);
assert_impl_all!(Body: Send, Sync);
assert_impl_all!(Response: Send, Sync, Unpin);
assert_impl_all!(Error: Send, Sync, std::error::Error);

/// A limit for tests in which it is sure to be reached.
const SHORT: Duration = Duration::from_millis(30);

/// Ever longer limits, for a test in which a loaded machine may overrun a short one.
fn longer_limits() -> impl Iterator<Item = Duration> {
    (0..4).map(|doublings| SHORT * (1 << (2 * doublings)))
}

/// Runs a test under the watchdog.
#[track_caller]
fn run(test: impl Future<Output = ()> + Send + 'static) {
    wakeline_testkit::watchdog(|| futures::executor::block_on(test));
}

thread_local! {
    static IS_HTTP2: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread's [`builder`] and servers use HTTP/2.
fn is_http2() -> bool {
    IS_HTTP2.get()
}

/// Runs a scenario on each version of HTTP that is compiled in, under the watchdog.
#[track_caller]
fn run_on_both(scenario: impl AsyncFn() + Send + 'static) {
    block_on_both(move || futures::executor::block_on(scenario()));
}

/// As [`run_on_both`], for a scenario that has executors of its own.
#[track_caller]
fn block_on_both(scenario: impl Fn() + Send + 'static) {
    wakeline_testkit::watchdog(move || {
        scenario();
        if cfg!(feature = "http2") {
            println!("HTTP/1.1 has passed. Now HTTP/2:");
            IS_HTTP2.set(true);
            scenario();
        }
    });
}

fn builder() -> ClientBuilder {
    let builder = Client::builder().no_proxy().no_brotli().no_zstd();
    #[cfg(feature = "http2")]
    if is_http2() {
        return builder.http2_prior_knowledge();
    }
    builder
}

fn client() -> Client {
    builder().build().unwrap()
}

/// Sends a request and reads its body.
async fn text(request: RequestBuilder) -> Result<String> {
    request.send().await?.text().await
}

/// Asserts that `outcome` is an error of `kind` whose message holds `words`.
#[track_caller]
fn fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = outcome.expect_err(words);
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    let predicates: [(bool, &[ErrorKind]); 5] = [
        (error.is_builder(), &[ErrorKind::Url, ErrorKind::Builder]),
        (
            error.is_connect(),
            &[ErrorKind::Dns, ErrorKind::Connect, ErrorKind::Tls],
        ),
        (error.is_dns(), &[ErrorKind::Dns]),
        (error.is_body(), &[ErrorKind::Body]),
        (error.is_decode(), &[ErrorKind::Decode]),
    ];
    for (holds, kinds) in predicates {
        assert_eq!(holds, kinds.contains(&kind), "{kinds:?}: {error}");
    }
    error
}

/// Replaces the proxy variables of a test that runs `in_own_process`.
#[allow(unsafe_code)]
fn set_proxy_variables(variables: &[(&str, &str)]) {
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        for name in [name.to_owned(), name.to_uppercase()] {
            // SAFETY: the process runs one test, whose other threads read the environment only
            // through `std`, under its lock.
            unsafe { std::env::remove_var(name) };
        }
    }
    for (name, value) in variables {
        // SAFETY: as above.
        unsafe { std::env::set_var(name, value) };
    }
}
