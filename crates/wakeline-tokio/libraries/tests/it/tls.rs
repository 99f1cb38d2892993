//! rustls under reqwest, and QUIC with quinn.

use std::sync::Arc;

use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use reqwest::Version;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::{assert_echoes, client, echo, install_tls_provider, listen, payload};

fn identity() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    install_tls_provider();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    (made.cert.der().clone(), key)
}

on_every_runtime! {
    async fn reqwest_negotiates_either_protocol_over_tls() {
        for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
            let ((certificate, key), (listener, address)) = (identity(), listen().await);
            let trusted = reqwest::Certificate::from_der(&certificate).unwrap();
            let provider = rustls::crypto::CryptoProvider::get_default().unwrap();
            let config = rustls::ServerConfig::builder_with_provider(provider.clone());
            let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
            let mut config = config.with_single_cert(vec![certificate], key).unwrap();
            config.alpn_protocols = vec![protocol.into()];
            let acceptor = TlsAcceptor::from(Arc::new(config));
            tokio::spawn(async move {
                loop {
                    let handshake = acceptor.accept(listener.accept().await.unwrap().0);
                    tokio::spawn(async {
                        let (stream, app) = (handshake.await?, TowerToHyperService::new(echo()));
                        let server = auto::Builder::new(TokioExecutor::new());
                        server.serve_connection(TokioIo::new(stream), app).await
                    });
                }
            });
            let client = client().tls_certs_only([trusted]).build().unwrap();
            assert_echoes(client, format!("https://{address}"), version).await;
        }
    }

    async fn quinn_echoes_a_stream() {
        let ((certificate, key), loopback) = (identity(), "127.0.0.1:0".parse().unwrap());
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let config = quinn::ServerConfig::with_single_cert(vec![certificate], key).unwrap();
        let server = quinn::Endpoint::server(config, loopback).unwrap();
        let address = server.local_addr().unwrap();
        let serving = tokio::spawn(async move {
            let connection = server.accept().await.unwrap().await.unwrap();
            let (mut sending, mut receiving) = connection.accept_bi().await.unwrap();
            let copied = tokio::io::copy(&mut receiving, &mut sending).await.unwrap();
            sending.finish().unwrap();
            connection.closed().await;
            copied
        });

        let config = quinn::ClientConfig::with_root_certificates(Arc::new(roots)).unwrap();
        let client = quinn::Endpoint::client(loopback).unwrap();
        let connection = client.connect_with(config, address, "127.0.0.1").unwrap().await.unwrap();
        let (mut sending, mut receiving) = connection.open_bi().await.unwrap();
        let bytes = payload(3, 1 << 20);
        let send = async {
            sending.write_all(&bytes).await.unwrap();
            sending.finish().unwrap();
        };
        let ((), echoed) = tokio::join!(send, receiving.read_to_end(bytes.len()));
        assert!(echoed.unwrap() == bytes);
        connection.close(0_u8.into(), b"");
        assert_eq!(serving.await.unwrap(), 1 << 20);
    }
}
