//! tonic, through the health service, whose code is already generated.

use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic_health::ServingStatus::{NotServing, Serving};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus as Reported;
use tonic_health::pb::health_client::HealthClient;

use crate::listen;

on_every_runtime! {
    async fn tonic_makes_unary_and_streaming_calls() {
        let (listener, address) = listen().await;
        let (reporter, service) = tonic_health::server::health_reporter();
        reporter.set_service_status("shop", Serving).await;
        let server = Server::builder().add_service(service);
        tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener)));

        let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
        let mut client = HealthClient::new(endpoint.connect().await.unwrap());
        let about = |service: &str| HealthCheckRequest { service: service.into() };
        let answer = client.check(about("shop")).await.unwrap().into_inner();
        assert_eq!(answer.status(), Reported::Serving);
        assert_eq!(client.check(about("other")).await.unwrap_err().code(), tonic::Code::NotFound);

        let mut changes = client.watch(about("shop")).await.unwrap().into_inner();
        assert_eq!(changes.message().await.unwrap().unwrap().status(), Reported::Serving);
        reporter.set_service_status("shop", NotServing).await;
        assert_eq!(changes.message().await.unwrap().unwrap().status(), Reported::NotServing);
    }
}
