//! The client.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use crate::connect::Connector;
use crate::pool::ConnectionPool;
use crate::proto::Accepted;
use crate::timeouts::TimeLimit;
use crate::{ClientBuilder, HttpFuture, IntoUrl, Proxy, Request, RequestBuilder, redirect};

/// Sends requests over a pool of connections.
///
/// Clones share the pool. A client belongs to no runtime: any number of threads and executors may
/// use it at once, and it outlives them all.
///
/// ```no_run
/// # async fn example() -> wakeline_http::Result<()> {
/// let client = wakeline_http::Client::new();
/// let page = async |n| client.get(format!("http://localhost/{n}")).send().await?.text().await;
/// let pages = futures::future::try_join_all((1..=10).map(page)).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) connector: Connector,
    pub(crate) pool: Arc<ConnectionPool>,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) headers: HeaderMap,
    pub(crate) accepted: Accepted,
    /// Made from `accepted` when the client is built.
    pub(crate) accept_encoding: Option<HeaderValue>,
    #[cfg(feature = "cookies")]
    pub(crate) cookies: Option<crate::cookie::Provider>,
    pub(crate) redirect: redirect::Policy,
    pub(crate) sends_referer: bool,
    pub(crate) https_only: bool,
    pub(crate) proxies: Vec<Proxy>,
    pub(crate) connect_timeout: TimeLimit,
    pub(crate) read_timeout: TimeLimit,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_head_size: usize,
    pub(crate) max_body_size: usize,
}

impl Settings {
    pub(crate) fn proxy_for(&self, url: &Url) -> Option<&Proxy> {
        self.proxies.iter().find(|proxy| proxy.takes(url))
    }
}

macro_rules! methods {
    ($($name:ident: $method:ident),*) => {$(
        #[doc = concat!("Starts to build a `", stringify!($method), "` request.")]
        pub fn $name<U: IntoUrl>(&self, url: U) -> RequestBuilder {
            self.request(Method::$method, url)
        }
    )*};
}

impl Client {
    /// A client with the defaults that [`ClientBuilder`] lists. It does no I/O, and cannot fail.
    pub fn new() -> Self {
        ClientBuilder::new().finish()
    }

    /// Starts to configure a client.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::new()
    }

    methods!(get: GET, head: HEAD, post: POST, put: PUT, patch: PATCH, delete: DELETE);

    /// Starts to build a request with any method.
    pub fn request<U: IntoUrl>(&self, method: Method, url: U) -> RequestBuilder {
        let request = url.parse_url().map(|url| Request::new(method, url));
        RequestBuilder::new(self.clone(), request)
    }

    /// Sends `request`, once the future is polled. See [`HttpFuture`] for cancel safety.
    pub fn execute(&self, request: Request) -> HttpFuture {
        HttpFuture::start(Some(self.clone()), Ok(request))
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.0.settings).finish()
    }
}

#[cfg(feature = "tower")]
mod service {
    use std::task::{Context, Poll};

    use crate::{Client, Error, HttpFuture, Request, Response};

    macro_rules! impl_service {
        ($($client:ty),*) => {$(
            /// Always ready: a request that has to wait for a connection does so in its future.
            impl tower_service::Service<Request> for $client {
                type Response = Response;
                type Error = Error;
                type Future = HttpFuture;

                fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
                    Poll::Ready(Ok(()))
                }

                fn call(&mut self, request: Request) -> HttpFuture {
                    self.execute(request)
                }
            }
        )*};
    }

    impl_service!(Client, &Client);
}
