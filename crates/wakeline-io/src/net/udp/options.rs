//! The options of a UDP socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use super::UdpSocket;

impl UdpSocket {
    /// Whether the socket may send to a broadcast address (`SO_BROADCAST`).
    pub fn broadcast(&self) -> io::Result<bool> {
        self.0.std().broadcast()
    }

    /// Sets [`broadcast`](Self::broadcast).
    pub fn set_broadcast(&self, on: bool) -> io::Result<()> {
        self.0.std().set_broadcast(on)
    }

    /// The time to live of outgoing packets (`IP_TTL`).
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.std().ttl()
    }

    /// Sets [`ttl`](Self::ttl).
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.std().set_ttl(ttl)
    }

    /// The type of service of outgoing IPv4 packets (`IP_TOS`).
    pub fn tos_v4(&self) -> io::Result<u32> {
        self.0.raw().options().tos_v4()
    }

    /// Sets [`tos_v4`](Self::tos_v4).
    pub fn set_tos_v4(&self, tos: u32) -> io::Result<()> {
        self.0.raw().options().set_tos_v4(tos)
    }

    /// The traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
    #[cfg(any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd"
    ))]
    pub fn tclass_v6(&self) -> io::Result<u32> {
        self.0.raw().options().tclass_v6()
    }

    /// Sets [`tclass_v6`](Self::tclass_v6).
    #[cfg(any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd"
    ))]
    pub fn set_tclass_v6(&self, tclass: u32) -> io::Result<()> {
        self.0.raw().options().set_tclass_v6(tclass)
    }

    /// The name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn device(&self) -> io::Result<Option<Vec<u8>>> {
        self.0.raw().options().device()
    }

    /// Sets [`device`](Self::device).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn bind_device(&self, interface: Option<&[u8]>) -> io::Result<()> {
        self.0.raw().os_only("binding to a device")?;
        self.0.raw().options().bind_device(interface)
    }

    /// Whether IPv4 multicast packets come back to this host (`IP_MULTICAST_LOOP`).
    pub fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.0.std().multicast_loop_v4()
    }

    /// Sets [`multicast_loop_v4`](Self::multicast_loop_v4).
    pub fn set_multicast_loop_v4(&self, on: bool) -> io::Result<()> {
        self.0.std().set_multicast_loop_v4(on)
    }

    /// Whether IPv6 multicast packets come back to this host (`IPV6_MULTICAST_LOOP`).
    pub fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.0.std().multicast_loop_v6()
    }

    /// Sets [`multicast_loop_v6`](Self::multicast_loop_v6).
    pub fn set_multicast_loop_v6(&self, on: bool) -> io::Result<()> {
        self.0.std().set_multicast_loop_v6(on)
    }

    /// The time to live of outgoing IPv4 multicast packets (`IP_MULTICAST_TTL`).
    pub fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.0.std().multicast_ttl_v4()
    }

    /// Sets [`multicast_ttl_v4`](Self::multicast_ttl_v4).
    pub fn set_multicast_ttl_v4(&self, ttl: u32) -> io::Result<()> {
        self.0.std().set_multicast_ttl_v4(ttl)
    }

    /// Joins an IPv4 multicast group on the interface with that address; `0.0.0.0` lets the system
    /// pick.
    pub fn join_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0
            .raw()
            .os_only("multicast")?
            .join_multicast_v4(&multiaddr, &interface)
    }

    /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
    pub fn leave_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.std().leave_multicast_v4(&multiaddr, &interface)
    }

    /// Joins an IPv6 multicast group on the interface with that index; 0 lets the system pick.
    pub fn join_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0
            .raw()
            .os_only("multicast")?
            .join_multicast_v6(multiaddr, interface)
    }

    /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
    pub fn leave_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0.std().leave_multicast_v6(multiaddr, interface)
    }
}
