//! hyper's HTTP/2 server, on a tokio runtime for each connection.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::stream;
use hyper::body::Incoming;
use hyper::rt::{Executor, Read, ReadBufCursor, Write};
use hyper::{Request, Response};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use wakeline_http::Body;

use crate::gateway::with_tokio;
use crate::server::Server;

/// Allows `max_streams` at once. Each permit of the semaphore lets one `/held` request through.
///
/// | path | answer |
/// |---|---|
/// | `/echo` | the request's body and trailers, as they arrive |
/// | `/headers` | the request's headers, with its URI as the body |
/// | `/endless` | a body without end |
/// | `/ignore` | nothing, and the request's body is never read |
/// | any other | the path |
pub(super) fn hyper_server(max_streams: u32) -> (Server, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let permits = gate.clone();
    let server = Server::start(move |peer| {
        let service = hyper::service::service_fn(|request| respond(request, permits.clone()));
        with_tokio(peer.stream.into_inner(), async |socket| {
            let mut builder = hyper::server::conn::http2::Builder::new(Spawn);
            builder
                .max_concurrent_streams(max_streams)
                .max_pending_accept_reset_streams(1000);
            builder.initial_stream_window_size(64 << 10);
            let io = Io(socket);
            builder
                .serve_connection(io, service)
                .await
                .map_err(io::Error::other)
        })
    });
    (server, gate)
}

async fn respond(request: Request<Incoming>, gate: Arc<Semaphore>) -> io::Result<Response<Body>> {
    let path = request.uri().path().to_owned();
    let body = match &*path {
        "/echo" => Body::wrap(request.into_body()),
        "/endless" => Body::wrap_stream(stream::repeat_with(|| io::Result::Ok(&[0; 1 << 14][..]))),
        "/ignore" => std::future::pending().await,
        "/headers" => {
            let mut response = Response::new(request.uri().to_string().into());
            *response.headers_mut() = request.into_parts().0.headers;
            return Ok(response);
        }
        "/held" => {
            gate.acquire().await.unwrap().forget();
            path.into()
        }
        _ => path.into(),
    };
    Ok(Response::new(body))
}

#[derive(Clone)]
struct Spawn;

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for Spawn {
    fn execute(&self, future: F) {
        tokio::spawn(future);
    }
}

struct Io(TcpStream);

impl Read for Io {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut cursor: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let mut bytes = vec![0; cursor.remaining()];
        let mut buffer = ReadBuf::new(&mut bytes);
        ready!(Pin::new(&mut self.0).poll_read(cx, &mut buffer))?;
        cursor.put_slice(buffer.filled());
        Poll::Ready(Ok(()))
    }
}

impl Write for Io {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, data)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
