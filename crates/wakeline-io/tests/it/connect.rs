use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use wakeline_io::net::{TcpStream, lookup_host};
use wakeline_testkit::peers::on_futures;

use crate::support::{listener, refusing};

on_every_executor! {
    async fn a_refused_connection_gives_the_real_error_and_the_address() {
        let (_port, address) = refusing();
        let error = TcpStream::connect(address).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
        assert!(error.to_string().starts_with(&format!("connect to {address}: ")));
        let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert!(cause.raw_os_error().is_some());
    }

    async fn a_refusing_first_address_is_passed_over() {
        let ((_port, dead), (_listener, live)) = (refusing(), listener().await);
        let stream = TcpStream::connect(&[dead, live][..]).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), live);
    }

    async fn when_every_address_fails_each_is_named() {
        let ((_one, first), (_other, second)) = (refusing(), refusing());
        let error = TcpStream::connect(&[first, second][..]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
        let message = error.to_string();
        assert!(message.contains(&first.to_string()) && message.contains(&second.to_string()));
    }

    async fn localhost_resolves() {
        let found: Vec<_> = lookup_host("localhost:80").await.unwrap().collect();
        assert!(!found.is_empty());
        assert!(found.iter().all(|address| address.ip().is_loopback() && address.port() == 80));
    }
}

#[cfg(target_os = "linux")]
mod staggering {
    use std::time::{Duration, Instant};

    use super::*;

    on_every_executor! {
        async fn a_silent_first_address_gets_a_head_start_and_no_more() {
            let ((_port, dead), (_listener, live)) = (crate::support::silent(), listener().await);
            let start = Instant::now();
            let stream = TcpStream::connect(&[dead, live][..]).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), live);
            assert!(start.elapsed() >= Duration::from_millis(250));
        }
    }
}

#[test]
fn what_is_no_address_is_refused_with_the_reason() {
    for text in ["localhost", "localhost:", "localhost:65536", ""] {
        let error = on_futures(TcpStream::connect(text)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        let expected = format!("resolve {text:?}: invalid socket address: expected host:port");
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
    let nowhere: &[SocketAddr] = &[];
    let error = on_futures(TcpStream::connect(nowhere)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "could not resolve to any address: the list is empty"
    );
}
