//! The settings of TLS.

use super::ClientBuilder;
use crate::tls::{Certificate, Identity, Version};

impl ClientBuilder {
    /// Trusts one more root, beside the system's.
    pub fn add_root_certificate(self, root: Certificate) -> Self {
        self.tls_certs_merge([root])
    }

    /// Trusts more roots, beside the system's.
    pub fn tls_certs_merge(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.connector.tls.roots.extend(roots);
        self
    }

    /// Trusts these roots, and the others given to this builder, in place of the system's.
    pub fn tls_certs_only(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.connector.tls.without_system_roots = true;
        self.tls_certs_merge(roots)
    }

    /// Sets the certificate to show to servers that ask for one.
    pub fn identity(mut self, identity: Identity) -> Self {
        self.connector.tls.identity = Some(identity);
        self
    }

    /// Sets the oldest version to offer. Default: 1.2.
    pub fn tls_version_min(mut self, version: Version) -> Self {
        self.connector.tls.min_version = Some(version);
        self
    }

    /// Sets the newest version to offer. Default: 1.3.
    pub fn tls_version_max(mut self, version: Version) -> Self {
        self.connector.tls.max_version = Some(version);
        self
    }

    /// reqwest's older name for [`tls_version_min`](Self::tls_version_min).
    pub fn min_tls_version(self, version: Version) -> Self {
        self.tls_version_min(version)
    }

    /// reqwest's older name for [`tls_version_max`](Self::tls_version_max).
    pub fn max_tls_version(self, version: Version) -> Self {
        self.tls_version_max(version)
    }

    /// Whether to accept any certificate, for any name. Default: no.
    ///
    /// Anybody on the network path can then read and change the traffic. For a private server,
    /// prefer [`add_root_certificate`](Self::add_root_certificate).
    pub fn tls_danger_accept_invalid_certs(mut self, accept: bool) -> Self {
        self.connector.tls.accepts_invalid_certs = accept;
        self
    }

    /// The older name of [`tls_danger_accept_invalid_certs`](Self::tls_danger_accept_invalid_certs).
    pub fn danger_accept_invalid_certs(self, accept: bool) -> Self {
        self.tls_danger_accept_invalid_certs(accept)
    }
}
