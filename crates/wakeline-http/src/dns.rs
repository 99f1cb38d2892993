//! Replacing the system's resolver.

use std::error::Error as _;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use crate::error::BoxError;

/// The addresses of a name, in the order in which to try them.
pub type Addrs = Box<dyn Iterator<Item = SocketAddr> + Send>;

/// A look-up in progress.
pub type Resolving = Pin<Box<dyn Future<Output = Result<Addrs, BoxError>> + Send>>;

/// Turns names into addresses, for [`ClientBuilder::dns_resolver`](crate::ClientBuilder::dns_resolver).
pub trait Resolve: Send + Sync {
    /// Looks `name` up.
    ///
    /// A port that the URL spells out replaces the ports of the result. Otherwise the scheme's
    /// port replaces only a port of 0.
    fn resolve(&self, name: Name) -> Resolving;
}

impl<R: Resolve + ?Sized> Resolve for Arc<R> {
    fn resolve(&self, name: Name) -> Resolving {
        R::resolve(self, name)
    }
}

/// A host name, in lower-case ASCII. Never an IP address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `getaddrinfo`, on the blocking pool.
pub(crate) struct System;

impl Resolve for System {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = wakeline_io::net::lookup_host((name.as_str(), 0)).await;
            // Only the cause is kept: the caller names the host, and the port 0 is not real.
            let found = found.map_err(|error| match error.source() {
                Some(cause) => io::Error::new(error.kind(), cause.to_string()),
                None => error,
            })?;
            Ok(Box::new(Vec::from_iter(found).into_iter()) as Addrs)
        })
    }
}
