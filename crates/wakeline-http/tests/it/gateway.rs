//! Puts HTTP/2 in front of a script that speaks HTTP/1.1, so that one scenario serves both versions.
//!
//! A stream takes a free instance of the script, or starts one. It passes data on as it comes, in
//! both directions. A reset hangs up on the script, and a script that hangs up closes the connection.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;

use futures::future::{select, try_join};
use futures::stream::{FuturesUnordered, StreamExt};
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use http::{HeaderMap, HeaderName, Method, Request, Response};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use wakeline_http::Bytes;

/// Runs `serve` for one connection, on a tokio runtime of its own.
pub(crate) fn with_tokio(
    socket: std::net::TcpStream,
    serve: impl AsyncFnOnce(TcpStream) -> io::Result<()>,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    runtime.block_on(async { serve(to_tokio(socket)?).await })
}

fn to_tokio(socket: std::net::TcpStream) -> io::Result<TcpStream> {
    socket.set_nonblocking(true)?;
    socket.set_nodelay(true)?;
    TcpStream::from_std(socket)
}

/// `start_script` returns a socket to a new instance of the script.
pub(crate) async fn serve(
    socket: TcpStream,
    max_streams: u32,
    start_script: impl Fn() -> io::Result<std::net::TcpStream>,
) -> io::Result<()> {
    let mut builder = h2::server::Builder::new();
    let handshake = builder
        .max_concurrent_streams(max_streams)
        .handshake(socket);
    let mut connection = handshake.await.map_err(io::Error::other)?;
    let free = RefCell::new(Vec::<TcpStream>::new());
    let has_hung_up = Cell::new(false);
    let relay = async |(request, mut respond)| {
        let is_idle = |it: &TcpStream| it.try_read(&mut [0]).is_err();
        free.borrow_mut().retain(is_idle);
        let reused = free.borrow_mut().pop();
        let mut script = reused.map_or_else(|| to_tokio(start_script()?), Ok)?;
        let (from, to) = script.split();
        let (head, mut body) = Request::into_parts(request);
        let download = download(head.method == Method::HEAD, from, &mut respond);
        match try_join(upload(head, &mut body, to), download).await {
            Ok(_) => free.borrow_mut().push(script),
            Err(Stop::Client) => {}
            Err(Stop::Script) => {
                has_hung_up.set(true);
                // To return would reset the stream.
                std::future::pending().await
            }
        }
        io::Result::Ok(())
    };
    let mut streams = FuturesUnordered::new();
    poll_fn(|cx| {
        // This poll also writes what the streams have queued.
        while let Poll::Ready(next) = connection.poll_accept(cx) {
            let Some(Ok(stream)) = next else {
                return Poll::Ready(());
            };
            streams.push(relay(stream));
        }
        if has_hung_up.get() {
            return Poll::Ready(());
        }
        while let Poll::Ready(Some(outcome)) = streams.poll_next_unpin(cx) {
            outcome.unwrap();
        }
        if has_hung_up.get() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
    drop(connection);
    // The script still gets what has arrived.
    poll_fn(|cx| {
        while let Poll::Ready(Some(_)) = streams.poll_next_unpin(cx) {}
        if has_hung_up.get() || streams.is_empty() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
    Ok(())
}

/// Who has ended a stream early.
enum Stop {
    Client,
    Script,
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Script
    }
}

impl From<h2::Error> for Stop {
    fn from(_: h2::Error) -> Self {
        Self::Client
    }
}

fn lines(fields: &HeaderMap) -> Vec<u8> {
    let line = |(name, value): (&HeaderName, &http::HeaderValue)| {
        [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat()
    };
    fields.iter().flat_map(line).chain(*b"\r\n").collect()
}

async fn upload(
    head: http::request::Parts,
    body: &mut RecvStream,
    mut script: WriteHalf<'_>,
) -> Result<(), Stop> {
    let is_chunked = !head.headers.contains_key("content-length") && !body.is_end_stream();
    let coding = if is_chunked {
        "transfer-encoding: chunked\r\n"
    } else {
        ""
    };
    let target = head.uri.path_and_query().unwrap();
    let host = head.uri.authority().unwrap();
    let start = format!(
        "{} {target} HTTP/1.1\r\nhost: {host}\r\n{coding}",
        head.method
    );
    // A script that has stopped reading may still have answered.
    let mut send = async |parts: &[&[u8]]| script.write_all(&parts.concat()).await.is_ok();
    send(&[start.as_bytes(), &lines(&head.headers)]).await;
    while let Some(data) = body.data().await.transpose()? {
        let size = format!("{:x}\r\n", data.len());
        let is_read = if is_chunked && !data.is_empty() {
            send(&[size.as_bytes(), &data, b"\r\n"]).await
        } else {
            send(&[&data]).await
        };
        if !is_read {
            return Ok(());
        }
        body.flow_control().release_capacity(data.len())?;
    }
    if is_chunked {
        send(&[
            b"0\r\n",
            &lines(&body.trailers().await?.unwrap_or_default()),
        ])
        .await;
    }
    Ok(())
}

type Script<'a> = BufReader<ReadHalf<'a>>;

async fn download(
    is_head: bool,
    script: ReadHalf<'_>,
    respond: &mut SendResponse<Bytes>,
) -> Result<(), Stop> {
    let script = &mut BufReader::new(script);
    let mut head = loop {
        let head = unless_reset(read_head(script), |cx| respond.poll_reset(cx)).await?;
        if !head.status().is_informational() {
            break head;
        }
        respond.send_informational(head)?;
    };
    let fields = head.headers_mut();
    fields.remove("connection");
    let is_chunked = fields.remove("transfer-encoding").is_some();
    let length = fields
        .get("content-length")
        .map(|it| it.to_str().unwrap().parse().unwrap());
    let is_empty = is_head || length == Some(0) || matches!(head.status().as_u16(), 204 | 304);
    let stream = &mut respond.send_response(head, is_empty)?;
    if is_empty {
        return Ok(());
    }
    if !is_chunked {
        let mut body = script.take(length.unwrap_or(u64::MAX));
        copy(&mut body, stream).await?;
        if length.is_some() && body.limit() > 0 {
            return Err(Stop::Script);
        }
        return Ok(stream.send_data(Bytes::new(), true)?);
    }
    loop {
        let size = unless_reset(read_line(script), |cx| stream.poll_reset(cx)).await?;
        match u64::from_str_radix(str::from_utf8(&size).unwrap(), 16).unwrap() {
            0 => break,
            size => copy(&mut script.take(size), stream).await?,
        }
        read_line(script).await?;
    }
    match read_fields(script).await? {
        none if none.is_empty() => Ok(stream.send_data(Bytes::new(), true)?),
        trailers => Ok(stream.send_trailers(trailers)?),
    }
}

async fn copy(from: &mut (impl AsyncRead + Unpin), to: &mut SendStream<Bytes>) -> Result<(), Stop> {
    let mut buffer = vec![0; 1 << 14];
    while let count @ 1.. = unless_reset(from.read(&mut buffer), |cx| to.poll_reset(cx)).await? {
        to.reserve_capacity(1);
        while to.capacity() == 0 {
            poll_fn(|cx| to.poll_capacity(cx))
                .await
                .ok_or(Stop::Client)??;
        }
        to.send_data(Bytes::copy_from_slice(&buffer[..count]), false)?;
    }
    Ok(())
}

async fn unless_reset<T, R>(
    read: impl Future<Output = io::Result<T>>,
    poll_reset: impl FnMut(&mut std::task::Context<'_>) -> Poll<R> + Unpin,
) -> Result<T, Stop> {
    match select(poll_fn(poll_reset), pin!(read)).await {
        futures::future::Either::Left(_) => Err(Stop::Client),
        futures::future::Either::Right((read, _)) => Ok(read?),
    }
}

async fn read_head(script: &mut Script<'_>) -> io::Result<Response<()>> {
    let line = read_line(script).await?;
    let mut head = Response::builder().status(&line[9..12]).body(()).unwrap();
    *head.headers_mut() = read_fields(script).await?;
    Ok(head)
}

async fn read_fields(script: &mut Script<'_>) -> io::Result<HeaderMap> {
    let mut fields = HeaderMap::new();
    loop {
        let line = read_line(script).await?;
        let Some(colon) = line.iter().position(|&byte| byte == b':') else {
            return Ok(fields);
        };
        let name = HeaderName::from_bytes(&line[..colon]).unwrap();
        fields.append(name, line[colon + 1..].trim_ascii().try_into().unwrap());
    }
}

async fn read_line(script: &mut Script<'_>) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    script.read_until(b'\n', &mut line).await?;
    let line = line
        .strip_suffix(b"\r\n")
        .ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(line.to_vec())
}
