//! The model test's server: it misbehaves as each request and each connection's seed tell it to.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use futures::stream::{FuturesUnordered, StreamExt};
use h2::server::SendResponse;
use h2::{Reason, RecvStream};
use http::{Request, Response};
use wakeline_http::Bytes;

use crate::gateway::with_tokio;
use crate::server::Server;

/// What the server does with a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Act {
    Answer,
    /// Answers in full, stalls for this many milliseconds, and then reads the body.
    AcceptEarly(u64),
    /// Sends the head, reads the body, and then sends the rest.
    StartEarly(u16),
    /// Answers 413, and reads on.
    Reject,
    RefuseOnce,
    Reset,
    GoAway,
    /// Closes the connection with no word.
    Close,
    /// Sends the head, and then nothing.
    Hold,
}

/// One time that the server took a request.
#[derive(Clone, Debug, Default)]
pub(super) struct Arrival {
    pub(super) is_refused: bool,
    /// The body, if it arrived to its end.
    pub(super) body: Option<Vec<u8>>,
    /// Whether the server itself closed the connection.
    pub(super) is_cut: Arc<AtomicBool>,
}

#[derive(Default)]
pub(super) struct Record {
    /// By the number in the request's path.
    pub(super) arrivals: Mutex<BTreeMap<usize, Vec<Arrival>>>,
    pub(super) has_closed: AtomicBool,
    pub(super) ended: AtomicUsize,
}

pub(super) fn start(seed: u64, max_streams: u32, acts: Vec<Act>) -> (Server, Arc<Record>) {
    let record = Arc::<Record>::default();
    let shared = record.clone();
    let server = Server::start(move |peer| {
        let mut rng = Rng::with_seed(seed ^ peer.index as u64);
        let mut builder = h2::server::Builder::new();
        builder.max_concurrent_streams(max_streams);
        builder.initial_window_size(rng.choice([20_000, 65_535, 1 << 20]).unwrap());
        builder.initial_connection_window_size(rng.choice([65_535, 4 << 20]).unwrap());
        let served = with_tokio(peer.stream.into_inner(), async |socket| {
            if let Ok(connection) = builder.handshake(socket).await {
                serve(connection, &acts, &shared).await;
            }
            Ok(())
        });
        shared.ended.fetch_add(1, SeqCst);
        served
    });
    (server, record)
}

type Connection = h2::server::Connection<tokio::net::TcpStream, Bytes>;

async fn serve(mut connection: Connection, acts: &[Act], record: &Record) {
    let is_cut = Arc::<AtomicBool>::default();
    let mut streams = FuturesUnordered::new();
    poll_fn(|cx| {
        while let Poll::Ready(next) = connection.poll_accept(cx) {
            let Some(Ok((request, respond))) = next else {
                return Poll::Ready(());
            };
            let number: usize = request.uri().path()[1..].parse().unwrap();
            let mut arrivals = record.arrivals.lock().unwrap();
            let earlier = arrivals.entry(number).or_default();
            let index = earlier.len();
            let act = if index == 0 {
                acts[number]
            } else {
                Act::Answer
            };
            earlier.push(Arrival {
                is_refused: act == Act::RefuseOnce,
                body: None,
                is_cut: is_cut.clone(),
            });
            if act == Act::Close {
                is_cut.store(true, SeqCst);
                record.has_closed.store(true, SeqCst);
                return Poll::Ready(());
            }
            if act == Act::GoAway {
                connection.graceful_shutdown();
            }
            let keep = move |body| {
                record.arrivals.lock().unwrap().get_mut(&number).unwrap()[index].body = Some(body)
            };
            streams.push(perform(act, number, request, respond, keep));
        }
        while let Poll::Ready(Some(_)) = streams.poll_next_unpin(cx) {}
        Poll::Pending
    })
    .await;
    drop(connection);
    while streams.next().await.is_some() {}
}

/// A response's body is the request's number.
async fn perform(
    act: Act,
    number: usize,
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    keep: impl FnOnce(Vec<u8>),
) -> Result<(), h2::Error> {
    let mut start = |status: u16| {
        respond.send_response(Response::builder().status(status).body(()).unwrap(), false)
    };
    let name = Bytes::from(number.to_string());
    let mut stream = request.into_body();
    let read = async {
        let mut body = Vec::new();
        while let Some(data) = stream.data().await.transpose()? {
            body.extend_from_slice(&data);
            // This fails once the connection has ended, which leaves the data to be read.
            let _ = stream.flow_control().release_capacity(data.len());
        }
        keep(body);
        Ok::<_, h2::Error>(())
    };
    match act {
        Act::Answer | Act::GoAway | Act::Close => {
            read.await?;
            start(200)?.send_data(name, true)
        }
        Act::AcceptEarly(stall) => {
            start(202)?.send_data(name, true)?;
            wakeline_timer::sleep(Duration::from_millis(stall)).await;
            read.await
        }
        Act::StartEarly(status) => {
            let mut response = start(status)?;
            read.await?;
            response.send_data(name, true)
        }
        Act::Reject => {
            start(413)?.send_data(name, true)?;
            read.await
        }
        Act::Hold => {
            let mut response = start(200)?;
            read.await?;
            poll_fn(|cx| response.poll_reset(cx)).await.map(drop)
        }
        Act::RefuseOnce | Act::Reset => {
            let is_refusal = act == Act::RefuseOnce;
            respond.send_reset(if is_refusal {
                Reason::REFUSED_STREAM
            } else {
                Reason::INTERNAL_ERROR
            });
            Ok(())
        }
    }
}
