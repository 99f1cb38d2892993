//! A request from its start to the head of the final response: redirects and cookies.

use std::future::{poll_fn, ready};
use std::pin::Pin;
use std::task::{Context, Poll};

use http::{Method, Version};
use url::Url;
use wakeline_core::wait::with_label;

use crate::client::{Client, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::label::Label;
use crate::outgoing::Outgoing;
use crate::redirect::Redirects;
use crate::response::Reply;
use crate::timeouts::{Deadline, TimeLimit, Timeouts};
use crate::{Request, Response, default_client, into_url, round_trip};

/// A request in flight. It resolves when the head of the final response has arrived.
///
/// It is a plain future: nothing happens until it is polled, no task is spawned for it, and it
/// may move between tasks, threads and executors at any point.
///
/// # Cancel safety
///
/// Dropping it closes its HTTP/1 connection, or resets its HTTP/2 stream, and affects no other
/// request. If it was still waiting for a connection or a stream, it is never sent. Otherwise the
/// server may or may not have acted on it.
#[must_use = "futures do nothing unless they are awaited"]
pub struct HttpFuture(Pin<Box<dyn Future<Output = Result<Response>> + Send>>);

impl HttpFuture {
    /// A GET of `path` from a server, through the client that [`get`](crate::get) uses.
    ///
    /// `host` is a name or an IP address, and `path` may have a query. Port 443 means HTTPS, and
    /// any other port plain HTTP.
    pub fn new(host: impl AsRef<str>, path: impl AsRef<str>, port: u16) -> Self {
        Self::get(into_url::from_parts(host.as_ref(), path.as_ref(), port))
    }

    pub(crate) fn get(url: Result<Url>) -> Self {
        Self::start(None, url.map(|url| Request::new(Method::GET, url)))
    }

    /// With no `client` it takes the default one, which depends on where it is first polled.
    pub(crate) fn start(client: Option<Client>, request: Result<Request>) -> Self {
        let mut outgoing = match request {
            Ok(request) => Outgoing::new(request),
            Err(error) => return Self(Box::pin(ready(Err(error)))),
        };
        Self(Box::pin(async move {
            let client = client.unwrap_or_else(default_client::get);
            let reply = follow_redirects(&client, &mut outgoing).await;
            let url = outgoing.request.url;
            match reply {
                Ok(reply) => Ok(Response { url, reply }),
                Err(error) => Err(error.while_sending().with_url(url)),
            }
        }))
    }
}

impl Future for HttpFuture {
    type Output = Result<Response>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.as_mut().poll(cx)
    }
}

wakeline_util::opaque_debug!(HttpFuture);

async fn follow_redirects(client: &Client, outgoing: &mut Outgoing) -> Result<Box<Reply>> {
    let settings = &client.0.settings;
    let request = &mut outgoing.request;
    request.move_credentials()?;
    check(request, settings)?;
    let timeouts = Timeouts {
        total: request
            .timeout
            .or(settings.timeout)
            .and_then(Deadline::after),
        stall: request
            .read_timeout
            .map_or(settings.read_timeout, TimeLimit::runtime),
    };
    let mut redirects = Redirects::new(settings);
    loop {
        let mut reply = round_trip::send(client, outgoing, &timeouts).await?;
        #[cfg(feature = "cookies")]
        if let Some(cookies) = &settings.cookies {
            cookies.store(&reply.head.headers, &outgoing.request.url);
        }
        if !redirects.follow(&reply.head, outgoing)? {
            let label = Label::of(&outgoing.request);
            poll_fn(|cx| with_label(&label, || reply.body.poll_finish(cx))).await?;
            return Ok(reply);
        }
        reply.body.skip();
    }
}

fn check(request: &Request, settings: &Settings) -> Result<()> {
    into_url::check_target(&request.url, settings.https_only)?;
    let message = match request.version {
        Version::HTTP_10 | Version::HTTP_11 => return Ok(()),
        Version::HTTP_2 if cfg!(feature = "http2") => return Ok(()),
        Version::HTTP_2 => "HTTP/2 needs the feature `http2`".to_owned(),
        other => format!("{other:?} is not supported"),
    };
    Err(Error::new(ErrorKind::Builder, message))
}
