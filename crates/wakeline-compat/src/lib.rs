//! Runs hyper, axum, tower and tokio's libraries on wakeline.
//!
//! | to run | use | feature |
//! |---|---|---|
//! | an axum `Router` or any tower service | `serve` | `hyper` |
//! | hyper's own clients and servers | `HyperIo`, `HyperExecutor`, `HyperTimer` | `hyper` |
//! | code that wants tokio's I/O traits | `IntoTokio`, `FromTokio` | `tokio` |
//! | code that calls tokio's runtime | `Builder::tokio_context`, `TokioContext` | `tokio` |
//!
//! ```
//! use axum::{Router, routing::get};
//! use wakeline::net::TcpListener;
//!
//! wakeline::block_on(async {
//!     let app = Router::new().route("/", get(|| async { "hello" }));
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let stop = async {}; // A real server waits for a signal here.
//!     wakeline_compat::serve(listener, app).with_graceful_shutdown(stop).await
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "hyper")]
mod hyper;
#[cfg(any(feature = "hyper", feature = "tokio"))]
mod read_buffer;
#[cfg(feature = "hyper")]
mod serve;
#[cfg(feature = "tokio")]
mod tokio;
#[cfg(any(feature = "hyper", feature = "tokio"))]
mod wrapper;

#[cfg(feature = "tokio")]
pub use self::tokio::{FromTokio, IntoTokio, TokioContext, TokioDriver, TokioGuard};
#[cfg(feature = "hyper")]
pub use self::{
    hyper::{HyperExecutor, HyperIo, HyperTimer},
    serve::{Listener, Serve, ServeError, serve},
};
/// The version of rustls that [`Serve::tls`] takes.
#[cfg(all(feature = "hyper", feature = "tls"))]
pub use rustls;
