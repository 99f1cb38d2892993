//! Certificates and client identities for HTTPS.

use std::sync::Arc;
use std::{fmt, io};

use futures_rustls::TlsConnector;
use once_cell::sync::OnceCell;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use url::{Host, Url};

use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::transport::Transport;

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

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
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
pub(crate) struct Tls {
    pub(crate) roots: Vec<Certificate>,
    pub(crate) without_system_roots: bool,
    pub(crate) identity: Option<Identity>,
    /// Made at the first handshake, because it reads and parses the system's roots.
    connector: OnceCell<TlsConnector>,
}

impl Tls {
    pub(crate) async fn handshake(
        &self,
        plain: Transport,
        url: &Url,
        peer: &str,
    ) -> Result<Transport> {
        let doing = format!("TLS handshake with {peer}");
        let connector = self.connector.get_or_try_init(|| self.configure());
        let connector = connector.map_err(|e| Error::caused(ErrorKind::Tls, "set up TLS", e))?;
        let name = match url.host().expect("an HTTP URL has a host") {
            Host::Ipv4(address) => address.into(),
            Host::Ipv6(address) => address.into(),
            Host::Domain(name) => ServerName::try_from(name.to_owned())
                .map_err(|cause| Error::caused(ErrorKind::Tls, &doing, cause))?,
        };
        let stream = connector.connect(name, plain).await;
        let stream = stream.map_err(|cause| failure(&doing, cause))?;
        Ok(Transport::Tls(Box::new(stream)))
    }

    fn configure(&self) -> Result<TlsConnector, rustls::Error> {
        let provider = Arc::new(provider());
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions()?;
        let mut roots = self.roots.iter().map(|root| root.0.clone());
        let builder = if self.without_system_roots {
            let mut store = RootCertStore::empty();
            roots.try_for_each(|root| store.add(root))?;
            builder.with_root_certificates(store)
        } else {
            // `dangerous` only because rustls cannot vouch for a verifier that is not its own.
            let verifier = Arc::new(Verifier::new_with_extra_roots(roots, provider)?);
            builder
                .dangerous()
                .with_custom_certificate_verifier(verifier)
        };
        let mut config = match self.identity.clone() {
            Some(Identity(pair)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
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
        Some(rustls::Error::InvalidCertificate(fault)) => match fault {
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
