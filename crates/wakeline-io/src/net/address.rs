//! From what a caller names to socket addresses.

use std::future::poll_fn;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::task::Poll;
use std::{fmt, io};

use wakeline_core::budget;
use wakeline_reactor::backend;

use self::sealed::{Sealed, Target};
use crate::blocking::unblock;
use crate::error::during;

/// A socket address, a slice of them, or a host and a port, as in `"example.com:80"` and
/// `("example.com", 80)`.
///
/// A name goes to the system's resolver, on the blocking pool. A numeric address is parsed in
/// place. The trait is sealed.
pub trait ToSocketAddrs: Sealed {}

/// Resolves `host` to its socket addresses, in the system's order of preference.
///
/// An error names the host.
///
/// # Cancel safety
///
/// Cancel safe. The system's lookup runs on, and delays neither shutdown nor exit.
pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    Ok(host.target().resolve().await?.into_iter())
}

/// Tries `operation` on each address of `target` until it succeeds, or returns the last error.
pub(super) async fn first_that_works<T>(
    verb: &str,
    target: Target,
    mut operation: impl FnMut(SocketAddr) -> io::Result<T>,
) -> io::Result<T> {
    let mut failure = no_addresses();
    for address in target.resolve().await? {
        match operation(address) {
            Ok(value) => return Ok(value),
            Err(error) => failure = during(format_args!("{verb} {address}"), error),
        }
    }
    Err(failure)
}

pub(super) fn no_addresses() -> io::Error {
    invalid("could not resolve to any address: the list is empty")
}

fn invalid(why: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}

pub(super) mod sealed {
    use std::net::SocketAddr;

    pub trait Sealed {
        fn target(&self) -> Target;
    }

    /// An owned form of every [`ToSocketAddrs`](super::ToSocketAddrs).
    #[derive(Debug)]
    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        Name(String, u16),
        /// Text that does not end in a port.
        Malformed(String),
    }
}

impl Target {
    pub(super) async fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        self.resolve_with(backend::resolve).await
    }

    async fn resolve_with(
        &self,
        resolver: impl FnOnce(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + 'static,
    ) -> io::Result<Vec<SocketAddr>> {
        let resolved = match self {
            Target::One(address) => Ok(vec![*address]),
            Target::Many(addresses) => Ok(addresses.clone()),
            Target::Name(host, port) => {
                let host = host.clone();
                let port = *port;
                unblock(move || resolver(&host, port)).await
            }
            Target::Malformed(_) => {
                // So that a loop which retries yields, as it does when a lookup fails.
                poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(()))).await;
                Err(invalid(
                    "invalid socket address: expected host:port, with a port up to 65535",
                ))
            }
        };
        resolved.map_err(|error| during(format_args!("resolve {self}"), error))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::One(address) => address.fmt(f),
            Target::Many(addresses) => write!(f, "{addresses:?}"),
            Target::Name(host, port) => write!(f, "{}:{port}", host.escape_debug()),
            Target::Malformed(text) => write!(f, "{text:?}"),
        }
    }
}

fn host_and_port(host: &str, port: u16) -> Target {
    match host.parse::<IpAddr>() {
        Ok(ip) => Target::One((ip, port).into()),
        Err(_) => Target::Name(host.to_owned(), port),
    }
}

fn parse(text: &str) -> Target {
    if let Ok(address) = text.parse() {
        return Target::One(address);
    }
    let parts = text.rsplit_once(':');
    match parts.and_then(|(host, port)| Some((host, port.parse().ok()?))) {
        Some((host, port)) => host_and_port(host, port),
        None => Target::Malformed(text.to_owned()),
    }
}

macro_rules! targets {
    ($($($type:ty),+ => |$this:ident| $target:expr;)*) => {$($(
        impl ToSocketAddrs for $type {}

        impl Sealed for $type {
            fn target(&self) -> Target {
                let $this = self;
                $target
            }
        }
    )+)*};
}

targets! {
    SocketAddr => |address| Target::One(*address);
    SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |address| Target::One(SocketAddr::from(*address));
    [SocketAddr] => |addresses| Target::Many(addresses.to_vec());
    str, String => |text| parse(text);
    (&str, u16) => |pair| host_and_port(pair.0, pair.1);
    (String, u16) => |pair| host_and_port(&pair.0, pair.1);
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrs + ?Sized> Sealed for &T {
    fn target(&self) -> Target {
        (**self).target()
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn a_name_that_does_not_resolve_is_named_in_the_error() {
        let target = "db.invalid:5432".target();
        let unknown = |_: &str, _| Err(io::Error::new(io::ErrorKind::NotFound, "no such host"));
        let error = block_on(target.resolve_with(unknown)).unwrap_err();
        assert_eq!(error.to_string(), "resolve db.invalid:5432: no such host");
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn a_blocked_lookup_delays_neither_shutdown_nor_exit() {
        wakeline_testkit::in_own_process(|| {
            let (started, has_started) = futures::channel::oneshot::channel();
            let never_answers = |_: &str, _| {
                started.send(()).unwrap();
                loop {
                    std::thread::park();
                }
            };
            let runtime = wakeline::runtime::Runtime::new().unwrap();
            let target = "slow.invalid:80".target();
            let lookup = runtime.spawn(async move { target.resolve_with(never_answers).await });
            block_on(has_started).unwrap();
            drop(runtime);
            assert!(block_on(lookup).unwrap_err().is_cancelled());
        });
    }

    #[test]
    fn numeric_addresses_never_reach_the_resolver() {
        for target in ["[::1]:80".target(), ("::1", 80).target()] {
            let resolved = block_on(target.resolve_with(|host, _| panic!("looked up {host}")));
            assert_eq!(resolved.unwrap(), [(Ipv6Addr::LOCALHOST, 80).into()]);
        }
    }
}
