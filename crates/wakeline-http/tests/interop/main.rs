//! The client against servers that others wrote, which each test starts on loopback.
//!
//! Every test is ignored, because it needs programs from outside. On Debian:
//!
//! ```sh
//! apt-get install nginx-light tinyproxy-bin microsocks gunicorn python3-httpbin
//! cargo test -p wakeline-http --all-features --test interop -- --ignored
//! ```

#![cfg(all(unix, feature = "__tls", feature = "json"))]

#[path = "../support/authority.rs"]
mod authority;
mod daemon;
mod httpbin;
#[cfg(feature = "socks")]
mod microsocks;
mod nginx;
#[cfg(feature = "http2")]
mod nginx_http2;
mod tinyproxy;

use wakeline_http::{Client, ClientBuilder};

#[track_caller]
fn run(test: impl Future<Output = wakeline_http::Result<()>> + Send + 'static) {
    wakeline_testkit::watchdog(|| futures::executor::block_on(test)).unwrap();
}

/// Runs `test` on wakeline's runtime, on tokio's and on `futures::executor`.
#[allow(dead_code, reason = "only the tests of optional features use it")]
fn run_everywhere(test: impl AsyncFn() -> wakeline_http::Result<()> + Send + 'static) {
    use wakeline_testkit::peers::{on_futures, on_tokio};
    wakeline_testkit::watchdog(move || {
        wakeline_runtime::block_on(test()).expect("on wakeline");
        on_tokio(test()).expect("on tokio");
        on_futures(test()).expect("on futures");
    });
}

fn builder() -> ClientBuilder {
    Client::builder().no_proxy()
}
