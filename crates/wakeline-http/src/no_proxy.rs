//! The hosts that bypass a proxy.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Host;

use crate::into_url::{canonical_name, is_within};

/// A list of hosts that are reached without the proxy, read by curl's rules.
///
/// | entry | matches |
/// |---|---|
/// | `*`, as the whole list | every host |
/// | `example.com` or `.example.com` | that name and the names under it, in any case |
/// | `10.1.2.3`, `::1` | that address |
/// | `10.0.0.0/8`, `fd00::/8` | the addresses in that network |
///
/// Commas or spaces separate the entries. Names are not resolved for matching, and an entry
/// cannot have a port.
#[derive(Clone, Debug, Default)]
pub struct NoProxy {
    everything: bool,
    domains: Vec<String>,
    networks: Vec<IpNet>,
}

impl NoProxy {
    /// The list in `no_proxy`, or else in `NO_PROXY`.
    pub fn from_env() -> Option<Self> {
        let (_, list) = crate::proxy::first_variable(&["no_proxy", "NO_PROXY"])?;
        Self::from_string(&list)
    }

    /// Parses a list. `None` if it is empty.
    pub fn from_string(list: &str) -> Option<Self> {
        let list = list.trim();
        let mut parsed = Self {
            everything: list == "*",
            ..Self::default()
        };
        for entry in list.split([',', ' ', '\t']) {
            let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
            match address.map(IpNet::from).or_else(|_| entry.parse()) {
                Ok(network) => parsed.networks.push(network),
                Err(_) => parsed.domains.push(canonical_name(entry.trim_matches('.'))),
            }
        }
        parsed.domains.retain(|domain| !domain.is_empty());
        (!list.is_empty()).then_some(parsed)
    }

    pub(crate) fn matches(&self, host: &Host<&str>) -> bool {
        let holds = |address: IpAddr| self.networks.iter().any(|net| net.contains(&address));
        self.everything
            || match *host {
                Host::Ipv4(address) => holds(address.into()),
                Host::Ipv6(address) => holds(address.into()),
                Host::Domain(name) => {
                    let name = name.trim_end_matches('.');
                    self.domains.iter().any(|domain| is_within(name, domain))
                }
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_match_by_curls_rules() {
        let cases = [
            ("*", "a.test", true),
            (" * ", "[::1]", true),
            ("*,b.test", "a.test", false),
            ("*.a.test", "www.a.test", false),
            ("a.test", "a.test", true),
            ("a.test", "www.a.test", true),
            ("a.test", "nota.test", false),
            ("a.test", "a.test.evil", false),
            (".a.test", "a.test", true),
            ("A.Test.", "a.test", true),
            ("a.test", "a.test.", true),
            ("café.test", "www.CAFÉ.test", true),
            ("b.test,, a.test\tc.test", "a.test", true),
            (".,", "a.test", false),
            ("a.test:80", "a.test", false),
            ("localhost", "127.0.0.1", false),
            ("10.0.0.1", "10.0.0.1", true),
            ("10.0.0.1", "10.0.0.10", false),
            ("0.0.1", "10.0.0.1", false),
            ("10.1.2.3/8", "10.200.0.1", true),
            ("10.0.0.0/9", "10.200.0.1", false),
            ("10.0.0.0/33", "10.0.0.0", false),
            ("0:0::1", "[::1]", true),
            ("[::1]", "[::1]", true),
            ("fd00::/8", "[fd12::1]", true),
            ("fd00::/8", "[fe80::1]", false),
        ];
        for (list, host, bypassed) in cases {
            let url = url::Url::parse(&format!("http://{host}/")).unwrap();
            let matched = NoProxy::from_string(list)
                .unwrap()
                .matches(&url.host().unwrap());
            assert_eq!(matched, bypassed, "{list} {host}");
        }
    }
}
