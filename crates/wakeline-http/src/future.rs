//! A request from start to response head: the pool, the retry and the redirects.

use std::fmt;
use std::future::{poll_fn, ready};
use std::pin::Pin;
use std::task::{Context, Poll};

use http::Method;

use crate::client::{Client, Shared};
use crate::download::Download;
use crate::error::{ErrorKind, Result};
use crate::exchange::Exchange;
use crate::outgoing::Outgoing;
use crate::proto::{HeadReader, Plan};
use crate::response::Reply;
use crate::watch::{Deadline, Watch};
use crate::{Request, Response, into_url, redirect};

/// A request in flight. It resolves when the head of the final response has arrived.
///
/// It is a plain future: nothing happens until it is polled, no task is spawned for it, and it
/// may move between tasks, threads and executors at any point.
///
/// # Cancel safety
///
/// Dropping it closes its connection at once, and leaves the client as good as before. The server
/// may or may not have acted on the request.
#[must_use = "futures do nothing unless they are awaited"]
pub struct HttpFuture(Pin<Box<dyn Future<Output = Result<Response>> + Send>>);

impl HttpFuture {
    /// A GET of `path` from a server, through the client that [`get`](crate::get) uses.
    ///
    /// `host` is a name or an IP address, and `path` may have a query. Port 443 means HTTPS, and
    /// any other port plain HTTP.
    pub fn new(host: impl AsRef<str>, path: impl AsRef<str>, port: u16) -> Self {
        let url = into_url::from_parts(host.as_ref(), path.as_ref(), port);
        Self::start(
            Client::shared(),
            url.map(|url| Request::new(Method::GET, url)),
        )
    }

    pub(crate) fn start(client: Client, request: Result<Request>) -> Self {
        let mut outgoing = match request {
            Ok(request) => Outgoing::new(request),
            Err(error) => return Self(Box::pin(ready(Err(error)))),
        };
        Self(Box::pin(async move {
            let reply = follow_redirects(&client.0, &mut outgoing).await;
            let url = outgoing.request.url;
            match reply {
                Ok(reply) => Ok(Response { url, reply }),
                Err(error) => Err(error.with_url(url)),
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

impl fmt::Debug for HttpFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpFuture").finish_non_exhaustive()
    }
}

async fn follow_redirects(client: &Shared, outgoing: &mut Outgoing) -> Result<Box<Reply>> {
    into_url::check_scheme(&outgoing.request.url)?;
    let total = outgoing.request.timeout.or(client.settings.timeout);
    let total = total.and_then(Deadline::after);
    let mut followed = 0;
    loop {
        let mut reply = round_trip(client, outgoing, total).await?;
        let policy = &client.settings.redirect;
        let Some(target) = policy.target(&reply.head, &outgoing.request.url, followed)? else {
            poll_fn(|cx| reply.body.poll_settle(cx)).await?;
            return Ok(reply);
        };
        redirect::follow(outgoing, reply.head.status, target)?;
        followed += 1;
    }
}

/// Sends the request to its current URL, on a pooled connection if there is one.
async fn round_trip(
    client: &Shared,
    outgoing: &mut Outgoing,
    total: Option<Deadline>,
) -> Result<Box<Reply>> {
    let Shared {
        settings,
        pool,
        connector,
    } = client;
    let watch = || Watch::new(total, settings.read_timeout);
    let proxy = settings.proxy_for(&outgoing.request.url);
    let can_retry = outgoing.can_retry();
    let mut slot = pool.slot(&outgoing.request.url, watch).await?;
    let mut pooled = slot.take_idle(can_retry);
    loop {
        let upload = outgoing.upload(settings, proxy)?;
        let Request { method, url, .. } = &outgoing.request;
        let may_be_stale = pooled.is_some();
        let connection = match pooled.take() {
            Some(connection) => connection,
            None => {
                let watch = Watch::new(total, settings.connect_timeout);
                // Boxed, so that a request on a pooled connection doesn't carry this state.
                Box::pin(connector.connect(url, proxy, settings.max_head_size, watch)).await?
            }
        };
        let peer = connection.peer;
        let mut exchange = Exchange::new(connection, slot, upload, watch());
        let mut reader = HeadReader::new(settings.max_head_size);
        match poll_fn(|cx| exchange.poll_head(cx, &mut reader)).await {
            Ok((mut head, input)) => {
                let mut plan =
                    Plan::new(method, &mut head, settings.accepted, settings.max_head_size)?;
                plan.keep_alive &= !outgoing.closes(&settings.headers);
                return Ok(Box::new(Reply {
                    head,
                    body: Download::new(exchange, plan, input),
                    peer,
                    max_body_size: settings.max_body_size,
                }));
            }
            // RFC 9112 §9.3.1: the server closed the idle connection just as it was reused.
            Err(error)
                if may_be_stale
                    && can_retry
                    && error.kind() == ErrorKind::Network
                    && !reader.has_started() =>
            {
                slot = exchange.into_slot();
            }
            Err(error) => return Err(error),
        }
    }
}
