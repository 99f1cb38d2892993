//! The `http` crate's types, and tower.

use http_body_util::BodyExt;
use wakeline_http::{Body, ErrorKind, Request, Response};

use crate::framing::truncation;
use crate::server::{CHUNKED, Server, reply};
use crate::{client, fails, run_on_both, text};

#[test]
fn a_request_and_a_response_survive_conversion_both_ways() {
    run_on_both(async || {
        let server = Server::answering(|request| reply("X: y\r\n", &request.body));
        let request = http::Request::put(server.url("/a?b")).header("a", "b");
        let request = Request::try_from(request.body("abc").unwrap()).unwrap();
        let request = Request::try_from(http::Request::<Body>::try_from(request).unwrap());
        let response = client().execute(request.unwrap()).await.unwrap();
        let seen = server.last();
        assert_eq!((seen.line(), seen.header("a")), ("PUT /a?b", Some("b")));

        let response = Response::from(http::Response::<Body>::from(response));
        assert_eq!(response.url().as_str(), server.url("/a?b"));
        assert_eq!(response.headers()["x"], "y");
        assert_eq!(response.text().await.unwrap(), "abc");

        let relative = http::Request::get("/a").body("").unwrap();
        fails(Request::try_from(relative), ErrorKind::Url, "http://");
    });
}

#[test]
fn a_response_is_a_body_with_its_length_trailers_and_errors() {
    run_on_both(async || {
        let fetch = async |wire: Vec<u8>| {
            let server = Server::closing_after(wire);
            Body::from(client().get(server.url("/")).send().await.unwrap())
        };
        let sink = Server::always(crate::server::OK);
        text(
            client()
                .put(sink.url("/"))
                .body(fetch(reply("", "abc")).await),
        )
        .await
        .unwrap();
        assert_eq!(sink.last().header("content-length"), Some("3"));
        assert_eq!(sink.last().body, b"abc");

        let body = fetch(format!("{CHUNKED}0\r\nA: 1\r\n\r\n").into()).await;
        assert_eq!(body.collect().await.unwrap().trailers().unwrap()["a"], "1");
        let body = fetch(format!("{CHUNKED}5\r\nab").into()).await;
        fails(body.collect().await, truncation(), "truncated");
    });
}

#[cfg(feature = "tower")]
#[test]
fn towers_retry_and_limit_apply_to_a_client() {
    use tower::ServiceExt;

    #[derive(Clone)]
    struct On503;

    impl<E> tower::retry::Policy<Request, Response, E> for On503 {
        type Future = std::future::Ready<()>;

        fn retry(
            &mut self,
            _: &mut Request,
            outcome: &mut Result<Response, E>,
        ) -> Option<Self::Future> {
            (outcome.as_ref().ok()?.status() == 503).then(|| std::future::ready(()))
        }

        fn clone_request(&mut self, request: &Request) -> Option<Request> {
            request.try_clone()
        }
    }

    run_on_both(async || {
        let server = Server::start(|mut peer| {
            peer.request()?;
            peer.send(crate::server::OK.replace("200", "503"))?;
            peer.serve(|request| reply("", &request.body))
        });
        let service = tower::ServiceBuilder::new()
            .retry(On503)
            .concurrency_limit(1)
            .service(client());
        let send = |body| {
            service
                .clone()
                .oneshot(client().post(server.url("/")).body(body).build().unwrap())
        };
        let (first, second) = futures::try_join!(send("a"), send("b")).unwrap();
        assert_eq!(
            first.text().await.unwrap() + &second.text().await.unwrap(),
            "ab"
        );
        assert_eq!((server.connections(), server.requests().len()), (1, 3));
    });
}
