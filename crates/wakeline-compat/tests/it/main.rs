//! The adapters, through the public API and on loopback.

#![cfg(all(feature = "hyper", feature = "tokio"))]

mod context;
mod hyper_traits;
mod names;
mod serve;
mod shutdown;
mod support;
#[cfg(feature = "tls")]
mod tls;
mod tokio_io;

use static_assertions::{assert_impl_all, assert_not_impl_any};
use wakeline::net::{TcpListener, TcpStream};
use wakeline_compat::*;

assert_impl_all!(HyperIo<TcpStream>: Send, Sync, Unpin);
assert_impl_all!(IntoTokio<TcpStream>: Send, Sync, Unpin);
assert_impl_all!(FromTokio<tokio::io::DuplexStream>: Send, Sync, Unpin);
assert_impl_all!(Serve<TcpListener, axum::Router>: Send);
assert_impl_all!(ServeError: std::error::Error, Send, Sync);
assert_impl_all!(TokioContext: Send, Sync);
assert_impl_all!(TokioDriver: Send);
assert_not_impl_any!(TokioGuard<'static>: Send);
