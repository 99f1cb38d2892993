//! What is particular to HTTP/2, against hyper's server and against scripts of frames.

mod frames;
mod hostile;
mod hyper_server;
mod memory;
mod model;
mod model_server;
mod retries;
mod rules;
mod streams;

use wakeline_http::{Client, ClientBuilder};
use wakeline_testkit::peers::{on_futures, on_tokio};

/// Runs `test` on wakeline's runtime, on tokio's and on `futures::executor`.
fn run_everywhere(test: impl AsyncFn() + Send + 'static) {
    wakeline_testkit::watchdog(move || {
        wakeline_runtime::block_on(test());
        on_tokio(test());
        on_futures(test());
    });
}

fn builder() -> ClientBuilder {
    crate::builder().http2_prior_knowledge()
}

fn client() -> Client {
    builder().build().unwrap()
}
