//! One connection, from its accept to its close.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};
use hyper::body::{Body, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use tower_service::Service;
use wakeline_core::context::set_task_name;
use wakeline_executor::Handle;
use wakeline_sync::CancellationToken;

use super::activity::{Activity, Entry, Listed};
use super::in_flight::{Counted, Guard, InFlight};
use super::lent::{Lent, linger};
use super::supervisor::{Served, Supervisor};
use super::transport::{Protocol, Stream, Transport};
use super::{BoxError, Options, ServeError};
use crate::{HyperExecutor, HyperIo, HyperTimer};

/// How long a shutdown waits for a request that may be on its way: a connection's first, or one that
/// an HTTP/2 client sent before it saw `GOAWAY`. Its client would not retry it.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// What the connections of one server share.
pub(super) struct Server<A> {
    options: Options<A>,
    http1: http1::Builder,
    http2: http2::Builder<HyperExecutor>,
    executor: Handle,
    pub(super) grace_period: Duration,
    pub(super) closing: CancellationToken,
}

impl<A: Send + Sync + 'static> Server<A> {
    pub(super) fn new(options: Options<A>, executor: Handle, shutdown_timeout: Duration) -> Self {
        let timeout = options.header_read_timeout;
        let mut http1 = http1::Builder::new();
        http1.timer(HyperTimer).header_read_timeout(timeout);
        let mut http2 = http2::Builder::new(HyperExecutor::new(&executor));
        // No frame may interrupt a head, so a client that stalls in one cannot answer a ping.
        http2
            .timer(HyperTimer)
            .keep_alive_interval(timeout)
            .keep_alive_timeout(timeout)
            .enable_connect_protocol();
        Self {
            options,
            http1,
            http2,
            executor,
            grace_period: GRACE_PERIOD.min(shutdown_timeout / 2),
            closing: CancellationToken::new(),
        }
    }

    pub(super) fn report(&self, error: &ServeError) {
        (self.options.on_error)(error);
    }

    /// The whole of a connection's task.
    pub(super) async fn serve<I, S, B>(
        self: Arc<Self>,
        io: I,
        peer: A,
        activity: Arc<Activity>,
        service: S,
    ) where
        I: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        set_task_name(Some(activity.clone()));
        let server = self.clone();
        let requests = activity.clone();
        let prepare = move |mut request: Request<Incoming>| {
            if let Some(annotate) = &server.options.annotate {
                annotate(&peer, request.extensions_mut());
            }
            (requests.begin(&request), request)
        };
        let timeout = self.options.header_read_timeout;
        let mut supervisor = Supervisor::start(
            &self.closing,
            &activity.has_request,
            timeout,
            self.grace_period,
        )
        .await;
        let mut open = pin!(self.open(io));
        let outcome = match poll_fn(|cx| supervisor.poll_open(cx, open.as_mut())).await {
            Ok(Some((io, Protocol::Http1))) => {
                let service = service_fn(move |request| call(service.clone(), prepare(request)));
                let connection = self.http1.serve_connection(HyperIo::new(io), service);
                let connection = pin!(connection.with_upgrades());
                let served = supervisor.serve(connection, |it| it.graceful_shutdown(), None);
                served.await.map(drop)
            }
            Ok(Some((io, Protocol::Http2))) => {
                activity.is_http2.store(true, Relaxed);
                let in_flight = InFlight::new(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
                let (io, returned) = Lent::new(io, in_flight.clone());
                let counter = in_flight.clone();
                let service = service_fn(move |request| {
                    call_on_stream(service.clone(), prepare(request), counter.guard())
                });
                // Boxed, or every HTTP/1 connection would carry its size.
                let mut connection =
                    Box::pin(self.http2.serve_connection(HyperIo::new(io), service));
                let pinned = connection.as_mut();
                let served = supervisor
                    .serve(pinned, |it| it.graceful_shutdown(), Some(&in_flight))
                    .await;
                if matches!(served, Ok(Served::Drained)) && in_flight.has_upgrades() {
                    // The upgraded streams belong to their handlers, and need the connection.
                    drop(self.executor.spawn(connection));
                } else if served.is_ok() && self.closing.is_cancelled() {
                    drop(connection);
                    let lingering = self
                        .executor
                        .spawn(wakeline_timer::timeout(timeout, linger(returned)));
                    supervisor.wait_within_grace(lingering).await;
                }
                served.map(drop)
            }
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            self.report(&error);
        }
    }

    async fn open<I>(&self, io: I) -> Result<(Transport<I>, Protocol), ServeError>
    where
        I: AsyncRead + AsyncWrite + Unpin,
    {
        #[cfg(feature = "tls")]
        let stream = match &self.options.tls {
            Some(tls) => {
                let handshake = Box::pin(tls.accept(io));
                Stream::Tls(Box::new(handshake.await.map_err(ServeError::Tls)?))
            }
            None => Stream::Plain(io),
        };
        #[cfg(not(feature = "tls"))]
        let stream = Stream::Plain(io);

        let mut transport = Transport::new(stream);
        match transport.sniff().await {
            Ok(protocol) => Ok((transport, protocol)),
            Err(error) => Err(ServeError::Connection(error.into())),
        }
    }
}

async fn call<S, B>(
    mut service: S,
    (entry, request): (Entry, Request<Incoming>),
) -> Result<Response<Listed<B>>, BoxError>
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>>,
{
    let ready = poll_fn(|cx| service.poll_ready(cx));
    ready.await.map_err(Into::into)?;
    let response = service.call(request).await.map_err(Into::into)?;
    Ok(response.map(|body| Listed { body, entry }))
}

/// As [`call`], in the task of an HTTP/2 stream. It keeps `guard` until the response is written.
async fn call_on_stream<S, B>(
    service: S,
    (entry, request): (Entry, Request<Incoming>),
    guard: Guard,
) -> Result<Response<Counted<Listed<B>>>, BoxError>
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>>,
{
    set_task_name(Some(entry.task_name()));
    let is_connect = request.method() == Method::CONNECT;
    let response = call(service, (entry, request)).await?;
    if is_connect && response.status().is_success() {
        guard.note_upgrade();
    }
    Ok(response.map(|body| Counted::new(body, guard)))
}
