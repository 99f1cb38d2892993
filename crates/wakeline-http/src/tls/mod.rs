//! Certificates and client identities for HTTPS.

mod unverified;

use std::io;
use std::sync::Arc;

use futures_rustls::TlsConnector;
use once_cell::sync::OnceCell;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use url::{Host, Url};

use crate::connect::Protocols;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::transport::{Stream, Transport};

/// A root certificate to trust.
#[derive(Clone, Debug)]
pub struct Certificate(CertificateDer<'static>);

impl Certificate {
    /// Parses a certificate in DER.
    pub fn from_der(der: &[u8]) -> Result<Self> {
        let der = CertificateDer::from(der);
        let parsed = RootCertStore::empty().add(der.clone());
        parsed.map_err(|cause| invalid("certificate", cause))?;
        Ok(Self(der.into_owned()))
    }

    /// Parses PEM that holds exactly one certificate.
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        let [only] = <[Self; 1]>::try_from(Self::from_pem_bundle(pem)?)
            .map_err(|_| invalid("certificate", "there are several: use `from_pem_bundle`"))?;
        Ok(only)
    }

    /// Parses PEM that holds one certificate or more.
    pub fn from_pem_bundle(pem: &[u8]) -> Result<Vec<Self>> {
        let certificates = certificates_in(pem)?;
        certificates.iter().map(|der| Self::from_der(der)).collect()
    }
}

/// A client certificate, with its chain and its private key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    /// Parses PEM that holds a private key, its certificate, and then any intermediates.
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(pem).map_err(|e| invalid("private key", e))?;
        let pair = CertifiedKey::from_der(certificates_in(pem)?, key, &provider());
        Ok(Self(pair.map_err(|e| invalid("identity", e))?.into()))
    }
}

wakeline_util::opaque_debug!(Identity);

/// A version of TLS. Those before 1.2 are never used, and serve only as a lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u16);

impl Version {
    /// TLS 1.0.
    pub const TLS_1_0: Self = Self(0x0301);
    /// TLS 1.1.
    pub const TLS_1_1: Self = Self(0x0302);
    /// TLS 1.2.
    pub const TLS_1_2: Self = Self(0x0303);
    /// TLS 1.3.
    pub const TLS_1_3: Self = Self(0x0304);
}

fn certificates_in(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(none) if none.is_empty() => Err(invalid("certificate", "the PEM holds none")),
        parsed => parsed.map_err(|cause| invalid("certificate", cause)),
    }
}

fn invalid(what: &str, cause: impl Into<BoxError>) -> Error {
    Error::caused(ErrorKind::Builder, format!("invalid {what}"), cause)
}

/// Always explicit: rustls' process-wide default panics when two providers are linked.
fn provider() -> CryptoProvider {
    #[cfg(feature = "tls")]
    return rustls::crypto::aws_lc_rs::default_provider();
    #[cfg(not(feature = "tls"))]
    #[allow(deprecated, reason = "rustls warns that ring is not post-quantum")]
    return rustls::crypto::ring::default_provider();
}

/// A client's TLS settings.
#[derive(Default)]
pub(crate) struct TlsSettings {
    pub(crate) roots: Vec<Certificate>,
    pub(crate) without_system_roots: bool,
    pub(crate) accepts_invalid_certs: bool,
    pub(crate) identity: Option<Identity>,
    pub(crate) min_version: Option<Version>,
    pub(crate) max_version: Option<Version>,
    /// Made at the first handshake, because it reads and parses the system's roots.
    config: OnceCell<ClientConfig>,
}

impl TlsSettings {
    pub(crate) async fn handshake(
        &self,
        plain: Transport,
        url: &Url,
        protocols: Protocols,
        peer: &str,
    ) -> Result<Transport> {
        let doing = format!("TLS handshake with {peer}");
        let config = self.config.get_or_try_init(|| self.configure());
        let config = config.map_err(|e| Error::caused(ErrorKind::Tls, "set up TLS", e))?;
        // The copy shares the verifier and the session cache.
        let mut config = config.clone();
        config.alpn_protocols = match protocols {
            Protocols::Http1 => vec![b"http/1.1".into()],
            #[cfg(feature = "http2")]
            Protocols::Either => vec![b"h2".into(), b"http/1.1".into()],
            #[cfg(feature = "http2")]
            Protocols::Http2 => vec![b"h2".into()],
        };
        let connector = TlsConnector::from(Arc::new(config));
        let name = match url.host().expect("an HTTP URL has a host") {
            Host::Ipv4(address) => address.into(),
            Host::Ipv6(address) => address.into(),
            Host::Domain(name) => ServerName::try_from(name.to_owned())
                .map_err(|cause| Error::caused(ErrorKind::Tls, &doing, cause))?,
        };
        let stream = connector.connect(name, plain).await;
        let stream = stream.map_err(|cause| failure(&doing, cause))?;
        Ok(Stream::Tls(Box::new(stream)).into())
    }

    pub(crate) fn versions(&self) -> Vec<&'static rustls::SupportedProtocolVersion> {
        let allowed = self.min_version.unwrap_or(Version::TLS_1_0)
            ..=self.max_version.unwrap_or(Version(u16::MAX));
        let all = rustls::ALL_VERSIONS.iter().copied();
        all.filter(|it| allowed.contains(&Version(it.version.into())))
            .collect()
    }

    fn configure(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(provider());
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_protocol_versions(&self.versions())?;
        let mut roots = self.roots.iter().map(|root| root.0.clone());
        let builder = if self.without_system_roots && !self.accepts_invalid_certs {
            let mut store = RootCertStore::empty();
            roots.try_for_each(|root| store.add(root))?;
            builder.with_root_certificates(store)
        } else {
            let verifier: Arc<dyn ServerCertVerifier> = if self.accepts_invalid_certs {
                Arc::new(unverified::AnyCertificate(provider))
            } else {
                Arc::new(Verifier::new_with_extra_roots(roots, provider)?)
            };
            // rustls calls any verifier but its own `dangerous`.
            builder
                .dangerous()
                .with_custom_certificate_verifier(verifier)
        };
        Ok(match self.identity.clone() {
            Some(Identity(pair)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
            None => builder.with_no_client_auth(),
        })
    }
}

/// The TLS error inside an I/O error.
pub(crate) fn cause_of(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

/// Says what went wrong in plain words, before rustls says it in its own.
pub(crate) fn failure(doing: &str, cause: io::Error) -> Error {
    use CertificateError::*;
    let plain = match cause_of(&cause) {
        Some(rustls::Error::InvalidCertificate(error)) => match error {
            Expired | ExpiredContext { .. } => ": the certificate has expired",
            NotValidYet | NotValidYetContext { .. } => ": the certificate is not valid yet",
            NotValidForName | NotValidForNameContext { .. } => {
                ": the certificate has the wrong name"
            }
            UnknownIssuer => ": the certificate's issuer is unknown",
            _ => "",
        },
        Some(rustls::Error::InvalidMessage(_)) => ": the server does not seem to speak TLS",
        _ => "",
    };
    Error::caused(ErrorKind::Tls, format!("{doing}{plain}"), cause)
}
