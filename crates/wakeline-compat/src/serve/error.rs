//! What goes wrong while a server keeps running.

use std::io;
use std::time::Duration;

use super::BoxError;

/// A failure that the server outlives. See [`Serve::on_error`](super::Serve::on_error).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The listener failed, most often for lack of descriptors. The server tries again.
    #[error("accept a connection: {0}")]
    Accept(io::Error),
    /// The TLS handshake failed.
    #[error("TLS handshake: {0}")]
    Tls(io::Error),
    /// A client was too slow with the head of a request, or sat idle for as long.
    #[error("read the head of a request: timed out after {0:?}")]
    HeaderTimeout(Duration),
    /// A connection ended in an error of the socket, the protocol or the service.
    #[error("serve a connection")]
    Connection(#[source] BoxError),
}
