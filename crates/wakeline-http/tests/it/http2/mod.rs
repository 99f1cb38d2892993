//! HTTP/2, against hyper's server and against scripts of frames.

mod frames;
mod hostile;
mod hyper_server;
mod retries;
mod streams;

use wakeline_http::{Client, ClientBuilder};

fn builder() -> ClientBuilder {
    crate::builder().http2_prior_knowledge()
}

fn client() -> Client {
    builder().build().unwrap()
}
