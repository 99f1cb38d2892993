//! Reading the URLs.

use std::path::PathBuf;

use wakeline::http::{Client, Request};

/// The requests for `urls` and for the lines of `files`, and a complaint for each that is bad.
pub(crate) async fn read(
    client: &Client,
    urls: &[String],
    files: &[PathBuf],
) -> (Vec<Request>, Vec<String>) {
    let (mut requests, mut complaints) = (Vec::new(), Vec::new());
    let mut add = |place: String, request| match request {
        Ok(request) => requests.push(request),
        Err(cause) => complaints.push(format!("{place}: {cause}")),
    };
    for (url, number) in urls.iter().zip(1..) {
        add(format!("argument {number}"), request(client, url));
    }
    for file in files {
        let name = file.display();
        match wakeline::fs::read(file).await {
            Ok(bytes) => {
                // A BOM, if there is one, chooses between UTF-8 and UTF-16.
                let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
                for (line, number) in text.split(['\n', '\r']).zip(1..) {
                    if let Some(url) = url_in(line).transpose() {
                        add(
                            format!("{name}:{number}"),
                            url.and_then(|url| request(client, url)),
                        );
                    }
                }
            }
            Err(cause) => add(name.to_string(), Err(cause.to_string())),
        }
    }
    (requests, complaints)
}

fn request(client: &Client, url: &str) -> Result<Request, String> {
    client.get(url).build().map_err(|error| error.to_string())
}

/// The URL on a line, if any. A `#` starts a comment, except inside a URL.
fn url_in(line: &str) -> Result<Option<&str>, String> {
    // Joining two files leaves a BOM in the middle.
    let words = line.trim_start_matches('\u{feff}').split_whitespace();
    let mut words = words.take_while(|word| !word.starts_with('#'));
    match (words.next(), words.next()) {
        (Some(url), _) if url.contains(['\u{fffd}', '\0']) => {
            Err("the line is not UTF-8 text: save the file as UTF-8".into())
        }
        (_, Some(_)) => Err("expected one URL: write a space as %20, or # before a comment".into()),
        (url, None) => Ok(url),
    }
}
