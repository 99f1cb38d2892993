//! Python's httpbin under gunicorn, which says what it understood of each request.

use futures::stream;
use serde_json::{Value, json};
use wakeline_http::{Body, Method, RequestBuilder, Result};

use crate::daemon::Daemon;
use crate::{builder, run};

pub(crate) fn httpbin() -> Daemon {
    Daemon::start("gunicorn", |command, _, port| {
        // With threads, gunicorn keeps connections alive.
        command.args(["--threads", "2", "--graceful-timeout", "0", "httpbin:app"]);
        command.arg(format!("--bind=127.0.0.1:{port}"));
    })
}

pub(crate) async fn echo(request: RequestBuilder) -> Result<Value> {
    request.send().await?.error_for_status()?.json().await
}

#[test]
#[ignore = "needs gunicorn and httpbin"]
fn methods_queries_and_bodies_are_understood() {
    run(async {
        let (server, client) = (httpbin(), builder().build()?);
        let url = server.url("/anything");
        for method in [
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ] {
            let seen = echo(client.request(method.clone(), &url).query(&[("q", "a&é")])).await?;
            assert_eq!(
                (&seen["method"], &seen["args"]),
                (&json!(method.as_str()), &json!({"q": "a&é"}))
            );
        }
        let form = echo(client.post(&url).form(&[("a b", "c=é")])).await?;
        assert_eq!(form["form"], json!({"a b": "c=é"}));
        let value = json!({"list": [1, "é", null]});
        assert_eq!(echo(client.put(&url).json(&value)).await?["json"], value);
        let parts = Body::wrap_stream(stream::iter(["ab", "c"].map(Ok::<_, std::io::Error>)));
        assert_eq!(echo(client.post(&url).body(parts)).await?["data"], "abc");
        Ok(())
    });
}

#[test]
#[ignore = "needs gunicorn and httpbin"]
fn credentials_are_accepted() {
    run(async {
        let (server, client) = (httpbin(), builder().build()?);
        let get = || client.get(server.url("/basic-auth/me/a:b"));
        assert_eq!(get().send().await?.status(), 401);
        assert_eq!(
            echo(get().basic_auth("me", Some("a:b"))).await?["user"],
            "me"
        );
        let seen = echo(client.get(server.url("/headers")).bearer_auth("t")).await?;
        assert_eq!(seen["headers"]["Authorization"], "Bearer t");
        Ok(())
    });
}

#[test]
#[ignore = "needs gunicorn and httpbin"]
fn compressed_and_streamed_bodies_are_read() {
    run(async {
        let (server, client) = (httpbin(), builder().build()?);
        let get = |path| client.get(server.url(path));
        assert_eq!(echo(get("/gzip")).await?["gzipped"], true);
        assert_eq!(echo(get("/deflate")).await?["deflated"], true);
        assert_eq!(
            get("/stream/20")
                .send()
                .await?
                .text()
                .await?
                .lines()
                .count(),
            20
        );
        let whole = get("/bytes/5000?seed=1").send().await?.bytes().await?;
        let chunked = get("/stream-bytes/5000?seed=1&chunk_size=7").send().await?;
        assert_eq!((whole.len(), chunked.bytes().await?), (5000, whole));
        assert_eq!(get("/base64/w6k=").send().await?.text().await?, "é");
        Ok(())
    });
}

#[test]
#[ignore = "needs gunicorn and httpbin"]
fn redirects_statuses_and_delays_are_handled() {
    run(async {
        let (server, client) = (httpbin(), builder().build()?);
        let get = |path| client.get(server.url(path));
        assert_eq!(get("/redirect/10").send().await?.url().path(), "/get");
        assert!(
            get("/absolute-redirect/11")
                .send()
                .await
                .unwrap_err()
                .is_redirect()
        );
        for (status, method, data) in [(303, "GET", ""), (307, "POST", "abc")] {
            let url = server.url(&format!("/redirect-to?url=/anything&status_code={status}"));
            let seen = echo(client.post(url).body("abc")).await?;
            assert_eq!(
                (&seen["method"], &seen["data"]),
                (&json!(method), &json!(data))
            );
        }
        assert_eq!(
            echo(get("/status/418"))
                .await
                .unwrap_err()
                .status()
                .unwrap(),
            418
        );
        let slow = get("/delay/2").timeout(std::time::Duration::from_millis(50));
        assert!(slow.send().await.unwrap_err().is_timeout());
        Ok(())
    });
}

#[cfg(feature = "cookies")]
#[test]
#[ignore = "needs gunicorn and httpbin"]
fn cookies_that_a_redirect_sets_and_deletes_are_followed() {
    crate::run_everywhere(async || {
        let (server, client) = (httpbin(), builder().cookie_store(true).build()?);
        let cookies = async |path| {
            Result::<_>::Ok(echo(client.get(server.url(path))).await?["cookies"].take())
        };
        assert_eq!(
            cookies("/cookies/set?a=1&b=x%20y").await?,
            json!({"a": "1", "b": "x y"})
        );
        assert_eq!(cookies("/cookies/delete?b").await?, json!({"a": "1"}));
        Ok(())
    });
}

#[cfg(feature = "multipart")]
#[test]
#[ignore = "needs gunicorn and httpbin"]
fn a_multipart_form_is_understood_with_and_without_a_length() {
    use wakeline_http::multipart::{Form, Part};
    crate::run_everywhere(async || {
        let (server, client) = (httpbin(), builder().build()?);
        let (file, content) = (
            tempfile::NamedTempFile::new().unwrap(),
            crate::nginx::page(),
        );
        std::fs::write(&file, &content).unwrap();
        let streamed = Body::wrap_stream(stream::iter(["x", "y"].map(Ok::<_, std::io::Error>)));
        for last in [Part::text("xy"), Part::stream(streamed)] {
            let form = Form::new()
                .text("é b", "1\r\n--2")
                .file("file", &file)
                .await
                .unwrap();
            let form = form.part("last", last.file_name("a\"; name=\"b\r\n\r\nc\\"));
            let seen = echo(client.post(server.url("/post")).multipart(form)).await?;
            assert_eq!(seen["form"], json!({"é b": "1\r\n--2"}));
            assert!(seen["files"] == json!({"file": content, "last": "xy"}));
        }
        Ok(())
    });
}

#[cfg(feature = "brotli")]
#[test]
#[ignore = "needs gunicorn and httpbin"]
fn brotli_is_read() {
    crate::run_everywhere(async || {
        let (server, client) = (httpbin(), builder().build()?);
        assert_eq!(
            echo(client.get(server.url("/brotli"))).await?["brotli"],
            true
        );
        Ok(())
    });
}
