//! HTTPS.

use std::sync::Arc;

use futures_rustls::TlsConnector;
use hyper::Version;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use wakeline::time::Duration;

use crate::support::{Client, Server, app, rest, run};

fn configs() -> (ServerConfig, ClientConfig) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let provider = Arc::new(default_provider());
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], key);
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    (server.unwrap(), client)
}

#[test]
fn both_protocols_are_offered_and_served() {
    run(async || {
        let (config, mut trusting) = configs();
        let mut server = Server::start(app(), |it| it.tls(config)).await;
        rest(server.send("GET / HTTP/1.1\r\n\r\n").await).await;
        let error = server.errors.recv().await.unwrap();
        assert!(error.starts_with("TLS handshake: "), "{error}");

        for (name, version) in [("h2", Version::HTTP_2), ("http/1.1", Version::HTTP_11)] {
            trusting.alpn_protocols = vec![name.into()];
            let connector = TlsConnector::from(Arc::new(trusting.clone()));
            let stream = connector.connect("localhost".try_into().unwrap(), server.send("").await);
            let stream = stream.await.unwrap();
            assert_eq!(stream.get_ref().1.alpn_protocol(), Some(name.as_bytes()));
            let mut client = Client::over(stream, version).await;
            assert_eq!(client.get("/").await.unwrap(), "hello");
        }
    });
}

#[test]
fn a_stalled_handshake_times_out() {
    run(async || {
        let timeout = Duration::from_millis(30);
        let config = configs().0;
        let mut server =
            Server::start(app(), |it| it.tls(config).header_read_timeout(timeout)).await;
        rest(server.send("\x16\x03\x01").await).await;
        let error = server.errors.recv().await.unwrap();
        assert!(error.ends_with("timed out after 30ms"), "{error}");
    });
}
