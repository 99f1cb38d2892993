//! The client against servers that others wrote, which each test starts on loopback.
//!
//! Every test is ignored, because it needs programs from outside. On Debian:
//!
//! ```sh
//! apt-get install nginx-light tinyproxy-bin gunicorn python3-httpbin
//! cargo test -p wakeline-http --test interop -- --ignored
//! ```

#![cfg(all(unix, feature = "__tls", feature = "json"))]

#[path = "../support/authority.rs"]
mod authority;
mod daemon;
mod httpbin;
mod nginx;
mod tinyproxy;

use wakeline_http::{Client, ClientBuilder};

#[track_caller]
fn run(test: impl Future<Output = wakeline_http::Result<()>> + Send + 'static) {
    wakeline_testkit::watchdog(|| futures::executor::block_on(test)).unwrap();
}

fn builder() -> ClientBuilder {
    Client::builder().no_proxy()
}
