//! axum, hyper, reqwest and tower-http.

use std::error::Error;
use std::future::pending;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::routing::get;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use reqwest::{StatusCode, Version};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::Notify;
use tower_http::services::ServeDir;
use tower_http::timeout::TimeoutLayer;

use crate::{assert_echoes, client, echo, install_tls_provider, listen, payload, serve};

on_every_runtime! {
    async fn reqwest_talks_http1_to_axum() {
        assert_echoes(client().build().unwrap(), serve(echo()).await, Version::HTTP_11).await;
    }

    async fn reqwest_talks_http2_to_axum() {
        let client = client().http2_prior_knowledge().build().unwrap();
        assert_echoes(client, serve(echo()).await, Version::HTTP_2).await;
    }

    async fn the_blocking_client_runs_a_runtime_of_its_own() {
        let url = serve(echo()).await;
        let echoed = tokio::task::spawn_blocking(|| {
            install_tls_provider();
            let client = reqwest::blocking::Client::builder().no_proxy().build()?;
            client.post(url).body(payload(1, 200_000)).send()?.bytes()
        });
        assert!(echoed.await.unwrap().unwrap() == payload(1, 200_000));
    }

    async fn a_refused_connect_keeps_its_code() {
        // Bound and not listening, so the port is ours and refuses.
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let error = client().build().unwrap().get(url).send().await.unwrap_err();
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        let cause = causes.find_map(<dyn Error>::downcast_ref::<io::Error>).unwrap();
        assert_eq!(cause.kind(), io::ErrorKind::ConnectionRefused);
        assert!(cause.raw_os_error().is_some());
    }

    async fn a_graceful_shutdown_finishes_the_request_in_progress() {
        let (listener, address) = listen().await;
        let arrived = Arc::new(Notify::new());
        let stop = arrived.clone().notified_owned();
        let slow = async move || {
            arrived.notify_one();
            tokio::time::sleep(Duration::from_millis(20)).await;
            "finished"
        };
        let server = axum::serve(listener, Router::new().route("/", get(slow)));
        let server = tokio::spawn(server.with_graceful_shutdown(stop).into_future());
        let request = client().build().unwrap().get(format!("http://{address}")).send();
        assert_eq!(request.await.unwrap().text().await.unwrap(), "finished");
        server.await.unwrap().unwrap();
    }

    async fn hyper_talks_to_itself_in_memory() {
        let (near, far) = tokio::io::duplex(1000);
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(far), TowerToHyperService::new(echo())));
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(near));
        let (mut sender, connection) = handshake.await.unwrap();
        tokio::spawn(connection);
        let body = Bytes::from(payload(2, 100_000));
        let request = hyper::Request::post("/").body(Full::new(body.clone())).unwrap();
        let response = sender.send_request(request).await.unwrap();
        assert!(response.collect().await.unwrap().to_bytes() == body);
    }

    async fn hyper_drops_a_client_that_never_finishes_its_head() {
        let (listener, address) = listen().await;
        let mut client = TcpStream::connect(address).await.unwrap();
        client.write_all(b"GET / HT").await.unwrap();
        let stream = TokioIo::new(listener.accept().await.unwrap().0);
        let served = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(Duration::from_millis(10))
            .serve_connection(stream, TowerToHyperService::new(echo()));
        assert!(served.await.unwrap_err().is_timeout());
        assert!(!matches!(client.read(&mut [0]).await, Ok(1..)));
    }

    async fn tower_http_serves_files_and_ranges() {
        let files = ServeDir::new(env!("CARGO_MANIFEST_DIR"));
        let url = serve(Router::new().fallback_service(files)).await;
        let client = client().build().unwrap();
        let get = |name| client.get(format!("{url}/{name}"));
        let expected = include_bytes!("../../Cargo.toml");
        let whole = get("Cargo.toml").send().await.unwrap();
        assert_eq!(whole.bytes().await.unwrap(), expected[..]);
        let part = get("Cargo.toml").header("range", "bytes=100-199").send().await.unwrap();
        assert_eq!(part.bytes().await.unwrap(), expected[100..200]);
        assert_eq!(get("missing").send().await.unwrap().status(), StatusCode::NOT_FOUND);
    }

    async fn both_ends_time_out_a_handler_that_never_answers() {
        let (stuck, soon) = (Router::new().route("/", get(pending::<()>)), Duration::from_millis(10));
        let limit = TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, soon);
        let client = client().build().unwrap();
        let response = client.get(serve(stuck.clone().layer(limit)).await).send().await;
        assert_eq!(response.unwrap().status(), StatusCode::GATEWAY_TIMEOUT);
        let response = client.get(serve(stuck).await).timeout(soon).send().await;
        assert!(response.unwrap_err().is_timeout());
    }
}
