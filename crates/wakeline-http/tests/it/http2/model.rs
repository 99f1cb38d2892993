//! A seeded model test of the HTTP/2 pool.
//!
//! The server answers early, stalls, resets, limits streams and goes away, while callers cancel and
//! drop the client. A seed fixes what each of them does, and the threads vary the order.
//! `WAKELINE_HTTP_SEED` sets the first of the seeds that run.

use std::pin::pin;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;

use fastrand::Rng;
use futures::future::{join_all, poll_fn, try_join_all};
use wakeline_http::{Body, Client, Method};
use wakeline_testkit::{eventually, in_own_process};

use super::client;
use super::memory::live_bytes;
use super::model_server::{self, Act, Arrival};
use crate::server::Server;

const SEEDS: u64 = 20;
const CALLS: usize = 16;
/// After the calls come requests that hold every stream, and ones that are cancelled behind them.
const HOLDERS: usize = CALLS;
const QUEUED: usize = HOLDERS + 8;
const ALL: usize = QUEUED + 8;

#[derive(Debug)]
struct Call {
    method: Method,
    size: usize,
    is_streamed: bool,
    act: Act,
    /// The caller drops the request after this many polls.
    polls: usize,
    reads_body: bool,
}

#[derive(Debug)]
enum Outcome {
    Cancelled,
    Failed(wakeline_http::Error),
    Status(u16),
}

impl Call {
    fn new(rng: &mut Rng, may_close: bool) -> Self {
        let stall = if rng.usize(..20) == 0 {
            250
        } else {
            rng.u64(..5)
        };
        let acts = [
            Act::Answer,
            Act::AcceptEarly(stall),
            Act::AcceptEarly(0),
            Act::StartEarly(200),
            Act::StartEarly(401),
            Act::Reject,
            Act::RefuseOnce,
            Act::Reset,
            Act::GoAway,
            if may_close { Act::Close } else { Act::Answer },
        ];
        Self {
            method: rng
                .choice([Method::POST, Method::POST, Method::PUT])
                .unwrap(),
            size: rng.choice([0, 10, 40_000, 131_072, 300_000]).unwrap(),
            is_streamed: rng.usize(..4) == 0,
            act: rng.choice(acts).unwrap(),
            polls: if rng.usize(..4) == 0 {
                rng.usize(..8)
            } else {
                usize::MAX
            },
            reads_body: rng.bool(),
        }
    }

    fn content(&self, number: usize) -> Vec<u8> {
        let mut content =
            Vec::from_iter((0..251).map(|n: usize| (n + number) as u8)).repeat(self.size / 251 + 1);
        content.truncate(self.size);
        content
    }

    async fn make(&self, number: usize, client: Client, server: &Server) -> Outcome {
        let content = self.content(number);
        let body = if self.is_streamed {
            Body::wrap_reader(futures::io::Cursor::new(content))
        } else {
            content.into()
        };
        let request = client.request(self.method.clone(), server.url(&format!("/{number}")));
        let request = request.header("content-length", self.size).body(body);
        drop(client);
        let mut call = pin!(async {
            let response = request.send().await?;
            let status = response.status().as_u16();
            if self.reads_body {
                assert_eq!(response.text().await?, number.to_string());
            }
            Ok(status)
        });
        let mut polls = 0..self.polls;
        poll_fn(|cx| match polls.next() {
            Some(_) => call
                .as_mut()
                .poll(cx)
                .map(|it| it.map_or_else(Outcome::Failed, Outcome::Status)),
            None => Poll::Ready(Outcome::Cancelled),
        })
        .await
    }

    /// What is wrong with how the call went, if anything.
    fn fault(
        &self,
        number: usize,
        outcome: &Outcome,
        arrivals: &[Arrival],
        has_closed: bool,
    ) -> Option<&str> {
        let content = self.content(number);
        let processed = arrivals.iter().filter(|it| !it.is_refused).count();
        if processed > 1 && self.method == Method::POST {
            return Some("an unsafe request was sent twice");
        }
        if arrivals
            .iter()
            .filter_map(|it| it.body.as_ref())
            .any(|body| *body != content)
        {
            return Some("a body looked complete, and was not");
        }
        let is_safe = |it: &Arrival| it.body.is_some() || it.is_cut.load(SeqCst);
        // A stream can't be sent again, and a server that goes away refuses what is on its way.
        let may_fail = has_closed || self.act == Act::Reset || self.is_streamed && processed == 0;
        match outcome {
            Outcome::Status(200..300) if !arrivals.last().is_some_and(is_safe) => {
                Some("a request was reported as sent, and did not arrive whole")
            }
            Outcome::Failed(error) if error.is_timeout() || !may_fail => {
                Some("a request failed for no reason")
            }
            _ => None,
        }
    }
}

/// Fills the connection's streams, queues more requests, and drops them all in any order.
async fn cancel_in_the_queue(client: &Client, server: &Server, streams: usize, rng: &mut Rng) {
    let send = |number| client.post(server.url(&format!("/{number}"))).send();
    let mut holders = try_join_all((HOLDERS..HOLDERS + streams).map(send))
        .await
        .unwrap();
    let mut queued = Vec::from_iter((QUEUED..ALL).map(send));
    for _ in 0..rng.usize(8..32) {
        assert!(futures::poll!(&mut queued[rng.usize(..ALL - QUEUED)]).is_pending());
    }
    rng.shuffle(&mut queued);
    while !holders.is_empty() || !queued.is_empty() {
        if rng.bool() {
            holders.pop();
        } else {
            queued.pop();
        }
    }
}

fn check(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let may_close = rng.usize(..3) == 0;
    let calls = Vec::from_iter((0..CALLS).map(|_| Call::new(&mut rng, may_close)));
    let mut acts = Vec::from_iter(calls.iter().map(|call| call.act));
    acts.resize(ALL, Act::Hold);
    let streams = rng.usize(1..=QUEUED - HOLDERS);
    let (server, record) = model_server::start(seed, streams as u32, acts);

    let is_on_runtime = rng.bool();
    let client = client();
    let run = async {
        cancel_in_the_queue(&client, &server, streams, &mut rng).await;
        let calls = calls.iter().enumerate();
        let calls =
            join_all(calls.map(|(number, call)| call.make(number, client.clone(), &server)));
        drop(client);
        calls.await
    };
    let outcomes = if is_on_runtime {
        let runtime = wakeline_runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(run)
    } else {
        futures::executor::block_on(run)
    };

    eventually("the connections close", || {
        record.ended.load(SeqCst) == server.connections()
    });
    let arrivals = record.arrivals.lock().unwrap();
    let late = arrivals.range(QUEUED..).next();
    assert!(late.is_none(), "seed {seed}: a cancelled request arrived");
    for (number, (call, outcome)) in calls.iter().zip(&outcomes).enumerate() {
        let arrivals = arrivals.get(&number).map_or(&[][..], Vec::as_slice);
        if let Some(fault) = call.fault(number, outcome, arrivals, record.has_closed.load(SeqCst)) {
            panic!("seed {seed}, call {number}: {fault}\n{call:?}\n{outcome:?}");
        }
    }
}

#[test]
fn what_is_reported_as_sent_arrives_once_and_what_is_cancelled_in_time_never_does() {
    let first = std::env::var("WAKELINE_HTTP_SEED").map_or(0, |seed| seed.parse().unwrap());
    in_own_process(move || {
        // The first seeds start the background thread, and grow the tables that a process keeps.
        (first..first + 4).for_each(check);
        let before = live_bytes();
        (first + 4..first + SEEDS).for_each(check);
        // One connection holds over 30 KiB.
        eventually("memory returns to where it began", || {
            live_bytes() < before + (16 << 10)
        });
    });
}
