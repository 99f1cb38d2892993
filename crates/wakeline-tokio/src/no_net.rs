//! Without the feature `net`, only the name of the trait for addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

/// What a socket can be bound or connected to. Host names need the feature `net`.
pub trait ToSocketAddrs: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! addresses {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl ToSocketAddrs for $type {}
    )*};
}

addresses!(SocketAddr, SocketAddrV4, SocketAddrV6, &[SocketAddr]);
addresses!((IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16));

impl<T: ToSocketAddrs + ?Sized> sealed::Sealed for &T {}
impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}
