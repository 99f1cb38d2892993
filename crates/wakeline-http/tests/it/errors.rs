//! What an error shows of a URL.

use std::error::Error as _;
use std::io;

use futures::TryStreamExt;
use wakeline_http::{Body, Error, HttpFuture, Proxy};

use crate::redirects::moved;
use crate::server::{CHUNKED, OK, Server};
use crate::{builder, client, run, text};

/// All that a log could hold of `error`.
fn shown(error: &Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(format!("{error} {error:?}"), |all, cause| {
        format!("{all} {cause} {cause:?}")
    })
}

#[test]
fn without_url_leaves_no_url_in_the_message_or_its_causes() {
    run(async {
        let get = async |url: String| text(client().get(url)).await.unwrap_err();
        let mut errors = vec![
            get("host.test/secret?key=secret".into()).await,
            get("http://secret@a b/secret".into()).await,
            get("http://host.test/secret\n?key=secret".into()).await,
            HttpFuture::new("host.test/secret", "/", 1)
                .await
                .unwrap_err(),
            Proxy::all("http://a b/secret").unwrap_err(),
        ];
        for location in ["ftp://host.test/secret", "http://[/secret?key=secret"] {
            let server = Server::always(moved(302, location));
            errors.push(get(server.url("/secret")).await);
        }
        let echo = Server::answering(|request| request.head.clone());
        errors.push(get(echo.url("/?key=secret")).await);

        let source = Server::closing_after(CHUNKED);
        let sink = Server::always(OK);
        let fetch = async || {
            client()
                .get(source.url("/?key=secret"))
                .send()
                .await
                .unwrap()
        };
        let wrapped = fetch().await.bytes_stream().map_err(io::Error::other);
        for body in [fetch().await.into(), Body::wrap_stream(wrapped)] {
            errors.push(
                text(client().put(sink.url("/")).body(body))
                    .await
                    .unwrap_err(),
            );
        }
        for error in errors {
            assert!(shown(&error).contains("secret"), "{error}");
            let kind = error.kind();
            let error = error.without_url();
            assert!(!shown(&error).contains("secret"), "{}", shown(&error));
            assert_eq!(error.kind(), kind);
        }
    });
}

#[test]
fn a_url_that_is_quoted_never_shows_its_query() {
    let cases = [
        ("a.test/p?key=secret", "a.test/p?***"),
        ("a.test/p#secret", "a.test/p#***"),
        ("http://a b:1/?to=a@b&key=secret", "http://a b:***"),
        ("http://me:secret?secret@a.test/", "http://me:***"),
        ("http://me:secret@a b/?secret", "http://me:***@a b/?***"),
    ];
    for (url, quoted) in cases {
        let error = builder().build().unwrap().get(url).build().unwrap_err();
        assert!(
            error.to_string().contains(&format!("{quoted:?}")),
            "{error}"
        );
        assert!(!shown(&error).contains("secret"), "{error}");
    }
}
