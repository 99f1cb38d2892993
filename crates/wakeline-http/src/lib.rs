//! An HTTP client whose requests are plain futures.
//!
//! No task is spawned behind a request, so it runs on any executor, and one [`Client`] can be
//! shared between several. The names are reqwest's, and the types are the `http` crate's.
//!
//! ```
//! use std::io::{BufRead, BufReader, Write};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // A server that answers one request.
//! let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
//! let url = format!("http://{}/greeting", listener.local_addr()?);
//! std::thread::spawn(move || {
//!     let (mut socket, _) = listener.accept()?;
//!     BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
//!     socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")
//! });
//!
//! let client = wakeline_http::Client::builder().no_proxy().build()?;
//! let text = futures::executor::block_on(async {
//!     let response = client.get(url).query(&[("lang", "en")]).send().await?;
//!     response.error_for_status()?.text().await
//! })?;
//! assert_eq!(text, "hello");
//! # Ok(())
//! # }
//! ```
//!
//! [`ClientBuilder`] lists the time and size limits, which are on by default.
//!
//! | feature | default | adds |
//! |---|---|---|
//! | `tls` | yes | HTTPS through rustls with aws-lc-rs, verified against the system's roots |
//! | `tls-ring` | no | the same with ring |
//! | `json` | yes | `RequestBuilder::json` and `Response::json` |
//! | `http2` | no | HTTP/2, by ALPN or by `http2_prior_knowledge` |
//! | `cookies` | no | `ClientBuilder::cookie_store`, `Response::cookies` and the module `cookie` |
//! | `multipart` | no | `RequestBuilder::multipart` and the module `multipart` |
//! | `stream` | no | a `File` as a [`Body`] |
//! | `brotli`, `zstd` | no | those content codings |
//! | `socks` | no | `socks5` and `socks5h` proxies |
//! | `tower` | no | [`Client`] as a tower `Service` |

mod auth;
mod background;
mod body;
mod builder;
mod client;
mod connect;
mod convert;
#[cfg(feature = "cookies")]
pub mod cookie;
mod default_client;
pub mod dns;
mod download;
mod drain;
mod error;
mod exchange;
mod future;
mod http1;
#[cfg(feature = "http2")]
mod http2;
mod into_url;
mod label;
#[cfg(feature = "multipart")]
pub mod multipart;
mod no_proxy;
mod outgoing;
mod payload;
mod pool;
mod proto;
mod proxy;
pub mod redirect;
mod request;
mod request_builder;
mod response;
mod retry;
mod round_trip;
#[allow(unsafe_code)]
mod send_queue;
mod timeouts;
#[cfg(feature = "__tls")]
pub mod tls;
mod transport;
mod upgrade;

pub use body::Body;
pub use builder::ClientBuilder;
pub use bytes::Bytes;
pub use client::Client;
pub use convert::ResponseBuilderExt;
pub use error::{Error, ErrorKind, Result};
pub use future::HttpFuture;
pub use http::{Method, StatusCode, Version, header};
pub use into_url::IntoUrl;
pub use no_proxy::NoProxy;
pub use proxy::Proxy;
pub use request::Request;
pub use request_builder::RequestBuilder;
pub use response::Response;
#[cfg(feature = "__tls")]
pub use tls::{Certificate, Identity};
pub use upgrade::Upgraded;
pub use url::Url;

/// Sends a GET through a client with the default settings, which the whole process shares.
///
/// That client reads the proxy variables once, at its first use. The child of a fork gets a client
/// of its own, and in a simulation each call does. See [`HttpFuture`] for cancel safety.
pub fn get<U: IntoUrl>(url: U) -> HttpFuture {
    HttpFuture::get(url.parse_url())
}
