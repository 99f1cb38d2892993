//! The names and addresses of hosts.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::world::{HostId, World};
use sealed::{Name, Sealed};

/// Addresses are in 127.1.0.0/16, so that traffic which escapes a simulation stays on the machine.
const SUBNET: u32 = u32::from_be_bytes([127, 1, 0, 0]);

/// A host's name or address. The trait is sealed.
pub trait ToIpAddr: Sealed {}

/// One host, or an array, slice or vector of them. The trait is sealed.
pub trait ToIpAddrs: sealed::Many {}

mod sealed {
    #[derive(Debug)]
    pub enum Name {
        Text(String),
        Ip(std::net::IpAddr),
    }

    pub trait Sealed {
        fn name(&self) -> Name;
    }

    pub trait Many {
        fn names(&self) -> Vec<Name>;
    }
}

macro_rules! names {
    ($($($type:ty),+ => |$this:ident| $name:expr;)*) => {$($(
        impl ToIpAddr for $type {}

        impl Sealed for $type {
            fn name(&self) -> Name {
                let $this = self;
                $name
            }
        }
    )+)*};
}

names! {
    &str, String, &String => |text| Name::parse(text);
    IpAddr => |ip| Name::Ip(*ip);
    Ipv4Addr, Ipv6Addr => |ip| Name::Ip((*ip).into());
}

impl<T: ToIpAddr> ToIpAddrs for T {}

impl<T: ToIpAddr> sealed::Many for T {
    fn names(&self) -> Vec<Name> {
        vec![self.name()]
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<T: ToIpAddr, $($generics)*> ToIpAddrs for $list {}

        impl<T: ToIpAddr, $($generics)*> sealed::Many for $list {
            fn names(&self) -> Vec<Name> {
                self.iter().map(T::name).collect()
            }
        }
    )*};
}

lists!([const N: usize] [T; N], [] &[T], [] Vec<T>);

impl Name {
    fn parse(text: &str) -> Name {
        text.parse()
            .map_or_else(|_| Name::Text(text.to_owned()), Name::Ip)
    }
}

#[derive(Default)]
pub(crate) struct Names {
    addresses: BTreeMap<String, IpAddr>,
    hosts: BTreeMap<IpAddr, HostId>,
    assigned: u16,
}

/// As in DNS, neither case nor a final dot matters.
fn canonical(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

impl Names {
    /// The address of `name`, which gets one now if it has none.
    #[track_caller]
    pub(crate) fn assign(&mut self, name: &impl ToIpAddr) -> IpAddr {
        let name = match name.name() {
            Name::Ip(ip) => return ip,
            Name::Text(name) => canonical(&name),
        };
        while !self.addresses.contains_key(&name) {
            self.assigned =
                (self.assigned.checked_add(1)).expect("a simulation has at most 65,535 names");
            let ip = Ipv4Addr::from(SUBNET + u32::from(self.assigned)).into();
            if !self.hosts.contains_key(&ip) {
                self.addresses.insert(name.clone(), ip);
            }
        }
        self.addresses[&name]
    }

    /// Gives `name` to `host`, and returns how to print it, and its address.
    #[track_caller]
    pub(crate) fn register(&mut self, name: &impl ToIpAddr, host: HostId) -> (String, IpAddr) {
        let ip = self.assign(name);
        let text = match name.name() {
            Name::Text(text) => text,
            Name::Ip(ip) => ip.to_string(),
        };
        assert!(
            !is_local(ip) && canonical(&text) != "localhost",
            "{text:?} means the same host everywhere, and cannot name one"
        );
        assert!(
            !self.hosts.contains_key(&ip),
            "the simulation already has a host {text:?}"
        );
        self.hosts.insert(ip, host);
        (text, ip)
    }

    pub(crate) fn host_at(&self, ip: IpAddr) -> Option<HostId> {
        self.hosts.get(&ip.to_canonical()).copied()
    }

    /// What the simulated resolver answers.
    pub(crate) fn resolve(&self, name: &str) -> Option<IpAddr> {
        let name = canonical(name);
        if name == "localhost" {
            return Some(Ipv4Addr::LOCALHOST.into());
        }
        self.addresses
            .get(&name)
            .copied()
            .filter(|ip| self.hosts.contains_key(ip))
    }

    #[track_caller]
    fn find(&self, name: &Name) -> HostId {
        let (ip, text) = match name {
            Name::Ip(ip) => (Some(*ip), ip.to_string()),
            Name::Text(text) => (self.resolve(text), text.clone()),
        };
        match ip.and_then(|ip| self.host_at(ip)) {
            Some(host) => host,
            None => panic!("the simulation has no host {text:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn host(&self, name: &impl ToIpAddr) -> HostId {
        self.find(&name.name())
    }

    #[track_caller]
    pub(crate) fn hosts(&self, names: &impl ToIpAddrs) -> Vec<HostId> {
        let mut hosts = Vec::new();
        for name in names.names() {
            hosts.push(self.find(&name));
        }
        hosts
    }
}

/// Whether `ip` means the host that uses it.
pub(crate) fn is_local(ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    let is_assignable = matches!(ip, IpAddr::V4(ip) if ip.to_bits() >> 16 == SUBNET >> 16);
    ip.is_unspecified() || ip.is_loopback() && !is_assignable
}

impl World {
    pub(crate) fn name_at(&self, ip: IpAddr) -> Option<String> {
        Some(self.nodes[self.names.host_at(ip)?].name.clone())
    }
}
