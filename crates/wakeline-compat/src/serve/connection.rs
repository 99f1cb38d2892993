//! One connection, from its accept to its close.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};
use hyper::body::{Body, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use tower_service::Service;
use wakeline_core::budget;
use wakeline_executor::Handle;
use wakeline_sync::{CancellationToken, WaitForCancellationFuture};
use wakeline_timer::{TimerFuture, sleep};

use super::transport::{Protocol, Stream, Transport};
use super::{BoxError, Options, ServeError};
use crate::{HyperExecutor, HyperIo, HyperTimer};

/// How long a shutdown waits for a connection's first request. A client that has just connected is
/// about to send one and would not retry it; a browser's spare connection never sends any.
const NEWCOMER_GRACE: Duration = Duration::from_secs(1);

/// What the connections of one server share.
pub(super) struct Server<A> {
    options: Options<A>,
    http1: http1::Builder,
    http2: http2::Builder<HyperExecutor>,
    pub(super) closing: CancellationToken,
}

impl<A> Server<A> {
    pub(super) fn new(options: Options<A>, executor: &Handle) -> Self {
        let timeout = options.header_read_timeout;
        let mut http1 = http1::Builder::new();
        http1.timer(HyperTimer).header_read_timeout(timeout);
        let mut http2 = http2::Builder::new(HyperExecutor::new(executor));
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
            closing: CancellationToken::new(),
        }
    }

    pub(super) fn report(&self, error: &ServeError) {
        (self.options.on_error)(error);
    }

    /// The whole of a connection's task.
    pub(super) async fn serve<I, S, B>(self: Arc<Self>, io: I, peer: A, service: S)
    where
        I: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let asked = AtomicBool::new(false);
        let (server, asked) = (&*self, &asked);
        let service = service_fn(move |mut request: Request<Incoming>| {
            asked.store(true, Relaxed);
            if let Some(annotate) = &server.options.annotate {
                annotate(&peer, request.extensions_mut());
            }
            call(service.clone(), request)
        });
        let mut watch = Watch::start(server, asked).await;
        let outcome = match watch.opening(pin!(self.open(io))).await {
            Ok(Some((io, Protocol::Http1))) => {
                let connection = pin!(self.http1.serve_connection(io, service).with_upgrades());
                watch.serving(connection, |it| it.graceful_shutdown()).await
            }
            Ok(Some((io, Protocol::Http2))) => {
                // Boxed, or every HTTP/1 connection would carry its size.
                let mut connection = Box::pin(self.http2.serve_connection(io, service));
                let connection = connection.as_mut();
                watch.serving(connection, |it| it.graceful_shutdown()).await
            }
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            self.report(&error);
        }
    }

    async fn open<I>(&self, io: I) -> Result<(HyperIo<Transport<I>>, Protocol), ServeError>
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
            Ok(protocol) => Ok((HyperIo::new(transport), protocol)),
            Err(error) => Err(ServeError::Connection(error.into())),
        }
    }
}

async fn call<S>(mut service: S, request: Request<Incoming>) -> Result<S::Response, BoxError>
where
    S: Service<Request<Incoming>, Error: Into<BoxError>>,
{
    let ready = poll_fn(|cx| service.poll_ready(cx));
    ready.await.map_err(Into::into)?;
    service.call(request).await.map_err(Into::into)
}

/// Why a connection has to end before its client ends it.
enum Interrupt {
    /// The first request is overdue.
    Overdue,
    /// The server is shutting down.
    Closing,
}

/// Watches for an [`Interrupt`]. After the first request, that costs two loads a poll.
struct Watch<'a> {
    timeout: Duration,
    /// Whether a request has come. Only this task touches it.
    asked: &'a AtomicBool,
    first_request: Option<TimerFuture>,
    grace: Option<TimerFuture>,
    /// Taken once the shutdown has been passed on.
    closing: Option<&'a CancellationToken>,
    /// Polled only once, as the task's waker never changes: it takes a lock that all connections
    /// share.
    _wake_on_closing: WaitForCancellationFuture<'a>,
}

impl<'a> Watch<'a> {
    async fn start<A>(server: &'a Server<A>, asked: &'a AtomicBool) -> Self {
        let mut closed = server.closing.cancelled();
        let _ = poll_fn(|cx| Poll::Ready(budget::unconstrained(|| Pin::new(&mut closed).poll(cx))))
            .await;
        let timeout = server.options.header_read_timeout;
        Self {
            timeout,
            asked,
            first_request: Some(sleep(timeout)),
            grace: None,
            closing: Some(&server.closing),
            _wake_on_closing: closed,
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Option<Interrupt> {
        // A client that keeps the connection busy must not starve the timers of budget.
        let mut is_due =
            |timer: &mut TimerFuture| budget::unconstrained(|| Pin::new(timer).poll(cx).is_ready());
        let asked = self.asked.load(Relaxed);
        if asked {
            self.first_request = None;
        }
        if self.first_request.as_mut().is_some_and(&mut is_due) {
            return Some(Interrupt::Overdue);
        }
        let closing = self.closing?.is_cancelled()
            && (asked || is_due(self.grace.get_or_insert_with(|| sleep(NEWCOMER_GRACE))));
        closing.then(|| {
            self.closing = None;
            Interrupt::Closing
        })
    }

    /// Runs what comes before HTTP. `None` means that the server closed first.
    async fn opening<T>(
        &mut self,
        mut open: Pin<&mut impl Future<Output = Result<T, ServeError>>>,
    ) -> Result<Option<T>, ServeError> {
        poll_fn(|cx| {
            if let Poll::Ready(opened) = open.as_mut().poll(cx) {
                return Poll::Ready(opened.map(Some));
            }
            match self.poll(cx) {
                Some(Interrupt::Overdue) => Poll::Ready(Err(self.timed_out())),
                Some(Interrupt::Closing) => Poll::Ready(Ok(None)),
                None => Poll::Pending,
            }
        })
        .await
    }

    /// Runs hyper's connection. It reads what has arrived before it hears of a shutdown.
    async fn serving<C: Future<Output = hyper::Result<()>>>(
        &mut self,
        mut connection: Pin<&mut C>,
        shut_down: fn(Pin<&mut C>),
    ) -> Result<(), ServeError> {
        poll_fn(|cx| {
            loop {
                if let Poll::Ready(outcome) = connection.as_mut().poll(cx) {
                    return Poll::Ready(outcome.map_err(|error| self.classify(error)));
                }
                match self.poll(cx) {
                    Some(Interrupt::Overdue) => return Poll::Ready(Err(self.timed_out())),
                    Some(Interrupt::Closing) => shut_down(connection.as_mut()),
                    None => return Poll::Pending,
                }
            }
        })
        .await
    }

    fn classify(&self, error: hyper::Error) -> ServeError {
        match error.is_timeout() {
            true => self.timed_out(),
            false => ServeError::Connection(error.into()),
        }
    }

    fn timed_out(&self) -> ServeError {
        ServeError::HeaderTimeout(self.timeout)
    }
}
