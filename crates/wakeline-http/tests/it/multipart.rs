//! Multipart forms.

use wakeline_http::ErrorKind;
use wakeline_http::multipart::{Form, Part};

use crate::bodies::streamed;
use crate::redirects::moved;
use crate::server::{OK, Server};
use crate::{client, fails, run_on_both, text};

/// The body as it arrived, with `B` for the boundary, and whether it had a `Content-Length`.
async fn send(form: Form) -> wakeline_http::Result<(String, bool)> {
    let server = Server::always(OK);
    let boundary = form.boundary().to_owned();
    text(client().post(server.url("/")).multipart(form)).await?;
    let seen = server.last();
    let media_type = format!("multipart/form-data; boundary={boundary}");
    assert_eq!(seen.header("content-type"), Some(&*media_type));
    let body = String::from_utf8_lossy(&seen.body).replace(&boundary, "B");
    Ok((body, seen.header("content-length").is_some()))
}

#[test]
fn text_a_file_and_a_stream_are_framed_with_a_length_if_it_is_known() {
    run_on_both(async || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("é.json");
        std::fs::write(&path, "{}").unwrap();
        let expected = "--B\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n\
             --B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"é.json\"\r\n\
             Content-Type: application/json\r\n\r\n{}\r\n\
             --B\r\nContent-Disposition: form-data; name=\"s\"\r\n\r\nxy\r\n--B--\r\n";
        let stream = || streamed(&["x", "", "y"]);
        for (part, has_length) in [
            (Part::stream(stream()), false),
            (Part::stream_with_length(stream(), 2), true),
        ] {
            let form = Form::new().text("a", "1").file("f", &path).await.unwrap();
            assert_eq!(
                send(form.part("s", part)).await.unwrap(),
                (expected.into(), has_length)
            );
        }
        assert!(Part::file(folder.path()).await.is_err());
        assert_ne!(Form::new().boundary(), Form::new().boundary());
    });
}

#[test]
fn names_and_media_types_stay_text() {
    run_on_both(async || {
        let part = Part::text("").file_name("a\r\nX: y\\");
        let (body, _) = send(Form::new().part("n\"; filename=\"x", part))
            .await
            .unwrap();
        let expected = r#"Content-Disposition: form-data; name="n%22; filename=%22x"; filename="a%0D%0AX: y\\""#;
        assert_eq!(body.lines().nth(1), Some(expected));
        fails(
            Part::text("").mime_str("text/plain\r\nX: y"),
            ErrorKind::Builder,
            "media type",
        );
    });
}

#[test]
fn parts_whose_wrong_lengths_cancel_out_still_fail() {
    run_on_both(async || {
        for lengths in [[1, 3], [3, 1]] {
            let [a, b] = lengths.map(|length| Part::stream_with_length(streamed(&["xy"]), length));
            fails(
                send(Form::new().part("a", a).part("b", b)).await,
                ErrorKind::Body,
                "gave 2 bytes",
            );
        }
    });
}

#[test]
fn a_form_in_memory_is_sent_again_after_a_307() {
    run_on_both(async || {
        let target = Server::always(OK);
        let server = Server::always(moved(307, target.url("/")));
        let form = Form::new().part("large", Part::bytes(vec![b'x'; 100_000]));
        text(client().post(server.url("/")).multipart(form))
            .await
            .unwrap();
        assert!(target.last().body.len() > 100_000 && target.last().body == server.last().body);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_misstates_its_length_is_sent_as_it_reads() {
    run_on_both(async || {
        let sparse = tempfile::NamedTempFile::new().unwrap();
        sparse.as_file().set_len(1 << 20).unwrap();
        let paths =
            ["/proc/self/limits", "/sys/devices/system/cpu/online"].map(std::path::Path::new);
        for path in paths
            .into_iter()
            .filter(|it| it.exists())
            .chain([sparse.path()])
        {
            let (body, has_length) = send(Form::new().file("f", path).await.unwrap())
                .await
                .unwrap();
            let content = std::fs::read_to_string(path).unwrap();
            assert!(
                body.ends_with(&format!("\r\n\r\n{content}\r\n--B--\r\n")),
                "{path:?}"
            );
            assert!(has_length && !content.is_empty());
        }
    });
}
